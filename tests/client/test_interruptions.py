"""Ctrl-C at each line of the client and the engine in turn."""

import itertools
import linecache
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import tickwire
import tickwire_engine
from tests.pipelining import agent_digest
from tests.reference import digest

pytestmark = pytest.mark.both_ways

OURS = tuple(str(Path(package.__file__).parent) for package in (tickwire, tickwire_engine))
OPTIONS = {"stack": 3, "wire": "delta", "max_episode_ticks": 7}
# Python delivers a signal only at a call or at the end of a loop, and these lines follow neither.
RIGHT_AFTER_THE_COMMIT = "return result"


def interrupted_at(line_number, call):
    """Whether the call was still running when it came to that many lines of our code."""
    lines = itertools.count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(OURS):
            return None
        if event == "line" and next(lines) >= line_number and can_be_interrupted(frame):
            sys.settrace(None)
            signal.raise_signal(signal.SIGINT)
        return trace

    sys.settrace(trace)
    try:
        return False, call()
    except KeyboardInterrupt:
        return True, None
    finally:
        sys.settrace(None)


def can_be_interrupted(frame):
    text = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
    # A `with` line is also traced on the way out, just before its lock is released.
    return text != RIGHT_AFTER_THE_COMMIT and not text.startswith("with ")


def every_line(call):
    """The results of calls that are each cut short one line later, and then repeated."""
    uninterrupted = 0
    for line_number in itertools.count():
        was_cut, result = interrupted_at(line_number, call)
        yield call() if was_cut else result
        uninterrupted = 0 if was_cut else uninterrupted + 1
        if uninterrupted == 5:
            assert line_number > 50
            return


def test_recv_loses_no_agent_and_no_step(address):
    traces = [[] for _ in range(8)]
    with tickwire.make_vec("CartPole-v1", 8, batch_size=4, address=address, **OPTIONS) as envs:
        envs.reset(seed=0)
        envs.send([0] * 3, [0, 1, 2])
        envs.send([0] * 5, [3, 4, 5, 6, 7])
        for transition in every_line(envs.recv):
            for row, agent in enumerate(env_ids := transition[4]["env_id"]):
                traces[agent].append(agent_digest(transition, row))
            envs.send([0] * 4, env_ids)
        assert len(envs.drain()[0]) == 8
        envs.reset(seed=0)
        for turn in range(min(map(len, traces))):
            transition = envs.step([0] * 8)
            assert [t[turn] for t in traces] == [agent_digest(transition, a) for a in range(8)]


@pytest.mark.parametrize(("method", "shape"), [("step", (2,)), ("rollout", (2, 2))])
def test_a_repeated_call_gives_its_result_and_moves_nothing_twice(address, method, shape):
    with tickwire.make_vec("CartPole-v1", 2, address=address, **OPTIONS) as envs:

        def call():
            return getattr(envs, method)(np.zeros(shape, int))

        envs.reset(seed=0)
        results = [digest(*transition) for transition in every_line(call)]
        envs.reset(seed=0)
        assert results == [digest(*call()) for _ in results]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_threads_move_no_console_twice(mode):
    options = {"preset": "dqn", "max_episode_ticks": 42, "num_threads": 3, "autoreset_mode": mode}
    with tickwire.make_vec("ALE/Pong-v5", 3, **options) as envs:
        envs.reset(seed=0)
        results = [digest(*each) for each in every_line(lambda: envs.step([2, 3, 0]))]
        envs.reset(seed=0)
        assert results == [digest(*envs.step([2, 3, 0])) for _ in results]


def test_another_signals_exception_in_mid_step_is_never_taken_for_a_whole_step():
    def trace(frame, event, _):
        if frame.f_code.co_name == "_note_endings":
            raise TimeoutError

    with tickwire.make_vec("CartPole-v1", 2) as envs:
        envs.reset(seed=0)
        saved, expected = envs.snapshot(), digest(*envs.step([0, 1]))
        sys.settrace(trace)
        try:
            with pytest.raises(TimeoutError):
                envs.step([0, 1])
        finally:
            sys.settrace(None)
        for call in (lambda: envs.step([0, 1]), lambda: envs.step([1, 1]), envs.snapshot):
            with pytest.raises(tickwire.InvalidRequest, match=r"TimeoutError; reset or restore"):
                call()
        envs.restore(saved)
        assert digest(*envs.step([0, 1])) == expected
