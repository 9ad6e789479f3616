"""A batch of agents: simulation, DecisionRequester and sensor, with autoreset and a table."""

import numpy as np

from tickwire._shared.frames import encode_deltas
from tickwire._shared.rows import Rows, any_true, total
from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST
from tickwire_server.decision.episodes import Episodes
from tickwire_server.sensor.sensor import Sensor
from tickwire_server.simulations.catalogue import simulation_class
from tickwire_server.simulations.simulation import State
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import Table

NOBODY = np.zeros(0, np.intp)


class Agents:
    """Each change writes its outcome to `table`. Those that open episodes return the agents whose
    episodes kept ending before a first decision."""

    def __init__(self, spec: SessionSpec, numbers: range, table: Table) -> None:
        own = slice(numbers.start, numbers.stop, numbers.step)
        options = spec.options.model_copy(
            update={
                name: values[own]
                for name in ("decision_period", "decision_step")
                if len(values := getattr(spec.options, name)) > 1
            }
        )
        self.table = table
        self.simulation = simulation_class(spec.game)(spec.game, options, len(numbers))
        self.sensor = Sensor(self.simulation, spec.description.frame, options)
        self.episodes = Episodes(self.simulation, options, self.sensor)
        self.started = np.zeros(len(numbers), bool)
        self._first = np.zeros(len(numbers), bool)
        self.ticks_stepped = 0
        self._autoreset = spec.autoreset

    def reset(self, agents: np.ndarray, seeds: np.ndarray, wire: int) -> np.ndarray:
        seeded = np.array([seed is not None for seed in seeds])
        stuck = [
            self._open(agents[chosen], its_seeds)
            for chosen, its_seeds in ((seeded, seeds[seeded].tolist()), (~seeded, None))
            if chosen.any()
        ]
        self.started[agents] = True
        self._write_step(agents, 0.0, False, False)
        self._write_frames(agents, wire, True)
        return np.concatenate(stuck)

    def step(
        self,
        rows: Rows,
        actions: np.ndarray,
        periods: np.ndarray | None,
        wire: int,
        replace_stacks: bool,
    ) -> np.ndarray:
        table, episodes = self.table, self.episodes
        ended = episodes.ended[rows]
        resting = ended.copy() if any_true(ended) else None
        base = self.sensor.stacks.last(rows, 1) if wire == WIRE_DELTA else None

        step = episodes.step(rows, actions, periods, resting)
        self.ticks_stepped += total(step.ticks)
        terminated, truncated = episodes.terminated[rows], self.simulation.truncated[rows]
        if resting is not None:
            terminated, truncated = terminated & ~resting, truncated & ~resting
        self._write_step(rows, step.rewards, terminated, truncated)
        self._write_info(rows, step.ticks, step.raw_rewards, False)
        if step.tick_rewards is not None:
            table.tick_rewards[rows, : len(step.tick_rewards)] = step.tick_rewards.T

        restarting = resting
        if self._autoreset == "same_step" and any_true(finished := terminated | truncated):
            self._write_final(self.simulation.agents[rows][finished])
            restarting = finished if resting is None else finished | resting
        stuck = NOBODY
        if restarting is not None:
            stuck = self._open(self.simulation.agents[rows][restarting], None)
        replace = True if replace_stacks else restarting
        self._write_frames(rows, wire, replace, self.sensor.frames_added(step.ticks), base)
        return stuck

    def set_periods(self, rows: Rows, periods: np.ndarray) -> None:
        self.episodes.requester.set_periods(rows, periods)
        self.write_periods(rows)

    def restore(self, agents: np.ndarray, state: State, wire: int) -> None:
        self.load(agents, state)
        ends = self.episodes.terminated[agents], self.simulation.truncated[agents]
        self._write_step(agents, 0.0, *ends)
        self._write_info(agents, 0, 0.0, state["first"])
        self._write_frames(agents, wire, True)
        self.write_periods(agents)

    def save(self, agents: np.ndarray) -> State:
        parts = self.simulation.save(agents) | self.episodes.save(agents) | self.sensor.save(agents)
        return parts | {"first": self._first[agents]}

    def check(self, state: State) -> None:
        self.simulation.check(state)
        self.episodes.requester.check(state)

    def load(self, agents: np.ndarray, state: State) -> None:
        for part in (self.simulation, self.episodes, self.sensor):
            part.load(agents, state)
        self._first[agents] = state["first"]
        self.started[agents] = True

    def write_periods(self, rows: Rows) -> None:
        saved = self.episodes.requester.save(self.simulation.agents[rows])
        for name in ("period", "period_max", "decision_step"):
            getattr(self.table, name)[rows] = saved[name]

    def _open(self, agents: np.ndarray, seeds: list[int] | None) -> np.ndarray:
        stuck = self.episodes.reset(agents, seeds)
        self._write_info(agents, 0, 0.0, True)
        return stuck

    def _write_step(
        self,
        rows: Rows,
        rewards: np.ndarray | float,
        terminated: np.ndarray | bool,
        truncated: np.ndarray | bool,
    ) -> None:
        self.table.rewards[rows] = rewards
        self.table.terminated[rows] = terminated
        self.table.truncated[rows] = truncated

    def _write_info(
        self,
        rows: Rows,
        ticks: np.ndarray | int,
        raw_rewards: np.ndarray | float,
        first: np.ndarray | bool,
    ) -> None:
        info = self.table.info
        self.table.ended[rows] = self.episodes.ended[rows]
        info["ticks"][rows] = ticks
        info["episode_ticks"][rows] = self.simulation.episode_ticks[rows]
        info["first"][rows] = self._first[rows] = first
        for key, values in self.simulation.info(rows).items():
            info[key][rows] = values
        if "game_over" in info:
            info["raw_reward"][rows] = raw_rewards
            info["game_over"][rows] = self.simulation.ended[rows]

    def _write_final(self, agents: np.ndarray) -> None:
        self.table.final_stacks[agents] = self.sensor.observations(agents)
        for key, column in self.table.info.items():
            self.table.final_info[key][agents] = column[agents]

    def _write_frames(
        self,
        rows: Rows,
        wire: int,
        replace: np.ndarray | bool | None,
        added: np.ndarray | int = 0,
        base: np.ndarray | None = None,
    ) -> None:
        table, stacks = self.table, self.sensor.stacks
        if wire not in (WIRE_NEWEST, WIRE_DELTA):
            table.stacks[rows] = self.sensor.observations(rows)
            return
        table.replace[rows] = replace is not None and replace
        table.counts[rows] = added if replace is None else np.where(replace, stacks.depth, added)
        counts = table.counts[rows]
        most = added if replace is None and isinstance(added, int) else int(counts.max())
        recent = stacks.last(rows, most)
        if wire == WIRE_NEWEST:
            table.stacks[rows, stacks.depth - most :] = recent
            return
        as_bytes = recent.reshape(len(recent), most, -1).view(np.uint8)
        if base is None:
            bases = np.zeros_like(as_bytes[:, 0])
        else:
            bases = base.reshape(len(base), -1).view(np.uint8)
            if replace is not None:
                bases[replace] = 0
        blocks = encode_deltas(as_bytes, counts, bases)
        table.sizes[rows] = list(map(len, blocks))
        for agent, block in zip(self.simulation.agents[rows].tolist(), blocks, strict=True):
            table.blocks[agent].data[: len(block)] = block
