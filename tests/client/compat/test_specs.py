import copy
import pickle
import ssl

import cloudpickle
import gymnasium
import numpy as np
import pytest
import trustme
from gymnasium.envs.registration import EnvSpec

import tickwire
from tests.reference import play, play_batch
from tests.servers import Server
from tickwire._batch import credentials

pytestmark = pytest.mark.both_ways

ID = "tickwire:Tickwire/Env-v0"
TOKEN = "a-secret-of-more-than-sixteen-letters"


@pytest.mark.parametrize("env_id", ["CartPole-v0", "CartPole-v1", "PongNoFrameskip-v4"])
def test_the_spec_has_gymnasiums_id_threshold_and_limit(address, closing, make, make_vec, env_id):
    theirs = gymnasium.spec(env_id)
    for env in (
        make(env_id),
        make_vec(env_id, 2),
        closing(gymnasium.make(ID, env_id=env_id, address=address)),
        closing(gymnasium.make_vec(ID, 2, env_id=env_id, address=address)),
    ):
        assert env.spec.id == theirs.id
        assert env.spec.reward_threshold == theirs.reward_threshold
        assert env.spec.max_episode_steps == theirs.max_episode_steps


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"decision_period": 3, "max_episode_ticks": 7}, 3),
        ({"decision_period": 3}, 167),
        ({"decision_period_max": 3}, None),
        ({"decision_period_max": 3, "max_episode_steps": 40}, 40),
    ],
)
def test_the_limit_counts_steps(make, options, steps):
    assert make("CartPole-v1", **options).spec.max_episode_steps == steps


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CartPole-v1", {"decision_period": np.int64(3), "tick_rewards": np.True_}),
        ("CartPole-v1", {"max_episode_steps": np.int32(8)}),
        ("Pong-v0", {"screen_size": np.array([30, 20]), "frameskip": (1, 4)}),
        ("Pong-v5", {"img_width": 42}),
    ],
)
def test_a_spec_makes_the_same_environment_after_a_trip_through_json(
    make, make_vec, closing, env_id, options
):
    env, envs = make(env_id, **options), make_vec(env_id, 2, autoreset_mode="SameStep", **options)
    single, batch = (EnvSpec.from_json(each.spec.to_json()) for each in (env, envs))
    for original, again, steps in (
        (env, closing(single.make()), play),
        (env, closing(tickwire.make(single)), play),
        (envs, closing(gymnasium.make_vec(batch)), play_batch),
        (envs, closing(tickwire.make_vec(batch)), play_batch),
    ):
        assert again.unwrapped.options == original.options
        original.reset(seed=0), again.reset(seed=0)
        assert steps(again, 12) == steps(original, 12)


def test_the_spec_follows_a_change_of_period(make, closing):
    env = make("CartPole-v1", decision_period=2, decision_period_max=3)
    env.decision_period = 5
    assert closing(env.spec.make()).unwrapped.options == env.options
    assert env.spec.max_episode_steps == 100


def test_the_spec_of_a_users_own_id_makes_it_again(address, closing, monkeypatch):
    spec = EnvSpec("Mine-v0", lambda: tickwire.make("CartPole-v1", address=address, stack=2))
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    env = closing(gymnasium.make(spec.id))
    assert closing(env.spec.make()).unwrapped.options == env.unwrapped.options
    env.unwrapped.decision_period = 2
    again = closing(env.unwrapped.spec.make())
    assert (again.spec.id, again.unwrapped.decision_period) == (spec.id, 2)
    assert again.observation_space == env.observation_space


def test_an_id_without_env_id_raises_what_rllib_catches_and_shows_no_token():
    with pytest.raises(gymnasium.error.Error, match="env_id") as refusal:
        gymnasium.make(ID, token=TOKEN)
    assert TOKEN not in str(refusal.value)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secrets"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "both")
    (folder / "token").write_text(TOKEN)
    server = Server(
        *("--workers", 1, "--token-file", folder / "token"),
        *("--tls-cert", folder / "both", "--tls-key", folder / "both"),
    )
    yield {"env_id": "CartPole-v1", "address": server.address, "tls": folder / "authority"}
    server.stop()


@pytest.mark.parametrize(
    "maker",
    [
        tickwire.make,
        tickwire.make_vec,
        lambda **named: gymnasium.make(ID, **named),
        lambda **named: gymnasium.make_vec(ID, **named),
        lambda **named: tickwire.make_vec(
            **named, wrappers=[gymnasium.wrappers.TimeAwareObservation]
        ),
        lambda address, **named: gymnasium.make_vec(ID, address=[address], **named),
    ],
    ids=["make", "make_vec", "gymnasium.make", "gymnasium.make_vec", "wrappers", "addresses"],
)
def test_the_token_reaches_no_spec_repr_or_pickle(secured, closing, maker):
    env = closing(maker(**secured, token=TOKEN))
    env.reset(seed=0)
    assert TOKEN not in f"{env!r} {env} {env.spec} {env.unwrapped.spec} {vars(env.unwrapped)}"
    assert TOKEN.encode() not in cloudpickle.dumps(env)
    assert env.spec is None or TOKEN not in env.spec.to_json()


def test_a_batch_of_processes_connects_and_keeps_no_token(secured, closing):
    named = {"vectorization_mode": "async", "wrappers": [gymnasium.wrappers.TimeAwareObservation]}
    envs = closing(tickwire.make_vec(**secured, **named, token=TOKEN))
    assert envs.reset(seed=0)[0].shape == (1, 5)
    assert TOKEN.encode() not in cloudpickle.dumps((envs.env_fns, envs.get_attr("spec")))


def test_gymnasiums_own_batch_is_refused_a_token_that_it_would_keep(secured, closing, monkeypatch):
    named = secured | {"address": [secured["address"]], "vectorization_mode": "sync"}
    with pytest.raises(tickwire.InvalidRequest, match="TICKWIRE_TOKEN") as refusal:
        gymnasium.make_vec(ID, **named, token=TOKEN)
    assert TOKEN not in str(refusal.value)
    monkeypatch.setenv("TICKWIRE_TOKEN", TOKEN)
    envs = closing(gymnasium.make_vec(ID, **named))  # Gymnasium 1.1 cannot pickle it as a whole
    assert TOKEN.encode() not in cloudpickle.dumps((envs.spec, envs.envs))


@pytest.mark.parametrize("as_context", [False, True])
def test_specs_and_copies_connect_as_the_original_did(secured, closing, as_context):
    tls = ssl.create_default_context(cafile=secured["tls"]) if as_context else secured["tls"]
    env = closing(gymnasium.make(ID, **secured | {"tls": tls}, token=TOKEN))
    start = env.reset(seed=0)[0]
    for again in (env.spec.make(), copy.deepcopy(env)):
        assert (closing(again).reset(seed=0)[0] == start).all()


def test_in_another_process_a_pickle_takes_its_token_from_the_environment(
    secured, closing, monkeypatch
):
    env = closing(tickwire.make(**secured, token=TOKEN))
    env.reset(seed=0)
    monkeypatch.setattr(credentials, "_kept", {})
    with pytest.raises(tickwire.TickwireError, match="token"):
        pickle.loads(pickle.dumps(env))
    monkeypatch.setenv("TICKWIRE_TOKEN", TOKEN)
    assert play(closing(pickle.loads(pickle.dumps(env))), 5) == play(env, 5)
