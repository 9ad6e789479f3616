"""ale-py's continuous actions: a radius, an angle and a press of the button."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from gymnasium.spaces import Box

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.simulations.atari.game_info import ACTION_NAMES

# As in core/console/controllers.h.
_OHMS_A_FRAME, _LONGEST_TURN, _ACTION_BITS = 23_000, 1_000_000, 8

# The console's action, by whether it is up or down, right or left, and fired.
_JOYSTICK = np.array(
    [
        [
            [ACTION_NAMES.index(vertical + horizontal + fire or "NOOP") for fire in ("", "FIRE")]
            for horizontal in ("LEFT", "", "RIGHT")
        ]
        for vertical in ("DOWN", "", "UP")
    ],
    np.int32,
)


def action_space() -> Box:
    return Box(np.array([0, -np.pi, 0], np.float32), np.array([1, np.pi, 1], np.float32))


@dataclass(frozen=True)
class ContinuousActions:
    """Codes an action as the joystick's position, and how far it turns a paddle in a frame.

    The codes are whole numbers, so delays and snapshots treat them as they do discrete actions.
    """

    threshold: float
    count: int = (_LONGEST_TURN + 1) * len(ACTION_NAMES)

    @classmethod
    def of(cls, options: EffectiveOptions) -> Self:
        for name, value in (("emulator", "ale"), ("fire_reset", True)):
            if getattr(options, name) == value:
                raise InvalidRequest(
                    f"{name}={value!r} works only with discrete actions; "
                    "leave it out, or leave out continuous"
                )
        return cls(options.continuous_action_threshold)

    def encode(self, actions: np.ndarray) -> np.ndarray:
        """ale-py finds the direction in single precision, and the paddle's turn in double."""
        radius, angle, press = actions.astype(np.float32).T.copy()
        threshold = np.float32(self.threshold)
        horizontal, vertical = (
            1 + (along > threshold).astype(np.intp) - (along < -threshold)
            for along in (radius * np.cos(angle), radius * np.sin(angle))
        )
        joystick = _JOYSTICK[vertical, horizontal, (press > threshold).astype(np.intp)]
        turn = np.minimum(_OHMS_A_FRAME * np.abs(radius, dtype=np.float64), _LONGEST_TURN)
        codes: np.ndarray = turn.astype(np.int32) * len(ACTION_NAMES) + joystick
        return codes


def inputs_for(codes: np.ndarray) -> np.ndarray:
    """The core's Input for each code. IDLE becomes NOOP."""
    turn, joystick = np.divmod(np.maximum(codes, 0), len(ACTION_NAMES))
    inputs: np.ndarray = (turn + 1) << _ACTION_BITS | joystick
    return inputs
