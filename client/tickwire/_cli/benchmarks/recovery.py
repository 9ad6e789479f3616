"""The rows that measure the journal: what it costs, and how soon it brings a session back."""

import contextlib
import statistics
import time
from collections.abc import Iterator, Sequence

import tickwire
from tickwire._cli.benchmarks.contenders import playing, random_actions
from tickwire._cli.benchmarks.race import Rules, laps_of
from tickwire._cli.benchmarks.report import Line, compare
from tickwire._cli.benchmarks.server import measured_server

_AGENTS = 64


def journal_cost(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    with contextlib.ExitStack() as stack:
        servers = {
            name: stack.enter_context(measured_server(rules.cores, *flags))
            for name, flags in (("with", ()), ("without", ("--no-recovery",)))
        }
        for agents in (1, _AGENTS):
            field = {
                name: playing(f"ALE/{games[0]}-v5", agents, address=server.address)
                for name, server in servers.items()
            }
            # The difference is small, so it takes many more laps to see.
            rates = Rules(rules.rounds * 4, rules.seconds, rules.cores).race(field)
            work = f"{games[0]}, {agents} with the journal"
            yield compare(work, rates["with"], "--no-recovery", rates["without"])


def after_a_kill(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    with (
        measured_server(rules.cores, "--fronts=1", "--log-level=error") as server,
        tickwire.make_vec(
            f"ALE/{games[0]}-v5", _AGENTS, preset="dqn", address=server.address
        ) as envs,
    ):
        envs.reset(seed=0)
        actions, seconds = random_actions(len(envs.action_names), _AGENTS), []
        for round_ in range(rules.rounds):
            # Laps of different lengths leave different amounts to replay.
            lap = laps_of(lambda: envs.step(next(actions)), _AGENTS)
            lap(rules.seconds * (1 + round_ / rules.rounds))
            began = time.perf_counter()
            server.supervisor.children()[0].kill()
            envs.step(next(actions))
            seconds.append(time.perf_counter() - began)
    spread = f"{statistics.median(seconds):.2f} ({min(seconds):.2f}–{max(seconds):.2f})"
    yield Line(f"seconds from kill -9 of a process with {_AGENTS} agents to their step", spread)
