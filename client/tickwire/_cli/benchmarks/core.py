"""The core alone beside `ale.act`. They take turns, and resets are not timed."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from tickwire._cli.benchmarks.contenders import rom_name
from tickwire._cli.benchmarks.race import Rate, Rules
from tickwire._cli.benchmarks.report import Comparison
from tickwire_engine.simulations.atari.emulator import Settings, Status
from tickwire_engine.simulations.atari.fast import FastEmulator
from tickwire_engine.simulations.atari.game_info import game_info_of

_CONSOLES, _PERIOD, _STICKINESS = 8, 4, 0.25


def _race(game: str, seconds: float) -> tuple[float, float]:
    """The core draws two frames in four, as with the `dqn` settings."""
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    game_info, consoles = game_info_of(game), np.arange(_CONSOLES)
    core = FastEmulator(game_info, Settings(_STICKINESS, shown_ticks=2), Status.blank(_CONSOLES))
    list(core.seed(consoles, consoles.tolist()))
    list(core.reset(consoles))
    ale = ale_py.ALEInterface()
    ale.setInt("random_seed", 0)
    ale.loadROM(str(game_info.path))
    random, periods = np.random.default_rng(0), np.full(_CONSOLES, _PERIOD, np.int32)
    spent, ticks = np.zeros(2), np.zeros(2)
    while spent.sum() < seconds:
        actions = random.choice(game_info.actions(False), (16, _CONSOLES)).astype(np.uint8)
        before = np.array([core.status.frame_numbers.sum(), ale.getFrameNumber()])
        began = time.perf_counter()
        for row in actions:
            list(core.advance(consoles, row, periods, frozenset()))
        between = time.perf_counter()
        for action in actions[:, 0].repeat(_PERIOD).tolist():
            ale.act(action)
        spent += between - began, time.perf_counter() - between
        ticks += np.array([core.status.frame_numbers.sum(), ale.getFrameNumber()]) - before
        list(core.reset(consoles[core.status.ended]))
        if ale.game_over():
            ale.reset_game()
    return ticks[0] / spent[0], ticks[1] / spent[1]


def core_alone(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        ours, theirs = (Rate((rate,)) for rate in _race(rom_name(game), rules.seconds))
        yield Comparison(game, "ticks a second in the core alone", ours, "ale.act", theirs)
