"""A client made of grpcio and the generated stubs, and nothing else of ours."""

import contextlib
import queue

import grpc
import pytest

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.simulation_service_pb2_grpc import SimulationServiceStub

OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


@contextlib.contextmanager
def connect(address, *options):
    with grpc.insecure_channel(address, [*OPTIONS, *options]) as channel:
        yield SimulationServiceStub(channel)


def create(stub, env_id="CartPole-v1", *, reset=True, **fields):
    session_id = stub.CreateSession(pb.CreateSessionRequest(env_id=env_id, **fields)).session_id
    if reset:
        stub.Reset(pb.ResetRequest(session_id=session_id, seed=0))
    return session_id


@contextlib.contextmanager
def refused(code, words):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code() == grpc.StatusCode[code], caught.value.details()
    assert words in caught.value.details()


class Play:
    def __init__(self, stub):
        self._requests = queue.SimpleQueue()
        self.responses = stub.Play(iter(self._requests.get, None))

    def send(self, **fields):
        self._requests.put(pb.PlayRequest(**fields))

    def ask(self, **fields):
        self.send(**fields)
        return next(self.responses)

    def finish(self):
        self._requests.put(None)
