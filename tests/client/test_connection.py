"""Addresses, tokens, and peers that are not our server."""

import contextlib
import json
import socket
import threading
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import pytest

import tickwire
from tickwire.v1 import simulation_service_pb2 as pb

CONFORMANCE = json.loads((Path(__file__).parents[2] / "proto/conformance.json").read_text())
ERROR_OF = {row["code"]: row["error"] for row in CONFORMANCE["errors"] if "reason" not in row}
GRPC = [(":status", "200"), ("content-type", "application/grpc")]


@contextlib.contextmanager
def peer(headers, message=None, flag=0):
    """An HTTP/2 server that gives every call these headers, and then this one message."""

    def serve(connection):
        config = h2.config.H2Configuration(client_side=False)
        state = h2.connection.H2Connection(config)
        state.initiate_connection()
        while data := connection.recv(65536):
            for event in state.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    state.send_headers(1, headers, end_stream=message is None)
                    if message is not None:
                        state.send_data(1, bytes([flag]) + len(message).to_bytes(4) + message)
            connection.sendall(state.data_to_send())

    def accept():
        with contextlib.suppress(OSError):
            while True:
                connection = listener.accept()[0]
                with connection, contextlib.suppress(OSError):
                    serve(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def error_of_make(address, timeout=60):
    with pytest.raises(tickwire.TickwireError) as caught:
        tickwire.make("CartPole-v1", address=address, timeout=timeout)
    return caught.value


@pytest.mark.parametrize("row", CONFORMANCE["errors"], ids=lambda row: row["status"])
def test_each_status_gives_the_error_of_the_conformance_table(row):
    failure = pb.Failure(code=row["code"], message="the cause", reason=row.get("reason"))
    with peer(GRPC, pb.PlayResponse(tag=1, failure=failure).SerializeToString()) as address:
        error = error_of_make(address, timeout=1 if row["status"] == "UNAVAILABLE" else 60)
    assert type(error).__name__ == row["error"]
    assert "the cause" in str(error)


@pytest.mark.parametrize("row", CONFORMANCE["httpStatuses"], ids=lambda row: row["http"])
def test_each_http_status_gives_the_error_of_its_grpc_status(row):
    with peer([(":status", str(row["http"]))]) as address:
        error = error_of_make(address)
    assert type(error).__name__ == ERROR_OF[row["code"]]
    assert f"HTTP {row['http']}" in str(error)


@pytest.mark.parametrize(
    ("headers", "message", "flag", "words"),
    [
        ([*GRPC, ("grpc-status", "16"), ("grpc-message", b"caf\xe9 %E2%9C%93 %")], None, 0, "✓ %"),
        ([*GRPC, ("grpc-status", "²")], None, 0, "ended the stream"),
        ([(":status", "200"), ("content-type", "text/html")], b"<html>", 0, "HTTP 200"),
        (GRPC, b"\x1f\x8b", 1, "compressed"),
        (GRPC, b"\xff\xff", 0, "not a PlayResponse"),
        (GRPC, b"\x08\x01", 0, "makes no sense"),
    ],
)
def test_an_odd_answer_is_an_error_that_names_it(headers, message, flag, words):
    with peer(headers, message, flag) as address:
        assert words in str(error_of_make(address, timeout=2))


def test_a_header_that_is_not_utf8_does_no_harm():
    reply = pb.ListEnvironmentsResponse(environments=[{"env_id": "A-v0"}]).SerializeToString()
    with peer([*GRPC, ("server", b"caf\xe9")], reply) as address:
        assert list(tickwire.list_environments(address=address)) == ["A-v0"]


@pytest.mark.parametrize("form", ["dns:///{}", "dns:{}", "ipv4:{}", " {}\n"])
def test_grpcs_forms_of_address_are_taken(address, form):
    with tickwire.make("CartPole-v1", address=form.format(address)) as env:
        assert env.reset()[1]["first"]


@pytest.mark.parametrize(
    ("address", "words"), [("dns://127.0.0.1/a:1", "three slashes"), ("a..b:1", "HOST:PORT")]
)
def test_an_address_that_cannot_be_followed_is_refused(address, words):
    with pytest.raises(tickwire.InvalidRequest, match=words):
        tickwire.make("CartPole-v1", address=address)


def test_a_token_is_taken_as_it_stands_in_its_file_and_is_never_shown(start_server, tmp_path):
    (file := tmp_path / "token").write_bytes(b"\xef\xbb\xbfsecret-0123456789abcdef\r\n")
    address = start_server("--workers", 1, "--token-file", file).address
    for token in (file.read_text(), file.read_bytes().decode()):
        with tickwire.make("CartPole-v1", address=address, token=token) as env:
            assert env.reset()[1]["first"]
            assert "secret" not in f"{env!r} {env} {env.spec} {vars(env)}"
    for wrong in ("secret-wrong", "secret\nwrong", "secret-é"):
        with pytest.raises(tickwire.InvalidRequest, match="token") as caught:
            tickwire.make("CartPole-v1", address=address, token=wrong)
        assert "secret" not in str(caught.value)
