"""Command-line flags for `make`'s arguments, derived from the protocol's options."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from tickwire.v1.options import FIELDS, choices

_OF_EACH_PLAYER = ("decision_period", "decision_step", "action_delay")


def add_connection_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("server", "A token comes from TICKWIRE_TOKEN.")
    unset = argparse.SUPPRESS
    group.add_argument(
        "--address",
        default=unset,
        metavar="HOST:PORT",
        help="by default, games run in this process",
    )
    group.add_argument(
        "--tls",
        nargs="?",
        const=True,
        type=Path,
        default=unset,
        metavar="CERTIFICATE",
        help="use TLS, trusting this file or else the system's authorities",
    )


def add_environment_flags(parser: argparse.ArgumentParser, for_each_player: bool = False) -> None:
    group = parser.add_argument_group("environment", "docs/options.md explains each of these.")
    for name, field in FIELDS.items():
        settings: dict[str, Any] = {"type": int, "metavar": "N"}
        if words := choices(name):
            settings = {"choices": list(words)}
            if field.default_value == []:
                settings = {"type": _words, "action": "extend", "metavar": ",".join(words)}
        elif field.type == field.TYPE_BOOL:
            settings = {"action": argparse.BooleanOptionalAction}
        elif field.type == field.TYPE_DOUBLE:
            settings = {"type": float, "metavar": "P"}
        elif name == "screen_size":
            settings = {"type": _size, "metavar": "SIDE|WxH|none"}
        elif name in ("env_kwargs", "idle_action"):
            settings = {"type": _json, "metavar": "JSON"}
        elif name in _OF_EACH_PLAYER and for_each_player:
            settings = {"type": _one_or_more_numbers, "metavar": "N[,N...]"}
        elif name == "stack":
            settings = {"type": _depth, "metavar": "N|none"}
        group.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, **settings)
    group.add_argument(
        "--fire-reset-auto",
        dest="fire_reset",
        action="store_const",
        const="auto",
        help="as --fire-reset in a game that has FIRE, and --no-fire-reset elsewhere",
        default=argparse.SUPPRESS,
    )
    add_connection_flags(parser)
    parser.add_argument(
        "--name", default=argparse.SUPPRESS, help="the label that `tickwire sessions` shows"
    )


def environment_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as keyword arguments."""
    return {k: v for k, v in vars(args).items() if k in FIELDS or k in ("address", "tls", "name")}


def numbers(text: str) -> list[int]:
    return [_number(each) for each in text.split(",")]


def _one_or_more_numbers(text: str) -> int | list[int]:
    return numbers(text) if "," in text else _number(text)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        example = """such as 0, [0, 1] or '{"g": 3.7}'"""
        raise argparse.ArgumentTypeError(f"{text!r} is not JSON, {example}") from None


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^,+\s]+", text) if word != "none"]


def _size(text: str) -> int | tuple[int, int] | None:
    width, by, height = text.lower().partition("x")
    return (_number(width), _number(height)) if by else _depth(text)


def _depth(text: str) -> int | None:
    return None if text.lower() == "none" else _number(text)


def _number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None
