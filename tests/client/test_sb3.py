"""The adapter against Stable-Baselines3's own vector environments and trainer."""

import contextlib
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import AtariPreprocessing
from numpy.testing import assert_array_equal
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv, FireResetEnv
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, VecVideoRecorder

import tickwire
from tickwire.sb3 import VecEnv

pytestmark = pytest.mark.system  # imports torch
AIDS = {"episodic_life": True, "fire_reset": True, "clip_reward": True}


@pytest.fixture
def make(address):
    torch.set_num_threads(1)
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            contextlib.closing(VecEnv(*arguments, address=address, **options))
        )


def follow(ours, theirs, steps, *, observations=True, final_observations=True):
    """Plays random actions on both. Returns our info of each episode's last step."""
    assert ours.action_space == theirs.action_space
    assert ours.observation_space.shape == theirs.observation_space.shape
    assert ours.observation_space.dtype == theirs.observation_space.dtype
    same = assert_array_equal if observations else lambda *_: None
    same(ours.reset(), theirs.reset())
    endings = []
    random = np.random.default_rng(0)
    for actions in random.integers(ours.action_space.n, size=(steps, ours.num_envs)):
        (seen, *outcome, infos), (shown, *expected, wanted) = (
            ours.step(actions),
            theirs.step(actions),
        )
        same(seen, shown)
        for our, their in zip(outcome, expected, strict=True):
            assert_array_equal(our, their)
        for our, their in zip(infos, wanted, strict=True):
            assert set(our) >= set(their)
            for key in set(their) - {"episode", "terminal_observation"}:
                assert our[key] == their[key], key
            assert ("episode" in our) == ("episode" in their)
            if "episode" in their:
                assert {**our["episode"], "t": 0} == {**their["episode"], "t": 0}
            if "terminal_observation" in our:
                endings.append(our)
                assert len({np.shape(each["terminal_observation"]) for each in (our, their)}) == 1
                if final_observations:
                    same(our["terminal_observation"], their["terminal_observation"])
    return endings


@pytest.mark.parametrize("stack", [None, 3])
def test_cartpole_equals_make_vec_env(make, stack):
    theirs = make_vec_env("CartPole-v1", 4, seed=3, env_kwargs={"max_episode_steps": 20})
    options = {}
    if stack:
        theirs, options = VecFrameStack(theirs, stack), {"stack": stack, "stack_padding": "zero"}
    endings = follow(make("CartPole-v1", 4, seed=3, max_episode_ticks=20, **options), theirs, 200)
    assert {info["TimeLimit.truncated"] for info in endings} == {True, False}


def test_atari_has_make_atari_envs_rewards_flags_and_whole_game_statistics(make):
    theirs = VecFrameStack(make_atari_env("ale_py:SpaceInvadersNoFrameskip-v4", 2, seed=1), 4)
    ours = make("SpaceInvadersNoFrameskip-v4", 2, seed=1, preset="dqn", **AIDS)
    endings = follow(ours, theirs, 750, observations=False)
    games = [info["episode"] for info in endings if "episode" in info]
    assert 0 < len(games) < len(endings) and games[0]["r"] > 20


@pytest.mark.parametrize("fire_reset", [False, True])
def test_a_v5_game_has_monitors_length_and_a_seeded_action_space(make, fire_reset):
    def wrapper(env):
        return FireResetEnv(EpisodicLifeEnv(env)) if fire_reset else env

    named = {"seed": 0, "env_kwargs": {"obs_type": "ram"}}
    theirs = make_vec_env("ale_py:ALE/Breakout-v5", 2, wrapper_class=wrapper, **named)
    ours = make("ALE/Breakout-v5", 2, fire_reset=fire_reset, episodic_life=fire_reset, **named)
    assert (
        len({tuple(each.action_space.sample() for _ in range(20)) for each in (ours, theirs)}) == 1
    )
    assert any("episode" in info for info in follow(ours, theirs, 300))


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Blackjack-v1"])
def test_observations_that_are_no_box_come_as_from_make_vec_env(env_id):
    with contextlib.closing(VecEnv(env_id, 3, seed=1)) as ours:
        assert follow(ours, make_vec_env(env_id, 3, seed=1), 40)
    with pytest.raises(tickwire.InvalidRequest, match="VecFrameStack"):
        VecEnv("Blackjack-v1", stack=2)


