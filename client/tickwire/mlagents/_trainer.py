"""The connection to a trainer. It is the gRPC server, and each of our calls awaits its order."""

import contextlib
import logging
import socket
import time
from importlib.metadata import version

import grpc

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol

_RPC = "/communicator_objects.UnityToExternalProto/Exchange"
_API_VERSION = "1.5.0"
_GO_ON, _SHUT_DOWN = 200, 400
_FAREWELL_SECONDS = 1
_CLOSING_SECONDS = 3
_LARGEST_MESSAGE = 4 * 2**20

_log = logging.getLogger(__name__)


class TrainerEnded(Exception):
    """The trainer has closed the environment, or is gone. It ends `serve_trainer`."""


class TrainerConnection:
    """The bridge's connection to a trainer, which is on this machine, as Unity's builds assume."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._listening = False
        self._channel = grpc.insecure_channel(
            f"127.0.0.1:{port}",
            [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 250)],
        )
        self._call = self._channel.unary_unary(
            _RPC, protocol.Exchange.SerializeToString, protocol.Exchange.FromString
        )

    def greet(self, wait: float) -> protocol.Setup:
        """Waits up to `wait` seconds for the trainer to listen, and shakes hands."""
        introduction = protocol.Introduction(
            name="Tickwire",
            api_version=_API_VERSION,
            package_version=f"tickwire-{version('tickwire')}",
            capabilities=protocol.Capabilities(
                base=True, concatenated_pngs=True, channel_mapping=True, hybrid_actions=True
            ),
        )
        request = _request(protocol.ToTrainer(introduction=introduction))
        try:
            reply = self._call(request, timeout=wait, wait_for_ready=True)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise self._failure(error, "; check that --mlagents-port is its port") from None
            raise tickwire.ServerUnavailable(
                f"no ML-Agents trainer answered on port {self._port} within {wait:g} s; "
                "start mlagents-learn first, or check --mlagents-port"
            ) from None
        self._listening = True
        return self._accepted(reply).setup

    def exchange(self, message: protocol.ToTrainer) -> protocol.Order:
        """Has no deadline: an update may take any time, and a dead trainer closes its socket."""
        request = _request(message)
        try:
            return self._accepted(self._call(request)).order
        except grpc.RpcError as error:
            too_large = request.ByteSize() > _LARGEST_MESSAGE
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and too_large:
                raise tickwire.InvalidRequest(
                    f"one step's observations take {request.ByteSize() / 2**20:.1f} MiB, and the "
                    "trainer takes 4 MiB; lower --num-areas and raise --num-envs, or lower "
                    "--screen-size or --stack"
                ) from None
            # A closing trainer stops its server at once, often before its last reply is out.
            cut_off = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
            if not (cut_off and self._stops_listening()):
                raise self._failure(error, "; its own output may say why") from None
        _log.info("the trainer has closed its port")
        self._listening = False
        raise TrainerEnded

    def close(self) -> None:
        """Tells a trainer that is still there, which would otherwise wait out its timeout."""
        if self._listening:
            farewell = protocol.Exchange(header=protocol.Header(status=_SHUT_DOWN))
            with contextlib.suppress(grpc.RpcError):
                self._call(farewell, timeout=_FAREWELL_SECONDS)
        self._channel.close()

    def _accepted(self, reply: protocol.Exchange) -> protocol.FromTrainer:
        status = reply.header.status
        if status == _SHUT_DOWN or reply.from_trainer.order.command == protocol.Order.QUIT:
            self._listening = False
            raise TrainerEnded
        if status != _GO_ON:
            raise tickwire.TickwireError(
                f"the trainer on port {self._port} answered with status {status}, which is neither "
                f"{_GO_ON} (go on) nor {_SHUT_DOWN} (shut down); its own output may say why"
            )
        return reply.from_trainer

    def _stops_listening(self) -> bool:
        deadline = time.monotonic() + _CLOSING_SECONDS
        while time.monotonic() < deadline:
            with socket.socket() as probe:
                probe.settimeout(_CLOSING_SECONDS)
                if probe.connect_ex(("127.0.0.1", self._port)):
                    return True
            time.sleep(0.1)
        return False

    def _failure(self, error: grpc.RpcError, advice: str) -> tickwire.TickwireError:
        return tickwire.TickwireError(
            f"a call to the ML-Agents trainer on port {self._port} failed with "
            f"{error.code().name} ({error.details()}){advice}"
        )


def _request(message: protocol.ToTrainer) -> protocol.Exchange:
    return protocol.Exchange(header=protocol.Header(status=_GO_ON), to_trainer=message)
