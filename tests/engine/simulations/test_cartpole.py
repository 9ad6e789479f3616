import gymnasium
import pytest

import tickwire
from tests.reference import assert_same

pytestmark = pytest.mark.both_ways


@pytest.mark.parametrize("options", [{"low": -0.2, "high": 0.1}, {"high": 0.0}, {"low": 0.05}])
def test_reset_options_apply_to_that_one_reset(address, options):
    references = gymnasium.make_vec("CartPole-v1", 20, vectorization_mode="sync")
    with tickwire.make_vec("CartPole-v1", 20, address=address) as envs:
        ours, theirs = (each.reset(seed=3, options=options)[0] for each in (envs, references))
        for _ in range(30):
            assert_same(ours, theirs)
            ours, theirs = (each.step([1] * 20)[0] for each in (envs, references))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"low": 1.0}, "low at most high"), ({"high": float("inf")}, "finite"), ({"lo": 0}, "'lo'")],
)
def test_bad_reset_options_are_refused_by_name(address, options, cause):
    with tickwire.make("CartPole-v1", address=address) as env:
        with pytest.raises(tickwire.InvalidRequest, match=cause):
            env.reset(options=options)
        env.reset()
