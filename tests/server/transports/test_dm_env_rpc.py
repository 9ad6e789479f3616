"""dm_env_rpc's own compliance suite and adaptor, on a real server."""

import contextlib

import ale_py
import dm_env
import grpc
import gymnasium
import numpy as np
import pytest
from dm_env_rpc.v1 import compliance, dm_env_adaptor, dm_env_rpc_pb2_grpc
from dm_env_rpc.v1 import dm_env_rpc_pb2 as dm
from dm_env_rpc.v1.connection import Connection
from dm_env_rpc.v1.error import DmEnvRpcError
from dm_env_rpc.v1.tensor_utils import pack_tensor, unpack_tensor
from google.protobuf import any_pb2
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from numpy.testing import assert_array_equal

from tests.servers import Server, eventually
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.simulation_service_pb2_grpc import SimulationServiceStub

gymnasium.register_envs(ale_py)
CARTPOLE = {"env_id": "CartPole-v1"}


@pytest.fixture(scope="module")
def address():
    server = Server("--workers", "1", "--dm-env-rpc")
    yield server.address
    server.stop()


@pytest.fixture
def connect(address):
    with contextlib.ExitStack() as stack:

        def connect(address=address, metadata=None):
            return Connection(stack.enter_context(grpc.insecure_channel(address)), metadata)

        yield connect


def packed(settings):
    return {name: pack_tensor(value) for name, value in settings.items()}


def create(connection, **settings):
    return dm_env_adaptor.create_world(connection, CARTPOLE | settings)


def join(connection, world, **settings):
    return dm_env_adaptor.join_world(connection, world, settings)


@contextlib.contextmanager
def refused(code, text):
    with pytest.raises(DmEnvRpcError) as caught:
        yield
    assert caught.value.code == code.value[0] and text in caught.value.message


class InAWorld:
    """What the five classes of the compliance suite ask of a server."""

    connection = world_name = specs = required_world_settings = None
    has_multiple_world_support = True
    invalid_world_settings = packed({"decision_period": 0, "stack": "four", "colour": True})
    invalid_join_settings = packed({"seed": -1, "decision_period": 2})

    @pytest.fixture(autouse=True)
    def world(self, connect):
        self.connection = connect()
        self.required_world_settings = packed({"env_id": self.env_id})
        self.world_name = create(self.connection, env_id=self.env_id)
        if isinstance(self, compliance.Step):
            self.specs = self.join()
        yield
        self.connection.send(dm.LeaveWorldRequest())
        self.connection.send(dm.DestroyWorldRequest(world_name=self.world_name))

    def join(self):
        return self.connection.send(dm.JoinWorldRequest(world_name=self.world_name)).specs


class CartPole(InAWorld):
    env_id = "CartPole-v1"
    required_actions = property(lambda _: {1: pack_tensor(0, np.int32)})  # it has no NOOP


class Pong(InAWorld):
    env_id = "ALE/Pong-v5"


class TestCartPoleCreateDestroyWorld(CartPole, compliance.CreateDestroyWorld): ...


class TestCartPoleJoinLeaveWorld(CartPole, compliance.JoinLeaveWorld): ...


class TestCartPoleReset(CartPole, compliance.Reset):
    join_world = InAWorld.join


class TestCartPoleResetWorld(CartPole, compliance.ResetWorld): ...


class TestCartPoleStep(CartPole, compliance.Step): ...


class TestPongCreateDestroyWorld(Pong, compliance.CreateDestroyWorld): ...


class TestPongJoinLeaveWorld(Pong, compliance.JoinLeaveWorld): ...


class TestPongReset(Pong, compliance.Reset):
    join_world = InAWorld.join


class TestPongResetWorld(Pong, compliance.ResetWorld): ...


class TestPongStep(Pong, compliance.Step): ...


