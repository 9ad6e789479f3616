"""Listens on the web port, on the event loop that the service runs on."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tickwire_server.access import Access
from tickwire_server.sessions.service import Service
from tickwire_server.transports.web.guard import guarded
from tickwire_server.transports.web.rpc import RpcApplication

_PAGE = Path(__file__).parent / "page"
_PROMETHEUS_TEXT = "text/plain; version=0.0.4"
_STOP_GRACE_SECONDS = 2
# Longer than an agent usually spends learning between two requests.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    """uvicorn's server, as one part of a server process. The WebPort owns it."""

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are for the server as a whole to handle."""
        yield


class WebPort:
    """A web port that is listening at `url`."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket, url: str) -> None:
        self.url = url
        self._server = _Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    async def stop(self) -> None:
        """Answers the requests in hand, then closes every connection."""
        self._server.should_exit = True
        await self._serving


async def start_web(
    service: Service,
    access: Access,
    *,
    host: str,
    port: int,
    origins: Sequence[str],
    hosts: Sequence[str],
) -> WebPort:
    """Raises OSError if the port is taken, and ValueError for a malformed origin or host."""
    config = uvicorn.Config(
        guarded(_routes(service), access, origins=origins, hosts=hosts, listening_on=host),
        ssl_certfile=access.tls_cert,
        ssl_keyfile=access.tls_key,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_STOP_GRACE_SECONDS,
    )
    config.load()
    listener = _listen(host.strip("[]"), port)
    name = f"[{host.strip('[]')}]" if ":" in host else host
    scheme = "https" if access.tls_cert else "http"
    return WebPort(config, listener, f"{scheme}://{name}:{listener.getsockname()[1]}")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _routes(service: Service) -> Starlette:
    async def health(request: Request) -> Response:
        if service.is_stopping:
            return PlainTextResponse("stopping\n", 503)
        return PlainTextResponse("ok\n")

    async def metrics(request: Request) -> Response:
        return Response(service.metrics.render(), media_type=_PROMETHEUS_TEXT)

    rpc = RpcApplication(service)
    return Starlette(
        routes=[
            Route(rpc.path + "/{method}", rpc),
            Route("/health", health),
            Route("/metrics", metrics),
            Mount("/", StaticFiles(directory=_PAGE, html=True)),
        ]
    )
