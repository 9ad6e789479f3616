import itertools

import numpy as np
import pytest

from tests.reference import assert_same
from tickwire_server.options import resolve
from tickwire_server.simulations.cartpole import CartPole
from tickwire_server.simulations.catalogue import Catalogue

AGENTS = 20_000


@pytest.mark.parametrize("seed", range(3))
def test_thinking_ahead_changes_nothing_wherever_it_stops(seed):
    random, entry = np.random.default_rng(seed), Catalogue().find("CartPole-v1")
    options = resolve("CartPole-v1", entry.defaults, {}, AGENTS)
    plain, thinking = both = [CartPole(entry.game, options, AGENTS) for _ in range(2)]
    for simulation in both:
        simulation.seed(simulation.agents, list(range(AGENTS)))
    for _ in range(30):
        for simulation in both:
            simulation.reset(np.flatnonzero(simulation.ended))
        list(itertools.islice(thinking.think_ahead(), random.integers(5)))
        size = random.choice([1000, 8192, AGENTS])
        for start in range(random.choice([0, 0, 77]), AGENTS, size):
            rows = slice(start, min(start + size, AGENTS))
            actions, ticks = random.integers([[0], [1]], [[2], [4]], (2, rows.stop - start))
            assert_same(*(simulation.advance(rows, actions, ticks) for simulation in both))
        assert_same(thinking.save(plain.agents)["physics"], plain.save(plain.agents)["physics"])
