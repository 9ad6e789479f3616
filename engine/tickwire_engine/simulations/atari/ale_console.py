"""One console of ale-py, driven as its `AtariEnv` drives it, that can be saved exactly."""

from collections.abc import Iterator
from dataclasses import replace

import ale_py
import numpy as np

from tickwire_engine.simulations.atari.ale_replay import AleSave, Replay
from tickwire_engine.simulations.atari.ale_state import SerializedState
from tickwire_engine.simulations.atari.ale_sticky import (
    DRAWS_PER_TICK,
    StickyAction,
    accepting_ticks,
)
from tickwire_engine.simulations.atari.game_info import NOOP, GameInfo

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

# Starting a replay costs two thirds of a tick, and a restore plays it through.
_NEW_REPLAY_EVERY = 128
_SHORTEST_REPLAY = 8
# ale-py saves these games' score keeping only in part, so they are replayed from the game's start.
_REPLAYED_WHOLE = {"chopper_command", "miniature_golf"}
_LONGEST_HOLD = 20_000


class AleConsole:
    """An `ALEInterface` with its replay. An `AleEmulator` owns it, in a worker."""

    def __init__(self, game_info: GameInfo, stickiness: float) -> None:
        self._game_info = game_info
        self._stickiness = stickiness
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", stickiness)
        # The emulator compares its draws with the value that it read back, in single precision.
        self._probability = self.ale.getFloat("repeat_action_probability")
        self._load_rom(0)
        self._begin(Replay(self._serialize(), NOOP, False), self._serialize())
        loaded = SerializedState.parse(self._serialize())
        self._has_gnu_form = loaded.has_gnu_form
        # Loading takes 20 times as long as a reset. If it made no draw, it ends in the same state
        # whatever the seed, and restoring that state can stand in for it.
        self._loaded = loaded if loaded.seeded(0) == loaded else None

    def seed(self, seed: int, mode: int | None, difficulty: int | None) -> None:
        """Return to the freshly loaded cartridge, with a new seed for sticky actions."""
        if self._loaded is not None:
            self._deserialize(bytes(self._loaded.seeded(seed)))
        else:
            self._load_rom(seed)
        if mode is not None:
            self.ale.setMode(mode)
        if difficulty is not None:
            self.ale.setDifficulty(difficulty)

    def reset(self) -> None:
        replay = Replay(self._serialize(), NOOP, True)
        self.ale.reset_game()
        self._begin(replay, self._serialize())

    def run(self, action: int, ticks: int) -> int:
        """Hold an action until the ticks or the game run out, and return the reward."""
        if (
            len(self._replay.actions) >= _NEW_REPLAY_EVERY
            and self._game_info.game not in _REPLAYED_WHOLE
        ):
            self._start_replay()
        act, game_over = self.ale.act, self.ale.game_over
        reward, ran, over = 0, 0, False
        while ran < ticks and not over:
            reward += act(action)
            ran += 1
            over = game_over(with_truncation=False)
        self._replay.actions += bytes((action,)) * ran
        return reward

    def spend_draws(self, ticks: int) -> None:
        """Use up the sticky draws of ticks that come after the episode's end, and move nothing."""
        state = SerializedState.parse(self._serialize())
        self._deserialize(bytes(state.after_draws(DRAWS_PER_TICK * ticks)))

    def save(self) -> AleSave:
        replay, actions = self._replay, self._replay.actions
        if self._earlier is not None and len(actions) < _SHORTEST_REPLAY:
            replay, actions = self._earlier, self._earlier.actions + actions
        return AleSave(replace(replay, actions=actions.copy()), self._serialize())

    def load(self, state: AleSave, ticks_per_slice: int) -> Iterator[None]:
        end = self._in_own_form(state.end)
        # A half-drawn frame left from before can throw the first attempt off, but not the second.
        for _ in range(2):
            self._rewind(state.replay)
            for runs in state.replay.slices(ticks_per_slice):
                for action, ticks in runs:
                    self.run(action, ticks)
                yield
            reached = SerializedState.parse(self._serialize())
            if reached.console == end.console:
                break
        if reached != end:
            self._deserialize(state.end)

    def _deserialize(self, state: bytes) -> None:
        self.ale.restoreState(ale_py.ALEState(bytes(self._in_own_form(state))))

    def _in_own_form(self, state: bytes) -> SerializedState:
        """A state may come from ale-py on another system."""
        return SerializedState.parse(state).in_form(gnu=self._has_gnu_form)

    def _rewind(self, replay: Replay) -> None:
        self._deserialize(replay.start)
        if replay.opens_with_reset:
            self.reset()
        else:
            if self._stickiness:
                # A restore keeps the action that the console holds, so make it take the saved one.
                self._press_until_taken(replay.held_action, replay.start)
                self._deserialize(replay.start)
            self._begin(replace(replay, actions=bytearray()), replay.start)

    def _press_until_taken(self, action: int, state: bytes) -> None:
        twister = SerializedState.parse(state).twister()
        for _ in range(_LONGEST_HOLD):
            self.ale.act(action)
            if len(accepting_ticks(twister, 1, self._probability)):
                return

    def _begin(self, replay: Replay, now: bytes) -> None:
        self._replay = replay
        self._earlier: Replay | None = None
        self._sticky = StickyAction(self._probability, replay.held_action, now)

    def _start_replay(self) -> None:
        self._earlier = self._replay
        held = self._sticky.follow(self._earlier.actions) if self._stickiness else NOOP
        self._replay = Replay(self._serialize(), held, False)

    def _load_rom(self, seed: int) -> None:
        self.ale.setInt("random_seed", int(np.uint32(seed).astype(np.int32)))
        self.ale.loadROM(str(self._game_info.path))

    def _serialize(self) -> bytes:
        return bytes(self.ale.cloneState(include_rng=True).serialize())
