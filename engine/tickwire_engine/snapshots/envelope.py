"""The wrapping of snapshots and other stored things: a kind, a version and a checksum.

8 bytes   the kind, such as "TICKSNAP"
4 bytes   the format version, little-endian like the two lengths
8 bytes   the length of the block
8 bytes   the length of the content
...       the content, as one LZ4 block
32 bytes  SHA-256 of all the above
"""

import hashlib
import struct
from dataclasses import dataclass

import lz4.block

_HEADER = struct.Struct("<8sIQQ")
_DIGEST_BYTES = 32


@dataclass(frozen=True)
class Envelope:
    """One kind of stored thing, with the newest version of it that can be read."""

    kind: bytes
    version: int

    def seal(self, content: bytes) -> bytes:
        block: bytes = lz4.block.compress(content, store_size=False)
        sealed = _HEADER.pack(self.kind, self.version, len(block), len(content)) + block
        return sealed + hashlib.sha256(sealed).digest()

    def open(self, data: bytes, most_bytes: int) -> bytes:
        """Raises ValueError with the cause, worded to follow the thing's name."""
        if data[: len(self.kind)] != self.kind[: len(data)]:
            raise ValueError("was not made by Tickwire, or its first bytes were altered")
        if len(data) < _HEADER.size:
            raise ValueError(f"is cut short: it has only {len(data)} bytes")
        _, version, block_bytes, content_bytes = _HEADER.unpack_from(data)
        if version > self.version:
            raise ValueError(
                f"is in format {version}, and this Tickwire reads up to {self.version}; "
                "upgrade it where the games run"
            )
        end = _HEADER.size + block_bytes
        if len(data) < end + _DIGEST_BYTES:
            raise ValueError(f"is cut short: it has {len(data)} of {end + _DIGEST_BYTES} bytes")
        if hashlib.sha256(data[:end]).digest() != data[end:]:
            raise ValueError("was altered: its checksum does not match")
        if content_bytes > most_bytes:
            raise ValueError("is too large to be from an environment with these options")
        try:
            content: bytes = lz4.block.decompress(data[_HEADER.size : end], content_bytes)
        except lz4.block.LZ4BlockError as error:
            raise ValueError("is malformed: its content cannot be unpacked") from error
        return content

    @staticmethod
    def version_of(data: bytes) -> int:
        """Of something that `open` has accepted."""
        version: int = _HEADER.unpack_from(data)[1]
        return version
