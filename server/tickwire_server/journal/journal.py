"""When a session's journal gets a checkpoint, and what happens when its disk fails."""

import asyncio
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from tickwire_server.journal.file import JournalFile

log = logging.getLogger(__name__)

# A checkpoint is due once the changes since the last would take too long to replay, or have grown
# too large. Both bounds rise with a checkpoint's own cost, to keep that a small share of the work.
_LEAST_WORK_SECONDS, _WORK_PER_CHECKPOINT = 0.5, 50
_LEAST_CHANGE_BYTES, _CHANGE_BYTES_PER_CHECKPOINT_BYTE = 256 * 1024, 4
_RETRY_SECONDS = 5.0
_BYTES_FOR_A_THREAD = 16 << 20


class Journal:
    """One session's journal, which never fails a request. With no path it writes nothing.

    If a change cannot be written, it deletes the file, which would otherwise hold an older state.
    It then tries a new checkpoint every few seconds.
    """

    def __init__(self, path: Path | None, label: str) -> None:
        self.file = None if path is None else JournalFile(path)
        self.failure: str | None = None  # why the last write failed
        self.is_being_replaced = False  # by another thread
        self._label = label
        self._checkpoint_seconds = float("inf")
        self._work_left, self._most_bytes, self._retry_at = 0.0, 0, 0.0

    @property
    def is_whole(self) -> bool:
        return self.file is not None and self.file.is_open

    def append(self, record: bytes) -> None:
        if self.file is not None and self.file.is_open:
            try:
                self.file.append(record)
            except OSError as error:
                self._discard(error)

    def undo_append(self) -> None:
        if self.file is not None and self.file.is_open:
            try:
                self.file.undo_append()
            except OSError as error:
                self._discard(error)

    def needs_checkpoint(self, work_seconds: float) -> bool:
        """Call it after each change. After True it says False until a checkpoint or a failure."""
        if self.file is None:
            return False
        self._work_left -= work_seconds
        if time.monotonic() < self._retry_at:
            return False
        if self._work_left > 0 and self.file.size < self._most_bytes and self.file.is_open:
            return False
        self._retry_at = float("inf")
        return True

    async def start_anew(self, checkpoint: Sequence[bytes | memoryview], began: float) -> None:
        """`began` is the `perf_counter` at which work on the checkpoint began."""
        if (file := self.file) is None:
            return
        try:
            if sum(map(len, checkpoint)) < _BYTES_FOR_A_THREAD:
                file.start(checkpoint)
            else:
                self.is_being_replaced = True
                await asyncio.to_thread(file.start, checkpoint)
        except (OSError, RuntimeError) as error:  # the second if no thread could be started
            self.note_failed_checkpoint(error)
            return
        finally:
            self.is_being_replaced = False
        if self.failure is not None:
            log.warning("%s has a journal again", self._label)
        # One that seems much slower than the last was probably kept waiting for a core.
        seconds = min(time.perf_counter() - began, 2 * self._checkpoint_seconds + 0.01)
        self._checkpoint_seconds, self._retry_at, self.failure = seconds, 0.0, None
        self._work_left = max(_LEAST_WORK_SECONDS, _WORK_PER_CHECKPOINT * seconds)
        changes = max(_LEAST_CHANGE_BYTES, _CHANGE_BYTES_PER_CHECKPOINT_BYTE * file.size)
        self._most_bytes = file.size + changes

    def note_failed_checkpoint(self, error: Exception) -> None:
        if not self.is_whole:
            self._discard(error)
        elif self._note_failure(error):
            log.error("%s has no new checkpoint, since %s", self._label, self.failure)

    def sync_and_close(self) -> bool:
        """Returns whether a whole journal is on the disk. Nothing is written after this."""
        if self.file is None or not self.file.is_open:
            return False
        try:
            self.file.sync_and_close()
        except OSError as error:
            self._discard(error)
            return False
        self.file = None
        return True

    def delete(self) -> None:
        if self.file is not None:
            self.file.delete()

    def _discard(self, error: Exception) -> None:
        was_whole = self.is_whole
        self.delete()
        if self._note_failure(error) or was_whole:
            log.error("%s cannot be recovered for now, since %s", self._label, self.failure)

    def _note_failure(self, error: Exception) -> bool:
        """Returns whether it is the first since the last checkpoint."""
        assert self.file is not None
        is_first, cause = self.failure is None, getattr(error, "strerror", None) or repr(error)
        self.failure = f"its journal could not be written to {self.file.path.parent}: {cause}"
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        return is_first
