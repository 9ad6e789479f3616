"""A batch against Gymnasium's `SyncVectorEnv`."""

import ast
import copy
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TimeAwareObservation

import tickwire
from tests.reference import assert_same

pytestmark = pytest.mark.both_ways


@pytest.fixture
def pair(make_vec):
    def pair(env_id="CartPole-v1", **named):
        named = {"vectorization_mode": "sync", **named}
        envs = make_vec(env_id, 3, **named), gymnasium.make_vec(env_id, 3, **named)
        assert_same(*(each.reset(seed=7)[0] for each in envs))
        return envs

    return pair


def assert_go_on_alike(ours, theirs, steps=30):
    for actions in np.random.default_rng(0).integers(2, size=(steps, 3)):
        for our, their in zip(ours.step(actions)[:4], theirs.step(actions)[:4], strict=True):
            assert_same(our, their)


@pytest.mark.parametrize(
    "named",
    [
        {"max_episode_steps": 7},
        {"vector_kwargs": {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": False}},
        {"vectorization_mode": gymnasium.VectorizeMode.SYNC, "sutton_barto_reward": True},
        {"wrappers": [TimeAwareObservation], "max_episode_steps": 9},
    ],
    ids=lambda named: next(iter(named)),
)
def test_a_call_of_gymnasium_make_vec_plays_the_same_here(pair, named):
    ours, theirs = pair(**named)
    assert ours.autoreset_mode == ours.metadata["autoreset_mode"] == theirs.autoreset_mode
    assert_go_on_alike(ours, theirs)


def test_a_limit_on_steps_counts_steps_of_any_length(pair):
    assert_go_on_alike(*pair("Pong-v0", obs_type="ram", max_episode_steps=6), steps=15)


def test_the_batches_that_seed_in_their_own_way_are_refused(make_vec):
    with pytest.raises(tickwire.InvalidRequest, match=r"vector_entry_point.*'sync'"):
        make_vec("CartPole-v1", 2, vectorization_mode="vector_entry_point")


def test_attributes_are_read_and_called_for_each_agent(pair):
    ours, theirs = pair(render_mode="rgb_array")
    for name in ("state", "gravity", "np_random_seed", "render_mode", "_max_episode_steps"):
        assert isinstance(ours.get_attr(name), tuple)
        assert_same(ours.get_attr(name), theirs.get_attr(name))
    assert ours.get_attr("action_space") == theirs.get_attr("action_space")
    assert ours.get_attr("spec")[0].reward_threshold == 475
    assert_same(ours.call("render"), ours.render())
    assert_same(ours.envs[2].unwrapped.state, theirs.envs[2].unwrapped.state)


def test_atari_methods_are_called_for_each_agent(pair):
    ours, theirs = pair("ALE/Breakout-v5", obs_type="ram")
    assert ours.call("get_action_meanings") == theirs.call("get_action_meanings")
    for ale, expected in zip(ours.get_attr("ale"), theirs.get_attr("ale"), strict=True):
        assert ale.getFrameNumber() == expected.getFrameNumber()
    assert_go_on_alike(ours, theirs, 10)


def test_each_of_several_games_has_its_own_meanings(make_vec):
    games = ["ALE/Pong-v5", "ALE/Qbert-v5"]
    expected = tuple(gymnasium.make(game).unwrapped.get_action_meanings() for game in games)
    assert make_vec(games).call("get_action_meanings") == expected


def test_single_agents_are_reset_and_stepped_as_through_their_environments(pair):
    ours, theirs = pair()
    assert_same(*([each for each, _ in envs.call("reset", seed=2)] for envs in (ours, theirs)))
    assert_same(ours.envs[1].step(1)[0], theirs.envs[1].step(1)[0])
    assert_go_on_alike(ours, theirs)


@pytest.mark.parametrize("values", [np.full(4, 0.1), [np.full(4, i / 50) for i in range(3)]])
def test_an_attribute_is_set_for_all_or_for_each(pair, values):
    ours, theirs = pair()
    ours.set_attr("state", values), theirs.set_attr("state", values)
    assert_go_on_alike(ours, theirs)


def test_each_agent_has_its_own_constants(pair):
    ours, theirs = pair()
    for envs in (ours, theirs):
        envs.set_attr("gravity", [1.6, 3.7, 24.8])
        envs.envs[1].unwrapped.force_mag = 5
    assert ours.get_attr("force_mag") == theirs.get_attr("force_mag")
    assert_go_on_alike(ours, theirs)


@pytest.mark.parametrize(
    "copier", [lambda envs: envs, copy.deepcopy, lambda envs: tickwire.make_vec(envs.spec)]
)
def test_one_agents_period_leaves_the_others_drawing_theirs(make_vec, closing, copier):
    ours = make_vec("Pong-v4", 3, obs_type="ram")
    theirs = gymnasium.make_vec("Pong-v4", 3, "sync", obs_type="ram")
    ours.envs[0].decision_period = theirs.envs[0].unwrapped._frameskip = 8
    ours = closing(copier(ours))
    assert_same(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    assert_go_on_alike(ours, theirs)


def test_the_recipe_for_ale_pys_batch_pads_as_it_does_and_names_what_differs(make_vec):
    with pytest.raises(tickwire.InvalidRequest, match="one frame of FIRE") as refusal:
        make_vec("ALE/Breakout-v5", 1, vectorization_mode="vector_entry_point")
    named = re.findall(r"(\w+)=('\w+'|True)", str(refusal.value).partition("nearest")[2])
    recipe = {name: ast.literal_eval(value) for name, value in named} | {"noop_max": 0}
    ours = make_vec("ALE/Breakout-v5", 1, **recipe)
    theirs = gymnasium.make_vec("ALE/Breakout-v5", 1, noop_max=0)
    (seen, info), (shown, expected) = ours.reset(seed=0), theirs.reset(seed=0)
    assert ours.observation_space == theirs.observation_space
    assert_same(seen[:, :3], shown[:, :3])
    assert (info["episode_frame_number"], expected["episode_frame_number"]) == (8, 1)


@pytest.mark.parametrize(
    ("count", "named"),
    [
        (10**9, {}),
        (10**7, {}),
        (10**9, {"wrappers": [TimeAwareObservation]}),
        (10**9, {"render_mode": "rgb_array_list"}),
        (2, {"seed": range(10**9)}),
    ],
)
@pytest.mark.parametrize("second", ["ALE/Pong-v5", "ALE/Qbert-v5"])
def test_an_absurd_count_is_refused_before_memory_is_spent(make_vec, second, count, named):
    with pytest.raises(tickwire.InvalidRequest, match=r"fewer|agent"):
        make_vec(["ALE/Pong-v5", second], count, **named)


@pytest.mark.parametrize("name", ["action_delay", "decision_step", "decision_period_max"])
def test_an_option_that_cannot_change_is_not_taken_for_a_new_attribute(make, make_vec, name):
    envs = make_vec("CartPole-v1", 2)
    for assign in (envs.set_attr, envs.__setattr__, make("CartPole-v1").__setattr__):
        with pytest.raises(tickwire.InvalidRequest, match=name):
            assign(name, 1)


@pytest.mark.parametrize("env_id", ["Blackjack-v1", "FrozenLake-v1"])
def test_one_agent_of_another_environment_plays_as_in_gymnasiums_batch(closing, env_id):
    agents = [
        closing(maker(env_id, 2, "sync")).envs[1]
        for maker in (tickwire.make_vec, gymnasium.make_vec)
    ]
    for call in (lambda env: env.reset(seed=5), lambda env: env.step(1)):
        (*ours, info), (*theirs, expected) = map(call, agents)
        assert ours == theirs
        assert {key: info[key] for key in expected} == expected


def test_one_agent_of_a_batch_takes_and_gives_dictionaries(closing):
    seen = []
    for maker in (tickwire.make_vec, gymnasium.make_vec):
        agent = closing(maker("tests.client.recording.arm:Arm-v0", 2, "sync")).envs[1]
        agent.reset(seed=5)
        observation, *_, info = agent.step({"push": np.float32([1, 0]), "hand": np.array([2, 0])})
        seen.append((observation["tip"].tolist(), observation["grip"], info["far"]))
    assert seen[0] == seen[1]


def test_a_refused_value_changes_no_agent(pair):
    ours, theirs = pair()
    for values, words in ([np.zeros(4)] * 2, "2 values"), ([np.zeros(4)] * 2 + ["up"], "state"):
        with pytest.raises(tickwire.InvalidRequest, match=words):
            ours.set_attr("state", values)
    with pytest.raises(tickwire.InvalidRequest, match="gravity"):
        ours.set_attr("gravity", [1.6, 3.7, None])
    with pytest.raises(tickwire.InvalidRequest, match="length"):
        ours.set_attr("length", [1, 1, 0])
    with pytest.raises(tickwire.InvalidRequest, match=r"state.*set_attr"):
        ours.unwrapped.state = np.zeros((4, 3))
    assert_go_on_alike(ours, theirs)


def test_periods_and_attributes_of_ones_own_are_kept_for_each_agent(make_vec):
    envs = make_vec("CartPole-v1", 2)
    envs.set_attr("decision_period", [2, 3])
    envs.set_attr("task", ["a", "b"])
    envs.reset(seed=0)
    assert envs.step([0, 1])[4]["ticks"].tolist() == [2, 3]
    assert (envs.get_attr("decision_period"), envs.get_attr("task")) == ((2, 3), ("a", "b"))


def test_np_random_holds_the_generators_that_autoresets_draw_from(pair):
    ours, theirs = pair()
    kept, expected = ours.np_random, theirs.np_random
    for _ in range(2):
        assert [each.random() for each in kept] == [each.random() for each in expected]
        assert_go_on_alike(ours, theirs, 40)


def test_reset_options_reach_the_agents_of_a_mask(pair):
    ours, theirs = pair()
    mask = np.array([True, False, True])
    assert_same(*(each.reset(options={"reset_mask": mask, "low": 0})[0] for each in (ours, theirs)))
    assert_go_on_alike(ours, theirs)


def test_each_agent_collects_a_list_of_frames(pair):
    ours, theirs = pair("ALE/Pong-v5", render_mode="rgb_array_list")
    assert_go_on_alike(ours, theirs, 2)
    assert_same(ours.render(), theirs.render())


def test_it_has_the_public_names_of_gymnasiums_or_says_why_not(pair):
    ours, theirs = pair()
    for name in dir(theirs):
        if not name.startswith("_") and not hasattr(ours, name):
            with pytest.raises(tickwire.InvalidRequest, match=name):
                getattr(ours, name)
