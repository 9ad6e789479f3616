import gymnasium
import numpy as np
import pytest

import tickwire
from tickwire.sweep import Training

LEFT = np.zeros(4, int)


def test_steps_are_discounted_as_gymnasiums_single_ticks_would_be(batch):
    training = Training(batch(decision_period=4), seed=7, ticks=10_000, discount=0.9)
    references = [gymnasium.make("CartPole-v1") for _ in range(4)]
    for index, reference in enumerate(references):
        reference.reset(seed=7 + index)
    scores, sums = [], [0] * 4
    for _ in range(20):
        periods = training.rng.integers(1, 7, size=4)
        step = training.step(LEFT, periods)
        for index, reference in enumerate(references):
            reward, discount = 0, 1
            for _ in range(periods[index]):
                observation, tick_reward, terminated, _, _ = reference.step(0)
                reward, discount = reward + discount * tick_reward, discount * 0.9
                sums[index] += tick_reward
                if terminated:
                    reference.reset()
                    scores.append(sums[index])
                    discount = sums[index] = 0
                    break
            assert (step.rewards[index], step.discounts[index]) == pytest.approx((reward, discount))
            assert step.ended[index] == terminated
            assert np.array_equal(step.reached[index], observation)
    assert training.scores == scores != []


def test_a_time_limit_ends_the_episode_and_keeps_its_discount(batch):
    training = Training(batch(decision_period=5, max_episode_ticks=3), seed=0, ticks=99)
    step = training.step(LEFT)
    assert step.ended.all()
    assert step.discounts == pytest.approx([0.99**3] * 4)


@pytest.mark.parametrize(
    ("budget", "ticks", "decisions"), [({"ticks": 24}, 24, 12), ({"decisions": 16}, 32, 16)]
)
def test_the_budget_counts_what_it_names_and_cannot_be_passed(batch, budget, ticks, decisions):
    training = Training(batch(decision_period=2), seed=0, **budget)
    while training.running:
        training.step(LEFT)
    assert (training.ticks, training.decisions, training.progress) == (ticks, decisions, 1)
    with pytest.raises(tickwire.InvalidRequest, match="training is over"):
        training.step(LEFT)


def test_a_callback_can_stop_training(batch):
    training = Training(batch(), seed=0, ticks=999, on_step=lambda training: training.stop())
    training.step(LEFT)
    assert not training.running


def test_training_aids_clip_each_tick_and_leave_scores_whole(batch):
    # Bellemare and others (2013): always moving up scores 650 in Asterix, at 50 for each prize.
    envs = batch(
        "AsterixNoFrameskip-v4",
        1,
        decision_period=200,
        observation="ram",
        clip_reward=True,
    )
    training = Training(envs, seed=0, ticks=18_000, discount=1)
    prizes = 0
    while not training.scores:
        prizes += training.step(np.array([envs.action_names.index("UP")])).rewards[0]
    assert (training.scores, prizes) == ([650], 13)


def test_environments_of_the_wrong_kind_are_refused(address):
    envs = tickwire.make_vec("CartPole-v1", address=address)
    with pytest.raises(tickwire.InvalidRequest, match="SAME_STEP"):
        Training(envs, seed=0, ticks=1)
    envs.close()
