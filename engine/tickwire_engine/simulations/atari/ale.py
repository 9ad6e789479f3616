"""The emulator "ale": ale-py's, one console at a time."""

from typing import Any

import numpy as np

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.atari import ale_replay, clones
from tickwire_engine.simulations.atari.ale_console import AleConsole
from tickwire_engine.simulations.atari.ale_state import SerializedState
from tickwire_engine.simulations.atari.emulator import Emulator, Status
from tickwire_engine.simulations.atari.fast import FastEmulator
from tickwire_engine.simulations.atari.library import SCREEN_WIDTH
from tickwire_engine.simulations.simulation import Look, State
from tickwire_engine.threads import Slices

_TICKS_PER_SLICE = 64


class AleEmulator(Emulator):
    """Consoles of ale-py. Its C++ could crash or hang, so a server runs it in a child process."""

    NAME = ale_replay.ALE_NAME
    RESETS_PER_SLICE = 1
    CAN_LOOK = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._consoles: list[AleConsole] = []
        shape = len(self.status.ended), self.game_info.facts.height, SCREEN_WIDTH
        self._screens_before = np.zeros(shape, np.uint8)  # of the tick before, for pooling

    def prepare(self) -> Slices:
        for _ in self.status.ended:
            console = AleConsole(self.game_info, self.settings.stickiness)
            # Some games learn their mode only in a reset, so a restore cannot be their first act.
            console.seed(0, self.settings.mode, self.settings.difficulty)
            console.reset()
            self._consoles.append(console)
            yield None

    def seed(self, consoles: np.ndarray, seeds: list[int]) -> Slices:
        for index, seed in zip(consoles.tolist(), seeds, strict=True):
            self._consoles[index].seed(seed, self.settings.mode, self.settings.difficulty)
        return ()

    def reset(self, consoles: np.ndarray) -> Slices:
        for index in consoles.tolist():
            self._consoles[index].reset()
            self.status.scores[index] = 0
            self._note_status(index)
        return ()

    def advance(
        self,
        consoles: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None = None,
    ) -> Slices:
        for arguments in zip(consoles.tolist(), actions.tolist(), ticks.tolist(), strict=True):
            yield from self._advance_one(*arguments, stop_on)
            yield None

    def _advance_one(self, index: int, action: int, ticks: int, stop_on: frozenset[str]) -> Slices:
        console, status = self._consoles[index], self.status
        before = status.episode_ticks.item(index)
        left = min(ticks, self.settings.max_ticks - before)
        pools, total, had_event = self.settings.shown_ticks > 1, 0, False
        while left > 0 and not status.ended[index] and not had_event:
            length = 1 if stop_on else min(max(1, left - pools), _TICKS_PER_SLICE)
            if pools and (stop_on or left == 1):
                console.ale.getScreen(self._screens_before[index])
            lives = status.lives[index]
            reward = console.run(action, length)
            self._note_status(index)
            total, left = total + reward, left - length
            events = {"reward": reward != 0, "life": status.lives[index] < lives}
            had_event = any(events[event] for event in stop_on)
            if length == _TICKS_PER_SLICE:
                yield None
        status.had_event[index], status.rewards[index] = had_event, total
        status.ticks_run[index] = status.episode_ticks.item(index) - before
        status.scores[index] += total

    def spend_draws(self, consoles: np.ndarray, ticks: np.ndarray) -> None:
        for index, unused in zip(consoles.tolist(), ticks.tolist(), strict=True):
            self._consoles[index].spend_draws(unused)

    def ram(self, consoles: np.ndarray) -> np.ndarray:
        return np.array([self._consoles[index].ale.getRAM() for index in consoles.tolist()])

    def screen(self, console: int) -> np.ndarray:
        return np.asarray(self._consoles[console].ale.getScreen())

    def write_frames(
        self, consoles: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        if self.pictures is None:
            out[slots] = self.ram(consoles)
            return ()
        for at, index in enumerate(consoles.tolist()):
            screen = self.screen(index)
            other = self._screens_before[index] if pooled is not None and pooled[at] else screen
            self.pictures.write(index, screen, other, out[slots[at]])
        return ()

    def save(self, consoles: np.ndarray) -> State:
        return ale_replay.to_state([self._consoles[index].save() for index in consoles.tolist()])

    def check(self, state: State) -> None:
        ours = SerializedState.parse(self._consoles[0].save().end)
        # ale-py trusts a state's values as well as its layout. The core's reader checks both.
        core = FastEmulator(self.game_info, self.settings, Status.blank(1))
        for save in ale_replay.from_state(state):
            for serialized in (save.replay.start, save.end):
                core.read_ale_state(0, serialized)
                SerializedState.parse(serialized).check_against(ours)

    def load(self, consoles: np.ndarray, state: State) -> Slices:
        for index, save in zip(consoles.tolist(), ale_replay.from_state(state), strict=True):
            yield from self._consoles[index].load(save, _TICKS_PER_SLICE)
            self._note_status(index)

    def assign_ram(self, state: State, ram: np.ndarray) -> None:
        raise InvalidRequest(
            "emulator='ale' could not save a console whose RAM was set; leave it out"
        )

    def clone(self, console: int, with_rng: bool) -> bytes:
        return bytes(self._consoles[console].ale.cloneState(include_rng=with_rng).serialize())

    def assign_clone(self, state: State, row: int, clone: bytes) -> None:
        if clones.is_from_core(clone):
            raise ValueError("it is from the emulator 'fast', whose state ale-py cannot take")
        save = ale_replay.from_state(state)[row]
        held = save.replay.held_action_at_end(self.settings.stickiness)
        generator = SerializedState.parse(save.end).generator
        whole = clones.completed_ale_state(self.game_info, clone, generator)
        restored = ale_replay.AleSave(ale_replay.Replay(whole, held, False), whole)
        for name, column in ale_replay.to_state([restored]).items():
            state[name][row] = column[0]

    def _note_status(self, index: int) -> None:
        ale, status = self._consoles[index].ale, self.status
        status.episode_ticks[index] = ticks = ale.getEpisodeFrameNumber()
        status.frame_numbers[index] = ale.getFrameNumber()
        status.lives[index] = ale.lives()
        status.terminated[index] = is_over = ale.game_over(with_truncation=False)
        status.truncated[index] = is_truncated = ticks >= self.settings.max_ticks
        status.ended[index] = is_over or is_truncated
