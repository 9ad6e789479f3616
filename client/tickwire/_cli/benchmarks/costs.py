"""The rows that measure what a decision costs: bytes, memory, processor time and waiting."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import grpc
import numpy as np

import tickwire
from tickwire._cli.benchmarks.contenders import playing, random_actions, side_by_side
from tickwire._cli.benchmarks.in_process import processor_microseconds
from tickwire._cli.benchmarks.race import Rate, Rules
from tickwire._cli.benchmarks.relay import relay
from tickwire._cli.benchmarks.report import Line, compare
from tickwire._cli.benchmarks.server import MIB, measured_server

_FIRST_OBSERVATION = "import tickwire; tickwire.make('CartPole-v1').reset(); print(flush=True)"
_PROCESSOR_LOADS = [
    (1, "full"),
    *((agents, "newest") for agents in (8, 16, 64)),
    (64, "delta"),
    (512, "delta"),
]


def _play(envs: tickwire.VectorEnv, steps: int) -> None:
    actions = random_actions(len(envs.action_names), envs.num_envs)
    for _ in range(steps):
        envs.step(next(actions))


def traffic(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    agents, steps = 16, max(10, round(1000 * rules.seconds))
    with measured_server(rules.cores) as server, relay(server.address, 0, 1e12) as (near, count):
        for game in games:
            env_id = f"ALE/{game}-v5"
            with tickwire.make_vec(
                env_id, agents, preset="dqn", address=near, wire="delta"
            ) as envs:
                observations, _ = envs.reset(seed=0)
                before = count()
                _play(envs, steps)
                size, whole = (count() - before) / agents / steps, observations[0].nbytes
            work = f"{game}, bytes a decision with delta"
            yield Line(work, f"{size:,.0f}", "the stack", f"{whole:,}", f"{size / whole:.3f}")


def scale(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    env_id, sizes = f"ALE/{games[0]}-v5", {}
    with measured_server(rules.cores) as small, measured_server(rules.cores) as large:
        servers = {64: small, 640: large}
        # These stay open, so that the threads and the libraries are there to begin with. The two
        # servers share those libraries' pages, so neither is measured until both have them.
        warm = [
            tickwire.make_vec(env_id, 4 * rules.cores, preset="dqn", address=server.address)
            for server in servers.values()
        ]
        for envs in warm:
            envs.reset(seed=0)
        empty = {n: server.memory() for n, server in servers.items()}
        field = {
            str(n): playing(env_id, n, address=server.address) for n, server in servers.items()
        }

        def note_memory() -> None:
            sizes.update({n: (s.memory() - empty[n]) / n / MIB for n, s in servers.items()})

        rates = rules.race(field, at_the_end=note_memory)
    yield compare(f"{games[0]}, 640 in lock-step", rates["640"], "64 agents", rates["64"])
    ratio = f"{sizes[640] / sizes[64]:.2f}"
    yield Line("MiB for each of 640", f"{sizes[640]:.2f}", "of 64", f"{sizes[64]:.2f}", ratio)


def memory(rules: Rules, _: Sequence[str]) -> Iterator[Line]:
    def line(work: str, before: int, after: int) -> Line:
        sizes = f"{after / MIB:.1f}", "after a tenth of it", f"{before / MIB:.1f}"
        return Line(work, *sizes, f"{after / before:.2f}")

    tenth = max(1, round(6250 * min(1, rules.seconds)))
    with measured_server(rules.cores) as server:
        # Without FIRE the ball never comes, so this is all one long episode.
        options: Any = {"preset": "dqn", "decision_period": 1, "address": server.address}
        with tickwire.make_vec("ALE/Breakout-v5", 16, **options) as envs:
            envs.reset(seed=0)
            sizes = []
            for _tenth in range(10):
                for _step in range(tenth):
                    envs.step(np.zeros(16, int))
                sizes.append(server.memory())
        yield line(f"MiB after {160 * tenth:,} decisions in one episode", sizes[0], sizes[-1])

        sessions, sizes = max(1, round(100 * min(1, rules.seconds))), []
        for _tenth in range(10):
            for _session in range(sessions):
                with tickwire.make_vec("ALE/Breakout-v5", 2, **options) as envs:
                    envs.reset()
                    _play(envs, 2)
            sizes.append(server.memory())
        yield line(f"MiB after {10 * sessions:,} sessions", sizes[0], sizes[-1])


def processor(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    """A server process's serial work: all its processor time, less that of the engine's threads.

    The ratio of the two is how many threads one process can keep busy.
    """
    caller, _ = processor_microseconds(rules, games[:1])
    # In lock-step, as below: that function pauses between steps, which makes the threads slower.
    with playing(f"ALE/{games[0]}-v5", 64) as lap:
        lap(rules.seconds / 4)
        processor_before, clock_before = time.process_time(), time.perf_counter()
        decisions = lap(rules.seconds * rules.rounds) * (time.perf_counter() - clock_before)
        threads = (time.process_time() - processor_before) / decisions * 1e6 - caller
    with measured_server(rules.cores, "--fronts=1") as server:
        for agents, wire in _PROCESSOR_LOADS:
            with playing(f"ALE/{games[0]}-v5", agents, address=server.address, wire=wire) as lap:
                lap(rules.seconds / 4)
                began = server.cpu_seconds(), time.process_time(), time.perf_counter()
                rate = lap(rules.seconds * rules.rounds)
                ended = server.cpu_seconds(), time.process_time(), time.perf_counter()
            *spent, seconds = np.subtract(ended, began)
            whole, client = np.array(spent) / (rate * seconds) * 1e6
            work = f"{agents} over gRPC, {wire}: serial µs a decision in the server"
            others = "its threads; the client", f"{threads:.0f}; {client:.1f}"
            yield Line(work, f"{whole - threads:.1f}", *others, f"{whole / threads - 1:.3f}")


def promptness(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    """How long others wait while a pipelined client keeps every thread busy."""
    env_id = f"ALE/{games[0]}-v5"
    with (
        measured_server(rules.cores) as server,
        side_by_side([partial(playing, env_id, 64, 32, address=server.address)]) as load,
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
        tickwire.make(env_id, preset="dqn", address=server.address) as small,
    ):

        def refusal(agents: int, **options: Any) -> None:
            with contextlib.suppress(tickwire.InvalidRequest):
                tickwire.make_vec(env_id, agents, address=server.address, **options)
                raise tickwire.TickwireError("a request past a limit was not refused")

        health: Any = channel.unary_unary("/grpc.health.v1.Health/Check")
        small.reset(seed=0)
        calls: dict[str, Callable[[], object]] = {
            "a health check": lambda: health(b""),
            "one agent's step": lambda: any(small.step(0)[2:4]) and small.reset(),
            "a refusal of too many agents": lambda: refusal(10**6),
            "a refusal of too large a reply": lambda: refusal(1000, stack=64),
        }
        waits: dict[str, list[float]] = {name: [] for name in calls}
        with ThreadPoolExecutor(1) as thread:
            loaded = thread.submit(load, rules.seconds * rules.rounds)
            while not loaded.done():
                for name, call in calls.items():
                    began = time.perf_counter()
                    call()
                    waits[name].append((time.perf_counter() - began) * 1000)
    for name, milliseconds in waits.items():
        yield Line(f"ms for {name} under full load", str(Rate(tuple(milliseconds))))


def start_up(rules: Rules, _: Sequence[str]) -> Iterator[Line]:
    seconds = []
    for _round in range(rules.rounds):
        began = time.perf_counter()
        command = [sys.executable, "-c", _FIRST_OBSERVATION]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as script:
            if not (script.stdout and script.stdout.readline()):
                raise tickwire.TickwireError("a script could not make CartPole-v1")
            seconds.append(time.perf_counter() - began)
    spread = f"{statistics.median(seconds):.2f} ({min(seconds):.2f}–{max(seconds):.2f})"
    yield Line("seconds from `python` to CartPole's first observation", spread)
