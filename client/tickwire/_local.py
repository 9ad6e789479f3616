"""Sessions on the engine in this process."""

import functools
import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from tickwire._batch.session import PER_AGENT, Session, Wanted
from tickwire_engine.batch import Batch
from tickwire_engine.commands import CHANGE_TIMING, Command, Rollout
from tickwire_engine.cores import check_memory
from tickwire_engine.decision.timing import SETTINGS
from tickwire_engine.errors import InvalidRequest, TickwireError
from tickwire_engine.options import checked
from tickwire_engine.runner import Runner, Ticket
from tickwire_engine.simulations.catalogue import InProcessCatalogue
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Threads, finish


class LocalSession(Session):
    """A forked child gets a copy of its own, as with any Gymnasium environment."""

    timeout = math.inf
    is_local = True
    unusable: TickwireError | None = None

    def __init__(self, spec: BatchSpec, agents: np.ndarray, threads: Threads) -> None:
        self.env_id, self.family, self.agents = spec.env_id, spec.game.spec.family, agents
        self.options = checked(spec.options.as_dict())
        self.observation_space = spec.observation_space
        self.action_space = spec.description.action_space
        self.action_names = spec.description.action_names
        self.ticks_per_second = spec.description.ticks_per_second
        self._batch = Batch(spec, threads)
        self._runner = Runner(self._batch, threads)

    def ticket(self, command: Command) -> Ticket:
        if isinstance(command, Rollout):
            entries = math.prod(command.actions.shape[:2])
            size = 2 * entries * self._batch.spec.observation_bytes  # the steps, and then joined
            check_memory(size, "the rollout", "ask for fewer steps at a time")
        return Ticket(command)

    def submit(self, ticket: Ticket, in_background: bool = False) -> None:
        self._runner.submit(ticket, in_background)

    def wait(self, ticket: Ticket) -> None:
        self._runner.wait(ticket)
        if type(ticket.command) in CHANGE_TIMING:
            columns = (getattr(self._batch.timing, name).tolist() for name in SETTINGS)
            self.note_timing(dict(zip(PER_AGENT, columns, strict=True)))

    def read_at_once(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        return None if self.unusable else self._runner.read_at_once(name, rows)

    @staticmethod
    def wait_for_any(tickets: Sequence[tuple[Any, Ticket]], seconds: float) -> float:
        session, oldest = tickets[0]  # the threads take jobs in order
        deadline = time.monotonic() + seconds
        if seconds == math.inf:
            session.wait(oldest)
        else:
            session._runner.wait_until(oldest, deadline)
        return deadline - time.monotonic()

    def close(self, seconds: float) -> None:
        if not self.unusable:
            self.unusable = InvalidRequest("this environment is closed; make a new one")
            self._runner.close(self.unusable)
            del self._batch, self._runner  # a closed environment should not keep its consoles


def open_sessions(wanted: Sequence[Wanted], num_threads: int | None, draws: bool) -> list[Session]:
    """If one session fails, none stays open."""
    threads = Threads(num_threads)
    entries = [_catalogue().find(each.env_id, draws=draws) for each in wanted]
    specs = [
        BatchSpec.resolve(entry, env_id, options, len(agents), autoreset)
        for entry, (env_id, agents, options, autoreset) in zip(entries, wanted, strict=True)
    ]
    count = sum(spec.agents for spec in specs)
    remedy = "ask for fewer agents, smaller observations or a shallower stack"
    check_memory(sum(spec.memory_bytes for spec in specs), f"{count:,} agent(s)", remedy)
    sessions: list[Session] = []
    try:
        for spec, each in zip(specs, wanted, strict=True):
            sessions.append(session := LocalSession(spec, np.asarray(each.agents), threads))
            finish(session._batch.open())
    except BaseException:
        for opened in sessions:
            opened.close(0)
        raise
    return sessions


def list_environments(pattern: str) -> dict[str, dict[str, Any]]:
    entries = _catalogue().matching(pattern)
    return {env_id: checked(entry.defaults) for env_id, entry in entries.items()}


@functools.cache
def _catalogue() -> InProcessCatalogue:
    return InProcessCatalogue()
