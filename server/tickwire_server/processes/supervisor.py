"""`tickwire serve`: starts the server processes, restarts any that dies or hangs, and stops them.

It imports neither gRPC nor numpy, so it starts quickly and has little reason to die.
"""

import argparse
import contextlib
import logging
import math
import os
import shutil
import signal
import sys
import tempfile
import time
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from tickwire_server.flags import access_from, limits_from
from tickwire_server.journal.directory import StateDirectory
from tickwire_server.journal.file import JournalFile, journals_in
from tickwire_server.processes.addresses import (
    CannotStart,
    grpc_addresses,
    private_addresses,
    web_ports,
)
from tickwire_server.processes.child import STOP_SIGNALS, Child
from tickwire_server.processes.ledger import Ledger
from tickwire_server.processes.plan import HEARTBEATS, RESTARTS, UNRECOVERABLE, Plan
from tickwire_server.processes.watchdog import Watchdog

log = logging.getLogger(__name__)

# One process's Python keeps about this many threads busy; see docs/performance.md.
_THREADS_PER_PROCESS = 4
_MOST_PROCESSES = 64
# A server process imports each simulation on its first use, which a short timeout would not allow.
_SHORTEST_TIMEOUT = 4.0
_CHECK_SECONDS = 1.0


def supervise(flags: argparse.Namespace) -> int:
    """Runs the server until it is told to stop. Returns the exit status, or raises CannotStart."""
    try:
        access, limits = access_from(flags), limits_from(flags)
    except ValueError as error:
        raise CannotStart(error) from error
    count = flags.fronts or min(_MOST_PROCESSES, math.ceil(flags.workers / _THREADS_PER_PROCESS))
    with contextlib.ExitStack() as held:
        addresses, ports = grpc_addresses(flags, count, held), web_ports(flags, held)
        state = _state_directory(flags, addresses[0], limits.session_ttl, held)
        private = private_addresses(count, held) if count > 1 else []
        ledger = _shared_file(held)
        state_dir = None if state is None else state.path
        plan = Plan(flags, access, limits, addresses, private, ports, state_dir, ledger)
        return Supervisor(plan, state).run()


def _shared_file(held: contextlib.ExitStack) -> int:
    if hasattr(os, "memfd_create"):  # it needs no writable folder, which a container may lack
        return os.memfd_create("tickwire-ledger")
    return held.enter_context(tempfile.TemporaryFile()).fileno()


def _state_directory(
    flags: argparse.Namespace, address: str, session_ttl: float, held: contextlib.ExitStack
) -> StateDirectory | None:
    if flags.no_recovery:
        return None
    try:
        if flags.state_dir is not None:
            return StateDirectory(flags.state_dir, session_ttl)
        if flags.attached:  # a private server's sessions end with their one client
            beside = Path(address.removeprefix("unix:")).parent if "unix:" in address else None
            folder = tempfile.mkdtemp(prefix="tickwire-", dir=beside)
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            return StateDirectory(Path(folder), session_ttl)
        state = StateDirectory.default(address, session_ttl)
    except OSError as error:
        if flags.state_dir is not None:
            raise CannotStart(f"cannot use --state-dir {flags.state_dir}: {error}") from error
        log.warning(
            "this server has no recovery, since it cannot use its default state directory (%s); "
            "name another with --state-dir",
            error,
        )
        return None
    held.callback(state.remove_if_empty)
    return state


class _Slot:
    """One server process, as the supervisor sees it."""

    def __init__(self, plan: Plan, number: int, descriptors: list[int], heartbeats: float) -> None:
        self.number = number
        self.child = Child("tickwire_server.server_process", descriptors)
        timeout = max(plan.flags.worker_timeout, _SHORTEST_TIMEOUT)
        self.watchdog = Watchdog(self.child.process.pid, timeout)
        self.heartbeats = self.heartbeats_at_start = heartbeats
        self.web_url: str | None = None
        self.is_ready = False
        self.cause: str | None = None  # why it is ending, if that is known
        self.tell((plan, number))

    def tell(self, message: object) -> None:
        with contextlib.suppress(OSError):  # its death will be noticed
            self.child.connection.send(message)


