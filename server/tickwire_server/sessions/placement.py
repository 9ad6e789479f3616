"""Which server process serves a request, and over how many a batch should be spread."""

import time
from collections import deque
from typing import Any

from tickwire_engine.spec import BatchSpec
from tickwire_server.processes.ledger import Ledger
from tickwire_server.processes.plan import Plan, watch_id_of, world_id_of
from tickwire_server.sessions.capacity import HELD, LOAD, Reservation
from tickwire_server.sessions.registry import Caller, Registry

_READY = HELD + "ready"
# With fewer Atari agents than this in a session, its requests cost more than its threads gain.
_LEAST_LOAD_OF_A_PART = 16
# A session shows in the ledger a moment after it is placed. Until then, it is counted here.
_UNCOUNTED_SECONDS = 1.0


class Placement:
    """New sessions that arrive at the server's address go to the least loaded process.

    Those that arrive at another process stay there, since their client has chosen it.
    """

    def __init__(self, plan: Plan, number: int, ledger: Ledger) -> None:
        self.is_ready = False
        self._plan, self._number, self._ledger = plan, number, ledger
        # For each recent placement: its time, its process, and the load there with the session.
        self._recent: deque[tuple[float, int, float]] = deque()

    def note_ready(self) -> None:
        self.is_ready = True
        self._ledger.set(_READY, 1)

    def process_for(self, name: str, request: Any, registry: Registry) -> int:
        if self._plan.processes == 1:
            return self._number
        if name == "create_session" and request.world:
            return self._plan.owner_of(world_id_of(request.world))
        if name == "create_session":
            return self._number or self._least_loaded(request)
        any_id = getattr(request, "session_id", None)
        if any_id is None or any_id in registry.entries or any_id in registry.watched:
            return self._number
        return self._plan.owner_of(watch_id_of(any_id))

    def parts_for(self, spec: BatchSpec, reservation: Reservation) -> int:
        """How many sessions the batch should be, to use the server's cores."""
        if spec.foreign_code:  # each session steps in one child process, on one thread
            return min(self._plan.flags.workers, spec.agents)
        return min(self._plan.processes, int(reservation.load // _LEAST_LOAD_OF_A_PART))

    def describe(self, response: Any, caller: Caller) -> None:
        """Tells a client whose request was passed on where it can reach this process itself."""
        if caller.is_forwarded:
            address, response.shortcut.peer = self._plan.addresses[self._number], caller.peer
            if address.startswith("unix:"):
                response.shortcut.path_suffix = f".{self._number}" if self._number else ""
            else:
                response.shortcut.port = int(address.rpartition(":")[2])

    def _least_loaded(self, request: Any) -> int:
        now, ledger = time.monotonic(), self._ledger
        while self._recent and self._recent[0][0] < now - _UNCOUNTED_SECONDS:
            self._recent.popleft()
        processes = range(self._plan.processes)
        loads = {each: ledger.get(LOAD, each) for each in processes if ledger.get(_READY, each)}
        for _, process, load in self._recent:
            if process in loads:
                loads[process] = max(loads[process], load)
        chosen = min(loads, key=lambda each: loads[each] / self._plan.threads_of(each), default=0)
        if not request.may_split:
            self._recent.append((now, chosen, loads.get(chosen, 0) + 1 + request.num_agents))
        return chosen
