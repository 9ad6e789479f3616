"""Seeded fuzzing of what we parse ourselves, against a server whose memory is capped."""

import random
import resource

import grpc
import lz4.block
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.reference import play
from tests.stubs import OPTIONS, connect, create
from tickwire._remote.stacks import Frames, StackMirror
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.snapshots import content
from tickwire_engine.snapshots.format import ENVELOPE

REFUSALS = {"INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"}
REFUSALS |= {"OUT_OF_RANGE", "ABORTED", "PERMISSION_DENIED"}
DOUBLES = [0, 0.5, -1, float("nan"), float("inf")]
NUMBERS = [0, 0, 1, 1, 2, 2, 3, 4, -1, 65, 1001, 2**31 - 1, -(2**31)]


@pytest.fixture
def target(start_server):
    """A server with a bystander, whose trajectory and worker must come through unharmed."""
    server = start_server("--workers", 1, "--max-atari-agents", 8, "--max-cartpole-agents", 5000)
    with tickwire.make("Pong-ram-v0", address=server.address) as bystander:
        for process in server.processes():
            cap = process.memory_info().vms + 2**30
            process.rlimit(resource.RLIMIT_AS, (cap, cap))
        bystander.reset(seed=0)
        expected = play(bystander, 10), play(bystander, 30)
        bystander.reset(seed=0)
        before = play(bystander, 10)
        yield server.address
        assert (before, play(bystander, 30)) == expected
    assert "rebuilding" not in server.log()
    assert "Traceback" not in server.log()


def mangled(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 1, 1, 1, 4, 10**6])] = dice.randbytes(
            dice.choice([0, 1, 1, 1, 4])
        )
    return bytes(data)


def fill(message, dice, words):
    """Set some of a message's fields to awkward values."""
    for field in message.DESCRIPTOR.fields:
        if field.name in words:
            setattr(message, field.name, dice.choice(words[field.name]))
        elif dice.random() < (0.15 if len(message.DESCRIPTOR.fields) > 10 else 0.4):
            holder = getattr(message, field.name)
            for _ in range(dice.choice([1, 1, 2, 3]) if field.is_repeated else 1):
                if field.message_type and field.message_type.GetOptions().map_entry:
                    key = dice.choice(["low", "high", "state", "ram", "generator", ""])
                    if field.message_type.fields_by_name["value"].message_type:
                        fill(holder[key], dice, words)
                    else:
                        holder[key] = dice.choice(DOUBLES)
                    continue
                if field.message_type:
                    fill(holder.add() if field.is_repeated else holder, dice, words)
                    continue
                number = dice.choice(NUMBERS)
                value = {
                    field.TYPE_BOOL: bool(number % 2),
                    field.TYPE_BYTES: dice.randbytes(dice.choice([0, 3, 12, 24])),
                    field.TYPE_STRING: dice.choice(["", "*", "[", "Pong", "\0", "*a" * 40]),
                    field.TYPE_UINT64: number % 2**64,
                    field.TYPE_DOUBLE: dice.choice(DOUBLES),
                }.get(field.type, number)
                holder.append(value) if field.is_repeated else setattr(message, field.name, value)
    return message


