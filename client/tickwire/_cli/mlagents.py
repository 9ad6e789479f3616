"""Serve an environment to Unity's ML-Agents trainer, in place of a Unity build."""

import argparse
import logging
import os
import sys

from tickwire._cli.environment_flags import add_environment_flags, environment_arguments, numbers
from tickwire.mlagents._bridge import serve_trainer

_EDITOR_PORT = 5004


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env_id", metavar="ENV", help="an id from `tickwire envs`")
    parser.add_argument(
        "--mlagents-port",
        type=_port,
        default=_EDITOR_PORT,
        metavar="N",
        help="the trainer's port on this machine (default: %(default)s)",
    )
    parser.add_argument(
        "--behavior-name",
        metavar="NAME",
        help="the key under `behaviors` in the trainer's configuration (default: ENV after its /)",
    )
    parser.add_argument(
        "--teams",
        type=numbers,
        metavar="N,N,...",
        help="a team number for each player of a game for several (default: the game's own sides)",
    )
    parser.add_argument(
        "--wait",
        type=float,
        default=60,
        metavar="SECONDS",
        help="how long to wait for the trainer to start (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="how long to wait for each answer of the server (default: %(default)s)",
    )
    unity = parser.add_argument_group("what the trainer passes to a Unity build")
    unity.add_argument(
        "-logFile", "-logfile", type=_log_to, metavar="FILE", help="write messages and errors there"
    )
    unity.add_argument("-nographics", "-batchmode", action="store_true", help="always the case")
    add_environment_flags(parser, for_each_player=True)


def run(args: argparse.Namespace) -> int:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    arguments = environment_arguments(args) | {"timeout": args.timeout}
    serve_trainer(
        args.env_id, args.mlagents_port, args.wait, args.behavior_name, args.teams, arguments
    )
    return 0


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is no port; use 1 to 65535")
    return int(text)


def _log_to(path: str) -> str:
    """Takes effect while parsing: the trainer discards our output, errors in later flags too."""
    if path != "-":
        try:
            with open(path, "a") as log:
                os.dup2(log.fileno(), sys.stderr.fileno())
        except OSError as error:
            raise argparse.ArgumentTypeError(f"cannot write {path}: {error.strerror}") from None
    return path
