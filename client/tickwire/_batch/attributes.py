"""Attributes that a caller may change in place, such as CartPole's `state` or `np_random`."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.generators import from_words, to_words

if TYPE_CHECKING:
    from tickwire._batch.agents import Agents
    from tickwire._batch.calls import Chosen

_GENERATOR = "generator"
_SPARE_DRAW = slice(4, 6)
UNKNOWN_SEED = -1  # Gymnasium's np_random_seed once a generator has been assigned


@dataclass
class Entry:
    """An array or a generator in the caller's hands."""

    held: Any
    in_engine: np.ndarray | None  # None until the engine has been given it

    def value(self) -> np.ndarray:
        if isinstance(self.held, np.ndarray):
            return self.held.copy()
        return np.array(to_words(self.held.bit_generator), np.uint64)

    def has_changed(self) -> bool:
        return self.in_engine is None or not np.array_equal(self.value(), self.in_engine)


class AttributeCache:
    """The engine cannot see a change in place. So `Agents` calls `flush` before a command that
    could depend on one, which sends it as a Set, and `refresh` after agents have moved.

    An agent that has not been reset takes no Set, so what is assigned to it waits here too.
    """

    def __init__(self, agents: "Agents") -> None:
        """`agents` owns this, and is a weak proxy."""
        self.arrays: defaultdict[int, dict[str, Entry]] = defaultdict(dict)  # by agent and name
        self.generators: dict[int, Entry] = {}
        self._agents = agents
        # A Gymnasium environment shows no attributes. Its generator here is only seeded alike.
        self._is_connected = agents.sessions[0].family != "gymnasium"

    def array(self, name: str, agent: int) -> Any:
        """The same array each time, until the agent moves."""
        if name not in self.arrays.get(agent, ()):
            value = np.asarray(self._agents.read(name, agent))
            self.arrays[agent][name] = Entry(value.copy(), value)
        return self.arrays[agent][name].held

    def assign(self, name: str, values: dict[int, np.ndarray]) -> None:
        """Give these agents their values. If one is refused, all are."""
        started = self._agents.started
        self._send(name, {agent: value for agent, value in values.items() if started[agent]})
        for agent, value in values.items():
            if not started[agent]:
                self.arrays[agent][name] = Entry(value, None)
            elif agent in self.arrays:
                self.arrays[agent].pop(name, None)

    def generators_of(self, agents: range | list[int]) -> list[np.random.Generator]:
        missing = [agent for agent in agents if agent not in self.generators]
        running = [agent for agent in missing if self._is_connected and self._agents.started[agent]]
        found = dict(zip(running, self._words_of(running), strict=True))
        for agent in missing:
            if (words := found.get(agent)) is not None:
                entry = Entry(from_words(words.tolist()), words)
            else:
                entry = Entry(np.random.default_rng(self._agents.seed_of(agent)), None)
                entry.in_engine = entry.value()
            self.generators[agent] = entry
        return [self.generators[agent].held for agent in agents]

    def set_generator(self, generator: Any, agent: int) -> None:
        if not self._is_connected:
            raise InvalidRequest("np_random cannot be set in this environment; use a seed")
        if not isinstance(getattr(generator, "bit_generator", None), np.random.PCG64):
            raise InvalidRequest(
                f"np_random={generator!r} is not the kind that the game draws from; "
                "use numpy.random.default_rng(seed)"
            )
        self.generators[agent] = Entry(generator, None)
        self._agents.seeds[agent] = UNKNOWN_SEED

    def has_changes(self, agent: int) -> bool:
        arrays = self.arrays.get(agent, {}).values()
        return any(entry.has_changed() for entry in arrays) or self.has_changed_generator(agent)

    def has_changed_generator(self, agent: int) -> bool:
        entry = self.generators.get(agent)
        return self._is_connected and entry is not None and entry.has_changed()

    def flush(self, chosen: "Chosen") -> None:
        changed: defaultdict[str, dict[int, Entry]] = defaultdict(dict)
        for agent in {*self.arrays, *self.generators} if chosen is None else chosen.tolist():
            if self._agents.started[agent]:
                for name, entry in self.arrays.get(agent, {}).items():
                    if entry.has_changed():
                        changed[name][agent] = entry
                if self.has_changed_generator(agent):
                    changed[_GENERATOR][agent] = self.generators[agent]
        for name, entries in changed.items():
            values = {agent: entry.value() for agent, entry in entries.items()}
            try:
                self._send(name, values)
            except InvalidRequest:
                for agent in values:  # or every later call would be refused too
                    (self.generators if name == _GENERATOR else self.arrays).pop(agent)
                raise
            for agent, entry in entries.items():
                entry.in_engine = values[agent]

    def drop_arrays(self, agents: list[int]) -> None:
        """As in Gymnasium, an agent that moves has new arrays."""
        for agent in agents:
            self.arrays.pop(agent, None)

    def refresh(self, agents: list[int], seeded: list[int]) -> None:
        """As in Gymnasium, a generator stays the agent's own until the agent gets a seed."""
        for agent in seeded:
            self.generators.pop(agent, None)
        kept = [agent for agent in agents if agent in self.generators and self._is_connected]
        for agent, words in zip(kept, self._words_of(kept), strict=True):
            entry = self.generators[agent]
            if not words[_SPARE_DRAW].any():  # CartPole draws only floats, and keeps no spare half
                words[_SPARE_DRAW] = entry.value()[_SPARE_DRAW]
            entry.held.bit_generator.state = from_words(words.tolist()).bit_generator.state
            entry.in_engine = words

    def _words_of(self, agents: list[int]) -> Any:
        return self._agents.get(_GENERATOR, np.array(agents)) if agents else ()

    def _send(self, name: str, values: dict[int, np.ndarray]) -> None:
        if values:
            self._agents.set({name: np.stack(list(values.values()))}, np.array(list(values)))
