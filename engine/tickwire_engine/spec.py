"""The fixed facts of a batch, worked out from an id and the options that a caller gave."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from gymnasium.spaces import Box

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.simulations.simulation import Description, Entry, Game

Autoreset = Literal["disabled", "next_step", "same_step"]
_WAITING_ACTION_BYTES = 6  # a delayed action and its remaining ticks, with capacity to spare


@dataclass(frozen=True)
class BatchSpec:
    """All that is needed to make a Batch. It is cheap to work out, and can be pickled."""

    env_id: str
    game: Game
    options: EffectiveOptions
    description: Description
    agents: int
    autoreset: Autoreset

    @classmethod
    def resolve(
        cls, entry: Entry, env_id: str, given: dict[str, Any], agents: int, autoreset: Autoreset
    ) -> Self:
        """Raises InvalidRequest for an option that this game cannot take."""
        options = entry.resolve(env_id, given, agents)
        description = entry.game.simulation.describe(entry.game, options)
        if autoreset == "same_step" and description.players > 1:
            _check_that_players_start_together(options, agents, description.players)
        return cls(env_id, entry.game, description.settle(options), description, agents, autoreset)

    @property
    def foreign_code(self) -> bool:
        """Whether it runs code that is not ours, which could crash or hang its process."""
        return self.game.simulation.runs_foreign_code(self.options)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        shape = self.description.frame.shape
        return (self.options.stack, *shape) if self.options.stack else shape

    @property
    def observation_bytes(self) -> int:
        return math.prod(self.observation_shape) * self.description.frame.low.itemsize

    @cached_property
    def observation_space(self) -> Box:
        frame, shape = self.description.frame, self.observation_shape
        low, high = (np.broadcast_to(bound, shape) for bound in (frame.low, frame.high))
        return Box(low.copy(), high.copy(), shape, frame.low.dtype.type)

    @property
    def memory_bytes(self) -> int:
        """About the most that the batch holds, without the outcomes that it has given."""
        waiting = math.ceil(max(self.options.action_delay) / min(self.options.decision_period))
        each = self.game.spec.bytes_per_agent + waiting * _WAITING_ACTION_BYTES
        return self.agents * (each + self.observation_bytes)


def _check_that_players_start_together(
    options: EffectiveOptions, agents: int, players: int
) -> None:
    """One outcome cannot both end a player's episode and wait for the next one's first decision."""
    for name in ("decision_step", "decision_period")[: 1 + (options.clock == "academy")]:
        values = np.resize(getattr(options, name), agents).reshape(-1, players)
        if (values != values[:, :1]).any():
            raise InvalidRequest(
                f"autoreset in the same step needs a world's players to start together, but their "
                f"{name} differs; use autoreset in the next step"
            )
