"""Tokens and TLS contexts stay in this process. A spec or a pickle has only a reference to them."""

import secrets
import ssl
from typing import Any

_PREFIX = "kept-in-process-"
_kept: dict[str, Any] = {}  # by reference


def hide(arguments: dict[str, Any]) -> dict[str, Any]:
    """These arguments of `make`, with references in place of the token and a TLS context."""
    hidden, address = dict(arguments), arguments.get("address")
    is_list = isinstance(address, list | tuple)
    each: Any = address if is_list else [address]
    token = arguments.get("token")
    if each and hasattr(each[0], "token"):  # as those of `tickwire.ray.start_servers` do
        token = token or each[0].token
        hidden["address"] = list(map(str, each)) if is_list else str(address)
    hidden.pop("token", None)
    if token:
        hidden["token"] = _reference_to(token)
    if isinstance(arguments.get("tls"), ssl.SSLContext):
        hidden["tls"] = _reference_to(arguments["tls"])
    return hidden


def reveal(value: Any, elsewhere: Any) -> Any:
    """What a reference stands for, or `elsewhere` in another process. Other values stay."""
    return _kept.get(value, elsewhere) if is_reference(value) else value


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_PREFIX)


def _reference_to(secret: Any) -> str:
    if is_reference(secret):
        return str(secret)
    known = (reference for reference, kept in list(_kept.items()) if kept == secret)
    reference = next(known, None) or _PREFIX + secrets.token_hex(8)
    _kept[reference] = secret
    return reference
