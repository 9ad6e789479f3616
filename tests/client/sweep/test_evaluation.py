import gymnasium
import numpy as np
import pytest

from tickwire.sweep import load_policy
from tickwire.sweep._evaluation import evaluate


def by_angle(observations):
    return (observations[:, 2] > 0).astype(int)


def test_the_score_is_the_mean_of_one_gymnasium_episode_for_each_seed(batch):
    reference, lengths = gymnasium.make("CartPole-v1"), []
    for seed in range(50, 56):
        observation, ended = reference.reset(seed=seed)[0], False
        lengths.append(0)
        while not ended:
            observation, _, ended, _, _ = reference.step(int(observation[2] > 0))
            lengths[-1] += 1
    assert len(set(lengths)) > 1
    measures, scores, _ = evaluate(by_angle, batch(agents=6), 50)
    assert scores == lengths
    assert list(measures.values()) == pytest.approx([np.mean(lengths)] * 3)


def test_a_policy_can_choose_its_periods(batch):
    measures = evaluate(lambda seen: (by_angle(seen), [3] * 4), batch(max_episode_ticks=6), 0).means
    assert (measures["decisions_per_episode"], measures["ticks_per_episode"]) == (2, 6)


def test_a_policy_can_choose_its_delays(batch):
    chosen = evaluate(lambda seen: (by_angle(seen), None, 2), batch(), 0)
    assert chosen.scores == evaluate(by_angle, batch(action_delay=2), 0).scores
    assert chosen.scores != evaluate(by_angle, batch(), 0).scores
    assert chosen.choices == {"action_delay": [(2, sum(chosen.scores))]}


def test_the_academy_clock_is_judged_on_an_episode_that_it_has_shifted(batch):
    # After an episode of 5 ticks, the next opens with 3 idle ones and has one decision left.
    envs = batch(clock="academy", decision_period=4, max_episode_ticks=5)
    assert evaluate(by_angle, envs, 0).means["decisions_per_episode"] == 1


def test_lives_do_not_cut_an_atari_score_short(batch):
    envs = batch("BreakoutNoFrameskip-v4", 1, decision_period=20, episodic_life=True)
    reference = gymnasium.make("ale_py:BreakoutNoFrameskip-v4")
    reference.reset(seed=0)
    one_life = 0
    while reference.step(1)[4]["lives"] == 5:
        one_life += 1
    measures = evaluate(load_policy("constant:fire", envs), envs, 0).means
    assert measures["ticks_per_episode"] > 4 * one_life
