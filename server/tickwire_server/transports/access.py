"""Who may use the server, and how their traffic is protected. Every transport asks here."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None

    refusal: ClassVar[str] = (
        "this server needs its token; pass token=..., set TICKWIRE_TOKEN, "
        "or send the header `authorization: Bearer TOKEN`"
    )

    def admits(self, authorization: str | None) -> bool:
        if self.token is None:
            return True
        scheme, _, token = (authorization or "").partition(" ")
        matches = hmac.compare_digest(token.strip().encode(errors="replace"), self.token.encode())
        return matches and scheme.lower() == "bearer"
