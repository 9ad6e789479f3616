"""`tickwire mlagents` against the real `mlagents_envs`. Gymnasium gives the expected values."""

import subprocess

import ale_py
import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from numpy.testing import assert_allclose, assert_array_equal

from tests.client.mlagents.tools import TICKWIRE, UnityError
from tests.offline import ISOLATED
from tests.servers import eventually, is_alive

gymnasium.register_envs(ale_py)
pytestmark = pytest.mark.system
ECHO = """
import gymnasium, numpy
class Echo(gymnasium.Env):
    action_space = gymnasium.spaces.MultiDiscrete([3, 4], start=[-1, 5])
    observation_space = gymnasium.spaces.Box(-9, 9, (2,))
    def reset(self, seed=None, options=None):
        return numpy.zeros(2, "float32"), {}
    def step(self, action):
        return numpy.float32(action), 0.0, False, False, {}
gymnasium.register("Echo-v0", Echo)
"""


@pytest.fixture
def shared(socket_address):
    """Flags that make the bridge play on a server, and not in its own process."""
    return "--address", socket_address


def follow(unity, references, seeds, steps, as_seen):
    """Plays random actions on both sides. Returns each ended episode's `interrupted`."""
    random = np.random.default_rng(0)
    decisions, terminals = unity.reset()
    assert not terminals
    for agent, (reference, seed) in enumerate(zip(references, seeds, strict=True)):
        assert_array_equal(decisions[agent][0], as_seen(reference.reset(seed=seed)[0]))
    endings = []
    for _ in range(steps):
        actions = random.integers(references[0].action_space.n, size=len(references))
        decisions, terminals = unity.step(actions)
        assert list(decisions) == list(range(len(references)))
        for agent, reference in enumerate(references):
            observation, reward, terminated, truncated, _ = reference.step(actions[agent])
            assert (agent in terminals) == (terminated or truncated)
            if agent in terminals:
                assert_array_equal(terminals[agent][0], as_seen(observation))
                assert terminals[agent][1:] == (reward, not terminated)
                endings.append(terminals[agent][2])
                observation, reward = reference.reset()[0], 0
            assert_array_equal(decisions[agent][0], as_seen(observation))
            assert decisions[agent][1] == reward
    return endings


def scaled(observation):
    return observation.astype(np.float32) / 255


def periods_seen(unity, agents, steps):
    """CartPole pays 1 a tick, so a reward is a period. Lists them for each episode."""
    episodes, current = [], [[] for _ in range(agents)]
    for step in range(steps):
        decisions, terminals = unity.step([step % 2] * agents)
        for agent, (_, reward) in decisions.items():
            if agent in terminals:
                episodes.append(current[agent])
                current[agent] = []
            else:
                current[agent].append(int(reward))
    return [episode for episode in episodes + current if episode]


def test_an_attached_bridge_plays_gymnasiums_cartpole_and_ends_with_the_trainer(unity):
    flags = "CartPole-v1", "--stack", "3", "--stack-padding", "zero", "--max-episode-ticks", "18"
    unity.attach(*flags, seed=7, num_areas=4)
    references = [
        FrameStackObservation(
            gymnasium.make("CartPole-v1", max_episode_steps=18), 3, padding_type="zero"
        )
        for _ in range(4)
    ]
    endings = follow(unity, references, range(28, 32), 100, np.ravel)
    assert set(endings) == {True, False}
    assert unity.behaviors() == {"CartPole-v1?team=0": ((12,), (2,), 0)}

    starts = [references[0].reset(seed=seed)[0].ravel() for seed in range(28, 32)]
    starts += [observation for _ in range(2) for observation, _ in unity.reset()[0].values()]
    assert len(np.unique(starts, axis=0)) == 12  # later resets repeat no episode

    unity.close()
    status, output = unity.wait()
    assert (status, output.splitlines()[-1]) == (0, "the trainer has ended")


