"""The flags of `tickwire serve`. Each can also come from a TICKWIRE_* variable."""

import argparse
import contextlib
import ipaddress
import math
import os
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from tickwire_engine.cores import cgroup_folders, usable_cores
from tickwire_server.access import Access
from tickwire_server.limits import FAMILIES_WITH_FLAGS, MIB, Limits

_SWITCH_WORDS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
# Kubernetes sets NAME_PORT=tcp://ADDRESS:PORT for each Service, so a Service named tickwire sets
# ours. That says where clients find it, and not where to listen.
_SERVICE_LINKS = ("tcp://", "udp://", "sctp://")
_SESSIONS, _SESSION_TTL = 256, 300.0
_NO_LIMIT = 2**31 - 1


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's bytes, or the tightest limit of a container around this process."""
    limits = [psutil.virtual_memory().total]
    for folder in cgroup_folders("memory", root):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # it is absent, or says "max"
                limits.append(int((folder / name).read_text()))
    return min(limits)


def _between(kind: type, low: float, high: float = 2**31 - 1) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if low <= (value := kind(text)) <= high:
                return value
        except ValueError:
            pass
        noun = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"{text!r} is not {noun} from {low} to {high:,}")

    return parse


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tickwire serve",
        description="Host Atari and CartPole over gRPC.",
        epilog="Every flag can come from a variable instead, such as TICKWIRE_PORT or "
        "TICKWIRE_STATE_DIR. The token comes only from TICKWIRE_TOKEN or --token-file, "
        "to keep it out of process lists.",
        allow_abbrev=False,
    )

    def flag(name: str, text: str, default: Any = None, **settings: Any) -> None:
        variable = "TICKWIRE_" + name.removeprefix("--").replace("-", "_").upper()
        if default is not None and "action" not in settings:
            text += f" (default: {default})"
        given = os.environ.get(variable, "").strip()
        if given and not (name.endswith("port") and given.startswith(_SERVICE_LINKS)):
            default = given
            if "type" in settings:
                settings["type"] = _blaming(variable, given, settings["type"], parser)
            if settings.get("action") == "append":
                default = given.split()
            elif "action" in settings and (default := _SWITCH_WORDS.get(given.lower())) is None:
                parser.error(f"{variable}={given} is neither true nor false; use 1 or 0")
        parser.add_argument(name, help=text, default=default, **settings)

    port, count, seconds = _between(int, 0, 65535), _between(int, 1), _between(float, 0.05, 10**6)
    path = {"type": Path, "metavar": "PATH"}
    flag("--host", "the address to listen on, or unix:PATH", "127.0.0.1")
    flag("--port", "0 picks a free one", 50051, type=port)
    flag("--workers", "threads that step agents", usable_cores(), type=_between(int, 1, 1024))
    flag(
        "--fronts",
        "server processes, on consecutive ports (default: one for every four workers)",
        type=_between(int, 1, 64),
    )
    flag(
        "--allow",
        "also host this Gymnasium environment; repeat it for more",
        [],
        action="append",
        metavar="ID[=IDLE_ACTION]",
    )
    flag(
        "--allow-ale-snapshots",
        "let clients restore snapshots into ale-py, whose reader trusts its input",
        False,
        action="store_true",
    )
    flag("--state-dir", "keep the journal here (default: under ~/.local/state/tickwire)", **path)
    flag("--token-file", "clients must present the token in this file", **path)
    flag("--operator-token-file", "its token may close any client's session", **path)
    flag("--tls-cert", "serve TLS with this PEM certificate chain", **path)
    flag("--tls-key", "the certificate's PEM key", **path)
    flag("--insecure", "listen beyond loopback without a token", False, action="store_true")
    flag("--web-port", "also serve the page, Connect and /metrics here", type=port)
    flag("--web-origin", "let this site's pages use the web port", [], action="append")
    flag("--web-host", "a further name by which the web port is reached", [], action="append")
    flag("--dm-env-rpc", "also serve dm_env_rpc (needs its extra)", False, action="store_true")
    for family in FAMILIES_WITH_FLAGS:
        flag(f"--max-{family}-agents", "over all sessions", type=count, metavar="N")
    flag("--max-sessions", f"open at once (default: {_SESSIONS})", type=count, metavar="N")
    flag("--max-memory-mib", "for all sessions (default: half of the memory)", type=count)
    flag("--max-kept-mib", "for replies kept for retries", 1024, type=count)
    flag(
        "--session-ttl",
        f"seconds a session outlives its client (default: {_SESSION_TTL:g})",
        type=seconds,
    )
    flag("--keepalive", "seconds between pings, and to answer one", 30.0, type=seconds)
    flag("--worker-timeout", "seconds that a process may make no progress", 15.0, type=seconds)
    flag("--stop-timeout", "seconds to wait for requests when stopping", 60.0, type=seconds)
    flag("--no-recovery", "keep no journal", False, action="store_true")
    flag("--log-level", "debug, info, warning or error", "info", type=_log_level, metavar="LEVEL")
    # For private servers: stop when standard input closes, which it does when the parent ends.
    parser.add_argument("--attached", action="store_true", help=argparse.SUPPRESS)
    # For a server with one user: sessions never expire, and only memory limits them.
    parser.add_argument("--private", action="store_true", help=argparse.SUPPRESS)
    return parser


