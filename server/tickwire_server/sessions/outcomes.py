"""From a session's table to serialized `Outcome`s. Frames are only copied here, never worked on."""

import numpy as np

from tickwire._shared.rows import Rows, all_ones
from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST, Final, Frames, Info, Outcome
from tickwire.v1.tensor import pack
from tickwire.v1.tensor_pb2 import Tensor
from tickwire_server.sessions.encoding import Parts, field, raw, tensor
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import Table


class OutcomeWriter:
    def __init__(self, spec: SessionSpec, table: Table, tensors: bool, plain: bool) -> None:
        self._table = table
        self._options = spec.options
        self._agents = np.arange(spec.agents)
        self._tensors = tensors
        self._plain = plain
        self._step = {name: getattr(table, name) for name in ("rewards", "terminated", "truncated")}

    def outcome(self, rows: Rows, wire: int, with_final: bool) -> Parts:
        table = self._table
        if wire in (WIRE_NEWEST, WIRE_DELTA):
            parts = field(Outcome.FRAMES_FIELD_NUMBER, self._frames(rows, wire))
        else:
            parts = self.observations(
                Outcome.OBSERVATIONS_FIELD_NUMBER, table.stacks.last(rows, table.stacks.depth)
            )
        parts += self._lists(Outcome, self._step, rows)
        parts += field(Outcome.INFO_FIELD_NUMBER, self._info(table.info, rows))
        if with_final and len(
            ends := (table.terminated[rows] | table.truncated[rows]).nonzero()[0]
        ):
            agents = self._agents[rows][ends]
            final: Parts = [Final(positions=ends.tolist()).SerializeToString()]
            final += self.observations(Final.OBSERVATIONS_FIELD_NUMBER, table.final_stacks[agents])
            final += field(Final.INFO_FIELD_NUMBER, self._info(table.final_info, agents))
            parts += field(Outcome.FINAL_FIELD_NUMBER, final)
        return parts

    def observations(self, number: int, stacks: np.ndarray) -> Parts:
        observations = stacks if self._options.stack else stacks[:, 0]
        if not self._plain:
            return tensor(number, observations)
        pack(observations, numbers := Tensor(), plain=True)
        return field(number, [numbers.SerializeToString()])

    def _lists(
        self, kind: type[Outcome | Info | Frames], columns: dict[str, np.ndarray], rows: Rows
    ) -> Parts:
        listed = () if self._tensors else kind.DESCRIPTOR.fields_by_name
        lists = {name: column[rows].tolist() for name, column in columns.items() if name in listed}
        parts: Parts = [kind(**lists).SerializeToString()] if lists else []
        for name, column in columns.items():
            if name not in lists:
                parts += tensor(kind.TENSORS_FIELD_NUMBER, column[rows], key=name)
        return parts

    def _info(self, info: dict[str, np.ndarray], rows: Rows) -> Parts:
        parts = self._lists(Info, info, rows)
        if self._options.tick_rewards:
            ticks = info["ticks"][rows]
            longest = ticks.max()
            played = np.arange(longest) < ticks[:, None]
            rewards = np.where(played, self._table.tick_rewards[rows, :longest], 0.0)
            column = rewards if self._tensors else rewards.ravel()
            parts += self._lists(Info, {"tick_rewards": column}, slice(None))
        return parts

    def _frames(self, rows: Rows, wire: int) -> Parts:
        table, agents = self._table, self._agents[rows]
        columns = {"counts": table.counts, "replace": table.replace}
        data: Parts
        if wire == WIRE_DELTA:
            columns["sizes"] = table.sizes
            each = zip(agents.tolist(), table.sizes[rows].tolist(), strict=True)
            blocks, row = table.blocks.data.cast("B"), table.blocks.strides[0]
            data = [blocks[agent * row : agent * row + size] for agent, size in each]
        elif all_ones(counts := table.counts[rows]):
            data = [raw(table.stacks.last(rows, 1))]
        else:
            depth = table.stacks.depth
            fresh = np.arange(depth) >= depth - counts[:, None]
            data = [raw(table.stacks.frames[table.stacks.slots(rows, depth)[fresh]])]
        return self._lists(Frames, columns, rows) + field(Frames.DATA_FIELD_NUMBER, data)