def test_only_the_agents_that_report_a_key_have_it(monkeypatch):
    class Reporting(gymnasium.Wrapper):
        def step(self, action):
            *result, _ = super().step(action)
            return *result, {"is_success": True, "parts": {"x": 2}} if action else {}

    spec = EnvSpec("Reporting-v0", lambda **_: Reporting(gymnasium.make("Acrobot-v1")))
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    with contextlib.closing(VecEnv(spec.id, 2, render_mode=None)) as envs:
        envs.reset()
        silent, reporting = envs.step(np.array([0, 1]))[3]
    assert reporting == silent | {"is_success": True, "parts": {"x": 2}}
    assert "is_success" not in silent


def test_gray_stacks_are_laid_out_as_by_vec_frame_stack(make):
    theirs = make_vec_env(
        "ale_py:PongNoFrameskip-v4",
        2,
        seed=0,
        env_kwargs={"max_num_frames_per_episode": 150},
        wrapper_class=lambda env: AtariPreprocessing(env, grayscale_newaxis=True),
    )
    ours = make(
        "PongNoFrameskip-v4", 2, seed=0, preset="dqn", stack_padding="zero", max_episode_ticks=150
    )
    # Gymnasium's final pooled frame is stale.
    assert follow(ours, VecFrameStack(theirs, 4), 50, final_observations=False)


@pytest.mark.parametrize(("observation", "stack"), [("rgb", None), ("rgb", 2), ("ram", 2)])
def test_colour_and_ram_are_laid_out_as_by_vec_frame_stack(make, observation, stack):
    arguments = {"obs_type": observation, "max_num_frames_per_episode": 9}
    theirs = make_vec_env("ale_py:BreakoutNoFrameskip-v4", 1, seed=0, env_kwargs=arguments)
    options = {"observation": observation, "max_episode_ticks": 9}
    if stack:
        theirs = VecFrameStack(theirs, stack)
        options |= {"stack": stack, "stack_padding": "zero"}
    assert follow(make("BreakoutNoFrameskip-v4", 1, seed=0, **options), theirs, 12)


def test_an_ending_step_reports_its_own_ticks_and_their_rewards(make):
    envs = make("CartPole-v1", 2, decision_period=[3, 2], max_episode_ticks=5, tick_rewards=True)
    envs.reset()
    envs.step(np.array([0, 0]))
    *_, dones, infos = envs.step(np.array([1, 1]))
    assert dones.tolist() == [True, False]
    assert [(info["ticks"], info["tick_rewards"].tolist()) for info in infos] == [(2, [1, 1])] * 2
    assert (infos[0]["episode"]["r"], infos[0]["episode"]["l"]) == (5, 2)
    assert envs.reset_infos[0]["first"]


def test_the_period_can_be_set_for_single_agents(make):
    envs = make("CartPole-v1", 3, decision_period=2)
    envs.reset()
    envs.set_attr("decision_period", 4, indices=[1])
    assert envs.get_attr("decision_period") == [2, 4, 2]
    assert envs.step(np.zeros(3, int))[1].tolist() == [2, 4, 2]


def test_a_single_agents_snapshot_goes_on_elsewhere(make, address):
    envs = make("CartPole-v1", 3)
    observations = envs.reset()
    (snapshot,) = envs.env_method("snapshot", indices=2)
    with tickwire.make("CartPole-v1", address=address) as env:
        assert_array_equal(env.restore(snapshot)[0], observations[2])


def test_a_wrapped_batch_can_be_adapted_if_it_resets_in_the_same_step(address):
    def batch(mode):
        envs = tickwire.make_vec("CartPole-v1", 2, autoreset_mode=mode, address=address)
        return contextlib.closing(gymnasium.wrappers.vector.ClipReward(envs, 0, 0.5))

    with batch(AutoresetMode.SAME_STEP) as envs:
        adapter = VecEnv.over(envs)
        adapter.reset()
        assert adapter.step(np.zeros(2, int))[1].tolist() == [0.5, 0.5]
    with batch(AutoresetMode.NEXT_STEP) as envs, pytest.raises(ValueError, match="SAME_STEP"):
        VecEnv.over(envs)


