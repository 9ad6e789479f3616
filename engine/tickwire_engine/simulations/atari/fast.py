"""The emulator "fast": Tickwire's own core."""

import ctypes
import math
from typing import Any

import numpy as np

from tickwire_engine.library import writable
from tickwire_engine.simulations.atari import clones
from tickwire_engine.simulations.atari.emulator import Emulator, Status
from tickwire_engine.simulations.atari.library import RAM_BYTES, SCREEN_WIDTH, STOP_ON, Batch
from tickwire_engine.simulations.simulation import Look, State
from tickwire_engine.threads import Slices


class FastEmulator(Emulator):
    """Consoles as rows of bytes, which the core works on, in one call for all of them."""

    NAME = "Tickwire core 1"
    RESETS_PER_SLICE = 256
    CAN_LOOK = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        game_info, settings, status = self.game_info, self.settings, self.status
        facts, count = game_info.facts, len(status.ended) // settings.players
        self._core = game_info.library
        memory = np.zeros((count, facts.console_bytes), np.uint8)
        self._states = memory[:, : facts.state_bytes]
        self._ram_columns = slice(facts.ram_offset, facts.ram_offset + RAM_BYTES)
        self._ram = memory[:, self._ram_columns]
        self._description = Batch(
            game_info=game_info.pointer,
            consoles=memory.ctypes.data,
            pictures=self.pictures and self.pictures.pointer,
            # ale-py compares each draw, over 2**32, with the probability in single precision.
            stickiness=math.ceil(float(np.float32(settings.stickiness)) * 2**32),
            mode=-1 if settings.mode is None else settings.mode,
            difficulty=-1 if settings.difficulty is None else settings.difficulty,
            max_ticks=settings.max_ticks,
            drawn_ticks=settings.shown_ticks,
            players=settings.players,
            absent_input=settings.absent_input,
            **{name: array.ctypes.data for name, array in status._asdict().items()},
        )
        self._batch = ctypes.addressof(self._description)

    def seed(self, consoles: np.ndarray, seeds: list[int]) -> Slices:
        return self._run(self._core.tw_seed, consoles, np.array(seeds, np.uint32).tobytes())

    def reset(self, consoles: np.ndarray) -> Slices:
        return self._run(self._core.tw_reset, consoles)

    def advance(
        self,
        consoles: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None = None,
    ) -> Slices:
        events = sum(STOP_ON[event] for event in stop_on) if stop_on else 0
        where = (None, None, None) if look is None else look.for_c()
        work = _as_int32(actions), _as_int32(ticks), events
        return self._run(self._core.tw_advance, consoles, *work, *where)

    def spend_draws(self, consoles: np.ndarray, ticks: np.ndarray) -> None:
        self._core.tw_spend_draws(*self._some(consoles), _as_int32(ticks))

    def ram(self, consoles: np.ndarray) -> np.ndarray:
        return self._ram[self._rows(consoles)]

    def screen(self, console: int) -> np.ndarray:
        screen = np.empty((self.game_info.facts.height, SCREEN_WIDTH), np.uint8)
        ctypes.memmove(screen.ctypes.data, self._core.tw_screen(self._batch, console), screen.size)
        return screen

    def coloured_screens(self, consoles: np.ndarray, colours: np.ndarray) -> np.ndarray:
        shape = len(consoles), self.game_info.facts.height, SCREEN_WIDTH, *colours.shape[1:]
        screens, table, channels = np.empty(shape, np.uint8), colours.tobytes(), colours[0].size
        for at, console in enumerate(consoles.tolist()):
            self._core.tw_colour_screen(
                self._batch, console, table, channels, writable(screens[at])
            )
        return screens

    def write_frames(
        self, consoles: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        arguments = None if pooled is None else pooled.tobytes(), writable(out), slots.tobytes()
        return self._run(self._core.tw_write_pictures, consoles, *arguments)

    def save(self, consoles: np.ndarray) -> State:
        self._core.tw_complete_states(*self._some(consoles))
        return {"console": self._states[self._rows(consoles)]}

    def check(self, state: State) -> None:
        for console, ticks in zip(state["console"], state["episode_ticks"].tolist(), strict=True):
            if not self._core.tw_state_is_valid(self._batch, console.tobytes(), ticks):
                raise ValueError("its console is in an impossible state")

    def load(self, consoles: np.ndarray, state: State) -> Slices:
        self._states[self._rows(consoles)] = state["console"]
        self._core.tw_adopt_states(*self._some(consoles))
        return ()

    def assign_ram(self, state: State, ram: np.ndarray) -> None:
        state["console"][:, self._ram_columns] = ram

    def clone(self, console: int, with_rng: bool) -> bytes:
        score = self.status.scores[console]
        return clones.from_core(self.game_info, self._states[console], score, with_rng)

    def assign_clone(self, state: State, row: int, clone: bytes) -> None:
        game_info, console = self.game_info, state["console"][row]
        if clones.is_from_core(clone):
            state["game_score"][row] = clones.into_core(game_info, clone, console)
            return
        scratch = FastEmulator(game_info, self.settings, Status.blank(1))
        scratch._states[0] = console
        generator = clones.generator_text(game_info, console)
        scratch.read_ale_state(0, clones.completed_ale_state(game_info, clone, generator))
        console[:] = scratch._states[0]

    def read_ale_state(self, console: int, serialized: bytes, held_action: int = -1) -> None:
        """Take whatever a state of ale-py holds, and keep the rest. Raises ValueError."""
        size = len(serialized)
        if not self._core.tw_read_ale_state(self._batch, console, serialized, size, held_action):
            raise ValueError("its emulator state is malformed")

    def _rows(self, consoles: np.ndarray) -> np.ndarray:
        """Where each player's console is in the memory."""
        players = self.settings.players
        return consoles if players == 1 else consoles // players

    def _run(self, function: Any, consoles: np.ndarray, *arguments: Any) -> Slices:
        count = len(consoles)
        return self.threads.run(
            function, count, self, self._batch, consoles.tobytes(), count, *arguments
        )

    def _some(self, consoles: np.ndarray) -> tuple[int, bytes, int]:
        return self._batch, consoles.tobytes(), len(consoles)


def _as_int32(numbers: np.ndarray) -> bytes:
    return numbers.astype(np.int32, copy=False).tobytes()
