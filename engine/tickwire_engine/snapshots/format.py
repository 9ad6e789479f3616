"""The snapshot format: one agent's State as a `SavedAgent` message in an envelope.

Version 2 holds the Atari core's state as it is. Version 1 held a save of ale-py, as sessions on
that emulator still do, and the simulation converts those.
"""

import numpy as np
from google.protobuf.message import DecodeError

from tickwire.v1 import options as option_codec
from tickwire.v1.stored_pb2 import SavedAgent
from tickwire.v1.tensor import pack, unpack
from tickwire_engine.options import NOT_COMPARED_AT_RESTORE, EffectiveOptions
from tickwire_engine.simulations.simulation import Simulation, State, blobs
from tickwire_engine.snapshots.envelope import Envelope
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Work

ENVELOPE = Envelope(b"TICKSNAP", version=2)
# Room for the emulator's states, the stack of a session that will be refused, and a run-up.
_MOST_BYTES = 64 * 1024 * 1024


class SnapshotFormat:
    """Encodes and decodes one batch's snapshots."""

    def __init__(
        self, spec: BatchSpec, example: State, defaults: State, simulation: Simulation
    ) -> None:
        """`example` is any one agent's state, which shows the layout that the others must have.

        `defaults` stands in for the entries that older snapshots lack.
        """
        self._example, self._defaults, self._simulation = example, defaults, simulation
        # A restore checks a snapshot and then loads it, and a planner restores one many times.
        self._last_decoded: tuple[bytes, State] | None = None
        options = spec.options.as_dict()
        self._options = {k: v for k, v in options.items() if k not in NOT_COMPARED_AT_RESTORE}
        self._head = SavedAgent(
            game=spec.game.name,
            emulator=spec.description.emulator,
            rom_hash=spec.description.rom_hash,
            options=option_codec.to_message(self._options),
        )

    def encode(self, state: State, row: int) -> bytes:
        saved = SavedAgent()
        saved.CopyFrom(self._head)
        for name, column in state.items():
            value = column[row]
            array = np.frombuffer(value, np.uint8) if column.dtype == object else np.asarray(value)
            pack(array, saved.state[name])
        return ENVELOPE.seal(saved.SerializeToString(deterministic=True))

    def decode(self, snapshot: bytes) -> Work[State]:
        """Raises ValueError with the cause, worded to follow "the snapshot"."""
        if self._last_decoded is not None and self._last_decoded[0] == snapshot:
            return self._last_decoded[1]
        try:
            saved = SavedAgent.FromString(ENVELOPE.open(snapshot, _MOST_BYTES))
        except DecodeError as error:
            raise ValueError("is malformed: it holds no agent") from error
        self._check_origin(saved)
        try:
            entries = {name: unpack(tensor) for name, tensor in saved.state.items()}
        except ValueError as error:
            raise ValueError(f"is malformed: {error}") from error
        if saved.emulator != self._head.emulator:
            entries |= yield from self._simulation.convert(saved.emulator, entries)
        state = {name: self._column(entries, name) for name in self._example}
        self._last_decoded = snapshot, state
        return state

    def _check_origin(self, saved: SavedAgent) -> None:
        for name, label in (("game", "game"), ("rom_hash", "ROM")):
            theirs, ours = getattr(saved, name), getattr(self._head, name)
            if theirs != ours:
                raise ValueError(
                    f"is from the {label} {theirs[:80]}, and this session has {ours}; "
                    f"restore it into a session with the same {label}"
                )
        if saved.options == self._head.options:
            return
        options = option_codec.from_message(saved.options)
        for name, ours in self._options.items():
            theirs = options.get(name, EffectiveOptions.model_fields[name].default)
            if theirs != ours:
                raise ValueError(
                    f"was taken with {name}={theirs!r}, and this session has {name}={ours!r}; "
                    "restore it into a session with the same options"
                )

    def _column(self, entries: State, name: str) -> np.ndarray:
        if name not in entries:
            if name in self._defaults:
                return self._defaults[name]
            raise ValueError(f"is malformed: it lacks its {name}")
        array, example = entries[name], self._example[name]
        if example.dtype == object:
            return blobs([array.tobytes()])
        if array.dtype != example.dtype or array.shape != example.shape[1:]:
            raise ValueError(f"is malformed: its {name} has the wrong shape or type")
        return array[None]
