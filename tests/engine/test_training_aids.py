"""`episodic_life`, `fire_reset` and `clip_reward`, against Stable-Baselines3's Atari wrappers."""

import contextlib

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_array_equal
from stable_baselines3.common import atari_wrappers as sb3

import tickwire

gymnasium.register_envs(ale_py)
pytestmark = pytest.mark.both_ways

AIDS = {"episodic_life": True, "fire_reset": True, "clip_reward": True}


@pytest.fixture
def make(address):
    """Makes one agent, or a batch if given its size."""
    with contextlib.ExitStack() as stack:

        def make(env_id, *num_envs, **options):
            maker = tickwire.make_vec if num_envs else tickwire.make
            env = maker(env_id, *num_envs, **{"address": address, **options})
            return stack.enter_context(contextlib.closing(env))

        yield make


def wrap(env, episodic_life=False, fire_reset=False, clip_reward=False):
    """In the order of Stable-Baselines3's AtariWrapper."""
    env = sb3.EpisodicLifeEnv(env) if episodic_life else env
    env = sb3.FireResetEnv(env) if fire_reset else env
    return sb3.ClipRewardEnv(env) if clip_reward else env


def follow(ours, theirs, actions, *, ram=True):
    """Returns how many lives ended alone, how many games ended, and the raw rewards seen."""
    ale = theirs.unwrapped.ale

    def check(observation, info):
        if ram:
            assert_array_equal(observation, ale.getRAM())
        assert (info["lives"], info["episode_ticks"]) == (ale.lives(), ale.getEpisodeFrameNumber())

    theirs.reset(seed=11)
    check(*ours.reset(seed=11))
    lives, games, raw_rewards = 0, 0, set()
    for action in actions:
        observation, *outcome, info = ours.step(action)
        _, *expected, their_info = theirs.step(action)
        assert outcome == expected
        if "episode" in their_info:
            assert info["game_score"] == their_info["episode"]["r"]
        check(observation, info)
        assert info["game_over"] == ale.game_over()
        raw_rewards.add(info["raw_reward"])
        if any(outcome[1:]):
            lives, games = lives + (not info["game_over"]), games + info["game_over"]
            theirs.reset()
            check(*ours.reset())
    return lives, games, raw_rewards


def random_actions(env, *shape):
    return np.random.default_rng(5).integers(len(env.action_names), size=shape)


@pytest.mark.parametrize(
    ("game", "steps", "aids"),
    [
        ("Breakout", 450, AIDS),
        ("Breakout", 300, {"fire_reset": True}),
        ("Qbert", 700, AIDS),  # shows 0 lives for a while before the game is over
        ("SpaceInvaders", 800, {"episodic_life": True}),
        ("MsPacman", 800, {"episodic_life": True, "clip_reward": True}),  # has no FIRE
        ("Pong", 1000, AIDS),  # has no lives
    ],
)
def test_ram_rewards_and_flags_equal_stable_baselines3s(make, game, steps, aids):
    env_id = f"{game}NoFrameskip-v4"
    ours = make(env_id, observation="ram", decision_period=4, noop_max=30, **aids)
    theirs = wrap(sb3.MaxAndSkipEnv(sb3.NoopResetEnv(gymnasium.make(env_id), 30), 4), **aids)
    lives, games, raw_rewards = follow(ours, theirs, random_actions(ours, steps))
    assert games and len(raw_rewards) > 1
    assert bool(lives) == ("episodic_life" in aids and game != "Pong")


@pytest.mark.parametrize("env_id", ["ALE/Breakout-v5", "Breakout-v0"])
def test_they_are_equal_over_sticky_actions_and_drawn_periods(make, env_id):
    ours = make(env_id, observation="ram", **AIDS)
    theirs = wrap(gymnasium.make(env_id, obs_type="ram"), **AIDS)
    lives, games, _ = follow(ours, theirs, random_actions(ours, 700))
    assert lives > games > 1


def test_the_dqn_preset_plays_the_same_sticky_game_as_the_whole_atari_wrapper(make):
    ours = make("ALE/Breakout-v5", preset="dqn", **AIDS)
    theirs = sb3.AtariWrapper(gymnasium.make("ALE/Breakout-v5", frameskip=1))
    lives, games, _ = follow(ours, theirs, random_actions(ours, 600), ram=False)
    assert lives > games > 1


# Standing still, the first life is lost by tick 100. The limit falls on that step, then in the
# idle period after it, and in each of the two periods that fire.
@pytest.mark.parametrize("limit", [100, 102, 106, 110])
def test_they_are_equal_when_the_tick_limit_falls_between_two_lives(make, limit):
    env_id = "BreakoutNoFrameskip-v4"
    ours = make(env_id, observation="ram", decision_period=4, max_episode_ticks=limit, **AIDS)
    theirs = sb3.MaxAndSkipEnv(gymnasium.make(env_id, max_num_frames_per_episode=limit), 4)
    lives, games, _ = follow(ours, wrap(theirs, **AIDS), [0] * 80)
    assert lives + games > 2


