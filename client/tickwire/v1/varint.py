"""Protobuf's variable-length integers, for code that reads or writes messages without copying."""

_MOST_BYTES = 10


def encode(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def decode(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """The number at that offset, and the offset after it. Raises IndexError if it is cut short."""
    value = shift = 0
    while (byte := data[at]) > 0x7F and shift < 7 * (_MOST_BYTES - 1):
        value |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    return value | byte << shift, at + 1
