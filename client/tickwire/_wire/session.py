"""One session on one server: builds its requests, and decodes their outcomes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tickwire._errors import InvalidRequest, TickwireError
from tickwire._shared.rows import Rows
from tickwire._wire.endpoint import Endpoint
from tickwire._wire.link import Call, Link
from tickwire._wire.outcome import Outcome, decode
from tickwire._wire.stacks import StackMirror
from tickwire.v1 import outcome_pb2
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import DTYPES, pack, unpack

WIRES = {
    "full": outcome_pb2.WIRE_FULL,
    "newest": outcome_pb2.WIRE_NEWEST,
    "delta": outcome_pb2.WIRE_DELTA,
}
# Each emulator takes about 0.1 s to load, so a large batch gets that long on top of the timeout.
_LOADING_SECONDS, _MOST_LOADING_SECONDS = 0.25, 600
_FEW_ACTIONS = 32
# So many agents suggest many workers, and copying their whole frames would hold the server back.
_CROWD = 256


class Errand(Call):
    """A call about some of a session's agents."""

    __slots__ = ("is_decoding", "outcome", "positions", "rows", "session")

    def __init__(self, session: "Session", name: str, rows: Rows, positions: Rows) -> None:
        super().__init__(name, numbered=name in ("reset", "step", "restore", "set_periods"))
        self.session, self.rows, self.positions = session, rows, positions
        self.outcome: Outcome | None = None
        self.is_decoding = False
        self.body.session_id = session.link.session_id
        if not isinstance(rows, slice):
            self.body.agents.extend(rows.tolist())


class Session:
    def __init__(self, endpoint: Endpoint, request: pb.CreateSessionRequest) -> None:
        self.link = Link(endpoint)
        self._creation = Call("create_session")
        self._creation.body.CopyFrom(request)
        self._mirror: StackMirror | None = None
        self._stacks_are_stale = False

    def ask_to_open(self) -> None:
        self.link.send(self._creation)

    def finish_opening(self, wire: str) -> pb.CreateSessionResponse:
        loading = min(_LOADING_SECONDS * self._creation.body.num_agents, _MOST_LOADING_SECONDS)
        offer: pb.CreateSessionResponse = self.link.wait(self._creation, loading)
        self.link.session_id = offer.session_id
        box, depth = offer.observation_space.box, offer.options.stack
        self._few_choices = 0 < offer.action_space.discrete <= 256
        self._is_discrete = offer.action_space.discrete > 0
        self.wire = self._choose_wire(offer) if wire == "auto" else wire
        if self.wire != "full":
            shape = tuple(box.shape)
            self._mirror = StackMirror(offer.num_agents, shape, DTYPES[box.dtype], depth > 0)
        return offer

    def _choose_wire(self, offer: pb.CreateSessionResponse) -> str:
        depth = offer.options.stack
        if len(offer.observation_space.box.shape) - (depth > 0) < 2:
            return "full"  # vectors are too small to be worth any bookkeeping
        if offer.num_agents >= _CROWD or not self.link.is_nearby():
            return "delta"
        return "newest" if depth > 1 else "full"

    def reset(
        self, rows: Rows, positions: Rows, seeds: int | Sequence[int | None] | None
    ) -> Errand:
        errand = Errand(self, "reset", rows, positions)
        errand.body.wire = WIRES[self.wire]
        if isinstance(seeds, int):
            errand.body.seed = seeds
        elif seeds is not None:
            errand.body.seeds.extend(pb.Seed(value=seed) for seed in seeds)
        return errand

    def step(
        self, rows: Rows, positions: Rows, actions: np.ndarray, periods: np.ndarray | None
    ) -> Errand:
        errand = Errand(self, "step", rows, positions)
        body = errand.body
        body.wire = WIRES[self.wire]
        if not self._is_discrete:
            exact = actions.dtype in (np.float32, np.float64)
            pack(actions if exact else actions.astype(np.float64), body.action_tensor)
        elif len(actions) <= _FEW_ACTIONS:
            body.actions.extend(actions.tolist())
        else:
            pack(actions.astype(np.uint8 if self._few_choices else np.int32), body.action_tensor)
        if periods is not None:
            body.periods.extend(periods.tolist())
        if self._stacks_are_stale:
            body.replace_stacks = True
        return errand

    def restore(self, rows: Rows, positions: Rows, snapshots: Sequence[bytes]) -> Errand:
        errand = Errand(self, "restore", rows, positions)
        errand.body.wire = WIRES[self.wire]
        errand.body.snapshots.extend(snapshots)
        return errand

    def outcome(self, errand: Errand) -> Outcome:
        """Wait for a reset, step or restore. Safe to call again after an interruption."""
        if errand.outcome is None:
            try:
                message = self.link.wait(errand).outcome
            except InvalidRequest:
                self._stacks_are_stale = True  # an aborted request has moved some agents
                raise
            errand.outcome = decode(message, self._observations(errand, message))
        return errand.outcome

    def _observations(self, errand: Errand, message: Any) -> np.ndarray:
        if self._mirror is None:
            return unpack(message.observations)
        if errand.is_decoding:  # interrupted half-way, so the copy of the stacks cannot be trusted
            observe = Errand(self, "observe", errand.rows, errand.positions)
            observations = unpack(self.link.wait(observe).observations)
            self._mirror.adopt(errand.rows, observations)
            return observations
        errand.is_decoding = True
        try:
            observations = self._mirror.apply(errand.rows, message.frames)
        except ValueError as error:
            raise TickwireError(f"the server sent frames that make no sense: {error}") from error
        if isinstance(errand.rows, slice):
            self._stacks_are_stale = False
        return observations
