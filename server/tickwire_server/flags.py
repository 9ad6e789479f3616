"""The flags of `tickwire serve`. Each can also come from a TICKWIRE_* variable."""

import argparse
import ipaddress
import os
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tickwire_server.limits import MIB, Limits
from tickwire_server.transports.access import Access

_SWITCH_WORDS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def usable_cores() -> int:
    """The cores that this process may run on, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return cores or 1
    return min(cores or 1, -(-quota // period))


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
        if given := os.environ.get(variable):
            default = given
            if settings.get("action") == "append":
                default = given.split()
            elif "action" in settings and (default := _SWITCH_WORDS.get(given.lower())) is None:
                parser.error(f"{variable}={given} is neither true nor false; use 1 or 0")
        parser.add_argument(name, help=text, default=default, **settings)

    port, count, seconds = _between(int, 0, 65535), _between(int, 1), _between(float, 0.05, 10**6)
    path, limits = {"type": Path, "metavar": "PATH"}, Limits()
    flag("--host", "the address to listen on, or unix:PATH", "127.0.0.1")
    flag("--port", "0 picks a free one", 50051, type=port)
    flag("--workers", "emulator processes", usable_cores(), type=_between(int, 1, 1024))
    flag(
        "--allow",
        "also host this Gymnasium environment; repeat it for more",
        [],
        action="append",
        metavar="ID[=IDLE_ACTION]",
    )
    flag("--state-dir", "save sessions here when stopping, and load them when starting", **path)
    flag("--token-file", "clients must present the token in this file", **path)
    flag("--tls-cert", "serve TLS with this PEM certificate chain", **path)
    flag("--tls-key", "the certificate's PEM key", **path)
    flag("--insecure", "listen beyond loopback without a token", False, action="store_true")
    flag("--web-port", "also serve the page, Connect and /metrics here", type=port)
    flag("--web-origin", "let this site's pages use the web port", [], action="append")
    flag("--web-host", "a further name by which the web port is reached", [], action="append")
    flag("--dm-env-rpc", "also serve dm_env_rpc (needs its extra)", False, action="store_true")
    flag("--max-atari-agents", "over all sessions", limits.atari_agents, type=count)
    flag("--max-cartpole-agents", "over all sessions", limits.cartpole_agents, type=count)
    flag("--max-gymnasium-agents", "in allowed environments", limits.gymnasium_agents, type=count)
    flag("--max-sessions", "open at once", limits.sessions, type=count)
    flag(
        "--max-kept-mib", "for replies kept for retries", limits.kept_reply_bytes // MIB, type=count
    )
    flag("--session-ttl", "seconds a session outlives its client", limits.session_ttl, type=seconds)
    flag("--keepalive", "seconds between pings, and to answer one", 30.0, type=seconds)
    flag("--worker-timeout", "seconds after which a stuck worker is replaced", 15.0, type=seconds)
    flag("--no-recovery", "lose a dead worker's sessions", False, action="store_true")
    flag("--log-level", "debug, info, warning or error", "info", type=_log_level, metavar="LEVEL")
    # For private servers: stop when standard input closes, which it does when the parent ends.
    parser.add_argument("--attached", action="store_true", help=argparse.SUPPRESS)
    return parser


def _log_level(text: str) -> str:
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise argparse.ArgumentTypeError(f"{text!r} is not debug, info, warning or error")
    return text.upper()


def limits_from(flags: argparse.Namespace) -> Limits:
    return Limits(
        atari_agents=flags.max_atari_agents,
        cartpole_agents=flags.max_cartpole_agents,
        gymnasium_agents=flags.max_gymnasium_agents,
        sessions=flags.max_sessions,
        session_ttl=flags.session_ttl,
        kept_reply_bytes=flags.max_kept_mib * MIB,
    )


def access_from(flags: argparse.Namespace) -> Access:
    """Raises ValueError if the flags would leave the server open, or cannot be honoured."""
    token = os.environ.get("TICKWIRE_TOKEN", "").strip() or None
    if flags.token_file is not None:
        try:
            token = flags.token_file.read_text("utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            raise ValueError(f"cannot read --token-file {flags.token_file}: {error}") from error
    if token is not None and not (token and token.isascii() and token.isprintable()):
        raise ValueError("the token must be one line of ASCII; `openssl rand -hex 32` makes one")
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
    return Access(token, flags.tls_cert, flags.tls_key)


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost" or host.startswith("unix:")
