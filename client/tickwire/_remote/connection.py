"""The connection options of `make`, checked and turned into endpoints."""

import os
from collections.abc import Sequence
from typing import Any

from tickwire._remote.endpoint import Endpoint, Tls, tls_context
from tickwire._remote.local_server import server_at
from tickwire_engine.errors import InvalidRequest

Address = str | Sequence[str] | None
DEFAULT_TIMEOUT = 60.0


class AddressWithToken(str):
    """An address that brings its server's token along, and never shows it."""

    token: str

    def __new__(cls, address: str, token: str = "") -> "AddressWithToken":
        self = super().__new__(cls, address)
        self.token = token
        return self


def endpoints(address: Address, timeout: float, token: str | None, tls: Tls) -> list[Endpoint]:
    addresses: list[Any] = list(address) if isinstance(address, list | tuple) else [address]
    if not addresses:
        raise InvalidRequest("address is an empty list; name a server, or leave it out")
    usual_token = os.environ.get("TICKWIRE_TOKEN", "").strip() or None
    if isinstance(token, str):
        token = token.lstrip("\ufeff").strip()  # as the server reads its token file
    context = tls_context(tls)
    return [
        # This also keeps a LocalServer running for as long as an environment uses it.
        Endpoint(each, timeout, has_ended=server._has_ended)
        if (server := server_at(each))
        else Endpoint(each, timeout, token or getattr(each, "token", usual_token), context)
        for each in addresses
    ]
