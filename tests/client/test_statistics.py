import gymnasium
import numpy as np
import pytest

import tickwire
from tests.reference import atari

pytestmark = pytest.mark.both_ways

NAMED = {"max_episode_ticks": 1600, "episodic_life": True, "clip_reward": True}


@pytest.fixture(scope="module")
def game():
    """The score and the ticks of one game on ale-py, in which a life is lost."""
    env = gymnasium.wrappers.RecordEpisodeStatistics(
        atari("MsPacman", 1600, repeat_action_probability=0.0)
    )
    lives = env.reset(seed=0)[1]["lives"]
    while "episode" not in (info := env.step(3)[4]):
        pass
    assert info["lives"] < lives and info["episode"]["r"] >= 50
    return info["episode"]["r"], info["episode_frame_number"]


def test_one_environment_logs_the_whole_game_unclipped(address, game):
    env = tickwire.make("MsPacmanDeterministic-v4", address=address, **NAMED)
    with tickwire.record_game_statistics(env) as env:
        info = env.reset(seed=0)[1]
        while "episode" not in info:
            *_, lost_a_life, _, info = env.step(3)
            if lost_a_life:
                env.reset()
    assert (info["episode"]["r"], info["episode"]["l"]) == game


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_logs_each_game_once(address, game, mode):
    named = {"autoreset_mode": mode, "decision_period": [4, 2], "address": address}
    with tickwire.make_vec("MsPacman-ram-v4", 2, **named, **NAMED) as envs:
        logging = tickwire.record_game_statistics(envs)
        logging.reset(seed=0)
        infos = [logging.step(np.array([3, 3]))[4] for _ in range(410)]
    (info,) = [each for each in infos if "episode" in each]
    assert info["_episode"].tolist() == [True, False]
    assert (info["episode"]["r"][0], info["episode"]["l"][0]) == game


def test_cartpole_is_sent_to_gymnasiums_wrapper(address):
    with (
        tickwire.make("CartPole-v1", address=address) as env,
        pytest.raises(tickwire.InvalidRequest, match="RecordEpisodeStatistics"),
    ):
        tickwire.record_game_statistics(env)
