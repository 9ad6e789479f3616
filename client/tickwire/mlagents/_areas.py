"""One bridge's training areas: a batch of worlds that carries out the trainer's orders."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector.utils import iterate

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol
from tickwire.mlagents import _side_channels as side_channels
from tickwire.mlagents._behavior import Behavior
from tickwire.mlagents._teams import results

_log = logging.getLogger(__name__)


class _Ending(NamedTuple):
    """An agent's last step, and the game's own score where it has one."""

    step: protocol.AgentStep
    score: float | None


class TrainingAreas:
    """Each world of a batch is one of Unity's training areas. A lone agent is a world of one.

    As in Unity, a report has only the agents that are due. `envs` must not reset by itself.
    """

    def __init__(self, envs: tickwire.VectorEnv, behavior: Behavior, trainer_seed: int) -> None:
        self._envs = envs
        self._behavior = behavior
        # Bridges are given consecutive seeds, so each takes a whole block of them for its worlds.
        self._seed = trainer_seed % 2**32 * (envs.num_envs // envs.num_players)
        self._random = np.random.default_rng([self._seed, 1])  # not the first world's stream
        self._period_sampler: side_channels.Sampler | None = None
        self._introduced: set[str] = set()
        # By behaviour, the agents whose actions the next order brings, in that order.
        self._asked: dict[str, list[int]] = {}
        # A player who goes out early is reported when its world ends, and its result is known.
        self._endings: dict[int, _Ending] = {}
        options = envs.options
        self._has_rivals = len(set(behavior.teams)) > 1
        self._rewards_hide_score = bool(
            self._has_rivals or options.get("episodic_life") or options.get("clip_reward")
        )

    def carry_out(self, order: protocol.Order) -> protocol.ToTrainer:
        for name, value in side_channels.read_parameters(order.side_channels).items():
            self._set_parameter(name, value)
        answer = protocol.ToTrainer()
        if order.command == protocol.Order.RESET:
            # Only a reset with a seed is a full one, with new games and an academy count of 0.
            seed = int(self._random.integers(2**52)) if self._introduced else self._seed
            self._endings.clear()
            self._start(np.arange(self._envs.num_envs), seed, answer.report)
        else:
            self._step(order, answer.report)
        self._asked = {}
        for name, steps in answer.report.steps.items():
            steps.agents.sort(key=lambda step: step.id)  # so that a program can rely on the order
            self._asked[name] = [step.id for step in steps.agents if not step.done]
        # The trainer ignores a behaviour's description unless one of its agents comes with it.
        for name in sorted(set(answer.report.steps) - self._introduced):
            answer.introduction.behaviors.append(self._behavior.spec(name))
            self._introduced.add(name)
        return answer

    def _start(self, agents: np.ndarray, seed: int | None, report: protocol.Report) -> None:
        observations, info = self._envs.reset(seed=seed, env_ids=agents)
        self._draw_periods(agents)
        due = info.get("due", np.ones(len(agents), bool))
        rows = zip(agents.tolist(), self._each(observations), due, strict=True)
        for agent, observation, is_due in rows:
            if is_due:
                self._add(self._behavior.agent_step(agent, observation), report)

    def _step(self, order: protocol.Order, report: protocol.Report) -> None:
        actions = [action for name in self._asked for action in order.actions[name].agents]
        agents = [agent for each in self._asked.values() for agent in each]
        self._envs.send(self._behavior.read_actions(actions), agents)
        observations, rewards, terminated, truncated, info = self._envs.drain()
        for row, observation in enumerate(self._each(observations)):
            agent, flags = int(info["env_id"][row]), (bool(terminated[row]), bool(truncated[row]))
            step = self._behavior.agent_step(agent, observation, rewards[row], *flags)
            if step.done:
                self._endings[agent] = _Ending(step, self._final_score(info, row))
            else:
                self._add(step, report)
        if finished := self._report_finished_worlds(report):
            self._start(np.array(finished), None, report)

    def _report_finished_worlds(self, report: protocol.Report) -> list[int]:
        """Returns the agents of the worlds in which every player's episode has ended."""
        players = self._envs.num_players
        finished: list[int] = []
        for world in sorted({agent // players for agent in self._endings}):
            agents = range(world * players, (world + 1) * players)
            if all(agent in self._endings for agent in agents):
                self._report_endings([self._endings.pop(agent) for agent in agents], report)
                finished += agents
        return finished

    def _report_endings(self, endings: list[_Ending], report: protocol.Report) -> None:
        if self._has_rivals:
            # The trainer takes the sign of the last reward for the result, when it computes Elo.
            # The game's own last reward would make nearly every round of Boxing a draw.
            scores = [score or 0.0 for _, score in endings]
            outcomes = results(self._behavior.teams, scores)
            for (step, _), result in zip(endings, outcomes, strict=True):
                if not step.interrupted:
                    step.reward = result
        for step, score in endings:
            self._add(step, report)
            if score is not None:
                name = "Tickwire/Game Score"
                if self._has_rivals:  # or a win and a loss would average to 0
                    name += f"/Team {self._behavior.team_of(step.id)}"
                report.side_channels += side_channels.write_statistic(name, score)

    def _final_score(self, info: dict[str, Any], row: int) -> float | None:
        """None if the trainer's mean reward shows the score, or if only a life has ended."""
        if self._rewards_hide_score and (self._has_rivals or info["game_over"][row]):
            return float(info["game_score"][row])
        return None

    def _add(self, step: protocol.AgentStep, report: protocol.Report) -> None:
        report.steps[self._behavior.name_of(step.id)].agents.append(step)

    def _each(self, observations: Any) -> list[Any]:
        return list(iterate(self._envs.observation_space, observations))

    def _set_parameter(self, name: str, value: float | side_channels.Sampler) -> None:
        if name != "decision_period":
            _log.warning("environment parameter %r has no effect; only decision_period has", name)
        elif callable(value):
            self._period_sampler = value
            self._draw_periods(np.arange(self._envs.num_envs))
        else:
            self._period_sampler = None
            self._envs.decision_period = _whole(value)
            _log.info("decision_period is now %d", _whole(value))

    def _draw_periods(self, agents: np.ndarray) -> None:
        if self._period_sampler is None or not len(agents):
            return
        count = self._envs.num_envs
        periods = np.broadcast_to(self._envs.decision_period, count).tolist()
        shortest = (np.broadcast_to(self._envs.options["decision_step"], count) + 1).tolist()
        for agent in agents:
            # A Gaussian's tail must not end a long run.
            periods[agent] = max(shortest[agent], _whole(self._period_sampler(self._random)))
        self._envs.decision_period = periods


def _whole(period: float) -> int:
    if not math.isfinite(period):
        raise tickwire.InvalidRequest(f"decision_period={period} must be a number of ticks")
    return math.floor(period + 0.5)
