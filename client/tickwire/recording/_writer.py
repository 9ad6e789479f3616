"""Appends episodes to a recording file, and loses none to a failed or interrupted write."""

import contextlib
import os
import warnings
from pathlib import Path
from typing import Any

from tickwire import InvalidRequest, TickwireError
from tickwire.recording._file import encode_header, encode_options


class Entry:
    """An episode's place in the file. Adding the same entry twice writes it once."""

    is_written = False


class RecordingWriter:
    """The file of one recorder. `env_id` and `options` are those of its header.

    Entries wait in memory until they are synced to disk. Each attempt writes all that wait, from
    the end of the last whole episode, and so overwrites what a failed attempt left behind.
    """

    def __init__(
        self, path: str | os.PathLike[str], source: str, env_id: str, options: dict[str, Any]
    ) -> None:
        self.path, self.env_id, self.options = Path(path).absolute(), env_id, options
        self.process = os.getpid()
        try:
            header = encode_header(env_id, options, source)
        except ValueError as error:
            raise InvalidRequest(f"this {env_id} cannot be recorded: {error}") from None
        # The size of the file's whole part, and what waits. One assignment changes both.
        self._state: tuple[int, dict[Entry, bytes]] = 0, {Entry(): header}
        self._is_failing = False
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            raise InvalidRequest(
                f"cannot start the recording {path}: {error.strerror}; name a new file"
            ) from error
        try:
            self._write()
        except OSError as error:
            self._file.close()
            self.path.unlink()
            raise InvalidRequest(f"cannot start the recording {path}: {error.strerror}") from error

    def has_options(self, options: dict[str, Any]) -> bool:
        """Whether they are those of the header."""
        if options.get("env_kwargs") or "idle_action" in options:  # these may hold arrays
            return encode_options(options) == encode_options(self.options)
        return options == self.options

    def add(self, entry: Entry, data: bytes) -> None:
        if not entry.is_written:
            self._state[1][entry] = data

    def flush(self) -> None:
        """A failure is only a warning, since the episodes stay in memory for the next attempt."""
        try:
            self._write()
            self._is_failing = False
        except OSError as error:
            was_failing, self._is_failing = self._is_failing, True
            if not was_failing:
                warnings.warn(
                    f"cannot write to {self.path}: {error.strerror}. The recorder keeps the "
                    "episodes in memory, and tries again as each episode ends and at close()",
                    stacklevel=2,
                )

    def close(self) -> None:
        """If this raises, the episodes stay in memory, and it can be called again."""
        if self.process == os.getpid():  # a forked child leaves its parent's file alone
            try:
                self._write()
            except OSError as error:
                raise TickwireError(
                    f"{len(self._state[1])} episode(s) could not be written to {self.path}: "
                    f"{error.strerror}. Make room, and call the recorder's close() again"
                ) from error
        self._file.close()

    def _write(self) -> None:
        size, waiting = self._state
        if not waiting:
            return
        data = b"".join(waiting.values())
        try:
            self._file.seek(size)
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
            os.fsync(self._file.fileno())
        except OSError:
            with contextlib.suppress(OSError):
                self._file.truncate(size)
            raise
        for entry in waiting:
            entry.is_written = True
        self._state = size + len(data), {}
