"""Environments of Gymnasium's registry equal themselves, in process and on a server."""

import copy
import os
import re
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers import FrameStackObservation
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.engine.simulations.games import varied
from tests.servers import Server
from tests.stubs import connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb

MODULE = varied.__name__
OURS = ("ticks", "episode_ticks", "first", "env_id")
GAMES = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"map_name": "8x8", "is_slippery": False}),
    (max(name for name in gymnasium.registry if name.startswith("Taxi-")), {}),
    ("Blackjack-v1", {}),
    ("Pendulum-v1", {"g": 3.7}),
    ("Hopper-v5", {"frame_skip": 2}),
    ("Goal-v0", {"reach": 0.7}),
    ("Echo-v0", {}),
]
games = pytest.mark.parametrize(("env_id", "keywords"), GAMES, ids=[name for name, _ in GAMES])


@pytest.fixture(scope="module")
def server():
    listed = {name: [*keywords] for name, keywords in reversed(GAMES) if keywords}
    listed["Echo-v0"] = ["space", "stack", "given"]
    names = {name for name, _ in GAMES} | {"Tactless-v0"}
    flags = [f"--allow={MODULE}:{name}" for name in names]
    flags += [f"--allow-keywords={name}={','.join(each)}" for name, each in listed.items()]
    root = os.fspath(Path(__file__).parents[3])
    started = Server("--workers", 1, *flags, env={"PYTHONPATH": root})
    yield started.address
    started.stop()


@pytest.fixture(scope="module", params=["in_process", "remote"])
def address(request):
    return request.getfixturevalue("server") if request.param == "remote" else None


def assert_identical(ours, theirs):
    """Equal in every value and every type, however deeply nested."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        pairs = [(ours[key], theirs[key]) for key in theirs]
    elif isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype != object:
            return np.testing.assert_array_equal(ours, theirs)
        pairs = zip(ours.flat, theirs.flat, strict=True)
    elif isinstance(theirs, list | tuple):
        pairs = zip(ours, theirs, strict=True)
    else:
        assert ours == theirs
        pairs = []
    for pair in pairs:
        assert_identical(*pair)
    return None


def plain(value):
    """Gymnasium's environments give a discrete observation as an int or as numpy's."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, np.floating):  # from a Box with no axes
        return np.asarray(value)
    return int(value) if isinstance(value, np.integer) else value


def own(info):
    """Without Tickwire's keys."""
    kept = {key: value for key, value in info.items() if key.removeprefix("_") not in OURS}
    return kept | ({"final_info": own(kept["final_info"])} if "final_info" in kept else {})


def assert_returns_the_same(ours, theirs, info_too=True):
    assert_identical(ours[0], plain(theirs[0]))
    assert ours[1:-1] == theirs[1:-1]
    if info_too:
        assert_identical(own(ours[-1]), theirs[-1])


def assert_plays_like(env, reference, steps=60, seed=5):
    assert env.observation_space == reference.observation_space
    assert env.action_space == reference.action_space
    assert_returns_the_same(env.reset(seed=seed), reference.reset(seed=seed))
    env.action_space.seed(seed)
    for _ in range(steps):
        action = env.action_space.sample()
        assert_returns_the_same(ours := env.step(action), reference.step(action))
        assert_identical(env.observe(), ours[0])
        if ours[2] or ours[3]:
            assert_returns_the_same(env.reset(), reference.reset())


class Unshared(gymnasium.Wrapper):
    """Gymnasium's batches and stacks keep references, to arrays that `Goal` changes later."""

    def reset(self, **arguments):
        return copy.deepcopy(self.env.reset(**arguments))

    def step(self, action):
        observation, *rest = copy.deepcopy(self.env.step(action))
        return plain(observation), *rest


class PlainLoop(gymnasium.Wrapper):
    """Holds each action for a period, from `delay` ticks after it was chosen."""

    def __init__(self, env, period, delay=0, idle=None):
        super().__init__(env)
        self.period, self.delay, self.idle = period, delay, idle

    def reset(self, **arguments):
        self.held, self.due, self.tick = self.idle, {}, 0
        return self.env.reset(**arguments)

    def step(self, action):
        self.due[self.tick + self.delay], total = action, 0.0
        for _ in range(self.period):
            self.held = self.due.pop(self.tick, self.held)
            observation, reward, terminated, truncated, info = self.env.step(self.held)
            self.tick, total = self.tick + 1, total + float(reward)
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


