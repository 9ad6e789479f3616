import numpy as np
import pytest

from tests.stubs import connect, create, refused
from tickwire.v1 import outcome_pb2
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message
from tickwire.v1.tensor import unpack

FULL, NEWEST, DELTA = outcome_pb2.WIRE_FULL, outcome_pb2.WIRE_NEWEST, outcome_pb2.WIRE_DELTA
TICK_STACK = {"stack": 3, "stack_over": "ticks", "max_episode_ticks": 20, "tick_rewards": True}


@pytest.fixture
def stub(address):
    with connect(address) as stub:
        yield stub


def flat(outcomes):
    """Every list and byte string of these outcomes, each joined to its namesakes."""
    joined, entries = {}, 0
    for outcome in outcomes:
        lists = {"final": [entries + position for position in outcome.final.positions]}
        for group, part in enumerate((outcome, outcome.frames, outcome.info, outcome.final.info)):
            for field, values in part.ListFields():
                if field.message_type is None and field.name != "tick_rewards":
                    lists[group, field.name] = list(values)
        padded = np.reshape(outcome.info.tick_rewards, (len(outcome.rewards), -1))
        lists["tick_rewards"] = [
            row[:n].tolist() for row, n in zip(padded, outcome.info.ticks, strict=True)
        ]
        lists["observations"] = list(outcome.observations.data)
        lists["final observations"] = list(outcome.final.observations.data)
        for name, values in lists.items():
            joined.setdefault(name, []).extend(values)
        entries += len(outcome.rewards)
    return joined


@pytest.mark.parametrize("autoreset", [pb.AUTORESET_NEXT_STEP, pb.AUTORESET_SAME_STEP])
@pytest.mark.parametrize(
    ("env_id", "options", "wire", "agents"),
    [
        ("CartPole-v1", {}, FULL, []),
        ("CartPole-v1", TICK_STACK, NEWEST, [4, 1]),
        ("Pong-ram-v0", TICK_STACK, DELTA, [3, 0, 4]),
        ("Pong-ram-v0", TICK_STACK, FULL, [1, 2, 3]),
        ("Pong-v0", TICK_STACK | {"screen_size": 42}, NEWEST, []),
    ],
)
def test_a_rollout_is_its_steps_joined(stub, env_id, options, wire, agents, autoreset):
    creation = {"num_agents": 5, "options": to_message(options), "autoreset": autoreset}
    stepped, rolled = (create(stub, env_id, **creation) for _ in range(2))
    dice, shape = np.random.default_rng(0), (9, len(agents) or 5)
    ranges = {"actions": (0, 2), "periods": (1, 8), "delays": (0, 4)}
    script = {name: dice.integers(*bounds, shape) for name, bounds in ranges.items()}
    common = {"agents": agents, "wire": wire}
    outcomes = [
        stub.Step(
            pb.StepRequest(
                session_id=stepped, **common, **{k: v[step].tolist() for k, v in script.items()}
            )
        ).outcome
        for step in range(9)
    ]
    whole = {name: values.ravel().tolist() for name, values in script.items()}
    request = pb.RolloutRequest(session_id=rolled, sequence=1, steps=9, **common, **whole)
    response = stub.Rollout(request)
    assert any(any(each.terminated) or any(each.truncated) for each in outcomes)
    assert (response.steps, flat([response.outcome])) == (9, flat(outcomes))
    assert stub.Rollout(request) == response  # a retry
    ends = [stub.Snapshot(pb.SnapshotRequest(session_id=each)) for each in (stepped, rolled)]
    assert ends[0] == ends[1]
    for each in (stepped, rolled):
        stub.CloseSession(pb.CloseSessionRequest(session_id=each))


def test_without_autoreset_it_stops_at_the_end_of_the_episode(stub):
    session_id = create(stub, options={"max_episode_ticks": 3}, tensors=True)
    response = stub.Rollout(pb.RolloutRequest(session_id=session_id, steps=6, actions=[0] * 6))
    truncated = unpack(response.outcome.tensors["truncated"]).tolist()
    assert (response.steps, truncated) == (3, [False, False, True])
    with refused("FAILED_PRECONDITION", "has ended"):
        stub.Rollout(pb.RolloutRequest(session_id=session_id, steps=1, actions=[0]))


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"steps": 0}, "INVALID_ARGUMENT", "0 steps is out of range"),
        ({"steps": 2, "actions": [0, 99]}, "INVALID_ARGUMENT", "action 99"),
        ({"steps": 2, "actions": [0]}, "INVALID_ARGUMENT", "one action for each"),
        ({"steps": 2, "actions": [0, 0], "delays": [0, -1]}, "INVALID_ARGUMENT", "delay -1"),
        ({"steps": 1, "actions": [0, 0], "agents": []}, "INVALID_ARGUMENT", "takes one agent"),
        ({"steps": 3000, "actions": [0] * 3000}, "RESOURCE_EXHAUSTED", "limit is 256 MiB"),
        ({"steps": 600, "actions": [0] * 600, "periods": [1000]}, "RESOURCE_EXHAUSTED", "ticks"),
    ],
)
def test_a_refused_rollout_takes_no_step_and_no_number(stub, fields, code, words):
    session = {"session_id": create(stub, "PongNoFrameskip-v4", num_agents=2)}
    with refused(code, words):
        stub.Rollout(pb.RolloutRequest(**session, sequence=1, **{"agents": [0]} | fields))
    step = stub.Step(pb.StepRequest(**session, sequence=1, actions=[0, 0]))
    assert step.outcome.info.episode_ticks == [1, 1]
    stub.CloseSession(pb.CloseSessionRequest(**session))
