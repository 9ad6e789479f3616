"""Pipelining: some agents step while the caller thinks about others."""

import math
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from tickwire._batch.agents import Agents
from tickwire._batch.calls import Chosen, Part
from tickwire_engine.errors import (
    InvalidRequest,
    PartlyApplied,
    ServerUnavailable,
    SessionLost,
    TimedOut,
    list_agents,
)
from tickwire_engine.outcome import Outcome, join
from tickwire_engine.rows import any_true
from tickwire_engine.runner import Ticket

Arrivals = dict[Ticket, tuple[np.ndarray, Outcome]]
# An answer may have come while the caller was busy, or a connection may need to be opened again.
_LAST_CHANCE_SECONDS = 1.0
_SHORTEST_WAIT = 0.001  # even a timeout of 0 takes in the answers that have come


class Sent(NamedTuple):
    part: Part
    call: list[Part]  # all the parts of its call
    deadline: float


class Pipeline:
    """The calls that a `VectorEnv` has sent and not yet handed over.

    Agents are handed over in the order in which their replies came, so none can starve. Where a
    batch takes only part of a reply, those who have had the fewest turns go first.
    """

    def __init__(self, agents: Agents, batch_size: int) -> None:
        # `take` replaces this whole, so whoever is interrupted after that can put the old one back.
        self.ready: Arrivals = {}
        # Where players share a world: the answers that wait for the other players' answers.
        self.held: dict[int, Any] = {}
        self._agents, self._size = agents, batch_size
        self._in_flight: dict[Ticket, Sent] = {}  # oldest first
        self._turns = np.zeros(agents.count, np.int64)
        self._timeout = agents.sessions[0].timeout
        # In this process a step advances only while it is waited for, so one that others could
        # overtake might never finish.
        self._keeps_order = agents.sessions[0].is_local

    def is_idle(self) -> bool:
        return not (self._in_flight or self.ready or self.held)

    def check_received(self, chosen: Chosen) -> None:
        if self.is_idle():
            return
        is_out = self._is_out()
        if chosen is None or any_true(is_out[chosen]):
            early = np.flatnonzero(is_out) if chosen is None else chosen[is_out[chosen]]
            raise InvalidRequest(
                f"agent {early[0]} has not been received yet; call recv() until it has, or drain()"
            )

    def async_reset(self, seeds: Any) -> None:
        agents = self._agents
        agents.reset_parts(seeds, None)  # a bad seed must not cost the pending steps
        has_one_each = not (seeds is None or isinstance(seeds, int | np.integer))
        calls = []
        size = max(self._size // agents.players, 1) * agents.players
        for start in range(0, agents.count, size):
            group = np.arange(start, min(start + size, agents.count))
            own = seeds[start : start + size] if has_one_each else seeds
            calls.append(agents.reset_parts(own, group))
        agents.settle()
        self.discard()
        self._start(calls)

    def send(self, actions: Any, periods: Any, delays: Any, chosen: Chosen) -> None:
        self._agents.check_not_interrupted(chosen)
        self.check_received(chosen)
        self._start([self._agents.step_parts(actions, periods, delays, chosen, is_pipelined=True)])

    def wait_for_batch(self, timeout: float | None) -> int:
        """Returns how many agents to take."""
        deadline = self._deadline(timeout)
        self._agents.check_usable()
        if (ready := self._collect()) < self._size:
            coming = sum(len(part.agents) for part, *_ in self._in_flight.values())
            if ready + coming < self._size:
                raise InvalidRequest(
                    f"recv() waits for {self._size} agent(s), but only {ready + coming} are on "
                    "their way; call async_reset() first, and send() for those that you received "
                    "or restored"
                )
        self._fill_batch(ready, deadline)
        return self._size

    def wait_for_all(self) -> int:
        """Returns how many agents are ready."""
        self._agents.check_usable()
        ready = self._collect()
        while self._in_flight:
            ready = self._wait()
        return ready

    def take(self, count: int) -> Outcome:
        """The agents that have been ready longest, in the order of their numbers."""
        waiting, taken, missing = deque(self.ready.items()), [], count
        while missing:
            ticket, (agents, outcome) = waiting.popleft()
            if len(agents) > missing:
                order = self._turns[agents].argsort(kind="stable")
                now, later = np.sort(order[:missing]), order[missing:]
                waiting.appendleft((ticket, (agents[later], outcome.take(later))))
                agents, outcome = agents[now], outcome.take(now)
            taken.append((agents, outcome))
            missing -= len(agents)
        agents, outcome = taken[0]
        env_ids = np.concatenate([agents for agents, _ in taken])
        env_ids.sort()
        if len(taken) > 1 or any_true(agents != env_ids):
            outcome = join([(env_ids.searchsorted(each), part) for each, part in taken], count)
        self._turns[env_ids] += 1
        if not (waiting or self._in_flight):  # nobody is behind, so the count can start again
            self._turns[:] = 0
        self.ready = dict(waiting)
        return outcome.with_env_ids(env_ids)

    def discard(self) -> None:
        """Let what is on its way arrive, and drop it."""
        while waiting_for := len(self._in_flight):
            try:
                self.wait_for_all()
            except (InvalidRequest, PartlyApplied):
                if len(self._in_flight) == waiting_for:  # no request's own refusal
                    raise
        self.ready, self.held = {}, {}

    def _is_out(self) -> np.ndarray:
        """Which agents the caller has sent, and not received again."""
        is_out = np.zeros(self._agents.count, bool)
        for part, *_ in self._in_flight.values():
            is_out[part.agents] = True
        for agents, _ in self.ready.values():
            is_out[agents] = True
        if self.held:
            is_out[list(self.held)] = True
        return is_out

    def _arrival(self, part: Part) -> tuple[np.ndarray, Outcome]:
        """The agents that an answered part makes ready, and their outcome."""
        return part.agents, self._agents.take_outcome(part)

    def _start(self, calls: list[list[Part]]) -> None:
        deadline = time.monotonic() + self._timeout
        for call in calls:
            if len(call) > 1:  # the part that is sent first tends to come back first
                call.sort(key=lambda part: self._turns[part.agents].mean())
        started = {part.ticket: Sent(part, call, deadline) for call in calls for part in call}
        self._in_flight |= started
        for part, *_ in started.values():
            part.session.submit(part.ticket, self._agents.count > 1)

    @staticmethod
    def _deadline(timeout: Any) -> float:
        if timeout is None:
            return math.inf
        if not (isinstance(timeout, int | float | np.integer | np.floating) and timeout >= 0):
            raise InvalidRequest(f"timeout={timeout!r} must be 0 or more seconds, or None")
        return time.monotonic() + max(float(timeout), _SHORTEST_WAIT)

    def _fill_batch(self, ready: int, deadline: float) -> int:
        """Wait until a batch is ready or nobody is on the way. Returns how many are ready."""
        while ready < self._size and self._in_flight:
            ready = self._wait(deadline)
            if ready < self._size and self._in_flight and time.monotonic() >= deadline:
                raise TimedOut(
                    f"only {ready} of {self._size} agent(s) were ready within the timeout; "
                    "nothing is lost, so call recv() again"
                )
        return ready

    def _wait(self, deadline: float = math.inf) -> int:
        """Wait for news, and return how many agents are ready."""
        tickets = [(sent.part.session, ticket) for ticket, sent in self._in_flight.items()]
        for session, ticket in tickets:
            session.submit(ticket)  # in case its send() was interrupted
        if self._keeps_order:
            del tickets[1:]
        if all(ticket.answer is None for _, ticket in tickets):
            left = min(deadline, self._in_flight[tickets[0][1]].deadline) - time.monotonic()
            tickets[0][0].wait_for_any(tickets, max(left, _SHORTEST_WAIT))
        return self._collect()

    def _check_oldest(self) -> None:
        """One server may fall silent while the others keep every batch full."""
        part, _, deadline = next(iter(self._in_flight.values()))
        if time.monotonic() < deadline:
            return
        session, ticket, _ = part
        left = min(_LAST_CHANCE_SECONDS, self._timeout / 4)
        try:
            while ticket.answer is None:
                session.submit(ticket)
                left = session.wait_for_any([(session, ticket)], left)
        except ServerUnavailable as error:
            deadline = time.monotonic() + self._timeout  # repeating the call waits that long again
            self._in_flight = {k: v._replace(deadline=deadline) for k, v in self._in_flight.items()}
            stalled = f"agent(s) {list_agents(error.agents)} cannot move: {error}"
            raise ServerUnavailable(stalled, error.agents) from error

    def _collect(self) -> int:
        """Take in the answers that have come, and return how many agents are ready."""
        if self._in_flight:
            self._check_oldest()
        for ticket, (part, call, _) in list(self._in_flight.items()):
            if part.has_failed:
                self._raise_failure(call)
            if ticket.answer is not None:
                self.ready[ticket] = self._arrival(part)
                del self._in_flight[ticket]
            elif self._keeps_order:
                break
        return sum(len(agents) for agents, _ in self.ready.values())

    def _raise_failure(self, call: list[Part]) -> None:
        for session, ticket, _ in call:
            session.wait(ticket)
        failure = self._agents.failure_of(call, drops_outcomes=False)
        assert failure is not None
        can_go_on = isinstance(failure, SessionLost) and call[0].session.can_be_replaced
        if can_go_on or isinstance(failure, InvalidRequest | PartlyApplied):
            # The agents without an outcome go back to the caller.
            failed = {p.ticket for p in call if p.has_failed}
            self._in_flight = {k: v for k, v in self._in_flight.items() if k not in failed}
        raise failure
