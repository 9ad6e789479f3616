"""Servers on a Ray cluster. This needs the extra `ray`."""

import secrets
from collections.abc import Iterable
from typing import Any, Self

from tickwire._connection import AddressWithToken
from tickwire._errors import InvalidRequest, ServerUnavailable
from tickwire._local import start_attached

try:
    import ray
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
    """Start `count` servers, each with `workers` workers and as many of Ray's CPUs reserved.

    By default there is one for each node that has CPUs, with as many workers as the smallest has.
    Call `ray.init` first.
    """
    if not ray.is_initialized():
        raise InvalidRequest("Ray is not running in this process; call ray.init() first")
    cpus = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    cpus = [each for each in cpus if each] or [1]
    count = len(cpus) if count is None else count
    workers = min(cpus) if workers is None else workers
    for name, value in (("count", count), ("workers", workers)):
        if not isinstance(value, int) or value < 1:
            raise InvalidRequest(f"{name}={value!r} must be a whole number, at least 1")

    token = secrets.token_hex(32)
    actor: Any = ray.remote(_Host).options(num_cpus=workers, scheduling_strategy="SPREAD")
    hosts = _hosts[token] = [actor.remote() for _ in range(count)]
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
