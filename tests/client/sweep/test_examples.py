"""The learners of the manual's studies."""

import runpy
from pathlib import Path

import pytest

from tickwire.sweep import Training
from tickwire.sweep._evaluation import evaluate

EXAMPLES = Path(__file__).parents[3] / "examples" / "sweeps"


def test_a_policy_trained_without_the_delay_is_the_one_that_no_delay_gives(batch):
    learn = runpy.run_path(EXAMPLES / "delay_learner.py")["learn"]
    plain, without, delayed = (
        learn(Training(batch(agents=32, action_delay=delay), seed=0, ticks=1500), trains_with_it)
        for delay, trains_with_it in ((0, True), (4, False), (4, True))
    )
    assert plain.second.tolist() == without.second.tolist() != delayed.second.tolist()


@pytest.mark.slow
def test_the_linear_learner_beats_the_best_constant_action(batch):
    learners = runpy.run_path(EXAMPLES / "ram_learners.py")
    options = {"observation": "ram", "clip_reward": True, "decision_period": 15}
    scores = {}
    for name, agents in (("best_constant", 6), ("linear", 32)):
        training = Training(batch("ALE/Qbert-v5", agents, **options), seed=0, ticks=200_000)
        policy = learners[name](training)
        scores[name] = evaluate(policy, batch("ALE/Qbert-v5", 8, **options), 1000).means["score"]
    # In ale-py, the best of the six held actions scores 150.
    assert scores["best_constant"] == 150 and scores["linear"] > 300
