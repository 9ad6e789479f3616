"""The `tickwire` command."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from tickwire._remote.local_server import server_command
from tickwire_engine.errors import TickwireError

_COMMANDS = {
    "serve": "run a server",
    "envs": "list environment ids and what each one means",
    "sessions": "list a server's sessions, or close one",
    "demo": "watch an agent learn CartPole, then play Atari",
    "bench": "measure speed beside in-process engines",
    "sweep": "compare decision periods, or any other option",
    "record": "record episodes, replay them, or export them",
    "mlagents": "stand in for a Unity build before mlagents-learn",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] in (["--mlagents-port"], ["-nographics"]):  # started as a Unity build is
        words.insert(0, "mlagents")
    if words[:1] == ["serve"]:
        os.execv(sys.executable, server_command(*words[1:]))

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has × and –
    parser = argparse.ArgumentParser(
        prog="tickwire", description="Atari and CartPole over gRPC, with decision periods."
    )
    parser.add_argument("--version", action="version", version=f"tickwire {version('tickwire')}")
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subcommand = subcommands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # only the one in use is imported
            module = importlib.import_module(f"tickwire._cli.{name}")
            module.add_arguments(subcommand)
            subcommand.set_defaults(run_command=module.run)
    args = parser.parse_args(words or ["--help"])
    try:
        status: int = args.run_command(args)
        sys.stdout.flush()
    except TickwireError as error:
        print(f"tickwire {words[0]}: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
