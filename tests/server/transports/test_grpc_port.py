import grpc
import gymnasium
import lz4.block
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from tests.reference import assert_same
from tests.stubs import OPTIONS, Play, connect, create, refused
from tickwire.v1 import outcome_pb2, tensor_pb2
from tickwire.v1 import simulation_service_pb2 as pb


@pytest.fixture
def stub(address):
    with connect(address) as stub:
        yield stub


def floats(tensor):
    return np.frombuffer(tensor.data, "<f4").reshape(tensor.shape)


def test_the_stubs_alone_play_an_episode_by_unary_calls(stub):
    reference = gymnasium.make("CartPole-v1")
    session = stub.CreateSession(pb.CreateSessionRequest(env_id="CartPole-v1"))
    assert (session.action_space.discrete, session.observation_space.box.shape) == (2, [4])
    outcome = stub.Reset(pb.ResetRequest(session_id=session.session_id, seed=0)).outcome
    assert_same(floats(outcome.observations)[0], reference.reset(seed=0)[0])
    step = pb.StepRequest(session_id=session.session_id, actions=[0])
    while not outcome.terminated[0]:
        outcome = stub.Step(step).outcome
        observation, reward, terminated, truncated, _ = reference.step(0)
        assert_same(floats(outcome.observations)[0], observation)
        assert [*outcome.rewards, *outcome.terminated, *outcome.truncated] == [
            reward,
            terminated,
            truncated,
        ]
    with refused("FAILED_PRECONDITION", "agent 0's episode has ended"):
        stub.Step(step)
    stub.CloseSession(pb.CloseSessionRequest(session_id=session.session_id))
    with refused("NOT_FOUND", "the session was closed"):
        stub.Step(step)


@pytest.mark.parametrize("agents", [[3, 0, 4], [1, 2, 3], [4]])
def test_a_step_moves_only_the_agents_that_it_names(stub, agents):
    session_id = create(stub, "Pong-ramNoFrameskip-v4", num_agents=5)
    periods = [10 + agent for agent in agents]
    step = pb.StepRequest(
        session_id=session_id, agents=agents, actions=[0] * len(agents), periods=periods
    )
    assert stub.Step(step).outcome.info.episode_ticks == periods
    everyone = stub.Step(pb.StepRequest(session_id=session_id, actions=[0] * 5)).outcome
    assert everyone.info.episode_ticks == [11 + a if a in agents else 1 for a in range(5)]


def test_the_server_reports_the_seed_that_it_draws_once(stub):
    reference, session_id = gymnasium.make("CartPole-v1"), create(stub, num_agents=3, reset=False)
    first, second = (
        stub.Reset(pb.ResetRequest(session_id=session_id, agents=[2])) for _ in range(2)
    )
    assert_same(
        floats(first.outcome.observations)[0], reference.reset(seed=first.drawn_seed + 2)[0]
    )
    assert_same(floats(second.outcome.observations)[0], reference.reset()[0])
    assert not second.HasField("drawn_seed")


def test_small_observations_come_as_plain_numbers_on_request(stub):
    session_id = create(stub, plain_observations=True)
    tensor = stub.Observe(pb.ObserveRequest(session_id=session_id)).observations
    assert (tensor.data, tensor.values) == (
        b"",
        gymnasium.make("CartPole-v1").reset(seed=0)[0].tolist(),
    )
    with refused("INVALID_ARGUMENT", "plain_observations is for small vectors"):
        create(stub, "Pong-v4", plain_observations=True)


def test_delta_frames_decode_as_the_protocol_says(stub):
    options = {"stack": 3, "stack_over": "STACK_OVER_TICKS", "max_episode_ticks": 20}
    session_id = create(stub, "Pong-ram-v4", options=options, autoreset=pb.AUTORESET_NEXT_STEP)
    stack, replaced = [], []
    for step in range(15):
        request = pb.StepRequest(
            session_id=session_id,
            actions=[2],
            wire=outcome_pb2.WIRE_DELTA,
            replace_stacks=step == 0,
        )
        frames = stub.Step(request).outcome.frames
        block = lz4.block.decompress(frames.data, frames.counts[0] * 128)
        replaced += frames.replace
        if frames.replace[0]:
            stack = [np.zeros(128, np.uint8)]
        for change in np.frombuffer(block, np.uint8).reshape(-1, 128):
            stack.append(stack[-1] ^ change)
        whole = stub.Observe(pb.ObserveRequest(session_id=session_id)).observations
        assert np.stack(stack[-3:]).tobytes() == whole.data
    assert 2 <= sum(replaced) <= 3


