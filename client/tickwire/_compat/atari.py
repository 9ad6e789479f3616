"""What ale-py's `AtariEnv` and its `ale` offer, for one agent."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tickwire._batch.agents import Agents
from tickwire._compat.agent import AgentView, Unavailable
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.atari import clones
from tickwire_engine.simulations.atari.library import RAM_BYTES

_KEYS = {"UP": "w", "DOWN": "s", "LEFT": "a", "RIGHT": "d", "FIRE": " ", "NOOP": "e"}
_LIVES, _FRAME_NUMBER, _EPISODE_FRAME_NUMBER, _GAME_OVER, _TRUNCATED = range(5)  # in "status"
_SNAPSHOT_START = b"TICKSNAP"
_AT_MAKE = "pass the setting to tickwire.make, and read it from `options`"


class AtariView(AgentView):
    """One agent as ale-py's `AtariEnv`."""

    sound_obs = False
    WAYS_OUT: ClassVar = AgentView.WAYS_OUT | {
        "seed_game": "use reset(seed=...)",
        "load_game": "use reset(seed=...), which loads the game anew",
        "map_action_idx": "with continuous=True, step() takes the radius, angle and fire",
        "_frameskip": "set `decision_period`",
        "_game": "use `env_id`",
        "_game_mode": _AT_MAKE,
        "_game_difficulty": _AT_MAKE,
    }

    @property
    def ale(self) -> "Ale":
        return Ale(self._agents, self._agent, self._env._check_received)

    @property
    def continuous(self) -> bool:
        return bool(self.options.get("continuous"))

    @property
    def continuous_action_threshold(self) -> float:
        return float(self.options.get("continuous_action_threshold", 0.5))

    @property
    def _action_set(self) -> list[Any]:
        uses_all = self.continuous or self.options["full_action_space"]
        return self.ale.getLegalActionSet() if uses_all else self.ale.getMinimalActionSet()

    @property
    def _frameskip(self) -> int | tuple[int, int]:
        period, longest = self.decision_period, self.options.get("decision_period_max")
        return period if longest is None else (period, longest + 1)

    @property
    def _obs_type(self) -> str:
        return str(self.options["observation"])

    def get_action_meanings(self) -> list[str]:
        return list(self.action_names or (action.name for action in self._action_set))

    def get_keys_to_action(self) -> dict[tuple[str, ...], int]:
        if self.continuous:
            raise Unavailable("there are no keys for actions with continuous=True; leave it out")
        return {
            tuple(key for word, key in _KEYS.items() if word in meaning): action
            for action, meaning in enumerate(self.action_names)
        }

    def clone_state(self, include_rng: bool = False) -> Any:
        return self.ale.cloneState(include_rng=include_rng)

    def restore_state(self, state: Any) -> None:
        self.ale.restoreState(state)


