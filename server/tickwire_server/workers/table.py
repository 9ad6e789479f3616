"""The shared memory in which workers leave a session's results, one row for each agent.

An agent has at most one change in flight, so its row never has a reader and a writer at once.
"""

import math
import mmap
import os
import sys
import tempfile
from typing import Literal

import numpy as np

from tickwire._shared.checks import MAX_PERIOD
from tickwire._shared.frames import longest_delta
from tickwire_server.sensor.sensor import frame_shape
from tickwire_server.workers.commands import SessionSpec

_ALIGNMENT = 64


def shared_file(size: int) -> int:
    """A nameless file: nothing is left behind, and the size of /dev/shm does not limit it."""
    if sys.platform == "linux":
        descriptor = os.memfd_create("tickwire")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, size)
    return descriptor


def _columns(spec: SessionSpec) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
    """Each column's shape for one agent, and its dtype. Pages cost memory only once written."""
    options, description = spec.options, spec.description
    stack = (options.stack or 1, *frame_shape(description.frame, options))
    dtype = description.frame.low.dtype
    info = {"ticks": "i4", "episode_ticks": "i4", "first": "?", **description.info}
    if "game_score" in info:
        info |= {"raw_reward": "f8", "game_over": "?"}
    scalars = {
        **dict.fromkeys(("terminated", "truncated", "ended", "replace"), "?"),
        **dict.fromkeys(("counts", "sizes", "period", "period_max", "decision_step"), "i4"),
        "rewards": "f8",
        **{f"{group}.{key}": kind for key, kind in info.items() for group in ("info", "final")},
    }
    columns: dict[str, tuple[tuple[int, ...], np.dtype]] = {
        **{name: ((), np.dtype(kind)) for name, kind in scalars.items()},
        "stacks": (stack, dtype),
        "final_stacks": (stack, dtype),
        "blocks": ((longest_delta(math.prod(stack) * dtype.itemsize),), np.dtype("u1")),
        "tick_rewards": ((MAX_PERIOD if options.tick_rewards else 0,), np.dtype("f8")),
    }
    return columns


def _span(agents: int, shape: tuple[int, ...], dtype: np.dtype) -> int:
    return -(-agents * math.prod(shape) * dtype.itemsize // _ALIGNMENT) * _ALIGNMENT


def table_size(spec: SessionSpec) -> int:
    return sum(_span(spec.agents, *column) for column in _columns(spec).values())


class Table:
    def __init__(self, spec: SessionSpec, descriptor: int = -1) -> None:
        """Map a shared file, or with no descriptor, private memory."""
        self._spec = spec
        self._memory = mmap.mmap(descriptor, table_size(spec))
        self._lay_out(slice(None))

    def part(self, agents: range) -> "Table":
        """The same memory, with only these agents' rows."""
        part = object.__new__(Table)
        part._spec, part._memory = self._spec, self._memory
        part._lay_out(slice(agents.start, agents.stop, agents.step))
        return part

    def _lay_out(self, rows: slice) -> None:
        agents, offset = self._spec.agents, 0
        columns: dict[str, np.ndarray] = {}
        for name, (shape, dtype) in _columns(self._spec).items():
            # Most periods are short. With ticks outermost, the pages of late ticks stay unwritten.
            order: Literal["C", "F"] = "F" if name == "tick_rewards" else "C"
            column: np.ndarray = np.ndarray(
                (agents, *shape), dtype, self._memory, offset, None, order
            )
            columns[name] = column[rows]
            offset += _span(agents, shape, dtype)

        self.rewards, self.tick_rewards = columns["rewards"], columns["tick_rewards"]
        self.terminated, self.truncated = columns["terminated"], columns["truncated"]
        self.ended = columns["ended"]  # and not yet reset, which the two flags do not tell
        self.period, self.period_max = columns["period"], columns["period_max"]
        self.decision_step = columns["decision_step"]
        # The last `counts` frames of a row of `stacks` are fresh, or `sizes` bytes of `blocks`.
        self.stacks, self.blocks = columns["stacks"], columns["blocks"]
        self.counts, self.sizes, self.replace = (
            columns["counts"],
            columns["sizes"],
            columns["replace"],
        )
        self.final_stacks = columns["final_stacks"]
        self.info, self.final_info = (
            {name.removeprefix(group): array for name, array in columns.items() if group in name}
            for group in ("info.", "final.")
        )
