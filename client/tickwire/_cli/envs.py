"""`tickwire envs`: the ids, with what each one sets."""

import argparse
from typing import Any

import tickwire
from tickwire._cli.environment_flags import add_connection_flags, environment_arguments
from tickwire._cli.table import print_table
from tickwire_engine.options import LONGEST_EPISODE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pattern", nargs="?", default="", help="part of an id, or a pattern such as '*-ram-v4'"
    )
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    found = tickwire.list_environments(args.pattern, **environment_arguments(args))
    if not found:
        raise tickwire.InvalidRequest(f"no id matches {args.pattern!r}; try a shorter pattern")
    rows = [("id", "period", "sticky", "observation", "tick limit")]
    rows += [(env_id, *_meaning(defaults)) for env_id, defaults in found.items()]
    print_table(rows)
    return 0


def _meaning(defaults: dict[str, Any]) -> tuple[str, str, str, str]:
    period = str(defaults["decision_period"])
    if "decision_period_max" in defaults:
        period = f"{period}-{defaults['decision_period_max']} at random"
    stickiness = defaults.get("repeat_action_probability")
    limit = defaults["max_episode_ticks"]
    return (
        period,
        "-" if stickiness is None else f"{stickiness:g}",
        defaults.get("observation", "its own" if "env_kwargs" in defaults else "vector"),
        "none" if limit == LONGEST_EPISODE else f"{limit:,}",
    )
