import os
import signal
import subprocess
from pathlib import Path

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import tickwire
from tests.servers import TICKWIRE, is_alive
from tests.stubs import OPTIONS, connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.flags import build_parser, usable_memory

TOKEN = "a-secret-for-this-test"
V1_LIMIT = "memory.limit_in_bytes"


def failed_start(*flags, **variables):
    command = [*TICKWIRE, "serve", *flags]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=os.environ | variables
    )
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_cleanly_and_starts_again_on_the_same_port(start_server, how):
    server = start_server("--workers", 2)
    with tickwire.make_vec("ALE/Pong-v5", 3, address=server.address, timeout=5) as envs:
        envs.reset()
        processes = server.processes()
        assert server.end(how) == 0
        assert (len(processes), any(map(is_alive, processes))) == (1, False)
        server.restart()
    assert "Traceback" not in server.log()
    tickwire.make("CartPole-v1", address=server.address).close()


def test_a_second_server_on_a_port_in_use_exits_and_names_it(address):
    port = address.rpartition(":")[2]
    assert f"cannot listen on {address}" in failed_start(TICKWIRE_PORT=port)


@pytest.mark.parametrize(
    ("flags", "variables", "message"),
    [
        (
            ["--host", "0.0.0.0"],
            {},
            "TICKWIRE_TOKEN or --token-file, or accept that with --insecure",
        ),
        (["--port", "70000"], {}, "'70000' is not a whole number from 0 to 65,535"),
        ([], {"TICKWIRE_WORKERS": "0"}, "TICKWIRE_WORKERS: '0' is not a whole number"),
        ([], {"TICKWIRE_INSECURE": "maybe"}, "neither true nor false"),
        (["--token-file", "/dev/null"], {}, "the token must be one line"),
        (["--tls-cert", __file__], {}, "give both"),
        (["--tls-cert", __file__, "--tls-key", __file__], {}, "not a PEM certificate"),
    ],
)
def test_bad_flags_are_refused_with_the_remedy(flags, variables, message):
    assert message in failed_start(*flags, **variables)


def test_the_variables_of_a_kubernetes_service_are_not_taken_for_flags(monkeypatch):
    for name in ("TICKWIRE_PORT", "TICKWIRE_WEB_PORT", "TICKWIRE_PORT_443_TCP"):
        monkeypatch.setenv(name, "tcp://10.0.0.11:443")
    flags = build_parser().parse_args([])
    assert (flags.port, flags.web_port) == (50051, None)


def test_it_starts_as_a_pod_of_a_service_named_tickwire(start_server):
    server = start_server(env={"TICKWIRE_PORT": "tcp://127.0.0.1:50051"})
    tickwire.make("CartPole-v1", address=server.address).close()


@pytest.mark.parametrize(
    ("kind", "membership", "file"),
    [("cgroup2 none rw", "0::", "memory.max"), ("cgroup x rw,memory", "4:memory:", V1_LIMIT)],
)
def test_the_memory_is_that_of_the_tightest_cgroup(tmp_path, kind, membership, file):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"{membership}/pod/container\n")
    (tmp_path / "proc/self/mountinfo").write_text(f"1 0 0:1 / /groups rw - {kind}\n")
    (tmp_path / "groups/pod/container").mkdir(parents=True)
    (tmp_path / "groups/pod" / file).write_text("300000000\n")
    (tmp_path / "groups/pod/container" / file).write_text("max\n")
    assert usable_memory(tmp_path) == 300_000_000


def test_a_socket_path_is_taken_literally(start_server, tmp_path):
    path = tmp_path / "a%41?b#c"
    server = start_server("--host", f"unix:{path}")
    assert path.is_socket()
    assert "another server is listening" in failed_start("--host", f"unix:{path}")
    assert (server.end(), path.exists()) == (0, False)


def test_the_token_guards_every_route_but_health(start_server, monkeypatch):
    server = start_server("--log-level=debug", env={"TICKWIRE_TOKEN": TOKEN})
    for token in (None, "wrong"):
        with pytest.raises(tickwire.InvalidRequest, match="needs its token"):
            tickwire.make("CartPole-v1", address=server.address, token=token)
    with pytest.raises(tickwire.InvalidRequest, match="needs its token"):
        tickwire.list_environments(address=server.address)
    with grpc.insecure_channel(server.address, OPTIONS) as channel:
        service = pb.DESCRIPTOR.services_by_name["SimulationService"]
        for method in service.methods:
            with refused("UNAUTHENTICATED", "token"):
                channel.unary_unary(f"/{service.full_name}/{method.name}")(b"")
        with refused("UNAUTHENTICATED", "token"):
            ProtoReflectionDescriptorDatabase(channel).get_services()
        assert (
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1
        )

    monkeypatch.setenv("TICKWIRE_TOKEN", TOKEN)
    with tickwire.make_vec("Pong-v4", 3, address=server.address) as env:
        assert env.reset()[1]["first"].all()
        assert TOKEN not in repr(env.spec) + server.log()
        for pid in (server.process.pid, server.processes()[0].pid):
            assert TOKEN not in Path(f"/proc/{pid}/cmdline").read_text()


def test_session_ids_are_long_and_stay_out_of_the_log(start_server):
    server = start_server()
    with connect(server.address) as stub:
        ids = [create(stub) for _ in range(20)]
    assert len({each[:8] for each in ids}) == len({each[-8:] for each in ids}) == 20
    assert {len(bytes.fromhex(each)) for each in ids} == {16}
    assert server.log().count("opened") == 20
    assert not any(each[:8] in server.log() for each in ids)


@pytest.mark.slow
def test_tls_carries_large_messages_both_ways_and_checks_the_certificate(start_server, tmp_path):
    authority, trusted, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    server = start_server("--tls-cert", pem, "--tls-key", pem, "--token-file", tmp_path / "token")
    reach = {"address": server.address, "token": TOKEN}
    with tickwire.make_vec("CartPole-v1", 20_000, tls=trusted, **reach) as envs:
        observations, _ = envs.reset(seed=0)
        assert (envs.restore(envs.snapshot())[0] == observations).all()
    with pytest.raises(tickwire.ServerUnavailable, match=r"certificate.*tls=PATH"):
        tickwire.make("CartPole-v1", tls=True, **reach)
    with pytest.raises(tickwire.ServerUnavailable, match="tls=True"):
        tickwire.make("CartPole-v1", **reach)