def _blaming(
    variable: str, given: str, parse: Callable[[str], Any], parser: argparse.ArgumentParser
) -> Callable[[str], Any]:
    """Names the variable, and not its flag, if the value that came from it is bad."""

    def parse_or_blame(text: str) -> Any:
        try:
            return parse(text)
        except argparse.ArgumentTypeError as error:
            if text != given:
                raise
            parser.error(f"the variable {variable}: {error}")

    return parse_or_blame


def _log_level(text: str) -> str:
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise argparse.ArgumentTypeError(f"{text!r} is not debug, info, warning or error")
    return text.upper()


def limits_from(flags: argparse.Namespace) -> Limits:
    given = {family: getattr(flags, f"max_{family}_agents") for family in FAMILIES_WITH_FLAGS}
    unlimited = _NO_LIMIT if flags.private else 0
    # The other half is for the processes themselves, and for whatever else runs here.
    memory = usable_memory() if flags.private else usable_memory() // 2
    return Limits(
        agents={family: most or unlimited for family, most in given.items() if most or unlimited},
        sessions=flags.max_sessions or unlimited or _SESSIONS,
        session_ttl=flags.session_ttl or (math.inf if flags.private else _SESSION_TTL),
        memory_bytes=(flags.max_memory_mib or 0) * MIB or memory,
        kept_reply_bytes=flags.max_kept_mib * MIB,
    )


def access_from(flags: argparse.Namespace) -> Access:
    """Raises ValueError if the flags would leave the server open, or cannot be honoured."""
    token = os.environ.get("TICKWIRE_TOKEN", "").strip() or None
    if flags.token_file is not None:
        token = _token_in(flags.token_file, "--token-file")
    elif token is not None:
        _check_token(token, "TICKWIRE_TOKEN")
    operator_token = None
    if flags.operator_token_file is not None:
        operator_token = _token_in(flags.operator_token_file, "--operator-token-file")
    if token is None and not flags.insecure and not _is_local(flags.host):
        raise ValueError(
            f"--host {flags.host} lets other machines in; "
            "set TICKWIRE_TOKEN or --token-file, or accept that with --insecure"
        )
    if (flags.tls_cert is None) != (flags.tls_key is None):
        raise ValueError("--tls-cert and --tls-key go together; give both")
    if flags.tls_cert is not None:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(flags.tls_cert, flags.tls_key, password="")
        except OSError as error:
            raise ValueError(
                f"{flags.tls_cert} and {flags.tls_key} are not a PEM certificate "
                f"and its unencrypted key: {error}"
            ) from error
    return Access(token, flags.tls_cert, flags.tls_key, operator_token)


def _token_in(file: Path, flag: str) -> str:
    try:
        token = file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise ValueError(f"cannot read {flag} {file}: {error}") from error
    _check_token(token, flag)
    return token


def _check_token(token: str, source: str) -> None:
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError(
            f"{source}: the token must be one line of ASCII; `openssl rand -hex 32` makes one"
        )


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost" or host.startswith("unix:")
