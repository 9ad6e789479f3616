"""Compare decision periods, or any other options, and write a report."""

import argparse
import dataclasses
import re
import sys
from typing import Any

from tickwire import InvalidRequest, sweep
from tickwire._cli.environment_flags import add_environment_flags, environment_arguments
from tickwire.sweep._parsing import parse_value, parse_values
from tickwire.sweep._sweep import DEFAULT_TICKS, OPTIONS, Sweep


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "env",
        nargs="+",
        metavar="ENV",
        help="one or more environment ids, the suite atari5 or atari57, or a sweep file whose "
        "keys flags override",
    )
    add("--out", metavar="DIR", required=True, help="a new folder, or this sweep's, to resume it")
    add("--title", help="the report's heading")

    add = parser.add_argument_group("what to compare").add_argument
    add("--periods", nargs="+", metavar="LIST", help="such as 1,2,4,8 (the default) or 1-8")
    add("--act-between", metavar="on|off|both", help="whether actions apply between decisions")
    add(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=LIST",
        help="any option or setting, such as action_delay=0,2,4 or env_kwargs.g=1,10; repeatable",
    )
    add(
        "--learner",
        action="append",
        help="reinforce (the default), sarsa, ppo, random, constant:ACTION or FILE.py:FUNCTION; "
        "or several, with commas",
    )
    add(
        "--policy",
        action="append",
        help="train nothing, and evaluate this saved policy or FILE.py:FUNCTION; can be repeated",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a learner's setting, such as learning_rate=0.003; can be repeated",
    )

    group = parser.add_argument_group("each trial")
    for name, meaning in {
        "seeds": f"trials for each condition (default {Sweep.seeds})",
        "ticks": f"the training budget (default {DEFAULT_TICKS:,})",
        "decisions": "the training budget, counted in decisions instead",
        "discount": f"for each tick (default {Sweep.discount})",
        "agents": f"that train together (default {Sweep.agents})",
        "episodes": f"of evaluation (default {Sweep.episodes})",
    }.items():
        group.add_argument(f"--{name}", type=parse_value, metavar="N", help=meaning)

    add = parser.add_argument_group("where to run").add_argument
    add("--jobs", type=int, metavar="N", help="trials at once (default: one for each core)")
    add("--ray", nargs="?", const="auto", metavar="ADDRESS", help="on a running Ray cluster")
    # A sweep reads an idle action as it reads its other lists, which need no brackets.
    parser.conflict_handler = "resolve"
    add_environment_flags(parser)
    parser.add_argument_group("other Gymnasium environments").add_argument(
        "--idle-action", metavar="ACTION", help="what an idle tick does, such as 1 or 0.5,0"
    )


def run(args: argparse.Namespace) -> int:
    arguments = environment_arguments(args)
    options = {name: arguments.pop(name) for name in list(arguments) if name in OPTIONS}
    del options["idle_action"]
    try:
        results = sweep.run(
            _described(args, options), args.out, jobs=args.jobs, ray_address=args.ray, **arguments
        )
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the finished trials.", file=sys.stderr)
        return 130
    print(results.summary, "", *results.findings, f"Report: {results.report}", sep="\n")
    errors = [row["error"] for row in results.rows if row["error"]]
    if errors:
        print(
            f"{len(errors)} of {len(results.rows)} trials failed; the same command tries them "
            f"again. The first: {errors[0]}",
            file=sys.stderr,
        )
    return 1 if errors else 0


def _described(args: argparse.Namespace, options: dict[str, Any]) -> Sweep:
    is_file = len(args.env) == 1 and args.env[0].lower().endswith(".toml")
    base = Sweep.from_file(args.env[0]) if is_file else Sweep(" ".join(args.env))
    keys = {key.name: getattr(args, key.name, None) for key in dataclasses.fields(Sweep)}
    changes = {name: value for name, value in keys.items() if value is not None and name != "env"}
    if args.periods:
        changes["periods"] = " ".join(args.periods)
    if args.learner:
        # Not at the commas of constant:0.5,1.
        changes["learner"] = re.split(r",(?!\s*[-+]?\.?\d)\s*", ",".join(args.learner))
    if args.idle_action is not None:
        action = parse_values("--idle-action", args.idle_action.strip("[]"))
        changes["idle_action"] = action[0] if len(action) == 1 else action
    # A flag also replaces the file's other way of saying the same thing.
    for pair in (("ticks", "decisions"), ("learner", "policy")):
        if changes.keys() & pair:
            changes = dict.fromkeys(pair) | changes
    changes["vary"] = {**base.vary, **_pairs("--vary", args.vary)}
    changes["options"] = {**base.options, **options}
    settings = {name: parse_value(text) for name, text in _pairs("--set", args.set).items()}
    changes["settings"] = {**base.settings, **settings}
    return dataclasses.replace(base, **changes)


def _pairs(flag: str, texts: list[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, equals, value = text.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or name in pairs:
            raise InvalidRequest(f"{flag} {text}: give each name once, as NAME=VALUE")
        pairs[name] = value
    return pairs
