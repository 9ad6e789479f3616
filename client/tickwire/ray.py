"""Servers on a Ray cluster. This needs the extra `ray`."""

import itertools
import secrets
from collections.abc import Iterable
from typing import Any, Self

from tickwire._remote.connection import AddressWithToken
from tickwire._remote.local_server import start_attached
from tickwire_engine.errors import InvalidRequest, ServerUnavailable

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise ImportError("tickwire.ray needs Ray; install Tickwire's extra `ray`") from error

__all__ = ["Servers", "start_servers"]

# Ray stops an actor once nobody holds it, and a caller may keep only the addresses.
_hosts: dict[str, list[Any]] = {}


class _Host:
    """Holds a server as its child process, so that the server ends when Ray stops this actor."""

    def start(self, workers: int, token: str) -> str:
        flags = [f"--host={ray.util.get_node_ip_address()}", "--port=0", f"--workers={workers}"]
        self._process, address = start_attached(flags, TICKWIRE_TOKEN=token)
        return address


class Servers(list[str]):
    """The servers' addresses, for `make_vec(address=...)`.

    Each carries the servers' random token with it, also into other processes. As plain text, it
    needs `token=servers.token`.
    """

    def __init__(self, addresses: Iterable[str], token: str) -> None:
        super().__init__(AddressWithToken(address, token) for address in addresses)
        self.token = token

    def close(self) -> None:
        """Stop the servers now. Otherwise Ray stops them when this program's job ends."""
        for host in _hosts.pop(self.token, ()):
            ray.kill(host)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def start_servers(
    count: int | None = None, *, workers: int | None = None, timeout: float = 120.0
) -> Servers:
    """Start `count` servers, by default one on each node that has CPUs. Call `ray.init` first.

    With `workers`, each server has that many, and reserves as many of Ray's CPUs. Without it, each
    has as many as the smallest node has CPUs, and shares those with Ray's tasks.
    """
    if not ray.is_initialized():
        raise InvalidRequest("Ray is not running in this process; call ray.init() first")
    nodes = [node for node in ray.nodes() if node["Alive"]]
    nodes = [node for node in nodes if node["Resources"].get("CPU", 0) >= 1] or nodes[:1]
    reserves = workers is not None
    if count is None:
        count = len(nodes)
    if workers is None:
        workers = min(int(node["Resources"].get("CPU", 0)) for node in nodes) or 1
    for name, value in (("count", count), ("workers", workers)):
        if not isinstance(value, int) or value < 1:
            raise InvalidRequest(f"{name}={value!r} must be a whole number, at least 1")

    token = secrets.token_hex(32)
    hosts = _hosts[token] = []
    for node in itertools.islice(itertools.cycle(nodes), count):
        # Ray puts an actor that reserves nothing on a random node, unless it is tied to one.
        strategy = (
            "SPREAD" if reserves else NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        )
        actor: Any = ray.remote(_Host).options(
            num_cpus=workers if reserves else 0, scheduling_strategy=strategy
        )
        hosts.append(actor.remote())
    try:
        addresses = ray.get([host.start.remote(workers, token) for host in hosts], timeout=timeout)
    except BaseException as error:
        Servers((), token).close()
        if isinstance(error, ray.exceptions.GetTimeoutError):
            raise ServerUnavailable(
                f"Ray did not place {count} server(s) of {workers} CPU(s) within {timeout:g} s; "
                "ask for fewer servers or workers, or add nodes"
            ) from error
        raise
    return Servers(addresses, token)
