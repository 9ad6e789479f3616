"""Several server processes behind one address."""

import json
import signal
import subprocess
import urllib.request

import numpy as np
import psutil
import pytest
import trustme

import tickwire
from tests.reference import play, play_batch
from tests.relay import Relay
from tests.servers import TICKWIRE, Server, eventually, is_alive
from tests.stubs import Play, connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.processes.plan import watch_id_of

LIMIT = 40


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Eight workers make two processes."""
    (token := tmp_path_factory.mktemp("operator") / "token").write_text("the operator")
    flags = ["--max-atari-agents", LIMIT, "--operator-token-file", token, "--web-port", 0]
    server = Server("--workers", 8, *flags)
    yield server
    server.stop()


def listed(server):
    with connect(server.address) as stub:
        return stub.ListSessions(pb.ListSessionsRequest()).sessions


def clients_of(process):
    """The ports from which this test's process is connected to that one over TCP."""
    ours = {each.laddr.port for each in psutil.Process().net_connections("tcp") if each.raddr}
    theirs = process.net_connections("tcp")
    return {each.raddr.port for each in theirs if each.raddr and each.raddr.port in ours}


def test_a_large_batch_is_spread_and_each_part_connects_to_its_own_process(server):
    def run(fault, **where):
        with tickwire.make_vec("Pong-ram-v0", 32, action_delay=list(range(32)), **where) as envs:
            envs.reset(seed=0)
            return play_batch(envs, 5), fault(), play_batch(envs, 5)

    def check_and_kill():
        assert [each.num_agents for each in listed(server)] == [16, 16]
        eventually(lambda: [len(clients_of(each)) for each in server.processes()] == [1, 1])
        for process in server.processes():
            process.kill()

    assert run(check_and_kill, address=server.address) == run(lambda: None)