def test_clipping_takes_the_sign_of_the_sum_and_leaves_the_score_alone(make):
    ours = make("ALE/Qbert-v5", observation="ram", decision_period=60, **AIDS)
    monitored = gymnasium.wrappers.RecordEpisodeStatistics(
        gymnasium.make("ALE/Qbert-v5", frameskip=60, obs_type="ram")
    )
    _, games, raw_rewards = follow(ours, wrap(monitored, **AIDS), random_actions(ours, 60))
    assert games and max(raw_rewards) > 25  # several cubes in one step


def lose_a_life(env):
    while not (outcome := env.step(0))[2]:
        pass
    return outcome[-1]


@pytest.mark.parametrize("at_the_loss", [True, False])
def test_a_seeded_reset_in_mid_game_starts_a_new_game_with_all_its_lives(make, at_the_loss):
    env = make("ALE/Breakout-v5", observation="ram", **AIDS)
    opening, _ = env.reset(seed=4)
    assert lose_a_life(env)["lives"] == 4
    if not at_the_loss:
        assert env.reset()[1]["lives"] == 4
        env.step(0)
    observation, info = env.reset(seed=4)
    assert (info["lives"], info["game_score"]) == (5, 0)
    assert_array_equal(observation, opening)


def test_each_life_opens_with_a_new_stack(make):
    env = make("ALE/Breakout-v5", preset="dqn", stack_padding="zero", **AIDS)
    env.reset(seed=0)
    lose_a_life(env)
    stack, info = env.reset()
    assert info["first"] and stack[-1].any() and not stack[:-1].any()


def test_fire_reset_is_refused_where_action_1_is_not_fire(make):
    with pytest.raises(tickwire.InvalidRequest, match="fire_reset"):
        make("ALE/Freeway-v5", fire_reset=True)


def play(env, actions):
    """Everything that one agent shows, across its episodes."""
    seen = []
    for action in actions:
        observation, reward, terminated, truncated, info = env.step(action)
        seen.append((observation.tobytes(), reward, terminated, truncated, info["game_score"]))
        if terminated or truncated:
            seen.append(env.reset()[0].tobytes())
    return seen


def test_snapshots_go_on_exactly_from_within_a_life_and_from_its_loss(make):
    source, target = (make("ALE/Breakout-v5", preset="dqn", **AIDS) for _ in range(2))
    actions = random_actions(source, 300)
    source.reset(seed=2)
    play(source, actions[:20])
    within = source.snapshot()
    expected = play(source, actions)
    assert sum(isinstance(entry, bytes) for entry in expected) > 5  # past a whole game
    target.restore(within)
    assert play(target, actions) == expected

    source.restore(within)
    lives = lose_a_life(source)["lives"]
    target.restore(source.snapshot())
    (ours, info), (theirs, _) = target.reset(), source.reset()
    assert_array_equal(ours, theirs)
    assert info["lives"] == lives > 0
    assert play(target, actions[:100]) == play(source, actions[:100])


@pytest.mark.parametrize("aid", AIDS)
def test_a_snapshot_is_refused_by_a_session_with_other_aids(make, aid):
    source = make("ALE/Breakout-v5", **{aid: True})
    source.reset()
    with pytest.raises(tickwire.InvalidRequest, match=aid):
        make("ALE/Breakout-v5").restore(source.snapshot())


def test_batching_pipelining_and_the_wire_change_no_trajectory(make):
    options = {"preset": "dqn", **AIDS}
    alone = make("ALE/Breakout-v5", wire="full", **options)
    actions = random_actions(alone, 3, 230)
    expected = []
    for agent, row in enumerate(actions):
        expected.append([alone.reset(seed=8 + agent)[0].tobytes(), *play(alone, row)])

    options |= {"batch_size": 1, "wire": "delta", "autoreset_mode": AutoresetMode.NEXT_STEP}
    envs = make("ALE/Breakout-v5", 3, **options)
    envs.async_reset(seed=8)
    seen, left = [[], [], []], [list(row) for row in actions]
    while any(len(ours) < len(theirs) for ours, theirs in zip(seen, expected, strict=True)):
        (observation,), (reward,), (terminated,), (truncated,), info = envs.recv()
        (agent,) = info["env_id"]
        entry = observation.tobytes(), reward, terminated, truncated, info["game_score"][0]
        seen[agent].append(entry[0] if info["first"][0] else entry)
        if len(seen[agent]) < len(expected[agent]):
            envs.send([0 if terminated or truncated else left[agent].pop(0)], [agent])
    assert seen == expected
