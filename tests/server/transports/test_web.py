import base64
import http.client
import json
import socket
import ssl
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import grpc
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.simulation_service_pb2_grpc import SimulationServiceStub

RPC = "/tickwire.v1.SimulationService/"
TOKEN = "open:sesame"
FRIEND = "https://friend.example"


def fetch(url, path, method="GET", body=None, tls=None, **headers):
    """Returns the response, with its content in `.body`."""
    netloc = urlsplit(url).netloc
    connection = (
        http.client.HTTPSConnection(netloc, context=tls)
        if tls
        else http.client.HTTPConnection(netloc)
    )
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path, body, named)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def post(url, rpc, body, content_type="application/json", **headers):
    text = json.dumps(body) if isinstance(body, dict) else body
    return fetch(url, RPC + rpc, "POST", text, content_type=content_type, **headers)


def call(url, rpc, **fields):
    return json.loads(post(url, rpc, fields).body)


@pytest.fixture
def server(start_server):
    flags = ["--web-origin", "HTTPS://Friend.example:443/", "--web-host", "Sim.example"]
    return start_server("--web-port", "0", *flags)


def test_a_session_is_shared_with_the_grpc_port_retries_included(server):
    url = server.web_url
    session = call(url, "CreateSession", envId="CartPole-v1")["sessionId"]
    step = pb.StepRequest(session_id=session, sequence=2, actions=[1])
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = SimulationServiceStub(channel)
        stub.Reset(pb.ResetRequest(session_id=session, sequence=1, seed=0))
        reply = stub.Step(step)
    repeated = post(url, "Step", step.SerializeToString(), "application/proto")
    assert pb.StepResponse.FromString(repeated.body) == reply
    following = call(url, "Step", sessionId=session, sequence=3, actions=[1])
    assert following["outcome"]["info"]["episodeTicks"] == [2]

    metrics = fetch(url, "/metrics")
    assert metrics.headers["content-type"].startswith("text/plain")
    families = text_string_to_metric_families(metrics.body.decode())
    (sessions,) = [family for family in families if family.name == "tickwire_sessions"]
    assert sessions.samples[0].value == 1


def test_bad_requests_are_refused_with_a_code_and_the_cause(server):
    cartpole = {"envId": "CartPole-v1"}
    for rpc, body, status, code, cause in [
        ("CreateSession", {"envId": "CartPol-v1"}, 400, "invalid_argument", "CartPole-v1"),
        ("CreateSession", {**cartpole, "options": {"skip": 2}}, 400, "invalid_argument", "skip"),
        ("CreateSession", {**cartpole, "numAgents": 10**7}, 429, "resource_exhausted", "agents"),
        ("Step", {"sessionId": "nobody"}, 404, "not_found", "session"),
        ("Step", {"actions": [0.5]}, 400, "invalid_argument", "0.5"),
        ("Step", "{", 400, "invalid_argument", "StepRequest"),
        ("Step", "[" * 100_000, 400, "invalid_argument", "StepRequest"),
        ("Step", "7", 400, "invalid_argument", "StepRequest"),
        ("Step", b"\xff\xfe", 400, "invalid_argument", "StepRequest"),
        ("Step", " " * 5_000_000, 429, "resource_exhausted", "application/proto"),
        ("Play", {}, 501, "unimplemented", "gRPC port"),
    ]:
        response = post(server.web_url, rpc, body)
        error = json.loads(response.body)
        assert (response.status, error["code"]) == (status, code), error
        assert cause in error["message"]
    for body in (b"\xff", b"\xf8\x07\x01"):  # Cut short, and an unknown field.
        assert post(server.web_url, "ListSessions", body, "application/proto").status == 400
    # What a form or curl's default sends.
    assert post(server.web_url, "ListSessions", {}, "text/plain").status == 415
    assert fetch(server.web_url, "/../port.py").status == 404


def test_the_text_mode_of_grpc_web_is_refused_with_the_way_out(server):
    response = post(server.web_url, "ListSessions", "AAAAAAA=", "application/grpc-web-text")
    assert (response.status, response.headers["grpc-status"]) == (200, "12")
    assert "mode=grpcweb in place of" in unquote(response.headers["grpc-message"])


def test_only_its_own_pages_and_allowed_origins_may_call(server):
    url = server.web_url

    def preflight(origin):
        asks = {"access_control_request_method": "POST", "origin": origin}
        response = fetch(url, RPC + "CreateSession", "OPTIONS", **asks)
        return response.headers["access-control-allow-origin"]

    for origin in (
        "https://other.example",
        FRIEND + ".other.example",
        "http://127.0.0.1:1",
        "null",
    ):
        response = post(url, "CreateSession", {"envId": "CartPole-v1"}, origin=origin)
        assert response.status == 403
        assert "--web-origin" in json.loads(response.body)["message"]
        assert preflight(origin) is None
    assert call(url, "ListSessions") == {}

    assert post(url, "ListSessions", {}, origin=url).status == 200
    allowed = post(url, "ListSessions", {}, origin=FRIEND)
    assert (allowed.status, allowed.headers["access-control-allow-origin"]) == (200, FRIEND)
    assert preflight(FRIEND) == FRIEND


def test_only_known_names_and_addresses_are_accepted_as_the_host(server):
    for host in ("localhost:8080", "127.0.0.1", "[::1]:8080", "sim.example", "SIM.example:443"):
        assert fetch(server.web_url, "/", host=host).status == 200, host
    for host in (
        "other.example",
        "localhost.other.example",
        "127.0.0.1.example",
        "a@localhost",
        "",
    ):
        # A page under a name that resolves to this server is its own origin.
        response = post(server.web_url, "ListSessions", {}, host=host, origin=f"http://{host}")
        assert response.status == 403, host
        assert "--web-host" in json.loads(response.body)["message"]


def test_with_tls_the_token_guards_every_route_but_health(start_server, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    flags = ["--tls-cert", str(tmp_path / "cert.pem"), "--tls-key", str(tmp_path / "key.pem")]
    url = start_server("--web-port", "0", *flags, env={"TICKWIRE_TOKEN": TOKEN}).web_url
    tls = ssl.create_default_context()
    authority.configure_trust(tls)

    def statuses(**headers):
        pages = [fetch(url, path, tls=tls, **headers) for path in ("/", "/main.js", "/metrics")]
        return {
            reply.status for reply in [*pages, post(url, "ListSessions", {}, tls=tls, **headers)]
        }

    def basic(credentials):
        return "Basic " + base64.b64encode(credentials.encode()).decode()

    assert url.startswith("https://")
    assert fetch(url, "/health", tls=tls).status == 200
    assert statuses() == {401}
    for wrong in ("Bearer open", "Bearer é", basic("me:open"), basic(TOKEN), "Basic ?", "Basic é"):
        assert statuses(authorization=wrong) == {401}, wrong
    for right in (f"Bearer {TOKEN}", basic(f"anyone:{TOKEN}"), basic(f":{TOKEN}")):
        assert statuses(authorization=right) == {200}, right


def refusal_of_serve(*flags):
    command = [sys.executable, "-m", "tickwire", "serve", "--port", "0", "--workers", "1", *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr


def test_a_web_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert port in refusal_of_serve("--web-port", port)


@pytest.mark.parametrize(("flag", "value"), [("--web-origin", "*"), ("--web-host", "a.example:80")])
def test_a_malformed_origin_or_host_is_named(flag, value):
    assert f"{flag} {value!r}" in refusal_of_serve("--web-port", "0", flag, value)