def with_unknown_field(message):
    message.MergeFromString(b"\xf8\x06\x01")  # field 111
    return message


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"actions": [0, 1, 2]}, "action 2 is out of range; use 0 to 1"),
        ({"actions": [0, 1, -1]}, "action -1 is out of range"),
        ({"actions": [0, 1]}, "for 3 agent(s)"),
        ({}, "for 3 agent(s)"),
        ({"actions": [0, 0], "agents": [1, 1]}, "agent 1 is named twice"),
        ({"actions": [0], "agents": [3]}, "there is no agent 3"),
        ({"actions": [0], "agents": [-1]}, "there is no agent -1"),
        ({"actions": [0] * 3, "periods": [1, 0, 1]}, "period 0 is out of range"),
        ({"actions": [0] * 3, "periods": [1, 1]}, "2 periods for 3"),
        ({"actions": [0] * 3, "wire": 9}, "wire=9 has no meaning"),
        (
            {"action_tensor": {"dtype": "DTYPE_FLOAT32", "shape": [3], "data": bytes(12)}},
            "not whole",
        ),
        ({"action_tensor": {"dtype": "DTYPE_INT32", "shape": [3], "data": bytes(3)}}, "malformed"),
        ({"action_tensor": with_unknown_field(tensor_pb2.Tensor())}, "field 111 of Tensor"),
    ],
)
def test_a_bad_step_moves_no_agent(stub, fields, words):
    session_id = create(stub, num_agents=3)
    with refused("INVALID_ARGUMENT", words):
        stub.Step(pb.StepRequest(session_id=session_id, **fields))
    outcome = stub.Step(pb.StepRequest(session_id=session_id, actions=[0] * 3)).outcome
    assert outcome.info.episode_ticks == [1, 1, 1]
    stub.CloseSession(pb.CloseSessionRequest(session_id=session_id))


def test_a_step_before_reset_is_refused(stub):
    session_id = create(stub, num_agents=2, reset=False)
    stub.Reset(pb.ResetRequest(session_id=session_id, agents=[0]))
    with refused("FAILED_PRECONDITION", "agent 1 has not been reset"):
        stub.Step(pb.StepRequest(session_id=session_id, actions=[0, 0]))


def test_an_option_that_the_server_does_not_know_is_refused(stub):
    request = pb.CreateSessionRequest(env_id="CartPole-v1")
    with_unknown_field(request.options)
    with refused("INVALID_ARGUMENT", "field 111 of Options"):
        stub.CreateSession(request)
    with refused("INVALID_ARGUMENT", "clock=0 has no meaning"):
        create(stub, options={"clock": 0})


def test_a_retry_returns_the_same_reply_and_steps_nothing(stub):
    session_id = create(stub, num_agents=2)

    def step(sequence, agent, action=0):
        return stub.Step(
            pb.StepRequest(
                session_id=session_id, sequence=sequence, agents=[agent], actions=[action]
            )
        )

    first, second = step(1, 0), step(2, 1)
    assert (first.sequence, step(1, 0), step(2, 1)) == (1, first, second)
    with refused("OUT_OF_RANGE", "sequence=4 leaves a gap; the next is 3"):
        step(4, 0)
    with refused("OUT_OF_RANGE", "a different request"):
        step(2, 1, action=1)
    with refused("INVALID_ARGUMENT", "action 5"):
        step(3, 0, action=5)
    assert step(3, 0).outcome.info.episode_ticks == [2]
    with refused("OUT_OF_RANGE", "sequence=1 is old"):
        step(1, 0)
    assert step(2, 1) == second


def test_play_answers_other_agents_first_and_survives_a_refusal(stub):
    play = Play(stub)
    created = play.ask(create_session={"env_id": "Pong-ram-v4", "num_agents": 2}).create_session
    session = {"session_id": created.session_id}
    play.ask(reset=session)
    slow = {"agents": [0], "steps": 1000, "actions": [0] * 1000, "periods": [3]}
    play.send(tag=1, step={**session, "agents": [1], "actions": [99]})
    play.send(tag=2, rollout={**session, **slow})
    play.send(tag=3, step={**session, "agents": [1], "actions": [0], "periods": [1]})
    play.send(tag=4, step={**session, "agents": [0], "actions": [0], "periods": [2]})
    play.finish()
    refusal, other_agent, rollout, same_agent = play.responses
    assert [each.tag for each in (refusal, other_agent, rollout, same_agent)] == [1, 3, 2, 4]
    assert "out of range" in refusal.failure.message
    assert same_agent.step.outcome.info.episode_ticks == [3002]


def test_a_new_stream_replaces_the_old(stub):
    attach, old, new = {"session_id": create(stub)}, Play(stub), Play(stub)
    assert old.ask(attach=attach).HasField("attach")
    assert "one session" in old.ask(attach={"session_id": create(stub)}).failure.message
    assert new.ask(attach=attach).HasField("attach")
    with refused("ABORTED", "newer stream"):
        next(old.responses)
    for stream in (old, new):
        stream.finish()


def test_a_watch_id_allows_only_looking(start_server):
    with connect(start_server().address) as stub:
        session_id = create(stub, options={"decision_period": [3]})
        stub.Step(pb.StepRequest(session_id=session_id, actions=[0]))
        (listed,) = stub.ListSessions(pb.ListSessionsRequest()).sessions
        assert (listed.env_id, listed.decisions, listed.ticks) == ("CartPole-v1", 1, 3)
        watched = {"session_id": listed.watch_id}
        assert stub.Observe(pb.ObserveRequest(**watched)).observations.shape == [1, 4]
        assert stub.Render(pb.RenderRequest(**watched)).images.shape == [1, 400, 600, 3]
        for name in ("Reset", "Step", "Snapshot", "Restore", "SetPeriods", "CloseSession"):
            with refused("NOT_FOUND", "unknown"):
                getattr(stub, name)(getattr(pb, f"{name}Request")(**watched))


def test_health_and_reflection_answer(address):
    with grpc.insecure_channel(address, OPTIONS) as channel:
        request = health_pb2.HealthCheckRequest(service="tickwire.v1.SimulationService")
        status = health_pb2_grpc.HealthStub(channel).Check(request).status
        assert status == health_pb2.HealthCheckResponse.SERVING
        assert request.service in ProtoReflectionDescriptorDatabase(channel).get_services()
