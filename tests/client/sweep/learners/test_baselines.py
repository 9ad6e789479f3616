import numpy as np
import pytest

import tickwire
from tickwire.sweep import load_policy
from tickwire.sweep._evaluation import evaluate


def test_a_constant_action_scores_as_published(batch):
    # Bellemare and others (2013), the best constant action in Freeway.
    envs = batch("FreewayNoFrameskip-v4", 1, decision_period=500, observation="ram")
    assert evaluate(load_policy("constant:UP", envs), envs, 0).means["score"] == 21


def test_an_unknown_action_gets_the_nearest(batch):
    with pytest.raises(tickwire.InvalidRequest, match="did you mean 'RIGHT'"):
        load_policy("constant:rigth", batch())


def test_the_random_policy_is_uniform_and_follows_its_seed(batch):
    envs, observations = batch(), np.zeros((1000, 4))
    first, again, other = (load_policy("random", envs, seed)(observations) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    assert 0.45 < first.mean() < 0.55