@games
def test_one_agent_equals_gymnasium_in_everything_that_it_returns(address, env_id, keywords):
    reference = gymnasium.make(env_id, **keywords)
    with tickwire.make(env_id, address=address, **keywords) as env:
        assert env.spec.max_episode_steps == reference.spec.max_episode_steps
        assert_plays_like(env, reference, steps=210)


@games
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_equals_gymnasiums(address, env_id, keywords, mode):
    makers = [lambda: Unshared(gymnasium.make(env_id, max_episode_steps=9, **keywords))] * 3
    reference = SyncVectorEnv(makers, autoreset_mode=mode)
    given = {"autoreset_mode": mode, "max_episode_steps": 9, **keywords}
    with tickwire.make_vec(env_id, 3, address=address, **given) as envs:
        assert envs.observation_space == reference.observation_space
        assert envs.action_space == reference.action_space
        envs.action_space.seed(0)
        results = [(envs.reset(seed=1), reference.reset(seed=1))]
        for actions in [envs.action_space.sample() for _ in range(25)]:
            results.append((envs.step(actions), reference.step(actions)))
        masked = {"reset_mask": np.array([False, True, False])}
        results.append((envs.reset(options=masked), reference.reset(options=dict(masked))))
    for ours, theirs in results[:-1]:
        assert_identical((*ours[:-1], own(ours[-1])), theirs)
    assert_identical(results[-1][0][0], results[-1][1][0])


@games
@settings(max_examples=3)
@given(st.integers(2, 5), st.integers(0, 7), st.sampled_from([None, 3]), st.integers(0, 99))
def test_other_timing_equals_a_plain_loop(address, env_id, keywords, period, delay, stack, seed):
    inner = gymnasium.make(env_id, **keywords)
    inner.action_space.seed(seed)
    idle = inner.action_space.sample()
    reference = Unshared(PlainLoop(inner, period, delay, idle))
    reference = FrameStackObservation(reference, stack) if stack else reference
    timing = {"decision_period": period, "action_delay": delay, "stack": stack, "idle_action": idle}
    with tickwire.make(env_id, address=address, **timing, **keywords) as env:
        assert_plays_like(env, reference, steps=20, seed=seed)


@pytest.mark.parametrize("space", varied.SPACES)
@pytest.mark.parametrize(("stack", "wire"), [(None, "full"), (2, "newest"), (3, "delta")])
def test_every_standard_space_serves_as_observation_and_action(address, space, stack, wire):
    reference, stacking = gymnasium.make("Echo-v0", space=space), {}
    if stack:
        reference = FrameStackObservation(reference, stack, padding_type="zero")
        stacking = {"stack": stack, "stack_padding": "zero"}
    with tickwire.make("Echo-v0", address=address, space=space, wire=wire, **stacking) as env:
        assert_plays_like(env, reference, steps=15)


def test_a_nested_actions_floats_keep_the_precision_that_they_were_sent_in(address):
    action = varied.EVERY_LEAF.sample()
    action["more"]["level"] = np.array(0.1)
    with tickwire.make("Echo-v0", address=address) as env:
        env.reset()
        assert "level=float64:0.1 " in env.step(action)[4]["action"]


def test_rollouts_and_pipelines_give_what_steps_give(address):
    def make(**more):
        return tickwire.make_vec("Echo-v0", 4, address=address, decision_period=2, **more)

    with make() as stepped, make() as rolled, make(batch_size=2) as piped:
        space = stepped.single_observation_space
        stepped.action_space.seed(0)
        actions = [stepped.action_space.sample() for _ in range(8)]
        stepped.reset(seed=3), rolled.reset(seed=3), piped.reset(seed=3)
        observations, rewards, *_, info = rolled.rollout(actions)
        for at, action in enumerate(actions):
            expected = stepped.step(action)
            assert_identical(observations["arm"][1][at], expected[0]["arm"][1])
            assert_identical(rewards[at], expected[1])
            assert_identical(info["action"][at], expected[4].get("action", np.full(4, None)))
            piped.send(action)
            halves = [piped.recv()[0] for _ in range(2)]
            each = [one for half in halves for one in iterate(piped.observation_space, half)]
            assert_identical(concatenate(space, each, create_empty_array(space, 4)), expected[0])
        assert piped.drain()[0]["screen"].shape == (0, 3, 4, 2)


