"""`tickwire bench`: speed and costs, beside EnvPool, ale-py and Gymnasium."""

import argparse
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import psutil

import tickwire
from tickwire._cli.benchmarks import (
    core,
    costs,
    hosted,
    in_process,
    recovery,
    scripts,
    speed,
    worlds,
    xla,
)
from tickwire._cli.benchmarks.race import Rules
from tickwire._cli.benchmarks.report import Comparison, Line, with_means
from tickwire_engine.cores import usable_cores

Row = Callable[[Rules, Sequence[str]], Iterator[Line]]
GAMES = "Pong,Breakout,Seaquest,SpaceInvaders,Qbert,MsPacman,BeamRider,Enduro"


def _for_each_game(row: Callable[[Rules, Sequence[str]], Iterator[Comparison]]) -> Row:
    return lambda rules, games: with_means(row(rules, games))


ROWS: dict[str, Row] = {
    "core": _for_each_game(core.core_alone),
    "one": _for_each_game(speed.one_agent),
    **{str(agents): _for_each_game(partial(speed.lock_step, agents)) for agents in (8, 16, 64)},
    "pipelined": _for_each_game(speed.pipelined),
    "scripts": _for_each_game(scripts.one_line_changed),
    "worlds": worlds.self_play,
    "xla": _for_each_game(xla.under_scan),
    "serial": in_process.serial_share,
    "size": in_process.agent_memory,
    "making": _for_each_game(speed.making),
    "restore": _for_each_game(speed.restoring),
    "actors": _for_each_game(speed.actors),
    "link": _for_each_game(speed.slow_link),
    "traffic": costs.traffic,
    "cartpole": speed.cartpole,
    "mujoco": hosted.mujoco,
    "scale": costs.scale,
    "recovery": recovery.journal_cost,
    "kill": recovery.after_a_kill,
    "memory": costs.memory,
    "processor": costs.processor,
    "waits": costs.promptness,
    "start": costs.start_up,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"all, or any of {', '.join(ROWS)} (default: 16)"
    )
    parser.add_argument("--games", default=GAMES, help="or all (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each (default: 5)")
    parser.add_argument("--seconds", type=float, default=1.0, help="length of a turn (default: 1)")


def run(args: argparse.Namespace) -> int:
    rows = list(ROWS) if args.rows == ["all"] else args.rows or ["16"]
    if unknown := [row for row in rows if row not in ROWS]:
        raise tickwire.InvalidRequest(
            f"there is no row {unknown[0]!r}; use all, or {', '.join(ROWS)}"
        )
    if args.rounds < 1 or not args.seconds > 0:
        raise tickwire.InvalidRequest("--rounds and --seconds must be above 0")
    games = [game.strip() for game in args.games.split(",")]
    if games == ["all"]:
        ids = tickwire.list_environments("ALE/*-v5")
        games = [env_id.removeprefix("ALE/").removesuffix("-v5") for env_id in ids]
    for game in games:
        tickwire.make(f"ALE/{game}-v5").close()  # a wrong name gets the nearest right ones
    rules = Rules(args.rounds, args.seconds, usable_cores())

    print(f"Decisions a second on {rules.cores} cores: median (least–most) of {args.rounds} turns.")
    if not importlib.util.find_spec("envpool"):
        print("EnvPool is not installed; the extra `bench` adds it.")
    print("\n| work | Tickwire | beside | theirs | ratio |\n|---|---|---|---|---|", flush=True)
    began = psutil.cpu_times()
    for row in rows:
        for line in ROWS[row](rules, games):
            print(f"| {' | '.join(line)} |", flush=True)
    if hasattr(began, "steal"):
        ended = psutil.cpu_times()
        withheld = (ended.steal - began.steal) / max(sum(ended) - sum(began), 0.01)
        # A core that sleeps then waits for the host to wake it, which slows small batches most.
        print(f"\nThe machine's host withheld {withheld:.1%} of the processor time.")
    return 0
