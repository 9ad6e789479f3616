"""From a table to serialized `Outcome`s. Frames are only pointed at here, never worked on."""

import numpy as np

from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST, Final, Frames, Info, Outcome
from tickwire.v1.tensor import pack
from tickwire.v1.tensor_pb2 import Tensor
from tickwire_engine.rows import Rows, all_ones, any_true
from tickwire_server.sessions.encoding import LARGE, Parts, field, raw, tensor, tensor_head
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import Table

_MOST_LAYOUTS = 64


class OutcomeWriter:
    """Reads one table in the front process: a Session's own, or that of one of its rollouts.

    The parts that it returns are views of the table, so they must be joined before it changes.
    """

    def __init__(self, spec: SessionSpec, table: Table, tensors: bool, plain: bool) -> None:
        self._table, self._options = table, spec.options
        self._tensors, self._plain = tensors, plain
        self._agents = np.arange(spec.agents)
        self._frame_memory = table.stacks.frames.data.cast("B")
        self._layouts: dict[tuple[int, int, int], tuple[Parts, Parts]] = {}

    def outcome(self, rows: Rows, wire: int, with_final: bool) -> Parts:
        table = self._table
        frame_lists, other_lists = self._all_lists(rows, wire)
        if wire in (WIRE_NEWEST, WIRE_DELTA):
            data = self._deltas(rows) if wire == WIRE_DELTA else self._newest(rows)
            frames = frame_lists + field(Frames.DATA_FIELD_NUMBER, data)
            parts = field(Outcome.FRAMES_FIELD_NUMBER, frames)
        else:
            parts = self._whole_stacks(rows)
        parts += other_lists
        if with_final and any_true(ended := table.terminated[rows] | table.truncated[rows]):
            agents = self._agents[rows][ended]
            final: Parts = [Final(positions=ended.nonzero()[0].tolist()).SerializeToString()]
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

    def _all_lists(self, rows: Rows, wire: int) -> tuple[Parts, Parts]:
        """Those of `Frames`, and the rest of the outcome's.

        As tensors of a run of agents, they are the same views at every step. Keeping those cuts
        the reply for 16 Atari agents from 37 µs to 16.
        """
        key = None
        if self._tensors and isinstance(rows, slice) and not self._options.tick_rewards:
            key = rows.start, rows.stop, wire
            if key in self._layouts:
                return self._layouts[key]
        table = self._table
        frames = {"counts": table.counts, "replace": table.replace}
        frames |= {"sizes": table.sizes} if wire == WIRE_DELTA else {}
        signals = {name: getattr(table, name) for name in ("rewards", "terminated", "truncated")}
        info = field(Outcome.INFO_FIELD_NUMBER, self._info(table.info, rows))
        layout = self._lists(Frames, frames, rows), self._lists(Outcome, signals, rows) + info
        if key is not None and len(self._layouts) < _MOST_LAYOUTS:
            self._layouts[key] = layout
        return layout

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

    def _whole_stacks(self, rows: Rows) -> Parts:
        stacks, number = self._table.stacks, Outcome.OBSERVATIONS_FIELD_NUMBER
        if stacks.depth == 1:
            return self.observations(number, stacks.frames[rows, None])
        if self._plain:
            return self.observations(number, stacks.last(rows, stacks.depth))
        slots = stacks.slots(rows, stacks.depth)
        shape = slots.shape + stacks.frames.shape[1:]
        return [tensor_head(number, None, stacks.frames.dtype, shape), *self._frames(slots.ravel())]

    def _newest(self, rows: Rows) -> Parts:
        stacks = self._table.stacks
        if all_ones(counts := self._table.counts[rows]):
            return self._frames(stacks.newest_slots(rows))
        is_fresh = np.arange(stacks.depth) >= stacks.depth - counts[:, None]
        return self._frames(stacks.slots(rows, stacks.depth)[is_fresh])

    def _frames(self, slots: np.ndarray) -> Parts:
        frames, memory = self._table.stacks.frames, self._frame_memory
        if (size := frames.strides[0]) < LARGE:
            return [raw(frames.take(slots, axis=0))]
        return [memory[slot * size : slot * size + size] for slot in slots.tolist()]

    def _deltas(self, rows: Rows) -> Parts:
        table = self._table
        each = zip(self._agents[rows].tolist(), table.sizes[rows].tolist(), strict=True)
        blocks, row = table.blocks.data.cast("B"), table.blocks.strides[0]
        return [blocks[agent * row : agent * row + size] for agent, size in each]