def test_one_agents_rollout_keeps_each_steps_info(address):
    reference, actions = Unshared(gymnasium.make("Goal-v0", reach=0)), np.ones((5, 2), np.float32)
    reference.reset(seed=0)
    steps = [reference.step(action) for action in actions]
    with tickwire.make("Goal-v0", address=address, reach=0) as env:
        env.reset(seed=0)
        observations, *_, info = env.rollout(actions)
    assert_identical(observations["observation"], np.stack([s[0]["observation"] for s in steps]))
    assert_identical(info["hand"]["place"], np.stack([s[4]["hand"]["place"] for s in steps]))


def test_reset_options_and_keywords_keep_their_types(address):
    data = {
        "numbers": [1, 2.5, True, 2**70, np.float32(0.1), np.int16(3), np.True_, None],
        "text": ("é", b"\0", np.array(["a", "bc"])),
        "arrays": {7: np.eye(2, dtype=np.float16), (1, 2): np.zeros((0, 3), np.int8), "": {}},
    }
    keywords = {"given": data, "env_kwargs": {"stack": "theirs"}}
    with tickwire.make("Echo-v0", address=address, **keywords) as env:
        for options in (data, {"whole": 1}, {"fraction": 0.5}, None):
            info = env.reset(options=options)[1]
            assert_identical(info["options"], options)
        assert_identical(info["keywords"], {"given": data, "stack": "theirs"})
        for again in (tickwire.make(env.spec), gymnasium.make(env.spec)):
            with again:
                assert_identical(again.reset()[1]["keywords"], info["keywords"])


def test_an_info_that_clashes_or_cannot_travel_is_named_once(address):
    with tickwire.make("Tactless-v0", address=address) as env:
        env.reset(seed=0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            infos = [env.step([0, 0])[4] for _ in range(2)]
    named = [re.search(r"info\S+", str(warning.message))[0] for warning in caught]
    assert named == ["info['ticks']", *["info['inner']['lock']"] * bool(address)]
    assert (infos[1]["ticks"], infos[1]["kept"], infos[1]["inner"]["kept"]) == (1, 1, 2)
    assert ("lock" in infos[1]["inner"]) == (address is None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a.pop("dials"), r"must be a dictionary with the keys \['arm', 'dials'"),
        (lambda a: a.update(arm=(0, 1)), r"action\['arm'\] must be a tuple of 3 parts"),
        (lambda a: a.update(arm=(2, *a["arm"][1:])), "action 2 is out of range; use -1 to 1"),
        (lambda a: a["dials"].fill(9), "action 9 is out of range"),
        (lambda a: a["more"].update(switches=[0, 1]), r"shape \(1, 2\)"),
        (lambda a: a["more"].update(switches=[0, 1, 0.5]), "0.5 does not fit"),
        (lambda a: a["more"].update(level="up"), r"\['level'\] is of type <U2"),
        (lambda a: a["more"].update(level=np.nan), "not a finite number"),
    ],
)
def test_a_bad_nested_action_is_refused_and_moves_nothing(address, change, cause):
    change(action := varied.EVERY_LEAF.sample())
    with tickwire.make("Echo-v0", address=address) as env:
        env.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match=cause):
            env.step(action)
        assert env.step(varied.EVERY_LEAF.sample())[4]["episode_ticks"] == 1


@pytest.mark.parametrize(
    ("env_id", "keywords", "cause"),
    [
        ("Pendulum-v1", {"decision_perod": 3}, "did you mean 'decision_period'"),
        ("Hopper-v5", {"decision_perod": 3}, "did you mean 'decision_period'"),
        ("Pendulum-v1", {"frame_skip": 3}, "unknown option 'frame_skip'"),
        ("Pendulum-v1", {"noop_max": 3}, "noop_max is for Atari"),
        ("Pendulum-v1", {"env_kwargs": 3}, "must be a dictionary"),
        ("Pendulum-v1", {"action_delay": 1}, "name one with idle_action=ACTION"),
        ("Pendulum-v1", {"idle_action": 7}, "idle action 7 is not in Box"),
        ("Blackjack-v1", {"idle_action": 0.5}, "idle action 0.5 is not in Discrete"),
        ("FrozenLake-v1", {"map_name": "9x9"}, "could not be made: KeyError: '9x9'"),
        ("Pendulem-v1", {"g": 3.7}, "did you mean Pendulum-v1"),
        ("CartPole-v1", {"env_kwargs": {"g": 1}}, "env_kwargs is for hosted environments"),
    ],
)
def test_a_bad_keyword_is_refused_by_name(address, env_id, keywords, cause):
    with pytest.raises(tickwire.InvalidRequest, match=cause):
        tickwire.make(env_id, address=address, **keywords)


