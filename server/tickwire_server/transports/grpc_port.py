"""The gRPC port: our service, health and reflection, behind the token."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.refusal import Code, Refusal
from tickwire_server.sessions.service import RPCS, Service
from tickwire_server.transports.access import Access
from tickwire_server.transports.call import Call, Handler
from tickwire_server.transports.handlers import StreamingCall, UnaryCall
from tickwire_server.transports.http2 import Http2Connection
from tickwire_server.transports.play import PlayStream

_OURS = pb.DESCRIPTOR.services_by_name["SimulationService"].full_name
_HEALTH = "grpc.health.v1.Health"
_REFLECTION = "grpc.reflection.v1alpha.ServerReflection"
_BACKLOG = 4096


class GrpcPort:
    """Accepts connections, and gives each call its handler. The front process has one."""

    def __init__(
        self, service: Service, access: Access, keepalive: float, dm_env_rpc: bool
    ) -> None:
        """Raises ImportError if dm_env_rpc is wanted, and not installed."""
        self._access, self._keepalive = access, keepalive
        self._servers: list[asyncio.Server] = []
        self._connections: set[Http2Connection] = set()
        self._stopping = asyncio.Event()
        self._names = [_OURS]
        self._routes: dict[str, Callable[[Call], Handler]] = {
            f"/{_OURS}/{rpc.method}": partial(UnaryCall, service, name)
            for name, rpc in RPCS.items()
            if rpc.method
        }
        self._routes[f"/{_OURS}/Play"] = partial(PlayStream, service)
        streaming: dict[str, tuple[Any, Any]] = {
            f"/{_HEALTH}/Check": (HealthCheckRequest, partial(self._health, watch=False)),
            f"/{_HEALTH}/Watch": (HealthCheckRequest, partial(self._health, watch=True)),
            f"/{_REFLECTION}/ServerReflectionInfo": (ServerReflectionRequest, self._reflect),
        }
        if dm_env_rpc:
            from tickwire_server.transports.dm_env_rpc import NAME, REQUEST, DmEnvRpc

            self._names.append(NAME)
            streaming[f"/{NAME}/Process"] = REQUEST, DmEnvRpc(service).process
        self._routes |= {path: partial(StreamingCall, *how) for path, how in streaming.items()}

    async def start(self, listeners: list[socket.socket]) -> None:
        loop, tls = asyncio.get_running_loop(), None
        if self._access.tls_cert is not None:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(self._access.tls_cert, self._access.tls_key)
            tls.set_alpn_protocols(["h2"])
        connect = partial(Http2Connection, self._accept, self._keepalive, self._connections)
        for each in listeners:
            serve = loop.create_unix_server if each.family == socket.AF_UNIX else loop.create_server
            self._servers.append(await serve(connect, sock=each, ssl=tls, backlog=_BACKLOG))

    def report_stopping(self) -> None:
        self._stopping.set()

    async def stop(self, grace: float) -> None:
        """Gives the last replies that long to leave."""
        for server in self._servers:
            server.close()
        deadline = time.monotonic() + grace
        while self._connections and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
            for connection in [each for each in self._connections if not each.has_unsent]:
                connection.close()

    def _accept(self, call: Call) -> None:
        headers, path = call.headers, call.headers.get(":path", "")
        if not headers.get("content-type", "").startswith("application/grpc"):
            call.end_with([(":status", "415")])
        elif not (
            path.startswith(f"/{_HEALTH}/") or self._access.admits(headers.get("authorization"))
        ):
            call.finish(Refusal(Code.UNAUTHENTICATED, self._access.refusal))
        elif path not in self._routes:
            call.finish(Refusal(Code.UNIMPLEMENTED, f"this server has no method {path[:200]}"))
        else:
            call.handler = self._routes[path](call)

    async def _health(self, requests: AsyncIterator[Any], watch: bool) -> AsyncIterator[Any]:
        async for request in requests:
            is_known = request.service in ("", *self._names)
            if not (is_known or watch):
                raise Refusal(Code.NOT_FOUND, "this server has no such service")
            if not is_known:
                yield HealthCheckResponse(status=HealthCheckResponse.SERVICE_UNKNOWN)
            elif not self._stopping.is_set():
                yield HealthCheckResponse(status=HealthCheckResponse.SERVING)
                if not watch:
                    return
            await self._stopping.wait()
            yield HealthCheckResponse(status=HealthCheckResponse.NOT_SERVING)
            return

    def _reflect(self, requests: AsyncIterator[Any]) -> Any:
        from grpc_reflection.v1alpha import reflection  # it loads grpcio, which little else needs

        servicer = reflection.aio.ReflectionServicer([*self._names, _HEALTH, _REFLECTION])
        return servicer.ServerReflectionInfo(requests, None)