class Supervisor:
    """The loop of the first process. A process sends one message: its web URL or a CannotStart."""

    def __init__(self, plan: Plan, state: StateDirectory | None) -> None:
        self._plan, self._state = plan, state
        self._ledger = Ledger(plan.ledger_descriptor, plan.processes, plan.processes)
        self._slots: dict[int, _Slot] = {}
        self._starts_due = dict.fromkeys(range(plan.processes), 0.0)  # each with its time
        self._failed_starts = 0
        self._has_announced = self._is_stopping = False
        self._status = 0

    def run(self) -> int:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: None)
        next_check = time.monotonic()
        try:
            while self._slots or self._starts_due:
                self._start_those_due()
                sources: dict[Any, _Slot] = {s.child.connection: s for s in self._slots.values()}
                parent = [sys.stdin] if self._plan.flags.attached and not self._is_stopping else []
                until = min([next_check, *self._starts_due.values()])
                for source in wait([signals, *parent, *sources], until - time.monotonic()):  # type: ignore[list-item]
                    if source in sources:
                        self._hear(sources[source])
                    elif not self._is_stopping:
                        self._stop()
                        if source == signals:
                            os.read(signals, 1)
                    elif source == signals and os.read(signals, 1)[0] != signal.SIGHUP:
                        return 1  # asked twice; a closing terminal may send SIGHUP twice by itself
                if time.monotonic() >= next_check:
                    next_check = time.monotonic() + _CHECK_SECONDS
                    self._check()
        finally:
            for slot in self._slots.values():
                slot.child.process.kill()
                slot.child.end()
        self._sync_abandoned_journals()
        return self._status

    def _sync_abandoned_journals(self) -> None:
        """A process that was killed just before the stop, or during it, has not synced its own."""
        if self._state is None or (self._plan.flags.attached and not self._plan.flags.state_dir):
            return
        for path in journals_in(self._state.path):
            try:
                JournalFile(path).sync_if_abandoned()
            except (OSError, ValueError) as error:
                log.error("the journal %s could not be synced: %s", path, error)
                self._status = 1

    def _start_those_due(self) -> None:
        # A process that outlives a killed supervisor by a moment keeps the next server out.
        descriptors = [self._plan.ledger_descriptor, *([self._state.lock] if self._state else [])]
        for number in [n for n, due in self._starts_due.items() if due <= time.monotonic()]:
            try:
                heartbeats = self._ledger.get(HEARTBEATS, number)
                self._slots[number] = _Slot(self._plan, number, descriptors, heartbeats)
                del self._starts_due[number]
            except OSError as error:
                if not self._has_announced:
                    raise CannotStart(f"a server process could not be started: {error}") from error
                log.error("server process %d could not be started: %s", number, error)
                self._starts_due[number] = time.monotonic() + _CHECK_SECONDS

    def _hear(self, slot: _Slot) -> None:
        try:
            message = slot.child.connection.recv()
        except (EOFError, OSError):
            self._note_ending(slot)
            return
        if isinstance(message, CannotStart):
            if not self._has_announced:
                raise message
            slot.cause = f"could not start ({message})"
            return
        slot.is_ready, slot.web_url, self._failed_starts = True, message, 0
        ready = [each for _, each in sorted(self._slots.items()) if each.is_ready]
        if len(ready) == self._plan.processes and not self._has_announced:
            self._has_announced = True
            addresses = self._plan.addresses[: self._plan.flags.fronts or 1]
            lines = [f"listening on {address}" for address in addresses]
            lines += [f"web on {each.web_url}" for each in ready if each.web_url]
            with contextlib.suppress(OSError):  # nobody may be reading
                print(*lines, sep="\n", flush=True)

    def _note_ending(self, slot: _Slot) -> None:
        del self._slots[slot.number]
        ending, status = slot.child.end(), slot.child.process.returncode
        if self._is_stopping:
            if status < 0:
                log.warning("server process %d %s during the stop", slot.number, ending)
            # Its journals are whole even if it was killed. Status 1 says that it lost a session.
            self._status |= slot.is_ready and status > 0
            return
        has_run = self._ledger.get(HEARTBEATS, slot.number) > slot.heartbeats_at_start
        was_killed = status == -signal.SIGKILL and slot.cause is None
        if not (self._has_announced or has_run or was_killed):
            raise CannotStart(f"a server process {slot.cause or ending} before it was ready")
        log.warning("server process %d %s; restarting it", slot.number, slot.cause or ending)
        self._ledger.add(RESTARTS, 1)
        self._failed_starts += not slot.is_ready
        self._starts_due[slot.number] = time.monotonic() + min(2.0, 0.05 * self._failed_starts**2)

    def _check(self) -> None:
        if self._state is not None:
            self._state.renew()
        for slot in self._slots.values():
            before, slot.heartbeats = slot.heartbeats, self._ledger.get(HEARTBEATS, slot.number)
            if slot.heartbeats != before:
                slot.watchdog.note_progress()
            elif cause := slot.watchdog.verdict(
                is_loading=slot.heartbeats == slot.heartbeats_at_start,
                can_recover=not self._ledger.get(UNRECOVERABLE, slot.number),
            ):
                slot.cause = cause
                slot.child.process.kill()

    def _stop(self) -> None:
        log.info("stopping")
        self._is_stopping = True
        self._starts_due.clear()
        for slot in self._slots.values():
            slot.tell("stop")