@pytest.mark.parametrize(
    ("env_id", "cause"),
    [
        ("SeveralRewards-v0", "its reward is a vector"),
        ("Talking-v0", "its observations hold a Text space"),
        ("NotAnEnv-v0", "NotAnEnv is not a gymnasium.Env"),
        ("tictactoe_v3", "looks like PettingZoo's"),
        ("nowhere:Goal-v0", "No module named 'nowhere'"),
    ],
)
def test_what_cannot_be_hosted_is_refused_in_one_line(env_id, cause):
    with pytest.raises(tickwire.InvalidRequest, match=cause) as refusal:
        tickwire.make(env_id)
    assert "\n" not in str(refusal.value)


def test_in_process_a_module_is_imported_and_each_agent_is_made_once(tmp_path, monkeypatch):
    (tmp_path / "counted.py").write_text(f"""
import gymnasium
from {MODULE} import Goal
made = []
gymnasium.register("Counted-v2", lambda: made.append(1) or Goal(), max_episode_steps=1)
""")
    monkeypatch.syspath_prepend(tmp_path)
    with tickwire.make_vec("counted:Counted", 3, max_episode_steps=-1) as envs:
        envs.reset(seed=0)
        assert not envs.step(np.zeros((3, 2)))[3].any()
        assert envs.env_id == "counted:Counted"
    assert len(__import__("counted").made) == 3
    del gymnasium.registry["Counted-v2"]


def test_a_server_imports_and_constructs_only_what_its_operator_allowed(server, tmp_path):
    for env_id in ("Acrobot-v1", "this:Acrobot-v1", f"{MODULE}:Talking-v0"):
        with pytest.raises(tickwire.InvalidRequest, match="unknown environment"):
            tickwire.make(env_id, address=server)
    for keywords in ({"xml_file": str(tmp_path)}, {"env_kwargs": {"render_mode": "human"}}):
        with pytest.raises(tickwire.InvalidRequest, match="passes frame_skip to Hopper-v5, unless"):
            tickwire.make("Hopper-v5", address=server, **keywords)
    with pytest.raises(tickwire.InvalidRequest, match=r"\['given'\] holds a function"):
        tickwire.make("Echo-v0", address=server, given=own)
    with tickwire.make("Echo-v0", address=server) as env:
        with pytest.raises(tickwire.InvalidRequest, match="cannot be sent"):
            env.reset(options={"code": own})
        assert env.reset()[1]["options"] is None


def test_a_server_imports_no_module_that_a_client_names(start_server, tmp_path):
    """Each module leaves a file beside itself when it is imported."""
    for name in ("operators", "clients"):
        (tmp_path / f"{name}.py").write_text("open(__file__ + '.imported', 'w').close()")
    flags = "--workers", 1, "--allow", "operators:Pendulum-v1"
    address = start_server(*flags, env={"PYTHONPATH": str(tmp_path)}).address
    with connect(address) as stub:
        for env_id in ("clients:Pendulum-v1", "clients:Acrobot-v1"):
            assert not stub.ListEnvironments(
                pb.ListEnvironmentsRequest(pattern=env_id)
            ).environments
            with refused("INVALID_ARGUMENT", "unknown environment"):
                create(stub, env_id)
    with tickwire.make("clients:Pendulum-v1", address=address) as env:
        env.reset(seed=0)
    assert [file.name for file in tmp_path.glob("*.imported")] == ["operators.py.imported"]


def test_after_an_environment_raises_in_process_the_next_step_asks_for_a_reset(monkeypatch):
    with tickwire.make("Goal-v0") as env:
        env.reset(seed=0)
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(varied.Goal, "step", lambda *_: 1 / 0)
            env.step([0.0, 0.0])
        with pytest.raises(tickwire.InvalidRequest, match="ZeroDivisionError"):
            env.step([1.0, 1.0])
        env.reset(seed=0)
        assert env.step([1.0, 1.0])[4]["episode_ticks"] == 1


def test_pictures_are_the_environments_own(address):
    reference = gymnasium.make("FrozenLake-v1", render_mode="rgb_array")
    with tickwire.make("FrozenLake-v1", address=address, render_mode="rgb_array") as env:
        env.reset(seed=0), reference.reset(seed=0)
        assert_identical(env.render(), reference.render())
