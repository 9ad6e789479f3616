"""`tickwire.envpool` against EnvPool. With `noop_max=1`, an Atari pool draws no random number."""

import collections
import os
import pickle
import random

import envpool
import numpy as np
import optree
import pytest

import tickwire
import tickwire.envpool
from tests.reference import assert_same

pytestmark = [pytest.mark.both_ways, pytest.mark.filterwarnings("ignore:.*precision lowered")]

GAMES = [
    ("Breakout-v5", {"episodic_life": True, "max_episode_steps": 70}),
    ("Breakout-v5", {"episodic_life": True, "frame_skip": 30, "zero_discount_on_life_loss": True}),
    ("Breakout-v5", {"frame_skip": 20, "zero_discount_on_life_loss": True, "stack_num": 2}),
    ("Adventure-v5", {"max_episode_steps": 9, "use_fire_reset": False, "frame_skip": 1}),
    ("SpaceInvaders-v5", {"episodic_life": True, "reward_clip": True, "frame_skip": 25}),
    ("Backgammon-v5", {"max_episode_steps": 5, "gray_scale": False, "img_width": 50}),
    ("Freeway-v5", {"max_episode_steps": 20, "full_action_space": True, "mode": 1}),
    # It draws its start, but no pole can fall within five steps.
    ("CartPole-v1", {"max_episode_steps": 5}),
]


def leaves(result):
    """Each array of a result, by its path."""
    paths, arrays, _ = optree.tree_flatten_with_path(result)
    return dict(zip(paths, arrays, strict=True))


def info_of(result):
    return result[-1] if isinstance(result[-1], dict) else result.observation._asdict()


def assert_same_result(ours, theirs, screens=True):
    """EnvPool shows an earlier or a pooled screen as a game's last, so that one is left out."""
    info = info_of(theirs)
    goes_on = ~np.array(info.get("terminated", np.ones_like(info["env_id"])), bool) & screens
    assert info_of(ours).keys() == info.keys()
    ours, theirs = leaves(ours), leaves(theirs)
    assert ours.keys() == theirs.keys()
    for path, values in theirs.items():
        assert (ours[path].dtype, ours[path].shape) == (values.dtype, values.shape), path
        rows = goes_on if path in ((0,), (3, 2)) and values.ndim > 1 else slice(None)
        assert np.array_equal(ours[path][rows], values[rows]), path


def random_call(dice, agents, choices):
    some = np.array(dice.sample(range(agents), dice.randint(1, agents)), np.int32)
    ids = dice.choice([None, None, some])
    count = agents if ids is None else len(ids)
    actions = np.array([dice.choice([1, dice.randrange(choices)]) for _ in range(count)], np.int32)
    calls = [
        (30, lambda pool: pool.step(actions, ids)),
        (10, lambda pool: pool.send(actions, ids) or pool.recv()),
        (5, lambda pool: pool.step({"action": actions} | ({} if ids is None else {"env_id": ids}))),
        (1, lambda pool: pool.reset(ids)),
        (0.3, lambda pool: pool.async_reset() or pool.recv()),
    ]
    return dice.choices([call for _, call in calls], [weight for weight, _ in calls])[0]


