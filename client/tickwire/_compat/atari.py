"""What ale-py's `AtariEnv` and its `ale` offer, for an agent on a server."""

import warnings
from typing import Any, ClassVar

import numpy as np

from tickwire._compat.agent import AgentView, Unavailable
from tickwire_engine.errors import InvalidRequest

# The console's actions, in ale-py's order.
_ACTIONS = (  # noqa: SIM905
    "NOOP FIRE UP RIGHT LEFT DOWN UPRIGHT UPLEFT DOWNRIGHT DOWNLEFT UPFIRE RIGHTFIRE LEFTFIRE "
    "DOWNFIRE UPRIGHTFIRE UPLEFTFIRE DOWNRIGHTFIRE DOWNLEFTFIRE"
).split()
_KEYS = {"UP": "w", "DOWN": "s", "LEFT": "a", "RIGHT": "d", "FIRE": " ", "NOOP": "e"}
_RAM_SIZE = 128
_AT_MAKE = "pass the setting to tickwire.make, and read it from `options`"


class AtariView(AgentView):
    """One agent as ale-py's `AtariEnv`. Its environment owns it, in the client's process."""

    continuous = False
    continuous_action_threshold = 0.5
    sound_obs = False
    WAYS_OUT: ClassVar = AgentView.WAYS_OUT | {
        "seed_game": "use reset(seed=...)",
        "load_game": "use reset(seed=...), which loads the game anew",
        "map_action_idx": "continuous actions are not offered; use `action_names`",
        "_action_set": "use `action_names`",
        "_frameskip": "set `decision_period`",
        "_game": "use `env_id`",
        "_game_mode": _AT_MAKE,
        "_game_difficulty": _AT_MAKE,
    }

    @property
    def ale(self) -> "Ale":
        return Ale(self)

    @property
    def _frameskip(self) -> int | tuple[int, int]:
        period, longest = self.decision_period, self.options.get("decision_period_max")
        return period if longest is None else (period, longest + 1)

    @property
    def _obs_type(self) -> str:
        return str(self.options["observation"])

    def get_action_meanings(self) -> list[str]:
        return list(self.action_names)

    def get_keys_to_action(self) -> dict[tuple[str, ...], int]:
        return {
            tuple(key for word, key in _KEYS.items() if word in meaning): action
            for action, meaning in enumerate(self.action_names)
        }

    def clone_state(self, include_rng: bool = False) -> bytes:
        if not include_rng and self.options["repeat_action_probability"] > 0:
            raise InvalidRequest(
                "clone_state without include_rng is not offered with sticky actions, since a "
                "snapshot always holds their generator; pass include_rng=True, or use snapshot()"
            )
        return self.snapshot()

    def restore_state(self, state: bytes) -> None:
        """As in ale-py, `np_random` goes on from where it is."""
        generator = self._values.read("generator", self._agent)
        self._values.restore(state, self._agent)
        self._values.assign("generator", generator, self._agent)


class Ale:
    """Stands in for ale-py's `ALEInterface`, in the client's process. It holds no state."""

    _has_hinted = False

    def __init__(self, view: AtariView) -> None:
        self._view, self._values, self._agent = view, view._values, view._agent

    def __getattr__(self, name: str) -> Any:
        way_out = {
            "act": "use env.step(action, period=1), with an index into `action_names`",
            "reset_game": "use env.reset()",
            "getAudio": "Tickwire makes no sound",
            "getAudioSize": "Tickwire makes no sound",
            "saveScreenPNG": "save the picture that getScreenRGB() returns",
            "getAvailableModes": "a mode that the game lacks is refused with those that it has",
            "getAvailableDifficulties": "one that the game lacks is refused with those it has",
        }.get(name, _AT_MAKE)
        raise Unavailable(f"ale.{name} is not offered, as the emulator is on the server: {way_out}")

    def lives(self) -> int:
        self._hint()
        return int(self._info()["lives"])

    def game_over(self, *, with_truncation: bool = True) -> bool:
        return bool(self._info()["game_over"]) and (with_truncation or not self.game_truncated())

    def game_truncated(self) -> bool:
        return self.getEpisodeFrameNumber() >= int(self._view.options["max_episode_ticks"])

    def getFrameNumber(self) -> int:
        return int(self._info()["frame_number"])

    def getEpisodeFrameNumber(self) -> int:
        return int(self._info()["episode_frame_number"])

    def getLegalActionSet(self) -> list[Any]:
        return _as_ale_actions(_ACTIONS)

    def getMinimalActionSet(self) -> list[Any]:
        if self._view.options["full_action_space"]:
            raise Unavailable(
                "ale.getMinimalActionSet is not offered with full_action_space; "
                "read `action_names` of an environment made without it"
            )
        return _as_ale_actions(self._view.get_action_meanings())

    def getScreenDims(self) -> tuple[int, ...]:
        return self.getScreenRGB().shape[:2]

    def getScreenRGB(self, out: np.ndarray | None = None) -> Any:
        self._hint()
        return _into(out, self._values.picture(self._agent))

    def getScreenGrayscale(self, out: np.ndarray | None = None) -> Any:
        self._hint()
        return _into(out, self._values.read("grayscale", self._agent))

    def getScreen(self, out: np.ndarray | None = None) -> Any:
        return _into(out, self._values.read("screen", self._agent))

    def getRAMSize(self) -> int:
        return _RAM_SIZE

    def getRAM(self, out: np.ndarray | None = None) -> Any:
        return _into(out, self._values.read("ram", self._agent))

    def setRAM(self, index: int, value: int) -> None:
        if not (0 <= index < _RAM_SIZE and 0 <= value <= 255):
            raise InvalidRequest(
                f"setRAM({index}, {value}) needs an index of 0 to 127 and a value of 0 to 255"
            )
        ram = self.getRAM()
        ram[index] = value
        self._values.assign("ram", ram, self._agent)

    def cloneState(self, *, include_rng: bool = False) -> bytes:
        return self._view.clone_state(include_rng)

    def cloneSystemState(self) -> bytes:
        return self._view.clone_state(include_rng=True)

    def restoreState(self, state: bytes) -> None:
        self._view.restore_state(state)

    restoreSystemState = restoreState

    def _info(self) -> dict[str, Any]:
        return self._values.info(self._agent)

    def _hint(self) -> None:
        if not (Ale._has_hinted or self._view._env._agents.sessions[0].is_local):
            Ale._has_hinted = True
            warnings.warn(
                "Atari wrappers work on Tickwire, but make a round trip for every frame. It is "
                "much faster to let the server do their work, with the options preset='dqn', "
                "episodic_life, fire_reset='auto' and clip_reward: see docs/migrating.md.",
                stacklevel=3,
            )


def _into(out: np.ndarray | None, values: np.ndarray) -> np.ndarray | None:
    if out is None:
        return values
    out[...] = values.reshape(out.shape)
    return None


def _as_ale_actions(names: list[str]) -> list[Any]:
    from ale_py import Action

    return [getattr(Action, name) for name in names]
