"""Pipelining: some agents step on the server while the caller thinks about others."""

import time
from collections import deque
from typing import Any

import numpy as np

from tickwire._batch import Batch, Seeds
from tickwire._errors import InvalidRequest, TickwireError, refusing
from tickwire._shared.checks import check_agents
from tickwire._wire.link import advance_any
from tickwire._wire.outcome import Outcome, join
from tickwire._wire.session import Errand


class Pipeline:
    """Agents are handed over in the order in which their replies came, so none can starve."""

    def __init__(self, batch: Batch, batch_size: int) -> None:
        self._batch = batch
        self._size = batch_size
        self._in_flight: dict[Errand, np.ndarray] = {}  # with the agents that its positions index
        self._ready: dict[Errand, tuple[np.ndarray, Outcome]] = {}

    def is_idle(self) -> bool:
        return not (self._in_flight or self._ready)

    def check_received(self, agents: np.ndarray) -> None:
        if self.is_idle():
            return
        out = np.zeros(self._batch.count, bool)
        out[self._agents_out()] = True
        if (early := out[agents]).any():
            raise InvalidRequest(
                f"agent {agents[early][0]} has not been received yet; call recv() until it has"
            )

    def async_reset(self, seeds: Seeds) -> None:
        batch = self._batch
        groups = np.array_split(np.arange(batch.count), range(self._size, batch.count, self._size))
        errands = {each: group for group in groups for each in batch.reset_errands(seeds, group)}
        batch.settle()
        self.discard()
        self._start(errands)

    def send(self, actions: Any, env_ids: Any, periods: Any) -> None:
        with refusing:
            agents = np.array(env_ids)
            if agents.ndim != 1 or not len(agents) or agents.dtype.kind not in "iu":
                raise ValueError('env_ids must be a list of agents, such as info["env_id"]')
            check_agents(agents := agents.astype(np.intp), self._batch.count)
        self._batch.check_not_interrupted()
        self.check_received(agents)
        self._start(dict.fromkeys(self._batch.step_errands(actions, periods, agents), agents))

    def recv(self) -> tuple[np.ndarray, Outcome]:
        self._batch.fleet.check_usable()
        deadline = time.monotonic() + self._batch.fleet.links[0].endpoint.timeout
        while (ready := self._collect()) < self._size:
            coming = sum(len(agents[e.positions]) for e, agents in self._in_flight.items())
            if ready + coming < self._size:
                raise InvalidRequest(
                    f"recv() waits for {self._size} agent(s), but only {ready + coming} are on "
                    "their way; call async_reset() first, and send() for those that you received"
                )
            self._wait(deadline)
        return self._hand_over()

    def wait_until_answered(self) -> None:
        deadline = time.monotonic() + self._batch.fleet.links[0].endpoint.timeout
        self._collect()
        while self._in_flight:
            self._wait(deadline)
            self._collect()

    def discard(self) -> None:
        """Let what is on its way arrive, and drop it."""
        while self._in_flight:
            try:
                self.wait_until_answered()
            except InvalidRequest:
                continue
        self._ready = {}

    def _start(self, errands: dict[Errand, np.ndarray]) -> None:
        self._in_flight |= errands
        for errand in errands:
            errand.session.link.send(errand)

    def _wait(self, deadline: float) -> None:
        for errand in self._in_flight:
            if not errand.is_sent:  # its send() was interrupted
                errand.session.link.send(errand)
        links = list({errand.session.link: None for errand in self._in_flight})
        if (left := deadline - time.monotonic()) <= 0:
            raise links[0].timed_out()
        if not any(errand.response for errand in self._in_flight):
            advance_any(links, left)

    def _collect(self) -> int:
        """Decode the replies that have come, and return how many agents are ready."""
        for errand in [each for each in self._in_flight if each.response is not None]:
            agents = self._in_flight[errand]
            try:
                arrival = agents[errand.positions], self._batch.outcome(errand, agents)
            except TickwireError as error:
                if isinstance(error, InvalidRequest):  # its agents are the caller's again
                    del self._in_flight[errand]
                raise
            self._ready[errand] = arrival
            del self._in_flight[errand]
        return sum(len(agents) for agents, _ in self._ready.values())

    def _hand_over(self) -> tuple[np.ndarray, Outcome]:
        waiting, taken, missing = deque(self._ready.items()), [], self._size
        while missing:
            errand, (agents, outcome) = waiting.popleft()
            if len(agents) > missing:
                rest = slice(missing, None)
                waiting.appendleft((errand, (agents[rest], outcome.take(rest))))
                agents, outcome = agents[:missing], outcome.take(slice(missing))
            taken.append((agents, outcome))
            missing -= len(agents)
        env_ids = np.sort(np.concatenate([agents for agents, _ in taken]))
        agents, outcome = taken[0]
        if len(taken) > 1 or (agents != env_ids).any():
            outcome = join([(env_ids.searchsorted(each), part) for each, part in taken], self._size)
        self._ready = dict(waiting)
        return env_ids, outcome

    def _agents_out(self) -> np.ndarray:
        flying = [agents[errand.positions] for errand, agents in self._in_flight.items()]
        return np.concatenate(flying + [agents for agents, _ in self._ready.values()])
