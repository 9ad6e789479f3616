"""`tickwire sessions`: what a running server hosts, and closing what nobody needs."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tickwire._batch.session import one_or_list
from tickwire._cli.table import print_table
from tickwire._remote.call import call_once
from tickwire._remote.connection import DEFAULT_TIMEOUT, endpoints
from tickwire._remote.endpoint import Endpoint
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.errors import InvalidRequest, SessionLost, TickwireError, refusing

_DEFAULT_ADDRESS = "127.0.0.1:50051"
_SHORT_ID = 8  # characters, which are enough for --close
_HEADINGS = ("id", "name", "game", "agents", "period", "decisions/s", "peer", "idle")
_IN_JSON = ["name", "env_id", "num_agents", "decisions", "decisions_per_second", "peer"]
_IN_JSON += ["attached", "idle_seconds", "age_seconds", "memory_bytes"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A server's token comes from TICKWIRE_TOKEN."
    parser.add_argument(
        "--address",
        action="append",
        metavar="HOST:PORT",
        help=f"repeat it for several servers (default: {_DEFAULT_ADDRESS})",
    )
    parser.add_argument(
        "--tls",
        nargs="?",
        const=True,
        type=Path,
        metavar="CERTIFICATE",
        help="use TLS, trusting this file or else the system's authorities",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list, for scripts")
    parser.add_argument(
        "--close",
        metavar="NAME_OR_ID",
        help="close the sessions of this name, or the one of this id",
    )
    parser.add_argument(
        "--operator-token-file",
        type=Path,
        default=os.environ.get("TICKWIRE_OPERATOR_TOKEN_FILE") or None,
        metavar="FILE",
        help="the file that the server was given under this flag; --close needs it",
    )


def run(args: argparse.Namespace) -> int:
    addresses = list(dict.fromkeys(args.address or [_DEFAULT_ADDRESS]))
    found: dict[str, tuple[str, pb.SessionSummary]] = {}  # two addresses may be one server's
    errors: list[TickwireError] = []
    for endpoint in endpoints(addresses, DEFAULT_TIMEOUT, _operator_token(args), args.tls):
        try:
            for summary in _ask(endpoint, args.close):
                found.setdefault(summary.watch_id, (endpoint.address, summary))
        except TickwireError as error:
            errors.append(error)
    if found:  # the session to close need not be on every server
        errors = [error for error in errors if not isinstance(error, SessionLost)]
    if len(errors) < len(addresses):
        _print(list(found.values()), addresses, args, is_whole=not errors)
    for message in dict.fromkeys(map(str, errors)):
        print(f"tickwire sessions: {message}", file=sys.stderr)
    return 1 if errors else 0


def _ask(endpoint: Endpoint, to_close: str | None) -> Sequence[pb.SessionSummary]:
    if to_close is None:
        reply = call_once(endpoint, "ListSessions", pb.ListSessionsRequest())
        return pb.ListSessionsResponse.FromString(reply).sessions
    with refusing:
        request = pb.EvictSessionRequest(name_or_id=to_close, operator_token=endpoint.token)
    return pb.EvictSessionResponse.FromString(call_once(endpoint, "EvictSession", request)).sessions


def _print(
    found: list[tuple[str, pb.SessionSummary]],
    addresses: list[str],
    args: argparse.Namespace,
    is_whole: bool,
) -> None:
    if args.json:
        print(json.dumps([_record(each) | {"server": at} for at, each in found], indent=2))
    elif found:
        if args.close is not None:
            print(f"Closed {len(found)} session(s):")
        rows = [(*_HEADINGS, "server"), *((*_row(each), at) for at, each in found)]
        print_table(rows if len(addresses) > 1 else [row[:-1] for row in rows])
    elif is_whole:
        for address in addresses:
            print(f"The server at {address} has no sessions.")


def _operator_token(args: argparse.Namespace) -> str | None:
    if (path := args.operator_token_file) is None:
        return None
    try:
        token: str = path.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise InvalidRequest(f"cannot read the operator's token from {path}: {error}") from error
    return token


def _record(session: pb.SessionSummary) -> dict[str, Any]:
    timing = {field.name: one_or_list(values[:]) for field, values in session.timing.ListFields()}
    record = {"id": session.watch_id} | {name: getattr(session, name) for name in _IN_JSON} | timing
    if (seat := session.seat).world:
        record |= {"world": seat.world, "player": seat.player, "awaited": list(seat.awaited)}
    return record


def _row(session: pb.SessionSummary) -> tuple[str, ...]:
    shortest = min(session.timing.decision_period or session.options.decision_period)
    longest = max(session.timing.decision_period_max, default=shortest)
    return (
        session.watch_id[:_SHORT_ID],
        session.name or "-",
        session.env_id + _seat_text(session.seat),
        f"{session.num_agents:,}",
        f"{shortest}" if shortest == longest else f"{shortest}-{longest}",
        f"{session.decisions_per_second:,.0f}",
        session.peer or "-",
        f"{session.idle_seconds:,.0f} s" + ("" if session.attached else ", no stream"),
    )


def _seat_text(seat: pb.Seat) -> str:
    """An operator can then see which session holds up a match."""
    if not seat.world:
        return ""
    return f", {seat.player} in {seat.world!r}" + " (awaited)" * (seat.player in seat.awaited)
