"""Which environments can be made, in this process or on a server."""

from typing import Any

from tickwire import _local
from tickwire._remote.call import call_once
from tickwire._remote.connection import DEFAULT_TIMEOUT, Address, endpoints
from tickwire._remote.endpoint import Tls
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
    if address is None:
        return _local.list_environments(pattern)
    endpoint = endpoints(address, timeout, token, tls)[0]
    request = pb.ListEnvironmentsRequest(pattern=pattern)
    reply = pb.ListEnvironmentsResponse.FromString(call_once(endpoint, "ListEnvironments", request))
    return {entry.env_id: from_message(entry.defaults) for entry in reply.environments}
