import numpy as np
import pytest

from tickwire.sweep import Training, load_policy, sarsa
from tickwire.sweep._evaluation import evaluate
from tickwire.sweep._learners.sarsa import Traces


def test_the_ring_of_traces_equals_the_textbooks_full_vector():
    rng = np.random.default_rng(0)
    traces, weights = Traces(agents=1, tilings=2, steps=30, weights=10), np.zeros(10)
    vector, expected = np.zeros(10), np.zeros(10)
    for _ in range(200):
        active, change = rng.integers(5, size=2) + np.array([0, 5]), rng.normal()
        fade = rng.choice([0, 0.3, 0.5], p=[0.1, 0.45, 0.45])
        traces.visit(active[None])
        traces.apply(weights, np.array([change]))
        traces.fade(np.array([fade]))
        vector[active] = 1
        expected += change * vector
        vector *= fade
    assert weights == pytest.approx(expected, abs=1e-6)


def test_agents_on_one_weight_move_it_by_their_mean():
    traces, weights = Traces(agents=2, tilings=1, steps=3, weights=2), np.zeros(2)
    traces.visit(np.array([[1], [1]]))
    traces.apply(weights, np.array([1.0, 3.0]))
    assert weights.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("ticks", "score"), [(15_000, 45), pytest.param(150_000, 300, marks=pytest.mark.slow)]
)
def test_sarsa_learns_cartpole_and_its_saved_policy_plays_the_same(batch, tmp_path, ticks, score):
    policy = sarsa(Training(batch(agents=32, decision_period=2), seed=0, ticks=ticks))
    envs = batch(agents=10, decision_period=2)
    measures = evaluate(policy, envs, 1000).means
    assert measures["score"] >= score
    (tmp_path / "policy.npz").write_bytes(policy.to_bytes())
    assert evaluate(load_policy(tmp_path / "policy.npz", envs), envs, 1000).means == measures
