import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.reference import assert_same
from tickwire_engine.simulations.generators import Generators


@given(st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=20), st.integers(1, 5))
def test_the_batched_generator_equals_numpys(seeds, count):
    agents = np.arange(len(seeds))
    ours, theirs = Generators(len(seeds)), [np.random.default_rng(seed) for seed in seeds]
    ours.seed(agents, seeds)
    for some in (agents, agents[::4], agents):
        expected = np.array([theirs[agent].random(count) for agent in some])
        assert_same(ours.random(some, count), expected)
