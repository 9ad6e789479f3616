"""Runs trials on a Ray cluster."""

import contextlib
import itertools
import logging
from collections.abc import Generator, Iterator
from typing import Any

import cloudpickle

from tickwire import TickwireError
from tickwire.sweep._trial import ONE_THREAD, Result, Trial, failure, run_request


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
    trials: Iterator[Trial], connection: dict[str, Any], jobs: int | None
) -> Generator[tuple[Trial, Result]]:
    """Without `jobs`, every trial is submitted at once, so that a cluster can grow to fit."""
    import ray

    task = ray.remote(num_cpus=1, runtime_env={"env_vars": ONE_THREAD})(_run)
    running: dict[Any, Trial] = {}
    try:
        while True:
            for trial in itertools.islice(trials, jobs and jobs - len(running)):
                running[task.remote(cloudpickle.dumps((connection, trial)))] = trial
            if not running:
                return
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
    return run_request(request, lambda _: None)
