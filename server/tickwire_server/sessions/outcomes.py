"""From the engine's outcomes to serialized `Outcome` messages."""

import numpy as np

from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST, Final, Frames, Info, Outcome
from tickwire.v1.tensor import pack
from tickwire.v1.tensor_pb2 import Tensor
from tickwire_engine import delta
from tickwire_engine import outcome as engine
from tickwire_engine.rows import all_ones, any_true
from tickwire_engine.spec import BatchSpec
from tickwire_server.sessions.encoding import LARGE, Parts, field, raw, tensor, tensor_head

_OBSERVATIONS = Outcome.OBSERVATIONS_FIELD_NUMBER


class OutcomeWriter:
    """Writes one session's outcomes, as views of their arrays that the caller joins."""

    def __init__(self, spec: BatchSpec, tensors: bool, plain: bool) -> None:
        self._tensors, self._plain = tensors, plain
        self._depth = spec.options.stack or 1
        self._frame_bytes = spec.observation_bytes // self._depth
        self._stacks_ticks = spec.options.stack_over == "ticks"
        self._has_players = spec.description.players > 1
        # Each agent's newest frame, the base of its next delta. Only replies that are deltas
        # keep it current, so the other wires neither copy frames nor touch its memory.
        self._bases = np.zeros((spec.agents, self._frame_bytes), np.uint8)
        self._has_base = np.zeros(spec.agents, bool)
        self._has_had_bases = False

    def outcome(
        self, outcome: engine.Outcome, agents: np.ndarray, wire: int, replace: bool
    ) -> Parts:
        """With `replace`, each agent's first entry has its whole stack, whatever the wire."""
        if wire in (WIRE_NEWEST, WIRE_DELTA):
            frames = self._frames(outcome, agents, wire == WIRE_DELTA, replace)
            parts = field(Outcome.FRAMES_FIELD_NUMBER, frames)
        else:
            parts = self.observations(_OBSERVATIONS, outcome.observations)
        if self._has_had_bases or wire == WIRE_DELTA:
            self._has_base[agents], self._has_had_bases = wire == WIRE_DELTA, True
        signals = {
            "rewards": outcome.rewards,
            "terminated": outcome.terminated,
            "truncated": outcome.truncated,
        }
        parts += self._lists(Outcome, signals)
        parts += field(Outcome.INFO_FIELD_NUMBER, self._info(outcome.info))
        if outcome.final is not None and any_true(outcome.final["mask"]):
            parts += field(Outcome.FINAL_FIELD_NUMBER, self._final(outcome.final))
        return parts

    def observations(self, number: int, observations: np.ndarray) -> Parts:
        if not self._plain:
            return tensor(number, observations)
        pack(observations, numbers := Tensor(), plain=True)
        return field(number, [numbers.SerializeToString()])

    def set_bases(self, agents: np.ndarray, observations: np.ndarray) -> None:
        """After a recovery, so that replies are rebuilt as they were."""
        self._bases[agents] = self._as_bytes(observations)[:, -1]
        self._has_base[agents] = self._has_had_bases = True

    def _frames(
        self, outcome: engine.Outcome, agents: np.ndarray, is_delta: bool, replace_all: bool
    ) -> Parts:
        stacks, depth = self._as_bytes(outcome.observations), self._depth
        replace = outcome.info["first"]
        if self._has_players:
            # A player who is not due has no new frame, while a stack of ticks moves on for all.
            replace = replace | (outcome.info["ticks"] == 0) | self._stacks_ticks
        if replace_all or is_delta:
            replace = replace.copy()
            replace[: len(agents)] |= replace_all or ~self._has_base[agents]
        counts = np.ones(len(stacks), np.int32)
        if self._stacks_ticks:
            counts[:] = np.clip(outcome.info["ticks"], 1, depth)
        counts[replace] = depth
        columns = {"counts": counts, "replace": replace}
        data: Parts
        if is_delta:
            columns["sizes"], blocks = delta.encode(stacks, counts, replace, self._bases, agents)
            data = [blocks.data]
        elif self._frame_bytes >= LARGE:
            memory, size, frame = raw(stacks), depth * self._frame_bytes, self._frame_bytes
            pairs = zip(range(size, len(memory) + 1, size), counts.tolist(), strict=True)
            data = [memory[end - count * frame : end] for end, count in pairs]
        elif all_ones(counts):
            data = [raw(stacks[:, -1])]
        else:
            data = [raw(stacks[np.arange(depth) >= depth - counts[:, None]])]
        return self._lists(Frames, columns) + field(Frames.DATA_FIELD_NUMBER, data)

    def _as_bytes(self, observations: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(observations).reshape(len(observations), self._depth, -1)
        return rows.view(np.uint8)

    def _final(self, final: engine.Info) -> Parts:
        positions = np.flatnonzero(final["mask"])
        info = {key: values[positions] for key, values in final.items() if key != "mask"}
        parts: Parts = [Final(positions=positions.tolist()).SerializeToString()]
        observations = np.stack(info.pop("obs"))
        parts += self.observations(Final.OBSERVATIONS_FIELD_NUMBER, observations)
        return parts + field(Final.INFO_FIELD_NUMBER, self._info(info))

    def _info(self, columns: engine.Info) -> Parts:
        """A hosted environment's own infos are serialized already, by its worker."""
        if engine.ENV_INFO not in columns:
            return self._lists(Info, columns)
        ours = dict(columns)
        each = (field(Info.ENV_INFO_FIELD_NUMBER, [own]) for own in ours.pop(engine.ENV_INFO))
        return [part for parts in each for part in parts] + self._lists(Info, ours)

    def _lists(self, kind: type[Outcome | Info | Frames], columns: dict[str, np.ndarray]) -> Parts:
        """Each column as the repeated field of its name, or as an entry of `tensors`."""
        parts: Parts = []
        if not self._tensors:
            fields = kind.DESCRIPTOR.fields_by_name
            lists = {
                name: each.ravel().tolist() for name, each in columns.items() if name in fields
            }
            columns = {name: each for name, each in columns.items() if name not in fields}
            parts.append(kind(**lists).SerializeToString())
        number = kind.TENSORS_FIELD_NUMBER
        for name, column in columns.items():
            parts += tensor_head(number, name, column.dtype, column.shape), column.tobytes()
        return parts