def test_the_adaptor_plays_gymnasiums_cartpole_episodes(connect):
    connection = connect()
    env = join(connection, create(connection, seed=5, max_episode_ticks=20))
    reference = gymnasium.make("CartPole-v1", max_episode_steps=20)
    assert env.action_spec()["action"].num_values == 2
    assert_array_equal(
        env.observation_spec()["observation"].maximum, reference.observation_space.high
    )

    step, (observation, _), discounts = env.reset(), reference.reset(seed=5), []
    assert step.first()
    for action in np.random.default_rng(0).integers(2, size=150):
        assert_array_equal(step.observation["observation"], observation)
        was_last, step = step.last(), env.step({"action": action})
        if was_last:
            observation, _ = reference.reset()
            assert step.first()
            continue
        observation, reward, terminated, truncated, _ = reference.step(action)
        assert (step.reward, step.discount) == (reward, not terminated)
        assert step.last() == (terminated or truncated)
        discounts += [step.discount] * step.last()
    assert set(discounts) == {0, 1}


def test_the_adaptor_plays_a_whole_game_of_pong_and_a_missing_action_is_noop(connect):
    connection = connect()
    env = join(connection, create(connection, env_id="ALE/Pong-v5", preset="dqn"), seed=1)
    pong = gymnasium.make("ALE/Pong-v5", frameskip=1)
    reference = FrameStackObservation(AtariPreprocessing(pong), 4)
    step, (observation, _), score = env.reset(), reference.reset(seed=1), 0
    while not step.last():
        assert_array_equal(step.observation["observation"], observation)
        step, observation = env.step({}), reference.step(0)[0]
        score += step.reward
    assert score == step.observation["info"]["game_score"] == -21
    assert step.discount == 0 and step.observation["info"]["game_over"]


def test_world_settings_are_our_options(connect):
    connection = connect()
    settings = {"preset": "dqn", "screen_size": [40, 30], "stack": 0, "decision_period": 3}
    env = join(connection, create(connection, env_id="ALE/Pong-v5", tick_rewards=True, **settings))
    assert env.reset().observation["info"]["tick_rewards"].tolist() == []
    observation = env.step({"action": 1}).observation
    assert observation["observation"].shape == (30, 40)
    assert (observation["info"]["ticks"], len(observation["info"]["tick_rewards"])) == (3, 3)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"env_id": "CartPol-v1"}, "CartPole-v1"),
        ({"env_id": 3}, "env_id"),
        ({"decision_perod": 2}, "did you mean 'decision_period'"),
        ({"decision_period": 2.5}, "whole number"),
        ({"max_pool": True}, "max_pool"),
        ({"seed": True}, "seed=True"),
        ({"stack": dm.Tensor()}, "'stack' must hold"),
        ({"stack": dm.Tensor(int32s={"array": [1]}, shape=[10**9, 10**9])}, "one value"),
    ],
)
def test_a_bad_setting_is_refused_by_name_and_the_stream_goes_on(connect, settings, text):
    connection = connect()
    with refused(grpc.StatusCode.INVALID_ARGUMENT, text):
        create(connection, **settings)
    connection.send(dm.DestroyWorldRequest(world_name=create(connection)))


def test_a_refused_request_leaves_the_episode_where_it_was(connect):
    connection = connect()
    env = join(connection, create(connection, seed=0))
    env.reset()
    huge = dm.Tensor(int32s={"array": [1]}, shape=[10**9, 10**9])
    for request, text in [
        (dm.StepRequest(), "needs an action"),
        (dm.StepRequest(actions={1: huge}), "int32 of shape []"),
        (dm.StepRequest(actions={1: pack_tensor(2, np.int32)}), "2"),
        (dm.ResetRequest(settings=packed({"stack": 2})), "'stack' cannot be set here"),
        (any_pb2.Any(), "extension"),
    ]:
        with refused(grpc.StatusCode.INVALID_ARGUMENT, text):
            connection.send(request)
    reference = gymnasium.make("CartPole-v1")
    reference.reset(seed=0)
    assert_array_equal(env.step({"action": 1}).observation["observation"], reference.step(1)[0])


def test_resetting_a_world_from_outside_interrupts_its_agent_and_reseeds_it(connect):
    host, player = connect(), connect()
    world = create(host)
    env = join(player, world)
    env.reset()
    before = env.step({"action": 0})
    host.send(dm.ResetWorldRequest(world_name=world, settings=packed({"seed": 9})))
    last, first = env.step({"action": 0}), env.step({"action": 0})
    assert (last.step_type, last.reward, last.discount) == (dm_env.StepType.LAST, 0, 1)
    assert_array_equal(last.observation["observation"], before.observation["observation"])
    assert first.first()
    assert_array_equal(
        first.observation["observation"], gymnasium.make("CartPole-v1").reset(seed=9)[0]
    )


