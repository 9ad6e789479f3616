"""The service's unary RPCs over Connect and gRPC-Web, in binary or JSON."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from tickwire.v1 import simulation_service_pb2
from tickwire_server.limits import MAX_REQUEST_BYTES
from tickwire_server.refusal import Refusal
from tickwire_server.sessions.service import RPCS, Service

_SERVICE = simulation_service_pb2.DESCRIPTOR.services_by_name["SimulationService"]
_NAMES = {rpc.method: name for name, rpc in RPCS.items()}
# JSON is converted in pure Python, hundreds of times slower than binary. So it has a limit of
# its own, and all but small messages are converted off the event loop.
_MAX_JSON_BYTES = 4 << 20
_SMALL_BYTES = 4096
# An older protobuf lets the last two out of its JSON parser.
_PARSING_ERRORS = (DecodeError, json_format.ParseError, UnicodeError, RecursionError, TypeError)

T = TypeVar("T")


@dataclass
class _Body:
    """A request as it arrived, before it is parsed."""

    is_json: bool
    data: bytes


@dataclass
class _Unparsed:
    """A codec that leaves conversion to the handler, which can wait for a thread."""

    encoding: str

    def name(self) -> str:
        return self.encoding

    def encode(self, message: bytes) -> bytes:
        return message

    def decode(self, data: bytes | bytearray, message_class: type) -> _Body:
        return _Body(self.encoding == "json", bytes(data))


class RpcApplication(ConnectASGIApplication[Service]):
    """An endpoint for each RPC, which calls the Service. The WebPort owns it."""

    def __init__(self, service: Service) -> None:
        endpoints = {
            f"{self.path}/{method.name}": _endpoint(service, method) for method in _SERVICE.methods
        }
        super().__init__(
            service=service,
            endpoints=lambda _: endpoints,
            read_max_bytes=MAX_REQUEST_BYTES,
            # Gzip would be work on pixels in the server process; the delta wire is the remedy.
            compressions=(),
            codecs=(_Unparsed("proto"), _Unparsed("json")),
        )

    @property
    def path(self) -> str:
        return f"/{_SERVICE.full_name}"


def _endpoint(service: Service, method: MethodDescriptor) -> Any:
    name = _NAMES.get(method.name, "")
    request_type = GetMessageClass(method.input_type)
    response_type = GetMessageClass(method.output_type)

    def to_json(reply: bytes) -> bytes:
        return json_format.MessageToJson(response_type.FromString(reply), indent=None).encode()

    async def answer(body: _Body, context: RequestContext[Any, Any]) -> bytes:
        if method.client_streaming:
            raise ConnectError(
                Code.UNIMPLEMENTED,
                f"{method.name} is a two-way stream, which only the gRPC port carries; "
                "here, call Reset, Step and the other RPCs one by one",
            )
        request = await _parse(body, request_type)
        try:
            reply = await service.call(name, request, context.client_address or "")
        except Refusal as refusal:
            context.response_headers.update(refusal.metadata)
            raise ConnectError(Code[refusal.code.name], refusal.message) from None
        return await _convert(to_json, reply) if body.is_json else reply

    info = MethodInfo(
        name=method.name,
        service_name=_SERVICE.full_name,
        input=_Body,
        output=bytes,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    return Endpoint.unary(info, answer)


async def _parse(body: _Body, request_type: type[Message]) -> Message:
    if body.is_json and len(body.data) > _MAX_JSON_BYTES:
        raise ConnectError(
            Code.RESOURCE_EXHAUSTED,
            f"a JSON request of {len(body.data):,} bytes passes the limit of "
            f"{_MAX_JSON_BYTES:,}; send it as application/proto, or name fewer agents",
        )
    try:
        if not body.is_json:
            return request_type.FromString(body.data)
        return await _convert(lambda text: json_format.Parse(text, request_type()), body.data)
    except _PARSING_ERRORS as error:
        raise ConnectError(
            Code.INVALID_ARGUMENT,
            f"the body is not a valid {request_type.DESCRIPTOR.name}: {error!s:.1000}",
        ) from None


async def _convert(convert: Callable[[bytes], T], data: bytes) -> T:
    return convert(data) if len(data) <= _SMALL_BYTES else await asyncio.to_thread(convert, data)