def test_what_cannot_reach_the_agents_is_refused_by_name(make):
    with pytest.raises(tickwire.InvalidRequest, match="batch_size=2"):
        make("CartPole-v1", 4, batch_size=2)
    envs = make("CartPole-v1")
    assert not envs.has_attr("action_masks")
    with pytest.raises(AttributeError, match="screen_width"):
        envs.set_attr("screen_width", 1)
    with pytest.raises(AttributeError, match="compute_reward"):
        envs.env_method("compute_reward")
    with pytest.raises(tickwire.InvalidRequest, match="wrapper_class"):
        make("CartPole-v1", wrapper_class=AtariPreprocessing)
    envs.set_options({"lwo": -0.1})
    with pytest.raises(tickwire.InvalidRequest, match="lwo"):
        envs.reset()
    assert envs.reset().shape == (1, 4)


@pytest.mark.parametrize("options", [{"low": 0}, [{"low": 0}, {}]])
def test_reset_options_and_attributes_reach_agents_as_in_make_vec_env(make, options):
    named = {"n_envs": 2, "seed": 1, "env_kwargs": {"max_episode_steps": 9}}
    ours, theirs = make("CartPole-v1", **named), make_vec_env("CartPole-v1", **named)
    for envs in (ours, theirs):
        envs.set_options(options)
    assert follow(ours, theirs, 10)
    assert_array_equal(ours.get_attr("state"), theirs.get_attr("state"))
    ours.set_attr("state", np.zeros(4), indices=1)
    assert [state.any() for state in ours.get_attr("state")] == [True, False]


def test_monitor_dir_gets_the_true_scores_that_make_atari_env_logs(make, tmp_path):
    env_id, limit = "SpaceInvadersNoFrameskip-v4", {"max_num_frames_per_episode": 600}
    theirs = make_atari_env(f"ale_py:{env_id}", 1, 0, monitor_dir=tmp_path / "a", env_kwargs=limit)
    ours = make(env_id, seed=0, monitor_dir=tmp_path / "b", preset="dqn", **AIDS, **limit)
    follow(ours, VecFrameStack(theirs, 4), 160, observations=False)
    (expected, seen) = (
        [row.split(",")[:2] for row in log.read_text().splitlines()[1:]]
        for log in sorted(tmp_path.glob("*/*monitor.csv"))
    )
    assert seen == expected and float(seen[1][0]) > 5


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['stable_baselines3'] = None; import tickwire.sb3"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "extra `sb3`" in result.stderr.splitlines()[-1]


def test_its_video_recorder_and_normaliser_work_on_top(make, tmp_path):
    envs = VecNormalize(make("CartPole-v1", 2))
    envs = VecVideoRecorder(envs, str(tmp_path), lambda step: step == 0, video_length=3)
    envs.reset()
    for _ in range(5):
        envs.step(np.zeros(2, int))
    envs.close()
    (video,) = tmp_path.glob("*.mp4")
    assert video.stat().st_size > 1000


def test_a_cnn_policy_made_for_make_atari_env_goes_on_learning(make, tmp_path):
    theirs = VecFrameStack(make_atari_env("ale_py:BreakoutNoFrameskip-v4"), 4)
    PPO("CnnPolicy", theirs, n_steps=16, batch_size=16, n_epochs=1).save(tmp_path / "model")
    ours = make("BreakoutNoFrameskip-v4", 2, preset="dqn", max_episode_ticks=80, **AIDS)
    model = PPO.load(tmp_path / "model", ours).learn(64)
    assert {episode["l"] for episode in model.ep_info_buffer} == {80}


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Evaluation environment is not wrapped")
def test_ppo_solves_cartpole(make):
    model = PPO(
        "MlpPolicy",
        make("CartPole-v1", 32),
        n_steps=64,
        batch_size=256,
        n_epochs=8,
        learning_rate=lambda remaining: 2e-3 * remaining,
        seed=0,
    ).learn(60_000)
    score, _ = evaluate_policy(model, make("CartPole-v1", 100, seed=1000), n_eval_episodes=100)
    assert score >= gymnasium.spec("CartPole-v1").reward_threshold
