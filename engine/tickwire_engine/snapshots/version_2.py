"""Reading the content of a snapshot in format 1 or 2, which is a protobuf message."""

from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError

from tickwire_engine.simulations.simulation import State
from tickwire_engine.snapshots.version_2_pb2 import SavedAgent

_DTYPES = dict(enumerate(("?", "u1", "<i4", "<i8", "<u8", "<f4", "<f8"), start=1))


def unpack(content: bytes) -> tuple[dict[str, Any], State]:
    """As `content.unpack`."""
    try:
        saved = SavedAgent.FromString(content)
    except DecodeError as error:
        raise ValueError("it holds no agent") from error
    options = MessageToDict(saved.options, preserving_proto_field_name=True)
    size = saved.options.screen_size
    options["screen_size"] = [size.width, size.height] if size.width else None
    options["stack"] = saved.options.stack or None
    head = {name: str(getattr(saved, name)) for name in ("game", "emulator", "rom_hash")}
    try:
        entries = {
            name: np.frombuffer(array.data, _DTYPES[array.dtype]).reshape(array.shape[:])
            for name, array in saved.state.items()
        }
    except (KeyError, ValueError) as error:
        raise ValueError("an array does not fit its type and shape") from error
    return head | {"options": options}, entries