def test_a_newer_connection_takes_a_world_over_and_a_destroyed_one_is_gone(connect):
    old, new = connect(), connect()
    world = create(old)
    old_env, new_env = join(old, world), join(new, world)
    with refused(grpc.StatusCode.ABORTED, "another connection"):
        old_env.reset()
    new_env.reset()
    with refused(grpc.StatusCode.FAILED_PRECONDITION, "LeaveWorld"):
        new.send(dm.DestroyWorldRequest(world_name=world))
    old.send(dm.DestroyWorldRequest(world_name=world))
    with refused(grpc.StatusCode.NOT_FOUND, ""):
        new_env.step({"action": 0})


def test_requests_sent_ahead_are_answered_in_order(connect, address):
    step = dm.StepRequest(actions={1: pack_tensor(0, np.int32)}, requested_observations=[4])
    requests = [{"join_world": {"world_name": create(connect())}}, *[{"step": step}] * 5]
    with grpc.insecure_channel(address) as channel:
        stub = dm_env_rpc_pb2_grpc.EnvironmentStub(channel)
        joined, *steps = stub.Process(dm.EnvironmentRequest(**each) for each in requests)
    assert joined.join_world.specs.observations[4].name == "info.episode_ticks"
    assert [unpack_tensor(each.step.observations[4]) for each in steps] == [0, 1, 2, 3, 4]


def test_a_world_is_a_session_of_our_own_service(connect, address):
    connection = connect()
    world = create(connection)
    seen = join(connection, world).reset().observation["observation"]
    with grpc.insecure_channel(address) as channel:
        reply = SimulationServiceStub(channel).Observe(pb.ObserveRequest(session_id=world))
    assert reply.observations.data == seen.tobytes()


def test_worlds_share_the_servers_token_limit_and_expiry(connect, start_server):
    flags = "--dm-env-rpc", "--max-sessions", "2", "--session-ttl", "0.5"
    address = start_server(*flags, env={"TICKWIRE_TOKEN": "open sesame"}).address
    with pytest.raises(grpc.RpcError) as caught:
        create(connect(address))
    assert caught.value.code() == grpc.StatusCode.UNAUTHENTICATED

    metadata = [("authorization", "Bearer open sesame")]
    stays = connect(address, metadata)
    env = join(stays, create(stays))
    with grpc.insecure_channel(address) as channel:
        vanishes = Connection(channel, metadata)
        abandoned = create(vanishes)
        join(vanishes, abandoned)
        with refused(grpc.StatusCode.RESOURCE_EXHAUSTED, "2"):
            create(stays)

    def has_room():
        with contextlib.suppress(DmEnvRpcError):
            return create(stays)

    eventually(has_room)
    with refused(grpc.StatusCode.NOT_FOUND, "expired"):
        join(connect(address, metadata), abandoned)
    assert env.reset().first()


def test_a_hosted_environment_takes_continuous_actions(connect, start_server):
    connection = connect(start_server("--dm-env-rpc", "--allow", "Pendulum-v1").address)
    env = join(connection, create(connection, env_id="Pendulum-v1", seed=0))
    reference = gymnasium.make("Pendulum-v1")
    env.reset(), reference.reset(seed=0)
    for torque in np.float32([[1.5], [3.0]]):  # Gymnasium's Pendulum clips the second itself
        assert_array_equal(
            env.step({"action": torque}).observation["observation"], reference.step(torque)[0]
        )
    with refused(grpc.StatusCode.INVALID_ARGUMENT, ""):
        env.step({"action": np.float32([np.nan])})


def test_the_info_that_an_option_adds_is_an_observation(connect):
    connection = connect()
    env = join(connection, create(connection, env_id="Pong-ram-v4", ram_in_info=True))
    observed = env.reset().observation
    assert observed["info"]["ram"].tolist() == observed["observation"].tolist()
    assert observed["info"]["ram"].any()
