"""The shared memory in which shards leave a session's results, one row for each agent.

An agent has at most one change in flight, so its row never has a reader and a writer at once.
"""

import math
import mmap
from typing import Literal

import numpy as np

from tickwire.v1.frames import longest_delta
from tickwire_engine.checks import MAX_PERIOD
from tickwire_engine.decision.timing import SETTINGS
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.sensor.stacks import FrameRings
from tickwire_server.workers.commands import SessionSpec

_ALIGNMENT = 64
_COMMON_INFO = {"ticks": "i4", "episode_ticks": "i4", "first": "?"}
_WAITING_ACTION_BYTES = 6  # its wait and itself, with room to grow


def _columns(spec: SessionSpec) -> dict[str, np.dtype]:
    """The type of one agent's entry in each column. Pages cost memory only once written."""
    options, description = spec.options, spec.description
    frame = description.frame
    stack = np.dtype((frame.low.dtype, (options.stack or 1, *frame.shape)))
    info = {**_COMMON_INFO, **spec.game.spec.info, **description.optional_info}
    columns = {
        **dict.fromkeys(("terminated", "truncated", "ended", "replace"), "?"),
        **dict.fromkeys(("counts", "sizes", *SETTINGS), "i4"),
        **{f"{group}.{key}": kind for key, kind in info.items() for group in ("info", "final")},
        "rewards": "f8",
        "newest": np.intp,
        "rings": stack,
        "final_stacks": stack,
        "blocks": ("u1", (longest_delta(stack.itemsize),)),
        "tick_rewards": ("f8", (MAX_PERIOD if options.tick_rewards else 0,)),
    }
    return {name: np.dtype(kind) for name, kind in columns.items()}  # type: ignore[call-overload]


def _span(agents: int, dtype: np.dtype) -> int:
    return math.ceil(agents * dtype.itemsize / _ALIGNMENT) * _ALIGNMENT


def table_size(spec: SessionSpec) -> int:
    return sum(_span(spec.agents, dtype) for dtype in _columns(spec).values())


def memory_needed(spec: SessionSpec) -> int:
    """About the most that a session's table and shards hold, in bytes."""
    options = spec.options
    waiting = math.ceil(max(options.action_delay) / min(options.decision_period))
    each = spec.game.spec.bytes_per_agent + waiting * _WAITING_ACTION_BYTES
    return table_size(spec) + spec.agents * each


class Table:
    """A session's columns. The front process makes it and reads it, and each shard writes a part.

    After a change, the last `counts` frames of an agent's ring in `stacks` are fresh. With the
    delta wire, `sizes` bytes of its row of `blocks` encode them.
    """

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

    def write_timing(self, options: EffectiveOptions) -> None:
        """For a new session. From then on, its shards keep these columns true."""
        self.period[:] = options.decision_period
        self.period_max[:] = options.decision_period_max or options.decision_period
        self.decision_step[:] = options.decision_step
        self.action_delay[:] = options.action_delay

    def _lay_out(self, rows: slice) -> None:
        agents, offset = self._spec.agents, 0
        whole: dict[str, np.ndarray] = {}
        for name, dtype in _columns(self._spec).items():
            # Most periods are short. With ticks outermost, the pages of late ticks stay unwritten.
            order: Literal["C", "F"] = "F" if name == "tick_rewards" else "C"
            shape = (agents, *dtype.shape)
            whole[name] = np.ndarray(shape, dtype.base, self._memory, offset, None, order)
            offset += _span(agents, dtype)
        columns = {name: column[rows] for name, column in whole.items()}

        self.stacks = FrameRings(whole["rings"], whole["newest"], rows)
        self.counts, self.replace = columns["counts"], columns["replace"]
        self.blocks, self.sizes = columns["blocks"], columns["sizes"]
        self.rewards, self.tick_rewards = columns["rewards"], columns["tick_rewards"]
        self.terminated, self.truncated = columns["terminated"], columns["truncated"]
        self.ended = columns["ended"]  # and not yet reset, which the two flags do not tell
        self.period, self.period_max = columns["period"], columns["period_max"]
        self.decision_step, self.action_delay = columns["decision_step"], columns["action_delay"]
        self.final_stacks = columns["final_stacks"]
        self.info, self.final_info = (
            {n.removeprefix(group): column for n, column in columns.items() if n.startswith(group)}
            for group in ("info.", "final.")
        )
