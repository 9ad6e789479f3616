"""The gRPC port's own HTTP/2, against grpcio's client and against h2 as a strict referee."""

import contextlib
import random
import socket

import grpc
import h2.connection
import h2.events
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from h2.settings import SettingCodes

from tests.servers import eventually
from tests.stubs import OPTIONS, Play, connect, create, refused
from tickwire.v1 import simulation_service_pb2 as pb

SERVICE = "/tickwire.v1.SimulationService"


def framed(message, flag=0):
    return bytes([flag]) + len(message).to_bytes(4) + message


def plain_socket(address):
    host, _, port = address.rpartition(":")
    return socket.create_connection((host, int(port)), 30)


def opening(method, body, *headers, window=65_535, padding=None):
    client = h2.connection.H2Connection()
    client.initiate_connection()
    client.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: window})
    route = [(":method", "POST"), (":scheme", "http"), (":authority", "x"), (":path", method)]
    client.send_headers(
        1, [*route, *({"content-type": "application/grpc"} | dict(headers)).items()]
    )
    client.send_data(1, body, end_stream=True, pad_length=padding)
    return client


def call(address, method, body, *headers, piece=1 << 16, **how):
    """Returns the reply's bytes, and its headers and trailers together."""
    client, data, fields = opening(f"{SERVICE}/{method}", body, *headers, **how), b"", {}
    with plain_socket(address) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            unsent = client.data_to_send()
            for start in range(0, len(unsent), piece):
                link.sendall(unsent[start : start + piece])
            received = link.recv(1 << 16)
            assert received
            for event in client.receive_data(received):
                if isinstance(event, h2.events.DataReceived):
                    data += event.data
                    client.acknowledge_received_data(event.flow_controlled_length, 1)
                elif isinstance(event, h2.events.StreamEnded):
                    return data, fields
                fields |= {k.decode(): v.decode() for k, v in getattr(event, "headers", ())}


@pytest.mark.parametrize("how", [{"window": 1000}, {"window": 2**30}, {"piece": 1, "padding": 7}])
def test_a_reply_keeps_to_the_clients_windows_however_the_request_is_cut(address, how):
    with connect(address) as stub:
        request = pb.RenderRequest(session_id=create(stub))
        expected = stub.Render(request)
    body = framed(request.SerializeToString())
    data, fields = call(address, "Render", body, ("content-length", str(len(body))), **how)
    assert (pb.RenderResponse.FromString(data[5:]), fields["grpc-status"]) == (expected, "0")


@pytest.mark.parametrize(
    ("method", "body", "headers", "status", "words"),
    [
        ("Nothing", framed(b""), [], "12", "no method"),
        ("ListSessions", b"", [], "3", "no request message"),
        ("ListSessions", framed(b"") * 2, [], "3", "several request messages"),
        ("ListSessions", framed(b"abc")[:-1], [], "3", "midst of a message"),
        ("ListSessions", framed(b"\xff"), [], "3", "not a ListSessionsRequest"),
        ("Play", b"\0\xff\xff\xff\xff", [], "8", "over 257 MiB"),
        ("Play", framed(b"x", 1), [], "12", "compressed as 'identity'"),
        ("Play", framed(b"xyz", 1), [("grpc-encoding", "gzip")], "3", "not valid gzip"),
    ],
)
def test_a_malformed_call_gets_a_status_with_its_cause(
    address, method, body, headers, status, words
):
    _, fields = call(address, method, body, *headers)
    assert (fields["grpc-status"], words in fields["grpc-message"]) == (status, True)


def test_what_is_not_grpc_is_not_answered_with_success(address):
    assert call(address, "Play", b"", ("content-type", "text/plain"))[1][":status"] == "415"


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_compressed_requests_are_served(address, compression):
    with connect(address) as stub:
        step = pb.StepRequest(session_id=create(stub, num_agents=500), actions=[1] * 500)
        assert stub.Step(step, compression=compression).outcome.rewards == [1] * 500


def test_a_status_carries_any_text_and_a_request_may_pass_the_window(address):
    with connect(address) as stub:
        with refused("INVALID_ARGUMENT", "'Pöng 100%'"):
            create(stub, "Pöng 100%")
        with refused("INVALID_ARGUMENT", "not made by Tickwire"):
            stub.Restore(pb.RestoreRequest(session_id=create(stub), snapshots=[bytes(9 << 20)]))


def test_one_connection_carries_many_streams_and_outlives_those_cancelled(address):
    with connect(address) as stub:
        streams = [Play(stub) for _ in range(120)]
        for tag, stream in enumerate(streams):
            stream.send(tag=tag, attach={"session_id": "none"})
        assert [next(stream.responses).tag for stream in streams] == list(range(120))
        for stream in streams:
            stream.responses.cancel()
            stream.finish()
        assert stub.ListEnvironments(pb.ListEnvironmentsRequest(pattern="CartPole")).environments


def test_damaged_connections_harm_nothing(start_server):
    server, dice = start_server(), random.Random(0)
    request = pb.PlayRequest(create_session={"env_id": "CartPole-v1"}).SerializeToString()
    sound = opening(f"{SERVICE}/Play", framed(request) * 2).data_to_send()
    for _ in range(300):
        damaged = bytearray(sound)
        for _ in range(dice.randint(1, 3)):
            damaged[dice.randrange(len(damaged))] = dice.choice([0, 1, 8, dice.randrange(256)])
        with plain_socket(server.address) as link, contextlib.suppress(ConnectionError):
            link.sendall(damaged)
            link.shutdown(socket.SHUT_WR)
            while link.recv(1 << 16):
                pass
    with connect(server.address) as stub:
        listing = pb.ListSessionsRequest()
        eventually(lambda: not any(each.attached for each in stub.ListSessions(listing).sessions))
    assert "Traceback" not in server.log()


def test_health_can_be_watched_until_the_server_stops(start_server):
    server = start_server()
    with grpc.insecure_channel(server.address, OPTIONS) as channel:
        health = health_pb2_grpc.HealthStub(channel)
        with refused("NOT_FOUND", "no such service"):
            health.Check(health_pb2.HealthCheckRequest(service="other"))
        statuses = health.Watch(health_pb2.HealthCheckRequest())
        assert next(statuses).status == health_pb2.HealthCheckResponse.SERVING
        server.end()
        assert next(statuses).status == health_pb2.HealthCheckResponse.NOT_SERVING