def test_requests(target):
    dice, served = random.Random(0), 0
    service = pb.DESCRIPTOR.services_by_name["SimulationService"]
    methods = [m for m in service.methods if m.name not in ("Play", "CloseSession")]
    with connect(target) as stub, grpc.insecure_channel(target, OPTIONS) as channel:
        autoreset = {"autoreset": pb.AUTORESET_SAME_STEP, "tensors": True}
        sessions = [
            create(stub, num_agents=3),
            create(stub, "Pong-ram-v4", num_agents=2, **autoreset),
        ]
        words = {"session_id": sessions, "env_id": ["CartPole-v1", "CartPole-v1", "Pong-v0", "?"]}
        for _ in range(2500):
            method = dice.choice(methods)
            request = fill(getattr(pb, method.input_type.name)(), dice, words)
            if method.name == "ListEnvironments":
                request.pattern += "Pole"
            data = request.SerializeToString()
            data = mangled(data, dice) if dice.random() < 0.25 else data
            try:
                reply = channel.unary_unary(f"/{service.full_name}/{method.name}")(data, timeout=60)
            except grpc.RpcError as error:
                assert error.code().name in REFUSALS, (method.name, data, error.details())
                continue
            served += 1
            if method.name == "CreateSession":
                made = pb.CreateSessionResponse.FromString(reply).session_id
                stub.CloseSession(pb.CloseSessionRequest(session_id=made))

        play_requests = [
            fill(pb.PlayRequest(), dice, words | {"env_id": ["?"]}) for _ in range(500)
        ]
        junk = [mangled(request.SerializeToString(), dice) for request in play_requests]
        replies = channel.stream_stream(f"/{service.full_name}/Play")(iter(junk), timeout=60)
        codes = [pb.PlayResponse.FromString(reply).failure.code for reply in replies]
    assert len(codes) == 500
    assert grpc.StatusCode.INTERNAL.value[0] not in codes
    assert 300 < served < 2000


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pong-ram-v0"])
def test_snapshots(target, env_id):
    dice, accepted = random.Random(0), 0
    with tickwire.make(env_id, address=target, stack=2) as env:
        env.reset(seed=0)
        play(env, 5)
        snapshot = env.snapshot()
        for _ in range(200):
            if (damaged := mangled(snapshot, dice)) != snapshot:
                with pytest.raises(tickwire.InvalidRequest, match="the snapshot"):
                    env.restore(damaged)
        # With a good checksum, the damage reaches what lies inside the envelope.
        for _ in range(400):
            head, arrays = content.unpack(ENVELOPE.open(snapshot, 10**7))
            array = arrays[name := dice.choice(sorted(arrays))]
            arrays[name] = np.frombuffer(mangled(array.tobytes(), dice), np.uint8)
            if arrays[name].nbytes == array.nbytes:
                arrays[name] = arrays[name].view(array.dtype).reshape(array.shape)
            forged = content.pack(head, arrays)
            try:
                env.restore(ENVELOPE.seal(mangled(forged, dice) if dice.random() < 0.3 else forged))
                accepted += 1
                env.step(1)
            except tickwire.InvalidRequest:
                pass
    assert 10 < accepted < 300


def whole_block(frames):
    changes = np.concatenate([frames[:1], frames[1:] ^ frames[:-1]])
    return lz4.block.compress(changes, store_size=False)


@settings(max_examples=500)
@given(st.data())
def test_the_delta_encoding(data):
    stack = np.frombuffer(data.draw(st.binary(min_size=48, max_size=48)), np.uint8).reshape(3, 16)
    block = whole_block(stack)
    sound = {"counts": [3], "replace": [True], "sizes": [len(block)], "data": block}
    lists = st.lists(st.sampled_from([*NUMBERS, len(block)]), max_size=3)
    damage = {
        "counts": lists,
        "sizes": lists,
        "replace": st.lists(st.booleans(), max_size=2),
        "data": st.binary(max_size=70) | st.builds(mangled, st.just(block), st.randoms()),
    }
    mirror = StackMirror(1, (3, 16), np.dtype(np.uint8), stacked=True)

    def apply(key, counts, replace, sizes, data):
        columns = np.array(counts, np.int32), np.array(replace, bool), np.array(sizes, np.int32)
        return mirror.apply(key, slice(None), Frames(*columns, memoryview(data)))

    assert (apply(1, **sound) == stack).all()
    name = data.draw(st.sampled_from(sorted(damage)))
    try:
        decoded = apply(2, **sound | {name: data.draw(damage[name])})
    except ValueError:
        unchanged = whole_block(np.zeros((1, 16), np.uint8))
        assert (apply(3, [1], [False], [len(unchanged)], unchanged)[0] == stack[[1, 2, 2]]).all()
    else:
        assert decoded.shape == (1, 3, 16)
