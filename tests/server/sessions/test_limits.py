import concurrent.futures
import contextlib
import subprocess
import sys
import time
import urllib.error
import urllib.request

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

import tickwire
from tests.reference import play
from tests.relay import Relay
from tests.servers import eventually
from tests.stubs import OPTIONS, Play, connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb

MIB = 1024 * 1024


def sessions_on(server):
    with connect(server.address) as stub:
        return stub.ListSessions(pb.ListSessionsRequest()).sessions


def memory_of(server):
    processes = server.family()
    return sum(process.memory_info().rss for process in processes)


def test_each_limit_is_refused_without_the_allocation(start_server):
    server = start_server("--workers", 1)
    with tickwire.make("ALE/Pong-v5", address=server.address, screen_size=84):
        before = memory_of(server)
        for env_id, agents, options, message in [
            ("ALE/Pong-v5", 2048, {}, "limit of 2,048, with 1 in use.*--max-atari-agents"),
            ("CartPole-v1", 262_145, {}, "limit of 262,144"),
            ("CartPole-v1", 2**31 - 1, {}, "limit of 262,144"),
            ("ALE/Pong-v5", 2000, {"stack": 2}, "385 MiB.*256 MiB"),
            ("ALE/Pong-v5", 6, {"stack": 64, "screen_size": 512}, "256 MiB"),
            ("CartPole-v1", 200_000, {"tick_rewards": True, "decision_period": 1000}, "256 MiB"),
        ]:
            with pytest.raises(tickwire.InvalidRequest, match=message):
                tickwire.make_vec(env_id, agents, address=server.address, **options)
        with tickwire.make_vec(
            "CartPole-v1", 400, address=server.address, render_mode="rgb_array"
        ) as envs:
            envs.reset()
            with pytest.raises(tickwire.InvalidRequest, match="256 MiB"):
                envs.render()
        assert memory_of(server) - before < 20 * MIB


@pytest.mark.slow
def test_sessions_past_the_limit_on_memory_are_refused_before_the_allocation(start_server):
    server = start_server("--max-memory-mib", 300)  # each batch counts as about 190 MiB
    large = {"address": server.address, "screen_size": 512, "stack": 64}
    with tickwire.make_vec("ALE/Pong-v5", 1, **large):
        before = memory_of(server)
        with pytest.raises(tickwire.ServerFull, match=r"limit is 300 MiB.*--max-memory-mib"):
            tickwire.make_vec("ALE/Pong-v5", 1, **large)
        assert memory_of(server) - before < 20 * MIB
    tickwire.make_vec("ALE/Pong-v5", 1, **large).close()


def test_only_what_could_fit_later_is_called_full(start_server):
    server = start_server("--max-cartpole-agents", 5, "--max-memory-mib", 20, "--web-port", 0)
    with connect(server.address) as stub:
        create(stub, num_agents=3)
        cases = [("CartPole-v1", 3, True), ("CartPole-v1", 6, False), ("Pong-v4", 99, False)]
        for env_id, agents, is_full in cases:
            with pytest.raises(grpc.RpcError) as caught:
                create(stub, env_id, num_agents=agents)
            assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            reasons = [("tickwire-reason", "REASON_SERVER_FULL")] * is_full
            assert list(caught.value.trailing_metadata()) == reasons
    request = urllib.request.Request(
        f"{server.web_url}/tickwire.v1.SimulationService/CreateSession",
        b'{"envId": "CartPole-v1", "numAgents": 3}',
        {"content-type": "application/json"},
    )
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert caught.value.headers["tickwire-reason"] == "REASON_SERVER_FULL"


def test_clients_that_vanish_expire_and_free_their_capacity(start_server):
    server = start_server("--max-sessions", 2, "--max-cartpole-agents", 5, "--session-ttl", 1.5)
    code = (
        f"import os, tickwire; e = tickwire.make_vec('CartPole-v1', 4, address='{server.address}')"
    )
    with tickwire.make("CartPole-v1", address=server.address) as idle:
        idle.reset()
        subprocess.run([sys.executable, "-c", code + "; os._exit(0)"], check=True)
        with pytest.raises(tickwire.InvalidRequest, match="limit of 2 sessions"):
            tickwire.make("CartPole-v1", address=server.address)
        eventually(lambda: len(sessions_on(server)) == 1)
        tickwire.make_vec("CartPole-v1", 4, address=server.address).close()
        assert idle.step(0)[1] == 1  # attached, so it outlived the one that came after it


def test_an_environment_that_is_dropped_closes_its_session(start_server):
    server = start_server()
    tickwire.make("CartPole-v1", address=server.address).reset()
    eventually(lambda: not sessions_on(server), seconds=10)