def test_a_launched_bridge_shows_gymnasiums_stacked_screens(unity, tmp_path):
    flags = "ALE/Pong-v5", "--preset", "dqn", "--behavior-name", "Paddle"
    unity.launch(*flags, seed=5, num_areas=2, no_graphics=True, log_folder=str(tmp_path))
    references = [
        FrameStackObservation(AtariPreprocessing(gymnasium.make("ALE/Pong-v5", frameskip=1)), 4)
        for _ in range(2)
    ]
    follow(unity, references, [10, 11], 70, scaled)
    assert unity.behaviors() == {"Paddle?team=0": ((4, 84, 84), (6,), 0)}
    assert unity.close() == 0
    assert "serving 2 × ALE/Pong-v5" in (tmp_path / "Player-0.log").read_text()


@pytest.mark.parametrize(
    ("observation", "stack", "as_seen"),
    [
        ("rgb", 2, lambda stack: scaled(np.concatenate(stack.transpose(0, 3, 1, 2)))),
        ("grayscale", None, lambda screen: scaled(screen[None])),
        ("ram", 2, lambda stack: scaled(stack.ravel())),
    ],
)
def test_every_atari_observation_arrives_channels_first_from_0_to_1(
    unity, shared, observation, stack, as_seen
):
    flags = ["ALE/Breakout-v5", "--observation", observation, "--max-episode-ticks", "22"]
    reference = gymnasium.make(
        "ALE/Breakout-v5", obs_type=observation, max_num_frames_per_episode=22
    )
    if stack:
        flags += ["--stack", str(stack)]
        reference = FrameStackObservation(reference, stack)
    unity.launch(*flags, *shared, seed=3)
    assert follow(unity, [reference], [3], 13, as_seen) == [True, True]


def test_copies_with_consecutive_seeds_share_no_episode(unity, shared):
    starts = set()
    for worker in range(2):
        unity.launch("CartPole-v1", *shared, worker_id=worker, seed=40 + worker, num_areas=8)
        starts |= {observation.tobytes() for observation, _ in unity.reset()[0].values()}
        unity.close()
    assert len(starts) == 16


def test_environment_parameters_set_the_decision_period(unity, shared):
    unity.attach("CartPole-v1", "--mlagents-port", "6000", *shared, base_port=6000, num_areas=16)

    def periods_after(setter, *arguments):
        unity.set_parameter(setter, "decision_period", *arguments)
        episodes = periods_seen(unity, 16, 20)
        assert all(len(set(episode)) == 1 for episode in episodes)
        return {episode[0] for episode in episodes}

    unity.set_parameter("set_float_parameter", "decision_period", 4.0)
    unity.set_parameter("set_float_parameter", "gravity", 9.8)
    unity.reset()
    assert {reward for _, reward in unity.step([0] * 16)[0].values()} == {4}
    assert periods_after("set_float_parameter", 1.9) == {2}
    assert periods_after("set_uniform_sampler_parameters", 2, 4, 0) == {2, 3, 4}
    assert periods_after("set_multirangeuniform_sampler_parameters", [(1, 2), (4, 5)], 0) == {
        1, 2, 4, 5
    }  # fmt: skip
    assert periods_after("set_gaussian_sampler_parameters", 0, 0.3, 0) == {1}
    assert periods_after("set_float_parameter", 3) == {3}
    unity.close()
    assert "'gravity' has no effect" in unity.wait()[1]


def test_the_academy_clock_refuses_a_curriculum_and_the_trainer_is_told(unity, shared):
    unity.attach("CartPole-v1", "--decision-period", "5", "--clock", "academy", *shared)
    unity.reset()
    unity.set_parameter("set_float_parameter", "decision_period", 2.0)
    with pytest.raises(UnityError, match="UnityCommunicatorStoppedException"):
        unity.step([0])
    status, output = unity.wait()
    assert status == 1 and "academy" in output and "Traceback" not in output


def test_whole_game_scores_are_reported_beside_clipped_lives(unity, shared):
    flags = "--observation", "ram", "--episodic-life", "--clip-reward", "--decision-period", "40"
    unity.launch("SpaceInvadersNoFrameskip-v4", *flags, *shared, seed=1)
    reference = gymnasium.make("SpaceInvadersNoFrameskip-v4", frameskip=40)
    reference.reset(seed=1)
    unity.reset()
    score, episodes, over = 0, 0, False
    while not over:
        assert not unity.statistics()
        _, reward, over, _, _ = reference.step(1)
        score += reward
        if unity.step([1])[1]:
            episodes += 1
            score += 0 if over else reference.step(0)[1]
    assert episodes == 3 and score > 50
    assert unity.statistics() == {"Tickwire/Game Score": [score]}


