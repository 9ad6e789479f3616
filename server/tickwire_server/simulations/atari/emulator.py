"""One Atari console, driven as ale-py's `AtariEnv` drives it, that can be saved exactly.

ale-py's own saved state leaves things out: the screen, the held action, the video chip's sprite
masks and half-drawn frames. So a save also holds a run-up: an earlier state and every action since.
Playing the run-up again puts all of those back.
"""

from dataclasses import dataclass, field, replace
from itertools import groupby

import ale_py
import numpy as np
from ale_py import roms

from tickwire_server.simulations.atari.serialized import SerializedState
from tickwire_server.simulations.atari.sticky import NOOP, StickyAction, accepting_ticks

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

# Starting a run-up costs two thirds of a tick, and a restore plays it through.
_RUN_UP_EVERY = 128
_SHORTEST_RUN_UP = 8
# ale-py saves these games' score keeping only in part, so they are replayed from the game's start.
_REPLAYED_WHOLE = {"chopper_command", "miniature_golf"}
_LONGEST_HOLD = 20_000


@dataclass(slots=True)
class RunUp:
    start: bytes
    held_action: int
    opens_with_reset: bool
    actions: bytearray = field(default_factory=bytearray)


@dataclass(frozen=True, slots=True)
class EmulatorState:
    run_up: RunUp
    end: bytes


class Emulator:
    def __init__(self, game: str, stickiness: float) -> None:
        self.game = game
        self.stickiness = stickiness
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", stickiness)
        # The emulator compares its draws with the value that it read back, in single precision.
        self._probability = self.ale.getFloat("repeat_action_probability")
        self._load_rom(0)
        self._begin(RunUp(self._serialize(), NOOP, False), self._serialize())
        loaded = SerializedState.parse(self._serialize())
        # Loading takes 20 times as long as a reset. If it made no draw, it ends in the same state
        # whatever the seed, and restoring that state can stand in for it.
        self._loaded = loaded if loaded.seeded(0) == loaded else None

    def seed(self, seed: int, mode: int | None, difficulty: int | None) -> None:
        """Return to the freshly loaded cartridge, with a new seed for sticky actions."""
        if self._loaded is not None:
            self.deserialize(bytes(self._loaded.seeded(seed)))
        else:
            self._load_rom(seed)
        if mode is not None:
            self.ale.setMode(mode)
        if difficulty is not None:
            self.ale.setDifficulty(difficulty)

    def reset(self) -> None:
        run_up = RunUp(self._serialize(), NOOP, True)
        self.ale.reset_game()
        self._begin(run_up, self._serialize())

    def run(self, action: int, ticks: int) -> tuple[int, int, bool]:
        """Hold an action until the ticks or the game run out. Returns reward, ticks, game over."""
        if len(self._run_up.actions) >= _RUN_UP_EVERY and self.game not in _REPLAYED_WHOLE:
            self._start_run_up()
        act, game_over = self.ale.act, self.ale.game_over
        reward, ran, over = 0, 0, False
        while ran < ticks and not over:
            reward += act(action)
            ran += 1
            over = game_over(with_truncation=False)
        self._run_up.actions += bytes((action,)) * ran
        return reward, ran, over

    def spend_draws(self, ticks: int) -> None:
        """Use up the sticky draws of ticks that come after the episode's end, and move nothing."""
        before = None if self.ale.game_over(with_truncation=False) else self.save()
        for _ in range(ticks):
            self.ale.act(NOOP)
        if before is not None:  # only truncated, so the emulator did move
            generator = SerializedState.parse(self._serialize()).generator
            end = replace(SerializedState.parse(before.end), generator=generator)
            self.load(replace(before, end=bytes(end)))

    def save(self) -> EmulatorState:
        run_up, actions = self._run_up, self._run_up.actions
        if self._earlier is not None and len(actions) < _SHORTEST_RUN_UP:
            run_up, actions = self._earlier, self._earlier.actions + actions
        return EmulatorState(replace(run_up, actions=actions.copy()), self._serialize())

    def load(self, state: EmulatorState) -> None:
        # A half-drawn frame left from before can throw the first attempt off, but not the second.
        for _ in range(2):
            self._replay(state.run_up)
            reached = SerializedState.parse(self._serialize())
            if reached.console == SerializedState.parse(state.end).console:
                break
        if bytes(reached) != state.end:
            self.deserialize(state.end)

    def deserialize(self, state: bytes) -> None:
        self.ale.restoreState(ale_py.ALEState(state))

    def _replay(self, run_up: RunUp) -> None:
        self.deserialize(run_up.start)
        if run_up.opens_with_reset:
            self.reset()
        else:
            if self.stickiness:
                # A restore keeps the action that the console holds, so make it take the saved one.
                self._press_until_taken(run_up.held_action, run_up.start)
                self.deserialize(run_up.start)
            self._begin(replace(run_up, actions=bytearray()), run_up.start)
        for action, ticks in groupby(run_up.actions):
            self.run(action, len(list(ticks)))

    def _press_until_taken(self, action: int, state: bytes) -> None:
        twister = SerializedState.parse(state).twister()
        for _ in range(_LONGEST_HOLD):
            self.ale.act(action)
            if len(accepting_ticks(twister, 1, self._probability)):
                return

    def _begin(self, run_up: RunUp, now: bytes) -> None:
        self._run_up = run_up
        self._earlier: RunUp | None = None
        self._sticky = StickyAction(self._probability, run_up.held_action, now)

    def _start_run_up(self) -> None:
        self._earlier = self._run_up
        held = self._sticky.follow(self._earlier.actions) if self.stickiness else NOOP
        self._run_up = RunUp(self._serialize(), held, False)

    def _load_rom(self, seed: int) -> None:
        self.ale.setInt("random_seed", int(np.uint32(seed).astype(np.int32)))
        self.ale.loadROM(str(roms.get_rom_path(self.game)))

    def _serialize(self) -> bytes:
        return bytes(self.ale.cloneState(include_rng=True).serialize())
