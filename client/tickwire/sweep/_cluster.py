"""Runs trials on a Ray cluster, each beside a server of its own."""

import contextlib
import logging
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any

import cloudpickle

from tickwire import TickwireError
from tickwire.sweep._trial import ONE_THREAD, Result, Trial, TrialServer, failure


@contextlib.contextmanager
def joined(address: str) -> Iterator[None]:
    """Be connected to a running cluster. A connection that the user made is left as it is."""
    try:
        import ray
    except ImportError as error:
        raise TickwireError(
            "running on Ray needs the extra `ray`: install Tickwire with it"
        ) from error
    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address=address, logging_level=logging.WARNING)
    except (ConnectionError, ValueError) as error:
        raise TickwireError(
            f"no Ray cluster answers at {address!r}; start one with `ray start --head`"
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def run_on_cluster(
    trials: list[Trial], server: TrialServer, jobs: int | None
) -> Generator[tuple[Trial, Result]]:
    import ray

    task = ray.remote(num_cpus=1, runtime_env={"env_vars": ONE_THREAD})(_run)
    waiting = deque(trials)
    running: dict[Any, Trial] = {}
    try:
        while waiting or running:
            while waiting and len(running) < (jobs or len(trials)):
                trial = waiting.popleft()
                running[task.remote(cloudpickle.dumps((server, trial)))] = trial
            (done,), _ = ray.wait(list(running))
            try:
                result = ray.get(done)
            except ray.exceptions.RayError as error:
                result = failure(error)
            yield running.pop(done), result
    finally:
        for reference in running:
            ray.cancel(reference, force=True)


def _run(request: bytes) -> Result:
    server, trial = cloudpickle.loads(request)
    with server.open() as connection:
        return trial.run(connection, lambda _: None)
