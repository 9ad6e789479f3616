"""From a shard's agents to its part of the table."""

import numpy as np

from tickwire.v1.frames import encode_deltas
from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST
from tickwire_engine.decision.episodes import Episodes
from tickwire_engine.decision.timing import SETTINGS
from tickwire_engine.rows import Rows
from tickwire_engine.simulations.simulation import Simulation
from tickwire_server.workers.table import Table


class ResultWriter:
    """Fills the table's columns, all but the rings, which the sensor keeps. `Agents` owns it."""

    def __init__(self, table: Table, simulation: Simulation, episodes: Episodes) -> None:
        self.table = table
        self._simulation = simulation
        self._episodes = episodes

    def signals(
        self,
        rows: Rows,
        rewards: np.ndarray | float,
        terminated: np.ndarray | bool,
        truncated: np.ndarray | bool,
    ) -> None:
        self.table.rewards[rows] = rewards
        self.table.terminated[rows] = terminated
        self.table.truncated[rows] = truncated

    def info(
        self,
        rows: Rows,
        ticks: np.ndarray | int,
        raw_rewards: np.ndarray | float,
        first: np.ndarray | bool,
    ) -> None:
        simulation, info = self._simulation, self.table.info
        self.table.ended[rows] = self._episodes.ended[rows]
        info["ticks"][rows] = ticks
        info["episode_ticks"][rows] = simulation.episode_ticks[rows]
        info["first"][rows] = first
        for key, values in simulation.info(rows).items():
            info[key][rows] = values
        # Any simulation may declare these two, which only its episodes can tell.
        if "raw_reward" in info:
            info["raw_reward"][rows] = raw_rewards
        if "game_over" in info:
            info["game_over"][rows] = self._episodes.game_over(rows)

    def final(self, agents: np.ndarray) -> None:
        """Keep the last moment of episodes that are about to be replaced."""
        table = self.table
        table.final_stacks[agents] = table.stacks.last(agents, table.stacks.depth)
        for key, column in table.info.items():
            table.final_info[key][agents] = column[agents]

    def timing(self, rows: Rows) -> None:
        for name in SETTINGS:
            getattr(self.table, name)[rows] = getattr(self._episodes.timing, name)[rows]

    def fresh_frames(
        self,
        rows: Rows,
        wire: int,
        replace: np.ndarray | bool,
        added: np.ndarray | int = 0,
        base: np.ndarray | None = None,
    ) -> None:
        """Say which frames the client lacks. `base` is the newest that it has, for a delta."""
        if wire not in (WIRE_NEWEST, WIRE_DELTA):
            return
        table, depth = self.table, self.table.stacks.depth
        table.replace[rows] = replace
        if depth == 1:
            table.counts[rows] = 1
        else:
            table.counts[rows] = added if replace is False else np.where(replace, depth, added)
        if wire == WIRE_DELTA:
            self._deltas(rows, replace, base)

    def _deltas(self, rows: Rows, replace: np.ndarray | bool, base: np.ndarray | None) -> None:
        table = self.table
        counts = table.counts[rows]
        recent = table.stacks.last(rows, int(counts.max()))
        as_bytes = recent.reshape(*recent.shape[:2], -1).view(np.uint8)
        if base is None:
            bases = np.zeros_like(as_bytes[:, 0])
        else:
            bases = base.reshape(len(base), -1).view(np.uint8)
            bases[replace] = 0
        blocks = encode_deltas(as_bytes, counts, bases)
        table.sizes[rows] = list(map(len, blocks))
        for agent, block in zip(self._simulation.agents[rows].tolist(), blocks, strict=True):
            table.blocks[agent].data[: len(block)] = block
