"""What a decision costs in the caller's process: work that no thread can share, and memory."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import psutil

import tickwire
from tickwire._cli.benchmarks.contenders import playing, random_actions
from tickwire._cli.benchmarks.race import Rules
from tickwire._cli.benchmarks.report import Line

_AGENTS = 64
_MANY_AGENTS = 640


def serial_share(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    caller, everyone = processor_microseconds(rules, games)
    shares = {"in send and recv, after a sleep": (caller, everyone)}
    if rules.cores > 1:
        shares["in lock-step"] = _lock_step_microseconds(rules, games)
    for way, (alone, whole) in shares.items():
        work = f"{_AGENTS} in process, {way}: serial µs a decision"
        yield Line(work, f"{alone:.1f}", "all threads", f"{whole:.1f}", f"{alone / whole:.3f}")


def _lock_step_microseconds(rules: Rules, games: Sequence[str]) -> tuple[float, float]:
    """For a decision on two threads: the time in which only one works, and their processor time.

    No thread spins, so the first is the time by which the two fall short of filling two cores.
    """
    spent = np.zeros(3)
    for game in games:
        with playing(f"ALE/{game}-v5", _AGENTS, num_threads=2) as lap:
            lap(rules.seconds / 4)
            before = np.array([time.perf_counter(), time.process_time()])
            rate = lap(rules.seconds * rules.rounds)
            clock, processor = [time.perf_counter(), time.process_time()] - before
            spent += 2 * clock - processor, processor, rate * clock
    alone, whole = spent[:2] / spent[2] * 1e6
    return alone, whole


def processor_microseconds(rules: Rules, games: Sequence[str]) -> tuple[float, float]:
    """For a decision: those of the calling thread, and those of all threads.

    The caller sleeps while the threads have a step, so its own time is the serial part. That is an
    upper bound: in lock-step, most of a reset overlaps with the other agents' steps.
    """
    spent = np.zeros(3)
    for game in games:
        with tickwire.make_vec(f"ALE/{game}-v5", _AGENTS, preset="dqn") as envs:
            actions = random_actions(len(envs.action_names), _AGENTS)
            envs.reset(seed=0)
            began = time.perf_counter()
            envs.step(next(actions))
            pause, steps = (
                2 * (time.perf_counter() - began),
                round(60 * rules.rounds * rules.seconds),
            )
            before = np.array([time.thread_time(), time.process_time(), 0])
            for _ in range(steps):
                envs.send(next(actions))
                time.sleep(pause)
                envs.recv()
            spent += [time.thread_time(), time.process_time(), steps * _AGENTS] - before
    caller, everyone = spent[:2] / spent[2] * 1e6
    return caller, everyone


def agent_memory(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    process = psutil.Process()
    before = process.memory_info().rss
    with tickwire.make_vec(f"ALE/{games[0]}-v5", _MANY_AGENTS, preset="dqn") as envs:
        actions = random_actions(len(envs.action_names), _MANY_AGENTS)
        envs.reset(seed=0)
        for _ in range(max(2, round(50 * rules.seconds))):
            envs.step(next(actions))
        each = (process.memory_info().rss - before) / _MANY_AGENTS / 2**20
    yield Line(f"MiB for each of {_MANY_AGENTS} in process", f"{each:.2f}")
