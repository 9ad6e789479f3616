"""Work on the process's pool of C threads. core/threads/pool.h describes the pool."""

import ctypes
import functools
import os
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from ctypes import c_bool, c_int, c_int32, c_void_p
from typing import Any, TypeVar

import numpy as np

from tickwire_engine.cores import usable_cores
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.library import declare

MAX_THREADS = 1024
_ALL_TASKS = 2**31 - 1
_JobMemory = ctypes.c_uint64 * 32  # JOB_BYTES in pool.h

T = TypeVar("T")


@functools.cache
def _pool() -> ctypes.CDLL:
    return declare(
        {
            "tw_start_job": (None, c_void_p, c_void_p, c_bool),
            "tw_work_on_job": (c_bool, c_void_p, c_int),
            "tw_job_is_done": (c_bool, c_void_p),
        }
    )


class Job:
    """Tasks that C threads are working on. It keeps their memory alive until they are done."""

    __slots__ = ("__weakref__", "_memory", "_pool", "_uses")

    def __init__(self, memory: Any, uses: Any) -> None:
        self._memory, self._uses, self._pool = memory, uses, _pool()

    def work(self, most_tasks: int = _ALL_TASKS) -> bool:
        """Run some of its tasks on this thread, without the GIL, and return whether it is done.

        If other threads have taken all the tasks, this waits for them.
        """
        return bool(self._pool.tw_work_on_job(self._memory, most_tasks))

    def is_done(self) -> bool:
        return bool(self._pool.tw_job_is_done(self._memory))

    def wait(self) -> None:
        while not self._pool.tw_work_on_job(self._memory, _ALL_TASKS):
            pass

    __del__ = wait

    def __iter__(self) -> Iterator["Job"]:
        """So `yield from job` lets the driver do other things, and then waits for the job."""
        yield self
        self.wait()


Work = Generator[Job | None, None, T]
"""Work in slices, which returns a result. Between two slices its driver may do other things.

It yields the Job that it is waiting for, or None if it could go on at once.
"""

Slices = Iterable[Job | None]
"""Work without a result, to be used as `yield from`. It is empty if the work is already done."""


class Threads:
    """The share of the pool that one batch may use, the caller's thread included."""

    def __init__(self, limit: int | None = None) -> None:
        """The default is TICKWIRE_NUM_THREADS, or else the usable cores."""
        self.limit = _checked_limit(limit)
        # While this is set, the pool takes whole jobs, since the caller has other things to do.
        self.in_background = False
        self._team = (c_int32 * 2)(self.limit, 0)
        self._jobs: weakref.WeakSet[Job] = weakref.WeakSet()

    def run(self, function: Callable[..., Any], tasks: int, owner: Any, *arguments: Any) -> Slices:
        """Start a C function whose first parameter is a job. `owner` holds the memory it uses."""
        if tasks <= (not self.in_background):
            function(None, *arguments)
            return ()
        memory = _JobMemory()
        job = Job(memory, (owner, arguments, self._team))
        function(memory, *arguments)
        _pool().tw_start_job(memory, self._team, self.in_background)
        self._jobs.add(job)
        return job

    def wait(self) -> None:
        """For every job, such as those that failed Work has left behind."""
        for job in list(self._jobs):
            job.wait()


def finish(work: Work[T]) -> T:
    """Do all the slices at once."""
    while True:
        try:
            next(work)
        except StopIteration as stop:
            result: T = stop.value
            return result


def together(first: Work[T], second: Slices) -> Work[T]:
    """Do the second piece of work while the threads have the first one's job."""
    try:
        job = next(first)
    except StopIteration as stop:
        yield from second
        result: T = stop.value
        return result
    yield from second
    yield job
    return (yield from first)


def _checked_limit(limit: Any) -> int:
    name = "num_threads"
    if limit is None:
        name = "TICKWIRE_NUM_THREADS"
        if not (text := os.environ.get(name, "").strip()):
            return usable_cores()
        limit = int(text) if text.isdecimal() and len(text) < 10 else text
    is_whole = isinstance(limit, int | np.integer) and not isinstance(limit, bool)
    if not (is_whole and 1 <= limit <= MAX_THREADS):
        raise InvalidRequest(f"{name}={limit!r} must be a whole number from 1 to {MAX_THREADS:,}")
    return int(limit)