def test_continuous_actions_are_stretched_over_their_bounds(unity, shared):
    unity.launch("Pendulum-v1", *shared, seed=2)
    reference = gymnasium.make("Pendulum-v1")
    reference.reset(seed=2)
    unity.reset()
    assert unity.behaviors() == {"Pendulum-v1?team=0": ((3,), (), 1)}
    for action, torque in (0.25, 0.5), (-1.0, -2.0), (3.0, 2.0):
        observation, reward, *_ = reference.step(np.float32([torque]))
        seen = unity.step([action])[0][0]
        assert_array_equal(seen[0], observation)
        assert_allclose(seen[1], reward, rtol=1e-6)


def test_an_observation_that_is_no_array_arrives_as_gymnasium_flattens_it(unity):
    unity.launch("Blackjack-v1", "--max-episode-ticks", "9", seed=4)
    reference = gymnasium.wrappers.FlattenObservation(gymnasium.make("Blackjack-v1"))
    assert len(follow(unity, [reference], [4], 12, np.asarray)) > 3


def test_each_discrete_action_is_a_branch_that_counts_from_0(unity, tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    unity.start(["env", f"PYTHONPATH={tmp_path}", TICKWIRE, "mlagents", "echo:Echo-v0"])
    unity.open()
    unity.reset()
    assert unity.behaviors() == {"Echo-v0?team=0": ((2,), (3, 4), 0)}
    assert unity.step([[2, 1]])[0][0][0].tolist() == [1, 6]


def test_a_report_too_large_for_the_trainer_names_the_way_out(unity, shared):
    unity.attach("CartPole-v1", "--stack", "64", *shared, num_areas=4200)
    with pytest.raises(UnityError, match="UnityCommunicatorStoppedException"):
        unity.reset()
    status, output = unity.wait()
    assert status == 1 and "lower --num-areas" in output


def test_the_bridge_ends_when_the_trainer_is_killed(unity):
    bridge = psutil.Process(unity.launch("CartPole-v1"))
    unity.reset()
    assert is_alive(bridge)
    unity.process.kill()
    eventually(lambda: not is_alive(bridge))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["CartPole-v1", "--wait", "0.2"], "no ML-Agents trainer answered on port 5005"),
        (["CartPol-v1"], "CartPole-v1"),
        (["CartPole-v1", "--stak", "2"], "--stak"),
        (["atari/pong_v3", "--teams", "0,1,2"], "--teams has 3 numbers, but atari/pong_v3 has 2"),
    ],
)
def test_a_launched_bridge_leaves_its_errors_in_the_trainers_log(tmp_path, shared, flags, message):
    log = tmp_path / "Player-0.log"
    command = [*ISOLATED, TICKWIRE, "--mlagents-port", "5005", "-logFile", log, *flags, *shared]
    assert subprocess.run(command, timeout=50).returncode
    assert message in log.read_text().splitlines()[-1]


def test_a_second_reset_starts_a_new_game_even_under_episodic_life(unity, shared):
    unity.attach("Breakout-ram-v4", "--episodic-life", "--decision-period", "4", *shared)
    lives = [round(unity.reset()[0][0][0][57] * 255)]
    while not unity.step([1])[1]:
        pass
    lives += [round(each[0][0][0][57] * 255) for each in (unity.step([0]), unity.reset())]
    assert lives == [5, 4, 5]


def test_a_second_reset_starts_the_academy_count_again(unity, shared):
    timing = "--clock", "academy", "--decision-period", "4", "--decision-step", "3"
    unity.attach("CartPole-v1", *timing, *shared)
    for _ in range(2):
        unity.reset()
        assert unity.step([0])[0][0][1] == 3 + 4  # a reward for each tick since the count was 0
