"""Snapshots: one agent's State, with what it is a state of, in an envelope.

`content.py` describes format 3. Formats 1 and 2 have the same entries in a protobuf message. In
format 1 an Atari console is a save of ale-py, as it still is with that emulator, and the simulation
converts those.
"""

import json
from typing import Any

import numpy as np

from tickwire_engine.options import DEFAULTS, NOT_COMPARED_AT_RESTORE
from tickwire_engine.simulations.simulation import Simulation, State, blobs
from tickwire_engine.snapshots import content
from tickwire_engine.snapshots.envelope import Envelope
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Work

ENVELOPE = Envelope(b"TICKSNAP", version=3)
# Enough for the emulator's states, the stack of a batch that will be refused, and replayed ticks.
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
        self._head: dict[str, Any] = {
            "game": spec.game.name,
            "emulator": spec.description.emulator,
            "rom_hash": spec.description.rom_hash,
            "options": {
                k: _as_json(v) for k, v in options.items() if k not in NOT_COMPARED_AT_RESTORE
            },
        }

    def encode(self, state: State, row: int) -> bytes:
        entries = {
            name: np.frombuffer(column[row], np.uint8)
            if column.dtype == object
            else column[row, ...]
            for name, column in state.items()
        }
        return ENVELOPE.seal(content.pack(self._head, entries))

    def decode(self, snapshot: bytes) -> Work[State]:
        """Raises ValueError with the cause, worded to follow "the snapshot"."""
        if self._last_decoded is not None and self._last_decoded[0] == snapshot:
            return self._last_decoded[1]
        data, unpack = ENVELOPE.open(snapshot, _MOST_BYTES), content.unpack
        if ENVELOPE.version_of(snapshot) < 3:
            from tickwire_engine.snapshots.version_2 import unpack  # it imports protobuf
        try:
            head, entries = unpack(data)
        except ValueError as error:
            raise ValueError(f"is malformed: {error}") from error
        self._check_origin(head)
        if head["emulator"] != self._head["emulator"]:
            entries |= yield from self._simulation.convert(head["emulator"], entries)
        state = {name: self._column(entries, name) for name in self._example}
        self._last_decoded = snapshot, state
        return state

    def _check_origin(self, head: dict[str, Any]) -> None:
        for name, label in (("game", "game"), ("rom_hash", "ROM")):
            if head[name] != self._head[name]:
                raise ValueError(
                    f"is from the {label} {head[name][:80]}, and this environment has "
                    f"{self._head[name]}; restore it into one with the same {label}"
                )
        for name, ours in self._head["options"].items():
            # A snapshot that is older than an option has that option's default.
            theirs = head["options"].get(name, _as_json(DEFAULTS[name]))
            if theirs != ours:
                raise ValueError(
                    f"was taken with {name}={theirs!r:.80}, and this environment has "
                    f"{name}={ours!r}; restore it into one with the same options"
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
        if array.dtype == bool and array.view(np.uint8).max(initial=0) > 1:
            raise ValueError(f"is malformed: its {name} is neither true nor false")
        return array[None]


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value))
