"""The seam: what the client needs of some agents of one game, wherever they run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from tickwire_engine.commands import Command
from tickwire_engine.errors import TickwireError
from tickwire_engine.runner import Ticket
from tickwire_engine.spec import Autoreset

# The options that may have a value for each agent, and that commands can change.
PER_AGENT = ("decision_period", "decision_period_max", "decision_step", "action_delay")


class Wanted(NamedTuple):
    """One session of a batch, before it is opened."""

    env_id: str
    agents: range | np.ndarray  # their numbers in the batch
    options: dict[str, Any]
    autoreset: Autoreset

    def split(self, count: int) -> list["Wanted"]:
        """Into that many equal runs of its agents."""
        parts, size = [], len(self.agents)
        for start, stop in pairwise(size * i // count for i in range(count + 1)):
            options = dict(self.options)
            for name in PER_AGENT:
                if isinstance(values := options.get(name), list) and len(values) > 1:
                    options[name] = values[start:stop]
            parts.append(self._replace(agents=self.agents[start:stop], options=options))
        return parts


class Session(ABC):
    """`_local.py` implements it in this process, and `_remote/session.py` on a server."""

    env_id: str
    family: str  # the kind of simulation: "atari", "cartpole" or "gymnasium"
    agents: np.ndarray  # for each of the session's rows, the agent's number in the batch
    options: dict[str, Any]  # the effective ones, with the present timing
    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    action_names: tuple[str, ...]
    ticks_per_second: float
    timeout: float  # seconds to wait for an answer
    is_local: bool
    can_be_replaced = False  # whether, once it is lost, a reset or a restore makes it anew
    player: str | None = None  # if it is one seat in a named world

    @property
    @abstractmethod
    def unusable(self) -> TickwireError | None:
        """Why it takes no more commands, as after `close`."""

    @abstractmethod
    def ticket(self, command: Command) -> Ticket:
        """Makes a ticket, and sends nothing."""

    @abstractmethod
    def submit(self, ticket: Ticket, in_background: bool = False) -> None:
        """Never blocks for long, and a second call does nothing.

        `in_background` says that the caller will do other things before it waits.
        """

    @abstractmethod
    def wait(self, ticket: Ticket) -> None:
        """Until a submitted ticket has its answer. After Ctrl-C or a timeout, call it again."""

    @staticmethod
    @abstractmethod
    def wait_for_any(tickets: Sequence[tuple[Any, Ticket]], seconds: float) -> float:
        """Wait for news of these sessions' tickets. Returns the seconds that are left."""

    @abstractmethod
    def close(self, seconds: float) -> None:
        """`seconds` bounds the wait for a server to confirm it."""

    def read_at_once(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        """What a Get would give for this attribute, if it can be had without a ticket."""
        return None

    def note_timing(self, timing: Mapping[str, list[int]]) -> None:
        """Take in the PER_AGENT options, each with one value or one for each row."""
        values = {name: one_or_list(timing[name]) for name in PER_AGENT}
        if values["decision_period_max"] == values["decision_period"]:  # no period is drawn
            del values["decision_period_max"]
        self.options = {k: v for k, v in self.options.items() if k not in PER_AGENT} | values

    def per_agent(self, name: str) -> np.ndarray:
        """An option of PER_AGENT, for each row."""
        unset = self.options["decision_period"] if name == "decision_period_max" else 0
        return np.broadcast_to(self.options.get(name, unset), len(self.agents))


def one_or_list(values: list[int]) -> int | list[int]:
    return values[0] if values.count(values[0]) == len(values) else values