@pytest.mark.parametrize("seed", range(len(GAMES) * int(os.environ.get("ENVPOOL_ROUNDS", 1))))
def test_random_calls_give_what_envpool_gives(make, address, seed):
    """Each game meets each interface: one in process, and the other on a server."""
    task_id, named = GAMES[seed % len(GAMES)]
    env_type = ("gymnasium", "dm")[(seed + seed // len(GAMES) + (address is None)) % 2]
    named = named | {"num_envs": 3} | ({} if "CartPole" in task_id else {"noop_max": 1})
    ours, theirs = (each(task_id, env_type, **named) for each in (make, envpool.make))
    dice, ends = random.Random(f"{env_type} {seed}"), 0
    for _ in range(120):
        call = random_call(dice, 3, theirs.spec.action_space.n)
        assert_same_result(call(ours), result := call(theirs))
        ends += np.sum(result.last() if env_type == "dm" else result[2:-1])
    assert ends


@pytest.mark.parametrize(("agents", "size", "resets"), [(4, 2, True), (5, 3, False), (4, 3, True)])
def test_pipelined_agents_play_envpools_games_and_take_equal_turns(make, agents, size, resets):
    named = {"num_envs": agents, "batch_size": size, "noop_max": 1, "max_episode_steps": 6}
    traces = []
    for pool in (each("Breakout-v5", "gym", **named) for each in (make, envpool.make)):
        traces.append(trace := collections.defaultdict(list))
        pool.async_reset() if resets else pool.send(np.zeros(agents, np.int32))
        for _ in range(40):
            result = pool.recv()
            ids = result[4]["env_id"]
            assert len(ids) == size
            for row, agent in enumerate(ids):
                trace[agent].append(optree.tree_map(lambda x, row=row: x[row : row + 1], result))
            pool.send(np.array([(len(trace[agent]) + agent) % 4 for agent in ids]), ids)
    for agent in range(agents):
        assert len(traces[0][agent]) > 0.6 * 40 * size / agents
        for ours, theirs in zip(traces[0][agent], traces[1][agent], strict=False):
            assert_same_result(ours, theirs)


def test_a_reset_after_a_lost_life_starts_a_new_game(make):
    for pool in (each("Breakout-v5", "gym", episodic_life=True) for each in (make, envpool.make)):
        pool.reset()
        while not (result := pool.step(np.array([1])))[2][0]:
            pass
        assert (result[4]["lives"][0], pool.reset()[1]["lives"][0]) == (4, 5)


@pytest.mark.parametrize("fires", [True, False])
def test_a_game_opens_after_the_same_numbers_of_ticks_as_in_envpool(make, fires):
    named = {"num_envs": 8, "noop_max": 3, "use_fire_reset": fires}
    openings = []
    for pool in (each("Pong-v5", "gym", **named) for each in (make, envpool.make)):
        openings.append({ram.tobytes() for _ in range(4) for ram in pool.reset()[1]["ram"]})
    assert openings[0] == openings[1] and len(openings[0]) == 3


@pytest.mark.parametrize(
    ("task_id", "named"),
    [
        ("CartPole-v1", {"max_episode_steps": 7, "seed": [3, 1, 2]}),
        ("CartPole-v0", {"num_threads": 2}),
        ("MsPacman-v5", {"episodic_life": True, "reward_clip": True, "seed": -4}),
        ("TicTacToe3d-v5", {"gray_scale": False, "stack_num": 2, "img_width": 50, "frame_skip": 3}),
        ("UpNDown-v5", {"batch_size": 2, "full_action_space": True, "difficulty": 1}),
    ],
)
def test_a_spec_is_envpools(make, address, task_id, named):
    theirs, pool = (
        envpool.make_spec(task_id, num_envs=3, **named),
        make(task_id, num_envs=3, **named),
    )
    config = {name: value for name, value in theirs.config._asdict().items() if name != "base_path"}
    assert "num_envs=3" in str(pool)
    assert list(pool.config.items()) == list(config.items())
    assert make(task_id, **config).config == config
    for ours in (
        pool.spec,
        tickwire.envpool.make_spec(task_id, num_envs=3, address=address, **named),
    ):
        assert (ours.config._asdict(), ours.reward_threshold) == (config, theirs.reward_threshold)
        assert ours.action_space == theirs.action_space == pool.action_space
        assert ours.observation_space == theirs.observation_space == pool.observation_space
        assert ours.action_spec() == theirs.action_spec()
        assert ours.observation_spec()._fields == theirs.observation_spec()._fields
        assert ours.observation_spec().obs == theirs.observation_spec().obs
        for name in ("state_array_spec", "action_array_spec"):
            one, other = (
                [(key, each.dtype, each.shape) for key, each in getattr(spec, name).items()]
                for spec in (ours, theirs)
            )
            assert one == other


def test_every_atari_id_of_envpools_is_listed(address):
    specs = envpool.registration.registry.specs
    theirs = {each for each, (module, *_) in specs.items() if module == "envpool.atari"}
    listed = tickwire.envpool.list_all_envs(address=address)
    assert set(listed) == theirs | {"CartPole-v0", "CartPole-v1"}


def test_a_tall_screen_is_rendered_as_by_envpool(make):
    named = {"num_envs": 2, "noop_max": 1, "render_mode": "rgb_array"}
    pools = [each("Adventure-v5", "gym", **named) for each in (make, envpool.make)]
    for pool in pools:
        pool.reset()
        pool.step(np.array([0, 3]))
    assert_same(*(pool.render([1, 0, 1]) for pool in pools))


def test_a_pickled_pool_goes_on_alike(make):
    pool = make("Breakout-v5", num_envs=2, episodic_life=True, frame_skip=30)
    pool.reset()
    pool.step(np.ones(2, int))
    twin = pickle.loads(pickle.dumps(pool))
    for _ in range(15):
        assert_same_result(twin.step(np.ones(2, int)), pool.step(np.ones(2, int)))
    twin.close()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda make: make("HalfCheetah-v4"), "HalfCheetah-v4.*tickwire.make_vec"),
        (lambda make: make("Pong-v5", "unity"), "env_type='unity'"),
        (lambda make: make("Pong-v5", use_inter_area_resize=False), "resized by area"),
        (lambda make: make("Pong-v5", autoreset_mode="SameStep"), "autoreset_mode"),
        (lambda make: make("CartPole-v1").recv(), "only 0 are on their way"),
        (lambda make: make("CartPole-v1").step([0], np.array([1])), "from 0 to 0"),
        (lambda make: make("CartPole-v1").step([0, 1]), r"shape \(2,\) for 1 agent"),
        (lambda make: make("CartPole-v1").reset(options={"reset_mask": [1, 0]}), "1 booleans"),
    ],
)
def test_what_a_pool_cannot_do_is_refused_by_name(make, call, message):
    with pytest.raises(tickwire.InvalidRequest, match=message):
        call(make)
