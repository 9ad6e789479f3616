"""Two commands beyond the engine's, which save and load a whole batch for its journal.

They store groups of agents as arrays. A snapshot for each would take minutes for the largest batch.
"""

from typing import Any, NamedTuple

import numpy as np

from tickwire.v1.stored_pb2 import SavedGroup
from tickwire.v1.tensor import pack, unpack
from tickwire_engine.batch import Batch
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.simulation import State, blobs
from tickwire_engine.snapshots.envelope import Envelope
from tickwire_engine.threads import Work

_ENVELOPE = Envelope(b"TICKGRUP", version=1)
_GROUP_BYTES = 2 << 20  # a group of this size is saved in a few milliseconds
_MOST_BYTES = 2**31 - 1


class Save(NamedTuple):
    """Gives a list of sealed SavedGroup messages, for the agents that have been reset."""


class Load(NamedTuple):
    """Takes what Save gave."""

    groups: list[bytes]


def start(batch: Batch, command: Any) -> Work[Any]:
    if isinstance(command, Save):
        return _save(batch)
    if isinstance(command, Load):
        return _load(batch, command.groups)
    return batch.start(command)


def _save(batch: Batch) -> Work[list[bytes]]:
    spec, started, groups = batch.spec, np.flatnonzero(batch.started), []
    size = _GROUP_BYTES // (spec.game.spec.snapshot_bytes + spec.observation_bytes) or 1
    for part in batch.saver.slices(len(started), size):
        group = SavedGroup(
            agents=started[part].tolist(),
            emulator=spec.description.emulator,
            rom_hash=spec.description.rom_hash,
        )
        # One agent's stack may be 50 MB, so other clients get a turn between its copies.
        for name, column in batch.saver.save(started[part]).items():
            if column.nbytes > _GROUP_BYTES:
                yield None
            if column.dtype == object:
                group.blobs[name].values.extend(column)
            else:
                pack(column, group.tensors[name])
        yield None
        serialized = group.SerializeToString()
        yield None
        groups.append(_ENVELOPE.seal(serialized))
        yield None
    return groups


def _load(batch: Batch, groups: list[bytes]) -> Work[None]:
    description = batch.spec.description
    for sealed in groups:
        group = SavedGroup.FromString(_ENVELOPE.open(sealed, _MOST_BYTES))
        if (group.emulator, group.rom_hash) != (description.emulator, description.rom_hash):
            raise InvalidRequest(
                f"it was saved by {group.emulator} with the ROM {group.rom_hash}, and this server "
                f"has {description.emulator} with {description.rom_hash}"
            )
        agents = batch.agents_in(np.array(group.agents[:]))
        state: State = {n: v.repeat(len(agents), 0) for n, v in batch.saver.defaults.items()}
        state |= {name: unpack(tensor) for name, tensor in group.tensors.items()}
        state |= {name: blobs(each.values[:]) for name, each in group.blobs.items()}
        batch.saver.check(state, "its checkpoint is malformed")
        yield from batch.saver.load(agents, state)
        batch.started[agents] = True
        yield None
