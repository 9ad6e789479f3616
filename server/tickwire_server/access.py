"""Who may use the server, and how their traffic is protected. Every transport asks here."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from tickwire.v1.status import Code
from tickwire_server.refusal import Refusal


@dataclass(frozen=True)
class Access:
    """The server's tokens and certificate, from its flags."""

    token: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    operator_token: str | None = field(default=None, repr=False)

    refusal: ClassVar[str] = (
        "this server needs its token; pass token=..., set TICKWIRE_TOKEN, "
        "or send the header `authorization: Bearer TOKEN`"
    )

    def admits(self, authorization: str | None) -> bool:
        if self.token is None:
            return True
        scheme, _, given = (authorization or "").partition(" ")
        matches = _matches(given, self.token) | _matches(given, self.operator_token)
        return matches and scheme.lower() == "bearer"

    def check_operator(self, given: str) -> None:
        if self.operator_token is None:
            cause = "this server has no operator; start it with --operator-token-file"
        elif not _matches(given, self.operator_token):
            cause = "that needs the token in the server's --operator-token-file"
        else:
            return
        raise Refusal(Code.PERMISSION_DENIED, f"cannot close another client's session: {cause}")


def _matches(given: str, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(
        given.strip().encode(errors="replace"), token.encode()
    )
