"""What a learner is handed: a batch of agents, a budget, and discounting by the tick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

import tickwire
from tickwire.sweep._batches import batched, replaced
from tickwire.sweep._scores import RunningScores, step_info

# From a batch of observations to their actions, or to a tuple of the arguments of `step`.
Policy = Callable[[np.ndarray], Any]

_Ticks = int | np.ndarray

DEFAULT_DISCOUNT = 0.99


@dataclass(frozen=True, eq=False)
class Step:
    """One decision of every agent. Its target is `rewards + discounts * value(reached)`."""

    rewards: np.ndarray
    """The sum of the step's tick rewards, each discounted back to the decision."""
    discounts: np.ndarray
    """The discount to the power of `ticks`, or 0 where the episode terminated."""
    reached: np.ndarray
    """The observations that the step led to: the episode's last, where it ended."""
    ended: np.ndarray
    """The episode terminated or was truncated, and the agent has started another."""
    ticks: np.ndarray
    """The step's length."""
    info: dict[str, Any]
    """The environment's own info."""


class Training:
    """Steps `envs` until a budget of `ticks` or `decisions`, summed over agents, is spent.

    `envs` needs same-step autoreset and `tick_rewards=True`. It is reset with `seed`, which also
    seeds `rng`, the learner's generator. `on_step` is called with this object after each step.
    `scores` has the score of each finished episode, in order.
    """

    def __init__(
        self,
        envs: tickwire.VectorEnv,
        *,
        seed: int,
        ticks: int | None = None,
        decisions: int | None = None,
        discount: float = DEFAULT_DISCOUNT,
        on_step: Callable[["Training"], None] | None = None,
    ) -> None:
        budget = ticks if decisions is None else decisions
        if budget is None or budget < 1 or None not in (ticks, decisions):
            raise tickwire.InvalidRequest(
                f"ticks={ticks} and decisions={decisions}: give exactly one, above 0, as the budget"
            )
        same_step = envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        if not (same_step and envs.options.get("tick_rewards")):
            raise tickwire.InvalidRequest(
                "Training needs environments made with autoreset_mode=AutoresetMode.SAME_STEP "
                "and tick_rewards=True"
            )
        self.envs = envs
        self.discount = discount
        # Not the bare seed, from which the first agent's simulation draws.
        self.rng = np.random.default_rng([seed, 1])
        self.ticks = 0
        self.decisions = 0
        self.scores: list[float] = []
        self.observations: np.ndarray = envs.reset(seed=seed)[0]
        self._budget = budget
        self._counts_ticks = decisions is None
        self._clips = bool(envs.options.get("clip_reward"))
        self._running_scores = RunningScores(envs.num_envs)
        self._on_step = on_step
        self._stopped = False

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        return min(1.0, (self.ticks if self._counts_ticks else self.decisions) / self._budget)

    @property
    def running(self) -> bool:
        """Whether the learner may take another step."""
        return not self._stopped and self.progress < 1

    def stop(self) -> None:
        """End training before the budget is spent."""
        self._stopped = True

    def step(
        self, actions: np.ndarray, periods: _Ticks | None = None, delays: _Ticks | None = None
    ) -> Step:
        """Apply one action for each agent. `periods` and `delays` hold for this one step."""
        if not self.running:
            raise tickwire.InvalidRequest("training is over; step only while training.running")
        observations, rewards, terminated, truncated, info = self.envs.step(
            actions, periods, delays
        )
        ended = terminated | truncated
        ticks = step_info(info, ended, "ticks")
        returns = self._discounted(info["tick_rewards"])
        reached = observations
        if ended.any():
            returns = np.where(ended, self._discounted(info["final_info"]["tick_rewards"]), returns)
            reached = replaced(observations, ended, batched(info["final_obs"][ended]))
        finished, scores = self._running_scores.add(rewards, ended, info)
        self.scores += scores[finished].tolist()
        self.observations = observations
        self.ticks += int(ticks.sum())
        self.decisions += len(ticks)
        if self._on_step:
            self._on_step(self)
        discounts = np.where(terminated, 0.0, self.discount**ticks)
        return Step(returns, discounts, reached, ended, ticks, info)

    def _discounted(self, tick_rewards: np.ndarray) -> np.ndarray:
        if self._clips:
            # The sign of a whole step's sum would pay a long period less for the same play.
            tick_rewards = np.sign(tick_rewards)
        return tick_rewards @ self.discount ** np.arange(tick_rewards.shape[1])
