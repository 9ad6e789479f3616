"""One copy's training areas: a batch of agents that carries out the trainer's orders."""

import logging
import math
from typing import Any

import numpy as np

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol
from tickwire.mlagents import _side_channels as side_channels
from tickwire.mlagents._behavior import Behavior

_log = logging.getLogger(__name__)


class TrainingAreas:
    """A batch of agents as Unity's training areas.

    `envs` must reset in the same step, so that every report has each agent at a decision.
    """

    def __init__(self, envs: tickwire.VectorEnv, behavior: Behavior, trainer_seed: int) -> None:
        self._envs = envs
        self._behavior = behavior
        # Copies are given consecutive seeds, so each takes a whole block of them for its agents.
        self._seed = trainer_seed % 2**32 * envs.num_envs
        self._started = False
        self._period_sampler: side_channels.Sampler | None = None
        self._random = np.random.default_rng([self._seed, 1])  # not the first agent's stream

    def carry_out(self, order: protocol.Order) -> protocol.ToTrainer:
        for name, value in side_channels.read_parameters(order.side_channels).items():
            self._set_parameter(name, value)
        answer = protocol.ToTrainer()
        if order.command == protocol.Order.RESET:
            self._reset(answer)
        else:
            self._step(order, answer.report)
        return answer

    def _reset(self, answer: protocol.ToTrainer) -> None:
        # Only a reset with a seed is a full one, with new games and an academy count of 0.
        seed = int(self._random.integers(2**52)) if self._started else self._seed
        observations, _ = self._envs.reset(seed=seed)
        answer.report.steps[self._behavior.name].agents.extend(
            self._behavior.agent_step(agent, observation)
            for agent, observation in enumerate(observations)
        )
        if not self._started:
            answer.introduction.behaviors.append(self._behavior.spec())
        self._started = True
        self._draw_periods(np.arange(self._envs.num_envs))

    def _step(self, order: protocol.Order, report: protocol.Report) -> None:
        actions = self._behavior.read_actions(order.actions[self._behavior.name].agents)
        observations, rewards, terminated, truncated, info = self._envs.step(actions)
        steps = report.steps[self._behavior.name].agents
        outcomes = zip(rewards.tolist(), terminated.tolist(), truncated.tolist(), strict=True)
        for agent, (reward, *flags) in enumerate(outcomes):
            if any(flags):
                final = info["final_obs"][agent]
                steps.append(self._behavior.agent_step(agent, final, reward, *flags))
                report.side_channels += self._score(info["final_info"], agent)
                reward = 0.0
            steps.append(self._behavior.agent_step(agent, observations[agent], reward))
        self._draw_periods(np.flatnonzero(terminated | truncated))

    def _score(self, info: dict[str, Any], agent: int) -> bytes:
        """The game's own score, where a training aid keeps it out of the trainer's mean reward."""
        options = self._envs.options
        hidden = options.get("episodic_life") or options.get("clip_reward")
        if hidden and info["game_over"][agent]:
            return side_channels.write_statistic("Tickwire/Game Score", info["game_score"][agent])
        return b""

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
