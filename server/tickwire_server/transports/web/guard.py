"""Who may use the web port: the checks on Host, Origin and the token."""

import base64
import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tickwire_server.access import Access

_AUTHORITY = r"(?P<name>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?"
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_REPLY_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    # After an upgrade, a browser must not mix cached scripts with new ones.
    (b"cache-control", b"no-cache"),
]


def guarded(
    app: ASGIApp, access: Access, *, origins: Sequence[str], hosts: Sequence[str], listening_on: str
) -> ASGIApp:
    """Wraps `app` in the checks, and answers the preflights of the allowed origins."""
    allowed = {_origin(text) for text in origins}
    names = {"localhost", listening_on.lower(), *map(_host_name, hosts)}
    # Preflights never carry a token, so they are answered outside the guard.
    return CORSMiddleware(
        _Guard(app, access, allowed, names),
        allow_origins=sorted(allowed),
        allow_methods=["POST"],
        allow_headers=["*"],
        expose_headers=["grpc-status", "grpc-message", "tickwire-reason"],
        max_age=7200,
    )


@dataclass
class _Guard:
    """Checks each web request before the application sees it. The WebPort owns it."""

    app: ASGIApp
    access: Access
    origins: set[str]
    names: set[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_REPLY_HEADERS]
            await send(message)

        refusal = None if scope["path"] == "/health" else self._refusal(scope)
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_our_host(host):
            return _refuse(
                scope,
                403,
                f"this server does not answer to the host {host!r:.200}; "
                "use its IP address, or start it with --web-host NAME",
            )
        origin = headers.get("origin")
        if origin not in (None, f"{scope['scheme']}://{host}", *self.origins):
            return _refuse(
                scope,
                403,
                f"pages from {origin!r:.200} may not use this server; "
                "start it with --web-origin ORIGIN to allow them",
            )
        if not self.access.admits(_as_bearer(headers.get("authorization"))):
            return _refuse(scope, 401, self.access.refusal)
        return None

    def _is_our_host(self, host: str) -> bool:
        """Another site can point a name of its own at this server, but never an address."""
        match = re.fullmatch(_AUTHORITY, host)
        if not match:
            return False
        try:
            ipaddress.ip_address(match["name"].strip("[]"))
        except ValueError:
            return match["name"] in self.names
        return True


def _as_bearer(authorization: str | None) -> str | None:
    """A browser's sign-in box sends the token as the password of Basic authentication."""
    scheme, _, credentials = (authorization or "").partition(" ")
    if scheme.lower() != "basic":
        return authorization
    try:
        return "Bearer " + base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return None


def _refuse(scope: Scope, status: int, message: str) -> Response:
    is_rpc = scope["method"] == "POST"
    if status == 401 and not is_rpc:
        return PlainTextResponse(
            f"{message}\nIn a browser, sign in with any user name and the token as the password.\n",
            status,
            {"www-authenticate": 'Basic realm="Tickwire", charset="UTF-8"'},
        )
    # Connect clients read the body, and gRPC-Web clients the header.
    headers = {"grpc-message": quote(message)}
    if status == 401:
        headers["www-authenticate"] = "Bearer"
    code = "unauthenticated" if status == 401 else "permission_denied"
    return JSONResponse({"code": code, "message": message}, status, headers)


def _origin(text: str) -> str:
    """The origin as a browser spells it."""
    match = re.fullmatch(rf"(?P<scheme>https?)://{_AUTHORITY}/?", text.lower())
    if not match:
        raise ValueError(
            f"--web-origin {text!r} must be a scheme, a host and perhaps a port, with no path "
            "or wildcard, such as http://localhost:8000"
        )
    scheme, name, port = match["scheme"], match["name"], match["port"]
    return f"{scheme}://{name}" + ("" if port in (None, _DEFAULT_PORTS[scheme]) else f":{port}")


def _host_name(text: str) -> str:
    match = re.fullmatch(_AUTHORITY, text.lower())
    if not match or match["port"]:
        raise ValueError(
            f"--web-host {text!r} must be a name with no scheme, port or wildcard, "
            "such as sim.example.org"
        )
    return match["name"]
