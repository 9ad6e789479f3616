"""The engine's part of a world, for as long as the same players hold its seats."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.outcome import Outcome
from tickwire_engine.spec import BatchSpec
from tickwire_server.sessions.worlds.terms import TIMING, Terms


class Match:
    """A batch of the whole world for each different sensor among its players.

    A batch has one sensor. A trajectory does not depend on the sensor, so batches that get the
    same commands stay copies of one world, and each player is shown its own batch.
    """

    def __init__(
        self,
        terms: Terms,
        requests: Sequence[pb.CreateSessionRequest],
        new_batch: Callable[[BatchSpec], Any],
    ) -> None:
        """`requests` are those that took the seats, in the players' order."""
        self.requests = requests
        each = [terms.spec_for(request).options.as_dict() for request in requests]
        timing = {name: [np.ravel(own[name])[0].item() for own in each] for name in TIMING}
        wanted = [own | timing | {"decision_period_max": None} for own in each]
        distinct = [options for at, options in enumerate(wanted) if options not in wanted[:at]]
        self.batches = [new_batch(terms.resolve(options)) for options in distinct]
        self._batch_of = [distinct.index(options) for options in wanted]

    async def open(self) -> None:
        for batch in self.batches:
            await batch.open()

    async def play(self, command: Any) -> list[Outcome]:
        """Returns each player's row of the outcome."""
        outcomes = [await batch.start(command) for batch in self.batches]
        return [outcomes[at].take(slice(row, row + 1)) for row, at in enumerate(self._batch_of)]

    async def read(self, player: int, command: Any) -> Any:
        batch = self.batches[self._batch_of[player]]
        return await batch.start(command._replace(rows=np.array([player])))

    def set_timing(self, player: int, settings: Mapping[str, np.ndarray]) -> None:
        """Some of the engine's timing SETTINGS, each with one value."""
        rows = np.array([player])
        for batch in self.batches:
            batch.timing.load(rows, batch.timing.save(rows) | dict(settings))

    def close(self) -> None:
        for batch in self.batches:
            batch.close()
