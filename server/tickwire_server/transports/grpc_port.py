"""The gRPC ports: the public one with health and reflection, and that for the other processes."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote, unquote

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_server.access import Access
from tickwire_server.limits import MAX_REQUEST_BYTES
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.registry import Caller
from tickwire_server.sessions.service import RPCS, Service
from tickwire_server.transports import peers
from tickwire_server.transports.play import STATUS, PlayStream

_SERVICE = pb.DESCRIPTOR.services_by_name["SimulationService"]
_REFLECTION_V1 = "grpc.reflection.v1.ServerReflection"


def _channel_options(keepalive: float) -> list[tuple[str, int]]:
    milliseconds = max(1, int(keepalive * 1000))
    return [
        ("grpc.so_reuseport", 0),  # or a second server would silently share the port
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        ("grpc.max_send_message_length", -1),
        ("grpc.keepalive_time_ms", milliseconds),
        ("grpc.keepalive_timeout_ms", milliseconds),
        ("grpc.http2.ping_timeout_ms", milliseconds),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.max_ping_strikes", 0),  # clients ping too, to find a dead link
    ]


class _TokenCheck(grpc.aio.ServerInterceptor):
    """Refuses every call but health that lacks the token. The GrpcPort owns it."""

    def __init__(self, access: Access) -> None:
        self._access = access

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        authorization = dict(handler_call_details.invocation_metadata).get("authorization")
        is_health = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_health or self._access.admits(authorization):
            return await continuation(handler_call_details)
        # As a stream, it is refused before a request of any size is read.
        return grpc.stream_stream_rpc_method_handler(self._refuse)

    async def _refuse(self, _: Any, context: grpc.aio.ServicerContext) -> None:
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, self._access.refusal)


class GrpcPort:
    """grpcio's server, with a handler for each of the RPCS."""

    def __init__(self, service: Service, others: peers.GrpcPeers, *, is_private: bool) -> None:
        """Only the server's user can reach a private port, so it has neither token nor TLS."""
        self._service, self._others, self._is_private = service, others, is_private
        self._trailers = (peers.ANSWERED,) if is_private else ()
        self._access = Access() if is_private else service.plan.access
        self._server = grpc.aio.server(
            options=_channel_options(service.plan.flags.keepalive),
            interceptors=[_TokenCheck(self._access)] if self._access.token else [],
        )
        methods = {name: name if is_private else rpc.method for name, rpc in RPCS.items()}
        handlers = {method: self._unary(name) for name, method in methods.items() if method}
        handlers["Play"] = grpc.stream_stream_rpc_method_handler(self._play)
        self._add(peers.SERVICE if is_private else _SERVICE.full_name, handlers)
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._names = [_SERVICE.full_name]
        if service.plan.flags.dm_env_rpc and not is_private:
            from tickwire_server.transports.dm_env_rpc import add_dm_env_rpc

            self._names.append(add_dm_env_rpc(self._server, service))
        self._add_reflection([*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME])

    async def start(self, address: str) -> None:
        """Raises RuntimeError if the address cannot be had."""
        address = quote(address, safe="/:[]", errors="surrogateescape")
        cert, key = self._access.tls_cert, self._access.tls_key
        if cert is None or key is None:
            self._server.add_insecure_port(address)
        else:
            credentials = grpc.ssl_server_credentials([(key.read_bytes(), cert.read_bytes())])
            self._server.add_secure_port(address, credentials)
        for name in ("", *self._names):
            await self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()

    async def report_stopping(self) -> None:
        await self._health.enter_graceful_shutdown()

    async def stop(self, grace: float) -> None:
        await self._server.stop(grace)

    def _add(self, service: str, handlers: dict[str, Any]) -> None:
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service, handlers)]
        )

    def _add_reflection(self, names: list[str]) -> None:
        """grpcio has only the version v1alpha, whose messages v1 took over unchanged."""
        handler = grpc.stream_stream_rpc_method_handler(
            reflection.aio.ReflectionServicer(names).ServerReflectionInfo,
            reflection_pb2.ServerReflectionRequest.FromString,
            reflection_pb2.ServerReflectionResponse.SerializeToString,
        )
        for service in (reflection.SERVICE_NAME, _REFLECTION_V1):
            self._add(service, {"ServerReflectionInfo": handler})

    def _unary(self, name: str) -> grpc.RpcMethodHandler:
        rpc = RPCS[name]

        async def unary(data: bytes, context: grpc.aio.ServicerContext) -> bytes:
            try:
                request, caller = rpc.request.FromString(data), self._caller(context)
                if self._is_private:
                    answer = await self._service.call_here(name, request, caller)
                else:
                    answer = await self._service.call(name, request, caller.peer)
                if isinstance(sendable := rpc.sendable(answer, copies=1), Refusal):
                    raise sendable
                return sendable
            except DecodeError:
                code, message = grpc.StatusCode.INVALID_ARGUMENT, f"not a {rpc.request.__name__}"
            except Refusal as refusal:
                code, message = STATUS[refusal.code], refusal.message
                context.set_trailing_metadata((*refusal.metadata, *self._trailers))
            return await context.abort(code, message)

        return grpc.unary_unary_rpc_method_handler(unary)

    async def _play(self, _: Any, context: grpc.aio.ServicerContext) -> None:
        context.set_trailing_metadata(self._trailers)
        await PlayStream(self._service, self._others, context, self._caller(context)).serve()

    def _caller(self, context: grpc.aio.ServicerContext) -> Caller:
        if self._is_private:
            return Caller(str(dict(context.invocation_metadata() or ())[peers.PEER_HEADER]), True)
        return Caller(_peer(context))


def _peer(context: grpc.aio.ServicerContext) -> str:
    kind, _, address = context.peer().partition(":")
    return unquote(address) if kind.startswith("ip") else kind
