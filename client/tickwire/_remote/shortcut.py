"""Connecting straight to the server process that holds a session.

The server's own address serves every session, by passing requests on. A shortcut saves that step.
"""

import dataclasses
import time

from google.protobuf.message import DecodeError

from tickwire._remote.call import GrpcCall
from tickwire._remote.endpoint import Endpoint, local_address
from tickwire.v1 import simulation_service_pb2 as pb

_SECONDS = 2.0
# A firewall may drop the attempt in silence, which costs the whole wait. So after a failure, no
# session of this process tries a shortcut of that address for a while.
_PAUSE_SECONDS = 60.0
_failed_at: dict[str, float] = {}


def offered_in(response: memoryview) -> pb.Shortcut | None:
    """In the PlayResponse to a creation or an attachment."""
    try:
        message = pb.PlayResponse.FromString(bytes(response))
    except DecodeError:
        return None
    body = message.attach if message.HasField("attach") else message.create_session
    return body.shortcut if body.HasField("shortcut") else None


def follow(
    endpoint: Endpoint, call: GrpcCall, offer: pb.Shortcut, session_id: str
) -> GrpcCall | None:
    """A new call that is attached to the session, or None if the shortcut cannot be used."""
    began = time.monotonic()
    if began < _failed_at.get(endpoint.address, -_PAUSE_SECONDS) + _PAUSE_SECONDS:
        return None
    # Behind a proxy, the shortcut is on another machine than the one that we would try.
    if offer.peer != (local_address(call.socket) or "unix"):
        return None
    if endpoint.unix_path is None:
        target = dataclasses.replace(endpoint, via=(call.socket.getpeername()[0], offer.port))
    elif offer.path_suffix.removeprefix(".").isdecimal():
        target = dataclasses.replace(endpoint, address=endpoint.address + offer.path_suffix)
    else:
        return None
    direct = None
    try:
        direct = GrpcCall(target, "Play", _SECONDS)
        direct.send(pb.PlayRequest(attach={"session_id": session_id}).SerializeToString())
        while not direct.messages and (left := began + _SECONDS - time.monotonic()) > 0:
            direct.exchange(left)
        if pb.PlayResponse.FromString(bytes(direct.messages.popleft())).HasField("attach"):
            return direct
    except (OSError, OverflowError, IndexError, DecodeError):
        pass
    if direct is not None:
        direct.close()
    _failed_at[endpoint.address] = time.monotonic()
    return None