def test_keepalives_find_a_half_open_connection_but_spare_an_idle_client(start_server):
    server = start_server("--keepalive", 1.5, "--session-ttl", 0.5)
    with Relay(server.address) as kept, Relay(server.address) as lost:
        idle = tickwire.make("CartPole-v1", address=kept.address)
        gone = tickwire.make("CartPole-v0", address=lost.address, timeout=0.5)
        lost.refuse_new_connections()
        lost.mute()
        eventually(lambda: [each.env_id for each in sessions_on(server)] == ["CartPole-v1"])
        assert idle.reset()[1]["first"]
        idle.close(), gone.close()
    assert "expired after 0.5 s" in server.log()


def test_a_client_that_stops_reading_is_held_back(start_server):
    server = start_server()
    fixed_window = ("grpc.http2.bdp_probe", 0)
    with connect(server.address, fixed_window) as stub:
        session_id = create(stub, "Pong-v4", options={"stack": 8}, autoreset=pb.AUTORESET_NEXT_STEP)
        stream, before = Play(stub), memory_of(server)
        for _ in range(300):  # 480 MB of replies
            stream.send(step={"session_id": session_id, "actions": [0]})
            stream.send(observe={"session_id": session_id})
        eventually(lambda: sessions_on(server)[0].decisions)
        time.sleep(1.5)
        assert sessions_on(server)[0].decisions < 30
        assert memory_of(server) - before < 60 * MIB
        stream.finish()
        assert sum(not response.HasField("failure") for response in stream.responses) == 600


def test_kept_replies_stay_within_their_memory(start_server):
    with connect(start_server("--max-kept-mib", 1).address) as stub:
        sessions = [create(stub, "Pong-v4", options={"stack": 4}) for _ in range(3)]
        steps = [pb.StepRequest(session_id=each, sequence=1, actions=[0]) for each in sessions]
        replies = [stub.Step(step) for step in steps]
        assert [stub.Step(step) for step in steps[1:]] == replies[1:]
        with refused("OUT_OF_RANGE", "no longer kept"):
            stub.Step(steps[0])


@pytest.mark.slow
def test_200_clients_at_once_are_all_served_and_health_still_answers(start_server):
    address = start_server().address

    def trace(env):
        env.reset(seed=0)
        return play(env, 15)

    with contextlib.ExitStack() as stack:
        ids = ["Pong-ram-v0"] * 10 + ["CartPole-v1"] * 190
        envs = [stack.enter_context(tickwire.make(env_id, address=address)) for env_id in ids]
        threads = stack.enter_context(concurrent.futures.ThreadPoolExecutor(200))
        health = health_pb2_grpc.HealthStub(
            stack.enter_context(grpc.insecure_channel(address, OPTIONS))
        )
        traces = threads.map(trace, envs)
        assert health.Check(health_pb2.HealthCheckRequest(), timeout=20).status == 1
        assert list(traces) == [trace(envs[0])] * 10 + [trace(envs[-1])] * 190


def test_closed_sessions_leave_no_file_or_mapping_open(start_server):
    server = start_server("--workers", 2)

    def open_things(sessions):
        for _ in range(sessions):
            with tickwire.make_vec("ALE/Pong-v5", 3, address=server.address, preset="dqn") as envs:
                envs.reset()
        processes = server.family()
        return sum(process.num_fds() for process in processes)

    before = open_things(2)
    open_things(20)
    eventually(lambda: open_things(0) <= before, seconds=10)


def test_metrics_count_what_happened(start_server):
    server = start_server("--web-port", 0, "--workers", 1)
    options = {"decision_period": 4, "max_episode_ticks": 6, "autoreset_mode": "SameStep"}
    options |= {"render_mode": "rgb_array"}
    with tickwire.make_vec("Pong-ram-v4", 3, address=server.address, **options) as envs:
        envs.reset(seed=0)
        server.processes()[0].kill()
        for _ in range(4):
            envs.step([0] * 3)
        envs.render()
        saved = envs.snapshot()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = opener.open(f"{server.web_url.rstrip('/')}/metrics").read().decode()
    samples = {
        (sample.name.removeprefix("tickwire_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    expected = {("sessions",): 1, ("agents", "atari"): 3, ("decisions_total",): 12}
    expected |= {("ticks_total",): 36, ("step_seconds_count",): 4, ("worker_restarts_total",): 1}
    expected |= {("sessions_recovered_total",): 1, ("sessions_lost_total",): 0}
    assert {key: samples[key] for key in expected} == expected
    assert samples["reply_bytes_total",] > 5 * 3 * 128 + 3 * 210 * 160 * 3 + len(b"".join(saved))