def test_the_one_address_answers_every_rpc_for_a_client_that_knows_nothing_of_this(server):
    with connect(server.address) as stub:
        request = pb.CreateSessionRequest(env_id="Pong-ram-v4", num_agents=LIMIT // 2)
        created = [stub.CreateSession(request) for _ in range(2)]
        assert sorted(each.HasField("shortcut") for each in created) == [False, True]
        with refused("RESOURCE_EXHAUSTED", f"limit of {LIMIT}, with {LIMIT} in use"):
            create(stub, "Pong-ram-v4")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = opener.open(f"{server.web_url}/metrics").read().decode()
        assert f'tickwire_agents{{family="atari"}} {LIMIT}.0' in metrics
        for each, summary in zip(created, listed(server), strict=True):
            session = {"session_id": each.session_id}
            first = stub.Reset(pb.ResetRequest(**session, seed=0)).outcome.observations
            watched = stub.Observe(pb.ObserveRequest(session_id=summary.watch_id))
            assert watched.observations == first
            old, new = Play(stub), Play(stub)
            assert old.ask(step={**session, "actions": [0] * 20}).HasField("step")
            assert new.ask(attach=session).attach.peer.startswith("127.0.0.1:")
            with refused("ABORTED", "newer stream"):
                next(old.responses)
            old.finish(), new.finish()
            assert list(new.responses) == []
            eviction = {"name_or_id": summary.watch_id[:8], "operator_token": "the operator"}
            stub.EvictSession(pb.EvictSessionRequest(**eviction))
            with refused("NOT_FOUND", "closed by the server's operator"):
                stub.Observe(pb.ObserveRequest(**session))


def test_the_cause_of_an_ending_is_told_whichever_process_an_id_points_to(server):
    with connect(server.address) as stub:
        for _ in range(20):  # as a watch id, about half of the ids point to the other process
            session_id = create(stub, reset=False)
            stub.CloseSession(pb.CloseSessionRequest(session_id=session_id))
            for any_id in (session_id, watch_id_of(session_id)):
                with refused("NOT_FOUND", "the session was closed"):
                    stub.Observe(pb.ObserveRequest(session_id=any_id))


def test_the_page_the_command_and_the_metrics_cover_every_process(server):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def as_the_page_does(method, **fields):
        url = f"{server.web_url}/tickwire.v1.SimulationService/{method}"
        body, headers = json.dumps(fields).encode(), {"Content-Type": "application/json"}
        return json.load(opener.open(urllib.request.Request(url, body, headers)))

    def counts():
        text = opener.open(f"{server.web_url}/metrics").read().decode()
        values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
        names = "decisions_total", "sessions_recovered_total", "worker_restarts_total"
        return np.array([float(values[f"tickwire_{name}"]) for name in names])

    before = counts()
    with tickwire.make_vec("Pong-ram-v0", 32, address=server.address) as envs:
        envs.reset(seed=0)
        play_batch(envs, 1)
        for process in (killed := server.processes()):
            process.kill()
        eventually(lambda: not any(map(is_alive, killed)))
        play_batch(envs, 1)
        eventually(lambda: [len(clients_of(each)) for each in server.processes()] == [1, 1])
        assert (counts() - before).tolist() == [64, 2, 2]
        watch_ids = [each["watchId"] for each in as_the_page_does("ListSessions")["sessions"]]
        pictures = [as_the_page_does("Render", sessionId=each, agents=[0]) for each in watch_ids]
        assert [each["images"]["shape"] for each in pictures] == [[1, 210, 160, 3]] * 2
        table = subprocess.check_output([*TICKWIRE, "sessions", "--address", server.address])
        assert [each[:8].encode() in table for each in watch_ids] == [True, True]


def test_sessions_go_on_under_another_number_of_processes(start_server, tmp_path):
    two = start_server("--workers", 5, "--state-dir", tmp_path)
    with connect(two.address) as stub:
        sessions = [create(stub) for _ in range(4)]
    two.end(signal.SIGKILL)
    with connect(start_server("--workers", 9, "--state-dir", tmp_path).address) as stub:
        steps = [stub.Step(pb.StepRequest(session_id=each, actions=[0])) for each in sessions]
    assert [each.outcome.info.episode_ticks for each in steps] == [[1]] * 4


def test_a_name_replaces_orphans_in_every_process_and_takes_their_capacity(server):
    with connect(server.address) as stub:
        streams = [Play(stub), Play(stub)]
        for stream in streams:
            stream.ask(create_session={"env_id": "Pong-v4", "num_agents": 20, "name": "actor"})
        for stream in streams:
            stream.finish()
        eventually(lambda: [each.attached for each in listed(server)] == [False, False])
    with tickwire.make_vec("Pong-v4", LIMIT, address=server.address, name="actor"):
        assert [each.attached for each in listed(server)] == [True, True]


def test_a_client_behind_a_proxy_stays_behind_it(server):
    with Relay(server.address) as relay:
        envs = [tickwire.make("Pong-ram-v0", address=relay.address, timeout=2) for _ in range(4)]
        for env in envs:
            env.reset(seed=0)
        assert len({str(play(env, 5)) for env in envs}) == 1
        eventually(lambda: sorted(len(clients_of(each)) for each in server.processes()) == [0, 4])
        for env in envs:
            env.close()


def test_the_shortcut_has_the_servers_token_and_tls(start_server, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    flags = ["--tls-cert", tmp_path / "pem", "--tls-key", tmp_path / "pem", "--workers", 5]
    server = start_server(*flags, env={"TICKWIRE_TOKEN": "secret"})
    where = {"address": f"localhost:{server.port}", "tls": tmp_path / "authority"}
    with tickwire.make_vec("Pong-ram-v0", 32, **where, token="secret") as envs:
        envs.reset(seed=0)
        eventually(lambda: [len(clients_of(each)) for each in server.processes()] == [1, 1])
    for process in server.processes():
        (port,) = {c.laddr.port for c in process.net_connections("tcp") if c.status == "LISTEN"}
        with pytest.raises(tickwire.InvalidRequest, match="needs its token"):
            tickwire.make("CartPole-v1", **where | {"address": f"localhost:{port}"})


def test_listed_fronts_go_on_exactly_after_a_restart(start_server, tmp_path):
    def run(pause, **where):
        with tickwire.make_vec("ALE/Pong-v5", 8, preset="dqn", **where) as envs:
            envs.reset(seed=0)
            return play_batch(envs, 5), pause(), play_batch(envs, 5)

    def restart():
        server.signal_all(signal.SIGTERM)  # as systemd does
        assert server.process.wait(60) == 0
        server.restart()

    server = start_server("--fronts", 2, "--host", f"unix:{tmp_path}/s")
    server.port = "0"
    addresses = [server.address, server.process.stdout.readline().split()[-1]]
    assert addresses == [f"unix:{tmp_path}/s", f"unix:{tmp_path}/s.1"]
    assert run(restart, address=addresses) == run(lambda: None)


def test_the_command_lists_every_server_and_each_session_once(server, address):
    with (
        tickwire.make("CartPole-v1", address=server.address, name="here"),
        tickwire.make("CartPole-v1", address=address, name="there"),
    ):
        words = [f"--address={each}" for each in (server.address, address, server.address)]
        records = json.loads(subprocess.check_output([*TICKWIRE, "sessions", "--json", *words]))
    found = [(each["name"], each["server"]) for each in records if "here" in each["name"]]
    assert found == [("here", server.address), ("there", address)]
