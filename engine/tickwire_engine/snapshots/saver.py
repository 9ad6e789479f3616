"""Saving and loading the agents of a batch, and reading and setting their attributes."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from tickwire_engine.decision.episodes import Episodes
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.sensor.sensor import Sensor
from tickwire_engine.simulations.simulation import Simulation, State
from tickwire_engine.snapshots.format import SnapshotFormat
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Work

_SAVES_PER_SLICE = 256
_STACK_BYTES_PER_SLICE = 8 * 1024 * 1024


class Saver:
    """Gathers the state of a batch's parts into one State, and hands it back to them."""

    def __init__(
        self,
        spec: BatchSpec,
        simulation: Simulation,
        episodes: Episodes,
        sensor: Sensor,
        first: np.ndarray,
    ) -> None:
        self._spec, self._first = spec, first
        self._simulation, self._episodes, self._sensor = simulation, episodes, sensor
        # One agent's values for the entries that an older snapshot or checkpoint may lack.
        self.defaults = simulation.state_defaults() | episodes.state_defaults()
        self._stacks_per_slice = _STACK_BYTES_PER_SLICE // spec.observation_bytes or 1

    def slices(self, count: int, size: int = _SAVES_PER_SLICE) -> Iterator[slice]:
        """Cuts that many agents into groups whose stacks can be copied in one slice of work."""
        players = self._simulation.players
        size = max(min(size, self._stacks_per_slice) // players, 1) * players  # whole worlds
        return (slice(start, start + size) for start in range(0, count, size))

    def save(self, agents: np.ndarray, assign: Mapping[str, np.ndarray] | None = None) -> State:
        """With attributes to assign, the state has them, and the agents stay as they are."""
        state = {"first": self._first[agents]}
        for part in (self._simulation, self._episodes, self._sensor):
            state |= part.save(agents)
        for name, values in (assign or {}).items():
            old = self.attribute(agents, name)
            if values.shape != old.shape or not np.can_cast(values.dtype, old.dtype):
                raise InvalidRequest(
                    f"{name} must be {old.dtype} values in shape {old.shape[1:]} an agent"
                )
            self._simulation.assign_attribute(state, name, values.astype(old.dtype))
        return state

    def check(self, state: State, failure: str) -> None:
        try:
            self._simulation.check(state)
            self._episodes.check(state)
        except ValueError as error:
            raise InvalidRequest(f"{failure}: {error}") from error

    def load(self, agents: np.ndarray, state: State) -> Work[None]:
        yield from self._simulation.load_in_slices(agents, state)
        for part in (self._episodes, self._sensor):
            part.load(agents, state)
        self._first[agents] = state["first"]

    def attribute(self, agents: np.ndarray, name: str) -> np.ndarray:
        if name not in (known := self._simulation.SPEC.attributes):
            raise InvalidRequest(
                f"{self._spec.game.name} has no attribute {name[:80]!r}; "
                f"it has {', '.join(map(repr, known)) or 'none'}"
            )
        return self._simulation.read_attribute(agents, name)

    def snapshots(self, agents: np.ndarray, assign: Mapping[str, np.ndarray]) -> Work[list[bytes]]:
        snapshots = []
        for part in self.slices(len(agents)):
            state = self.save(agents[part], {name: each[part] for name, each in assign.items()})
            for row in range(len(state["first"])):
                snapshots.append(self._format.encode(state, row))
                yield None
        return snapshots

    def check_snapshots(self, snapshots: np.ndarray) -> Work[None]:
        seats = {}
        for snapshot in set(snapshots):
            try:
                state = yield from self._format.decode(snapshot)
            except ValueError as error:
                raise InvalidRequest(f"the snapshot {error}") from error
            self.check(state, "the snapshot is malformed")
            if self._simulation.players > 1:
                seats[snapshot] = state["world"][0], state["player"][0]
            yield None
        if seats:
            _check_seats([seats[snapshot] for snapshot in snapshots], self._simulation.players)

    def load_snapshots(self, agents: np.ndarray, snapshots: np.ndarray) -> Work[None]:
        """One for each agent. They are decoded again, since all at once could fill the memory."""
        for part in self.slices(len(agents), self._simulation.resets_per_slice):
            decoded = {}
            for snapshot in set(snapshots[part]):
                decoded[snapshot] = yield from self._format.decode(snapshot)
                yield None
            states = [decoded[snapshot] for snapshot in snapshots[part]]
            state = {name: np.concatenate([each[name] for each in states]) for name in states[0]}
            yield from self.load(agents[part], state)

    @cached_property
    def _format(self) -> SnapshotFormat:
        example = self.save(self._simulation.agents[:1])
        return SnapshotFormat(self._spec, example, self.defaults, self._simulation)


def _check_seats(seats: list[tuple[int, int]], players: int) -> None:
    """Each is the checksum of a snapshot's world, and its player."""
    for at, seat in enumerate(seats):
        first = at - at % players
        if seat != (seats[first][0], at % players):
            raise InvalidRequest(
                f"snapshots {first} to {first + players - 1} are not the players of one world at "
                "one moment; restore a world's snapshots together, in the players' order"
            )
