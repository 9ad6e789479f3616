"""`tickwire sessions`: what a running server hosts, and closing what nobody needs."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from tickwire._batch.session import one_or_list
from tickwire._cli.table import print_table
from tickwire._remote.call import call_once
from tickwire._remote.connection import DEFAULT_TIMEOUT, endpoints
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.errors import InvalidRequest, refusing

_SHORT_ID = 8  # characters, which are enough for --close
_HEADINGS = ("id", "name", "game", "agents", "period", "decisions/s", "peer", "idle")
_IN_JSON = ["name", "env_id", "num_agents", "decisions", "decisions_per_second", "peer"]
_IN_JSON += ["attached", "idle_seconds", "age_seconds", "memory_bytes"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A server's token comes from TICKWIRE_TOKEN."
    parser.add_argument(
        "--address", default="127.0.0.1:50051", metavar="HOST:PORT", help="default: %(default)s"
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
    endpoint = endpoints(args.address, DEFAULT_TIMEOUT, _operator_token(args), args.tls)[0]
    if args.close is None:
        reply = call_once(endpoint, "ListSessions", pb.ListSessionsRequest())
        summaries = pb.ListSessionsResponse.FromString(reply).sessions
    else:
        with refusing:
            request = pb.EvictSessionRequest(name_or_id=args.close, operator_token=endpoint.token)
        reply = call_once(endpoint, "EvictSession", request)
        summaries = pb.EvictSessionResponse.FromString(reply).sessions
    if args.json:
        print(json.dumps([_record(each) for each in summaries], indent=2))
    elif summaries:
        if args.close is not None:
            print(f"Closed {len(summaries)} session(s):")
        print_table([_HEADINGS, *map(_row, summaries)])
    else:
        print(f"The server at {args.address} has no sessions.")
    return 0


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
    return {"id": session.watch_id} | {name: getattr(session, name) for name in _IN_JSON} | timing


def _row(session: pb.SessionSummary) -> tuple[str, ...]:
    shortest = min(session.timing.decision_period or session.options.decision_period)
    longest = max(session.timing.decision_period_max, default=shortest)
    return (
        session.watch_id[:_SHORT_ID],
        session.name or "-",
        session.env_id,
        f"{session.num_agents:,}",
        f"{shortest}" if shortest == longest else f"{shortest}-{longest}",
        f"{session.decisions_per_second:,.0f}",
        session.peer or "-",
        f"{session.idle_seconds:,.0f} s" + ("" if session.attached else ", no stream"),
    )
