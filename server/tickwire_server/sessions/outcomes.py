"""From a session's table to `Outcome` messages. Frames are only copied here, never worked on."""

from typing import Any

import numpy as np

from tickwire.v1.frames import Rows
from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST, Frames, Info, Outcome
from tickwire.v1.tensor import pack
from tickwire.v1.tensor_pb2 import Tensor
from tickwire_server.workers.commands import Blueprint
from tickwire_server.workers.table import Table


class OutcomeWriter:
    def __init__(self, blueprint: Blueprint, table: Table, tensors: bool, plain: bool) -> None:
        self._table = table
        self._options = blueprint.options
        self._agents = np.arange(blueprint.agents)
        self._tensors = tensors
        self._plain = plain
        self._step = {name: getattr(table, name) for name in ("rewards", "terminated", "truncated")}

    def write(self, into: Outcome, rows: Rows, wire: int, with_final: bool = False) -> None:
        table = self._table
        if wire in (WIRE_NEWEST, WIRE_DELTA):
            self._write_frames(into.frames, rows, wire)
        else:
            self.write_observations(into.observations, table.stacks[rows])
        self._write_lists(into, self._step, rows)
        self._write_info(into.info, table.info, rows)
        if with_final and len(
            ends := (table.terminated[rows] | table.truncated[rows]).nonzero()[0]
        ):
            agents = self._agents[rows][ends]
            into.final.positions.extend(ends.tolist())
            self.write_observations(into.final.observations, table.final_stacks[agents])
            self._write_info(into.final.info, table.final_info, agents)

    def write_observations(self, into: Tensor, stacks: np.ndarray) -> None:
        pack(stacks if self._options.stack else stacks[:, 0], into, plain=self._plain)

    def _write_lists(self, into: Any, columns: dict[str, np.ndarray], rows: Rows) -> None:
        if self._tensors:
            tensors = into.tensors
            for name, column in columns.items():
                pack(column[rows], tensors[name])
        else:
            for name, column in columns.items():
                getattr(into, name).extend(column[rows].tolist())

    def _write_info(self, into: Info, info: dict[str, np.ndarray], rows: Rows) -> None:
        self._write_lists(into, info, rows)
        if self._options.tick_rewards:
            ticks = info["ticks"][rows]
            longest = ticks.max()
            played = np.arange(longest) < ticks[:, None]
            rewards = np.where(played, self._table.tick_rewards[rows, :longest], 0.0)
            self._write_lists(
                into, {"tick_rewards": rewards if self._tensors else rewards.ravel()}, slice(None)
            )

    def _write_frames(self, into: Frames, rows: Rows, wire: int) -> None:
        table = self._table
        columns = {"counts": table.counts, "replace": table.replace}
        if wire == WIRE_DELTA:
            columns["sizes"] = table.sizes
            each = zip(self._agents[rows].tolist(), table.sizes[rows].tolist(), strict=True)
            into.data = b"".join([table.blocks[agent, :size].data for agent, size in each])
        else:
            counts, depth = table.counts[rows], table.stacks.shape[1]
            if not np.count_nonzero(counts - 1):
                into.data = table.stacks[rows, -1].tobytes()
            else:
                position, slot = (np.arange(depth) >= depth - counts[:, None]).nonzero()
                into.data = table.stacks[self._agents[rows][position], slot].tobytes()
        self._write_lists(into, columns, rows)
