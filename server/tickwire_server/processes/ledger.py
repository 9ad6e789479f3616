"""Named numbers in shared memory, through which limits and metrics cover the whole server."""

import contextlib
import fcntl
import mmap
import os
from collections.abc import Iterator

_MOST_NAMES, _NAME_BYTES, _NUMBER_BYTES = 128, 64, 8
_NAMES_BYTES = _MOST_NAMES * _NAME_BYTES


class Ledger:
    """A table with a column for each name, and a row for each process, which only it writes.

    The supervisor makes the file and has the last row. A row outlives its process.
    """

    def __init__(self, descriptor: int, processes: int, own_row: int) -> None:
        size = _NAMES_BYTES + (processes + 1) * _MOST_NAMES * _NUMBER_BYTES
        os.ftruncate(descriptor, size)
        self._descriptor, self._memory = descriptor, mmap.mmap(descriptor, size)
        numbers = memoryview(self._memory)[_NAMES_BYTES:].cast("d")
        self._rows = [numbers[at : at + _MOST_NAMES] for at in range(0, len(numbers), _MOST_NAMES)]
        self._own_row = self._rows[own_row]
        self._columns: dict[str, int] = {}
        self._is_locked = False

    def add(self, name: str, amount: float) -> None:
        self._own_row[self._columns.get(name) or self._column(name)] += amount

    def set(self, name: str, value: float) -> None:
        self._own_row[self._column(name)] = value

    def get(self, name: str, process: int) -> float:
        return self._rows[process][self._column(name)]

    def total(self, name: str) -> float:
        column = self._column(name)
        return sum(row[column] for row in self._rows)

    def names(self) -> list[str]:
        slots = (self._memory[at : at + _NAME_BYTES] for at in range(0, _NAMES_BYTES, _NAME_BYTES))
        return [slot.rstrip(b"\0").decode() for slot in slots if slot[0]]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out of their own `locked` blocks. A killed process lets go."""
        if self._is_locked:
            yield
            return
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        self._is_locked = True
        try:
            yield
        finally:
            self._is_locked = False
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN)

    def _column(self, name: str) -> int:
        if name not in self._columns:
            with self.locked():
                if name not in (names := self.names()):
                    at = len(names) * _NAME_BYTES
                    self._memory[at : at + _NAME_BYTES] = name.encode().ljust(_NAME_BYTES, b"\0")
                self._columns[name] = self.names().index(name)
        return self._columns[name]
