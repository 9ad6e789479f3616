"""`tickwire.envpool` against EnvPool. They draw no-ops and starts differently, so what is held
equal is every shape, type and rule, and not the pixels."""

import contextlib

import envpool
import numpy as np
import pytest

import tickwire
import tickwire.envpool
from tests.reference import assert_same

pytestmark = [
    pytest.mark.system,  # needs the extra `bench`
    pytest.mark.filterwarnings("ignore:.*precision lowered"),
]


@pytest.fixture
def make(address):
    with contextlib.ExitStack() as stack:
        yield lambda *given, **named: stack.enter_context(
            contextlib.closing(tickwire.envpool.make(*given, address=address, **named))
        )


def form(value):
    if isinstance(value, dict):
        return {key: form(each) for key, each in value.items()}
    return (
        [form(each) for each in value] if isinstance(value, tuple) else (value.dtype, value.shape)
    )


@pytest.mark.parametrize(
    ("task_id", "named"),
    [
        ("CartPole-v1", {"max_episode_steps": 7}),
        ("MsPacman-v5", {"episodic_life": True, "reward_clip": True, "seed": -4}),
        ("TicTacToe3d-v5", {"gray_scale": False, "stack_num": 2, "img_width": 50, "frame_skip": 3}),
        ("Pong-v5", {"batch_size": 2, "full_action_space": True, "stack_num": 1}),
    ],
)
def test_a_pool_has_envpools_shapes_types_and_settings(make, task_id, named):
    ours, theirs = (each(task_id, "gym", num_envs=3, **named) for each in (make, envpool.make))
    assert ours.action_space == theirs.action_space
    assert ours.observation_space.shape == theirs.observation_space.shape
    assert (len(ours), ours.is_async) == (len(theirs), theirs.is_async)
    assert ours.config == {name: theirs.config[name] for name in ours.config}
    forms = []
    for pool in (ours, theirs):
        opening = pool.reset()
        env_id = opening[1]["env_id"]
        forms.append(form((opening, pool.step(np.ones(len(env_id)), env_id))))
    assert forms[0] == forms[1]


def test_envpools_own_settings_are_all_taken(make):
    for task_id in ("Breakout-v5", "CartPole-v0"):
        config = envpool.make_spec(task_id).config._asdict()
        del config["base_path"]
        assert make(task_id, **config).vector_env.options == make(task_id).vector_env.options


def test_every_atari_id_of_envpools_is_listed(address):
    theirs = {
        each.lower()
        for each, (module, *_) in envpool.registration.registry.specs.items()
        if module == "envpool.atari"
    }
    assert theirs == {each.lower() for each in tickwire.envpool.list_all_envs(address=address)} - {
        "cartpole-v0",
        "cartpole-v1",
    }


def test_lives_games_and_steps_are_reported_as_by_envpool(make):
    for pool in (each("Breakout-v5", "gym", episodic_life=True) for each in (make, envpool.make)):
        steps, ended, ends = pool.reset()[1]["elapsed_step"][0], False, []
        while len(ends) < 6:
            _, _, terminated, _, info = pool.step(np.array([1]))
            is_new_game = ended and ends[-1][1]
            assert info["elapsed_step"][0] == (0 if is_new_game else steps + (not ended))
            steps, ended = info["elapsed_step"][0], terminated[0]
            ends += [(info["lives"][0], info["terminated"][0])] * int(ended)
        assert ends == [(4, 0), (3, 0), (2, 0), (1, 0), (0, 1), (4, 0)]


def test_some_agents_are_stepped_and_reset_by_id(make):
    for pool in (each("CartPole-v1", "gym", num_envs=3) for each in (make, envpool.make)):
        pool.reset()
        assert pool.step(np.array([0, 1]), np.array([2, 0]))[4]["env_id"].tolist() == [2, 0]
        pool.send({"action": np.array([1], np.int32), "env_id": np.array([2], np.int32)})
        assert pool.recv()[4]["elapsed_step"].tolist() == [2]
        assert pool.reset(np.array([2]))[1]["elapsed_step"].tolist() == [0]
        assert pool.step(np.zeros(3, int))[4]["elapsed_step"].tolist() == [2, 1, 1]


def test_a_pool_plays_tickwires_trajectories_with_colours_first(make, address):
    pool = make("Pong-v5", num_envs=2, seed=3, gray_scale=False, render_mode="rgb_array")
    named = {"preset": "dqn", "observation": "rgb", "fire_reset": True, "render_mode": "rgb_array"}
    with tickwire.make("PongNoFrameskip-v4", address=address, **named) as env:
        pool.reset(), env.reset(seed=4)
        stack, expected = pool.step(np.array([0, 2]))[0][1], env.step(2)[0]
        assert_same(stack[9:].transpose(1, 2, 0), expected[3])
        assert_same(pool.render(1), env.render()[None])


def test_what_a_pool_lacks_is_refused_by_name(make):
    with pytest.raises(tickwire.InvalidRequest, match="xla"):
        make("CartPole-v1").xla()
    with pytest.raises(tickwire.InvalidRequest, match="env_type='dm'"):
        make("CartPole-v1", "dm")
    for name in ("make_dm", "make_spec", "register"):
        with pytest.raises(AttributeError, match=f"no {name}: (use|make)"):
            getattr(tickwire.envpool, name)
