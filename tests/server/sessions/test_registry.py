import time

import pytest

from tests.servers import Server, eventually
from tests.stubs import Play, connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import to_message

OPERATOR = "the-operators-secret"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    (file := tmp_path_factory.mktemp("operator") / "token").write_text(OPERATOR + "\n")
    server = Server("--operator-token-file", file, "--max-cartpole-agents", 10)
    yield server
    server.stop()


@pytest.fixture
def stub(server):
    with connect(server.address) as stub:
        yield stub
        for each in listed(stub):
            evict(stub, each.watch_id)


def listed(stub):
    return stub.ListSessions(pb.ListSessionsRequest()).sessions


def evict(stub, name_or_id, token=OPERATOR):
    return stub.EvictSession(pb.EvictSessionRequest(name_or_id=name_or_id, operator_token=token))


def step(stub, session_id, agents=1):
    return stub.Step(pb.StepRequest(session_id=session_id, actions=[0] * agents))


def test_the_listing_and_the_replies_give_the_current_timing(stub):
    source = create(stub, options=to_message({"decision_period": 2, "decision_period_max": 4}))
    snapshots = stub.Snapshot(pb.SnapshotRequest(session_id=source)).snapshots
    options = to_message({"decision_period": 8, "decision_step": 5})
    session = {"session_id": create(stub, num_agents=2, options=options)}

    timing = stub.Restore(pb.RestoreRequest(**session, agents=[1], snapshots=snapshots)).timing
    assert timing == pb.Timing(
        decision_period=[8, 2], decision_period_max=[8, 4], decision_step=[5, 0], action_delay=[0]
    )
    assert (listed(stub)[1].timing, listed(stub)[1].options.decision_step) == (timing, [5, 0])

    timing = stub.SetPeriods(pb.SetPeriodsRequest(**session, periods=[6])).timing
    options = listed(stub)[1].options
    assert timing.decision_period == timing.decision_period_max == options.decision_period == [6]
    assert not options.HasField("decision_period_max")


def test_the_listing_gives_the_peer_the_rate_and_the_idle_time(stub):
    session_id = create(stub, num_agents=3, name="actor-3")
    step(stub, session_id, 3)
    time.sleep(0.3)
    stub.Observe(pb.ObserveRequest(session_id=listed(stub)[0].watch_id))
    (summary,) = listed(stub)
    assert (summary.name, summary.peer.partition(":")[0]) == ("actor-3", "127.0.0.1")
    assert 0.3 <= summary.idle_seconds < summary.age_seconds
    assert summary.decisions_per_second == pytest.approx(3 / summary.age_seconds)


def test_a_name_replaces_only_an_orphan_and_only_if_the_new_session_fits(stub):
    first, stream = create(stub, num_agents=6, name="actor"), Play(stub)
    stream.ask(attach={"session_id": first})
    with refused("RESOURCE_EXHAUSTED", "with 6 in use"):
        create(stub, num_agents=6, name="actor")
    stream.finish()
    eventually(lambda: not listed(stub)[0].attached)
    for bad in ({"num_agents": 11}, {"options": {"decision_period": [0]}}):
        with pytest.raises(Exception, match=r"limit of 10|out of range"):
            create(stub, name="actor", **bad)
    step(stub, first, 6)
    create(stub, num_agents=10, name="actor")
    with refused("NOT_FOUND", "replaced by a newer session of the same name"):
        step(stub, first, 6)


def test_only_the_operator_closes_another_clients_session(stub, address):
    named, nameless = create(stub, name="orphan"), create(stub)
    for token in ("", "wrong"):
        with refused("PERMISSION_DENIED", "--operator-token-file"):
            evict(stub, "orphan", token)
    with connect(address) as other, refused("PERMISSION_DENIED", "has no operator"):
        evict(other, "orphan", "")
    for vague in ("", "orph", listed(stub)[1].watch_id[:7]):
        with refused("NOT_FOUND", "no session has the name or id"):
            evict(stub, vague)
    assert [each.name for each in evict(stub, "orphan").sessions] == ["orphan"]
    evict(stub, listed(stub)[0].watch_id[:8])
    for session_id in (named, nameless):
        with refused("NOT_FOUND", "closed by the server's operator"):
            step(stub, session_id)
