"""One session's journal: a file with a checkpoint, and the changes since.

The format, with every number little-endian:

    8 bytes    "TICKJRNL"
    4 bytes    the format's version
    8 bytes    the committed length of the whole file
    16 bytes   an id of the machine's boot in which it was written, or zeros once it is synced
    4 bytes    CRC-32 of the records up to the committed length, and then of the fields above
    records    each a 4-byte length and that many bytes. The first is the checkpoint.

A change is committed by two writes: its record at the end, and then the header. The kernel keeps
what a killed process wrote, so nothing is synced while the server runs. On reading:

- Bytes past the committed length belong to a request that was never answered, and are ignored.
- A file that is too short, or fails its checksum, may lack an answered request. It is refused.
- So is one from an earlier boot that was not synced, since the disk may hold any older version.

A checkpoint starts a new file, NAME.next. Once that is whole, NAME.journal is deleted and the new
file takes its name. So a reader uses NAME.journal if there is one, and otherwise NAME.next. One
rename over the old file would do too, but it makes ext4 write every checkpoint to the disk.
"""

import contextlib
import functools
import hashlib
import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import psutil

SUFFIX, NEXT_SUFFIX = ".journal", ".next"
_KIND, _VERSION = b"TICKJRNL", 1
_FIELDS, _NUMBER = struct.Struct("<8sIQ16s"), struct.Struct("<I")
_HEADER_BYTES = _FIELDS.size + _NUMBER.size
_SYNCED = bytes(16)


@functools.cache
def _boot_id() -> bytes:
    linux = Path("/proc/sys/kernel/random/boot_id")
    text = linux.read_text() if linux.exists() else str(psutil.boot_time())
    return hashlib.sha256(text.encode()).digest()[: len(_SYNCED)]


class JournalFile:
    """Reads and writes the journal at `path`. Every method but `delete` may raise OSError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._next_path = path.with_suffix(NEXT_SUFFIX)
        self._descriptor: int | None = None
        self._checksum = 0
        self._before_last_append = 0, 0

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None

    def read(self) -> list[bytes]:
        """Returns the records. Raises ValueError with the cause, worded to follow "the journal"."""
        if not self.path.exists():
            self._next_path.rename(self.path)
        data = memoryview(self.path.read_bytes())
        if len(data) < _HEADER_BYTES:
            raise ValueError(f"is cut short: it has only {len(data)} bytes")
        kind, version, size, boot = _FIELDS.unpack_from(data)
        if kind != _KIND:
            raise ValueError("was not made by Tickwire, or its first bytes were altered")
        if version > _VERSION:
            raise ValueError(
                f"is in format {version}, and this server reads up to {_VERSION}; "
                "upgrade the server"
            )
        if len(data) < size:
            raise ValueError(f"is cut short: it has {len(data):,} of {size:,} bytes")
        checksum = zlib.crc32(data[_HEADER_BYTES:size])
        if _NUMBER.unpack_from(data, _FIELDS.size) != (zlib.crc32(data[: _FIELDS.size], checksum),):
            raise ValueError("was altered: its checksum does not match")
        if boot not in (_SYNCED, _boot_id()):
            raise ValueError("was in use when its machine went down, so it may lack the last steps")
        records, at = [], _HEADER_BYTES
        while at < size:
            start = at + _NUMBER.size
            at = start + _NUMBER.unpack_from(data, at)[0]
            records.append(bytes(data[start:at]))
        return records

    def start(self, checkpoint: Sequence[bytes | memoryview]) -> None:
        """Replaces the whole journal, or if that fails, keeps the old one.

        The checkpoint comes in parts, to spare a large copy.
        """
        old = self._descriptor, self.size, self._checksum
        new = os.open(self._next_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            self._descriptor, self.size, self._checksum = new, _HEADER_BYTES, 0
            for part in (_NUMBER.pack(sum(map(len, checkpoint))), *checkpoint):
                self._extend(part)
            self._commit(_boot_id())
            self.path.unlink(missing_ok=True)
        except OSError:
            self._descriptor, self.size, self._checksum = old
            os.close(new)
            self._next_path.unlink()
            raise
        if old[0] is not None:
            os.close(old[0])
        self._next_path.rename(self.path)

    def append(self, record: bytes) -> None:
        self._before_last_append = self.size, self._checksum
        self._extend(_NUMBER.pack(len(record)) + record)
        self._commit(_boot_id())

    def undo_append(self) -> None:
        self.size, self._checksum = self._before_last_append
        self._commit(_boot_id())

    def sync_and_close(self) -> None:
        """For a planned stop. The journal then outlasts a restart of the machine too."""
        assert self._descriptor is not None
        os.fsync(self._descriptor)
        self._commit(_SYNCED)
        os.fsync(self._descriptor)
        self.path.stat()  # the writes succeed even if someone has deleted the file
        sync_folder(self.path.parent)
        self.close()

    def sync_if_abandoned(self) -> None:
        """Syncs a journal whose process was killed. Raises ValueError as `read` does."""
        if not self.path.exists():
            self._next_path.rename(self.path)
        with self.path.open("rb") as file:
            if file.read(_FIELDS.size).endswith(_SYNCED):
                return
        self.size, self._checksum = _HEADER_BYTES, 0
        for record in self.read():
            self.size += _NUMBER.size + len(record)
            self._checksum = zlib.crc32(_NUMBER.pack(len(record)) + record, self._checksum)
        self._descriptor = os.open(self.path, os.O_WRONLY)
        self.sync_and_close()

    def close(self) -> None:
        if self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            os.close(descriptor)

    def delete(self) -> None:
        try:
            self._next_path.unlink(missing_ok=True)  # first, or it could be the only one left
            self.path.unlink(missing_ok=True)
        except OSError:  # a file that is open may be writable still, and an empty one is refused
            with contextlib.suppress(OSError):
                os.truncate(self.path if self._descriptor is None else self._descriptor, 0)
        with contextlib.suppress(OSError):
            self.close()

    def _extend(self, data: bytes | memoryview) -> None:
        self._write(data, self.size)
        self.size += len(data)
        self._checksum = zlib.crc32(data, self._checksum)

    def _commit(self, boot: bytes) -> None:
        fields = _FIELDS.pack(_KIND, _VERSION, self.size, boot)
        self._write(fields + _NUMBER.pack(zlib.crc32(fields, self._checksum)), 0)

    def _write(self, data: bytes | memoryview, offset: int) -> None:
        assert self._descriptor is not None
        written = os.pwrite(self._descriptor, data, offset)
        while written < len(data):  # on a full disk, it is the next write that says why
            written += os.pwrite(self._descriptor, memoryview(data)[written:], offset + written)


def journals_in(folder: Path) -> list[Path]:
    """Each by its usual name, even if a kill has left it as NAME.next."""
    found = (path for suffix in (SUFFIX, NEXT_SUFFIX) for path in folder.glob(f"*{suffix}"))
    return sorted({path.with_suffix(SUFFIX) for path in found})


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
