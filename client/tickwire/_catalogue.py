"""Asking a server which environments it hosts."""

import contextlib
import time
from typing import Any

from tickwire._connection import DEFAULT_TIMEOUT, Address, endpoints
from tickwire._wire.endpoint import Tls
from tickwire._wire.link import unreachable
from tickwire._wire.stream import Stream
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.options import from_message


def list_environments(
    pattern: str = "",
    address: Address = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    token: str | None = None,
    tls: Tls = False,
) -> dict[str, dict[str, Any]]:
    """The ids that contain `pattern`, or match it if it has * or ?, with the options they set."""
    endpoint = endpoints(address, timeout, token, tls)[0]
    deadline = time.monotonic() + timeout
    try:
        with contextlib.closing(Stream(endpoint, "ListEnvironments", timeout)) as stream:
            stream.send(pb.ListEnvironmentsRequest(pattern=pattern).SerializeToString(), last=True)
            while not stream.messages:
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"no answer within {timeout:g} s")
                stream.exchange(left)
    except OSError as error:
        raise unreachable(endpoint, error) from error
    response = pb.ListEnvironmentsResponse.FromString(bytes(stream.messages[0]))
    return {entry.env_id: from_message(entry.defaults) for entry in response.environments}