class Ale:
    """Stands in for ale-py's `ALEInterface`. Wrappers call it on every frame, so it is quick."""

    _has_hinted = False

    def __init__(self, agents: Agents, agent: int, check_received: Callable[[Any], None]) -> None:
        self._agents, self._agent, self._check_received = agents, agent, check_received
        self._is_remote = not agents.sessions[0].is_local

    def __getattr__(self, name: str) -> Any:
        way_out = {
            "act": "use env.step(action, period=1), with an index into `action_names`",
            "reset_game": "use env.reset()",
            "getAudio": "Tickwire makes no sound",
            "getAudioSize": "Tickwire makes no sound",
            "saveScreenPNG": "save the picture that getScreenRGB() returns",
        }.get(name, _AT_MAKE)
        raise Unavailable(f"ale.{name} is not offered: {way_out}")

    def lives(self) -> int:
        if self._is_remote:
            self._hint()
        return self._status(_LIVES, "lives")

    def game_over(self, *, with_truncation: bool = True) -> bool:
        status = self._read("status")
        return bool(status[_GAME_OVER] or (with_truncation and status[_TRUNCATED]))

    def game_truncated(self) -> bool:
        return bool(self._read("status")[_TRUNCATED])

    def getFrameNumber(self) -> int:
        return self._status(_FRAME_NUMBER, "frame_number")

    def getEpisodeFrameNumber(self) -> int:
        return self._status(_EPISODE_FRAME_NUMBER, "episode_frame_number")

    def getLegalActionSet(self) -> list[Any]:
        return list(map(_ale_py().Action, self._read("legal_actions").tolist()))

    def getMinimalActionSet(self) -> list[Any]:
        return list(map(_ale_py().Action, self._read("minimal_actions").tolist()))

    def getAvailableModes(self) -> list[int]:
        return list(map(int, self._read("modes")))

    def getAvailableDifficulties(self) -> list[int]:
        return list(map(int, self._read("difficulties")))

    def getScreenDims(self) -> tuple[int, ...]:
        return tuple(map(int, self._read("screen_shape")))

    def getScreenRGB(self, out: np.ndarray | None = None) -> Any:
        return self._screen("rgb", out)

    def getScreenGrayscale(self, out: np.ndarray | None = None) -> Any:
        return self._screen("grayscale", out)

    def getScreen(self, out: np.ndarray | None = None) -> Any:
        return self._screen("screen", out)

    def getRAMSize(self) -> int:
        return RAM_BYTES

    def getRAM(self, out: np.ndarray | None = None) -> Any:
        return _into(out, self._read("ram"))

    def setRAM(self, index: int, value: int) -> None:
        if not (0 <= index < RAM_BYTES and 0 <= value <= 255):
            raise InvalidRequest(
                f"setRAM({index}, {value}) needs an index of 0 to 127 and a value of 0 to 255"
            )
        ram = self._read("ram")
        ram[index] = value
        self._agents.set({"ram": ram[None]}, self._received_agent())

    def cloneState(self, *, include_rng: bool = False) -> Any:
        """An `ale_py.ALEState` with the console alone. `snapshot()` has the whole agent."""
        clone = self._read("clone_with_rng" if include_rng else "clone")
        return _ale_py().ALEState(clones.unpadded(clone))

    def cloneSystemState(self) -> Any:
        return self.cloneState(include_rng=True)

    def restoreState(self, state: Any) -> None:
        """Takes an `ALEState`, from here or from ale-py, or what its `serialize()` gave."""
        data = state.serialize() if hasattr(state, "serialize") else state
        if not isinstance(data, bytes):
            raise InvalidRequest(f"{state!r:.80} is no state; pass what clone_state() returned")
        if data.startswith(_SNAPSHOT_START):  # which is what earlier versions' clones are
            self._agents.restore(data, self._received_agent(), lambda _: None)
        elif len(data) > clones.PADDED_BYTES:
            raise InvalidRequest(f"{len(data):,} bytes are too many for a state of clone_state()")
        else:
            self._agents.set({"clone": clones.padded([data])}, self._received_agent())

    restoreSystemState = restoreState

    def _read(self, name: str) -> np.ndarray:
        return self._agents.read(name, self._agent)

    def _status(self, column: int, key: str) -> int:
        """A single agent's last info has it too, which spares a round trip."""
        info = self._agents.last_info
        return int(self._read("status")[column] if info is None else info[key].item(-1))

    def _screen(self, name: str, out: np.ndarray | None) -> np.ndarray | None:
        if self._is_remote:
            self._hint()
        return _into(out, self._agents.read(name, self._agent))

    def _received_agent(self) -> np.ndarray:
        self._check_received(chosen := np.array([self._agent]))
        return chosen

    def _hint(self) -> None:
        if not Ale._has_hinted:
            Ale._has_hinted = True
            warnings.warn(
                "Atari wrappers work on a Tickwire server, but make a round trip for every frame. "
                "It is much faster to let the server do their work, with the options preset='dqn', "
                "episodic_life, fire_reset='auto' and clip_reward: see docs/migrating.md.",
                stacklevel=4,
            )


def _into(out: np.ndarray | None, values: np.ndarray) -> np.ndarray | None:
    if out is None:
        return values
    out[...] = values.reshape(out.shape)
    return None


def _ale_py() -> Any:
    import ale_py

    return ale_py
