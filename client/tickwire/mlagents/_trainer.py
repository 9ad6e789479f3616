"""The connection to a trainer. It is the gRPC server, and each of our calls awaits its order."""

import contextlib
from importlib.metadata import version

import grpc

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol

_RPC = "/communicator_objects.UnityToExternalProto/Exchange"
_API_VERSION = "1.5.0"
_GO_ON, _SHUT_DOWN = 200, 400
_FAREWELL_SECONDS = 1


class TrainerEnded(Exception):
    """The trainer has closed the environment, or is gone."""


class Trainer:
    """A trainer on this machine, as Unity's builds assume."""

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
            setup = self._call(request, timeout=wait, wait_for_ready=True).from_trainer.setup
        except grpc.RpcError as error:
            raise tickwire.ServerUnavailable(
                f"no ML-Agents trainer answered on port {self._port} within {wait:g} s "
                f"({error.code().name}); start mlagents-learn first, or check --mlagents-port"
            ) from None
        self._listening = True
        return setup

    def exchange(self, message: protocol.ToTrainer) -> protocol.Order:
        """Has no deadline: an update may take any time, and a dead trainer closes its socket."""
        request = _request(message)
        try:
            reply = self._call(request)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise tickwire.InvalidRequest(
                    f"one step's observations take {request.ByteSize() / 2**20:.1f} MiB, and the "
                    "trainer takes 4 MiB; lower --num-areas and raise --num-envs, or lower "
                    "--screen-size or --stack"
                ) from None
            # A closing trainer stops its server at once, often before its last reply is out.
            reply = protocol.Exchange()
        if reply.header.status != _GO_ON or reply.from_trainer.order.command == protocol.Order.QUIT:
            self._listening = False
            raise TrainerEnded
        return reply.from_trainer.order

    def close(self) -> None:
        """Tells a trainer that is still there, which would otherwise wait out its timeout."""
        if self._listening:
            farewell = protocol.Exchange(header=protocol.Header(status=_SHUT_DOWN))
            with contextlib.suppress(grpc.RpcError):
                self._call(farewell, timeout=_FAREWELL_SECONDS)
        self._channel.close()


def _request(message: protocol.ToTrainer) -> protocol.Exchange:
    return protocol.Exchange(header=protocol.Header(status=_GO_ON), to_trainer=message)
