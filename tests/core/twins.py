"""The core and ale-py side by side, given the same inputs and compared after each."""

import sys
from pathlib import Path

import ale_py
import numpy as np
from ale_py import roms

from tickwire_engine.library import core_library
from tickwire_engine.simulations.atari.emulator import Settings, Status
from tickwire_engine.simulations.atari.fast import FastEmulator
from tickwire_engine.simulations.atari.game_info import GameInfo

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

GAMES = sorted(set(roms.get_all_rom_ids()) - {"combat", "joust", "maze_craze", "warlords"})
ONLY = np.arange(1)
NO_EVENTS = frozenset()
_GENERATOR_BYTES = slice(488, 488 + 2 * 2500)  # the two `Twister`s of the core's `State`
_ACTIONS = list(np.arange(18, dtype=np.uint8)[:, None])


def game_info_of(game, library=None):
    return GameInfo(library or core_library(), game, Path(roms.get_rom_path(game)))


def one_console(game_info, pictures=None, **settings):
    return FastEmulator(game_info, Settings(**settings), Status.blank(1), pictures)


def advance(core, action, ticks=1):
    core.advance(ONLY, _ACTIONS[action], np.array([ticks], "i"), NO_EVENTS)
    return core.status.rewards[0]


def load(core, state):
    list(core.load(ONLY, state))


class Twins:
    def __init__(
        self, game_info, seed, *, stickiness=0.25, mode=None, difficulty=None, shown_ticks=1
    ):
        self.game_info, self.ticks = game_info, 0
        self.about = f"{game_info.game}, {seed=}, {stickiness=}, {mode=}, {difficulty=}"
        settings = {"stickiness": stickiness, "mode": mode, "difficulty": difficulty}
        self.core = one_console(game_info, shown_ticks=shown_ticks, **settings)
        self._scratch = one_console(game_info, **settings)
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", stickiness)
        self.ale.setInt("random_seed", int(np.uint32(seed).astype(np.int32)))
        self.ale.loadROM(str(game_info.path))
        if mode is not None:
            self.ale.setMode(mode)
        if difficulty is not None:
            self.ale.setDifficulty(difficulty)
        self.core.seed(ONLY, [seed])
        self.reset()

    @property
    def is_over(self):
        return self.ale.game_over(with_truncation=False)

    def reset(self):
        self.ale.reset_game()
        self.core.reset(ONLY)
        self.compare(screen=True)
        self.compare_whole_state()

    def tick(self, action, *, screen=True):
        self.ticks += 1
        if self.is_over:
            self.core.spend_draws(ONLY, np.int32([1]))
        ours, theirs = advance(self.core, action), self.ale.act(action)
        assert ours == theirs, self._where(f"the reward is {ours}, not {theirs}")
        self.compare(screen=screen)
        return theirs

    def set_ram(self, values):
        """`values` maps indices of RAM to bytes."""
        ram, state = self.core.ram(ONLY), self.core.save(ONLY)
        for index, value in values.items():
            self.ale.setRAM(index, value)
            ram[0, index] = value
        self.ale.setRAM(127, ram[0, 127])  # which leaves on the bus what a frame's end does
        self.core.assign_ram(state, ram)
        load(self.core, state)

    def halt(self):
        """Stops both processors for good. Returns what `restore` takes."""
        state = bytearray(self.ale.cloneState(include_rng=True).serialize())
        state[state.index(b"M6502Low") + len(b"M6502Low") + 13 * 4] |= 2  # its status
        self.ale.restoreState(ale_py.ALEState(bytes(state)))
        self.core.read_ale_state(0, bytes(state))
        return bytes(state)

    def restore(self, state):
        """Both keep what ale-py does not save."""
        self.ale.restoreState(ale_py.ALEState(state))
        self.core.read_ale_state(0, state)

    def compare(self, *, screen):
        ale, status = self.ale, self.core.status
        assert self.core.ram(ONLY).tobytes() == ale.getRAM().tobytes(), self._where("RAM differs")
        ours = (
            status.lives.item(),
            status.terminated.item(),
            status.frame_numbers.item(),
            status.episode_ticks.item(),
        )
        theirs = ale.lives(), self.is_over, ale.getFrameNumber(), ale.getEpisodeFrameNumber()
        assert ours == theirs, self._where(f"lives, end and frames are {ours}, not {theirs}")
        if screen:
            ours, theirs = self.core.screen(0), ale.getScreen()
            assert ours.tobytes() == theirs.tobytes(), self._where(
                f"the screen differs at {np.argwhere(ours != theirs)[:8].tolist()}"
            )

    def compare_whole_state(self):
        """Reading ale-py's state over a copy of ours must change nothing: no register or timer."""
        ours = self.core.save(ONLY)
        load(self._scratch, ours)
        self._scratch.read_ale_state(0, self.ale.cloneState(include_rng=True).serialize())
        differs = self._scratch.save(ONLY)["console"][0] != ours["console"][0]
        if sys.platform != "linux":  # there ale-py saves other words, which give the same draws
            differs[_GENERATOR_BYTES] = False
        differences = np.flatnonzero(differs)
        assert not len(differences), self._where(f"bytes {differences[:8]} of the state differ")

    def _where(self, what):
        return f"{self.about}, tick {self.ticks}: {what}"
