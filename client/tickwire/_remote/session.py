"""Sessions on a server."""

import dataclasses
import math
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tickwire._batch.session import PER_AGENT, Session, Wanted
from tickwire._remote.call import call_once
from tickwire._remote.endpoint import Endpoint
from tickwire._remote.request import Request, request_for
from tickwire._remote.session_stream import SessionStream, advance_any
from tickwire.v1 import options as option_codec
from tickwire.v1 import outcome_pb2, spaces
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.commands import Command, Reset, Restore, SetPeriods
from tickwire_engine.errors import SessionLost, TickwireError, list_agents, refusing
from tickwire_engine.runner import Ticket

# How long to wait for a server to confirm a close: when asked to, and when in a hurry to leave.
CLOSING_SECONDS, ABANDONING_SECONDS = 5.0, 0.25
WIRES = {
    "full": outcome_pb2.WIRE_FULL,
    "newest": outcome_pb2.WIRE_NEWEST,
    "delta": outcome_pb2.WIRE_DELTA,
}
# ale-py takes about 0.1 s to load each agent, so a large batch gets this on top of the timeout.
_LOADING_SECONDS, _MOST_LOADING_SECONDS = 0.25, 600
# A batch this large suggests many cores, and copying its whole frames would hold the server back.
_MANY_AGENTS = 256
# Copying this many bytes of whole stacks takes less time than keeping the stacks in step.
_FEW_BYTES = 60_000
_LISTING_SECONDS = 2.0
_REPLACE_STATE = (Reset, Restore)
_USUAL_REMEDY = "; create a new one"


class RemoteSession(Session):
    """Turns commands into requests on its stream."""

    is_local = False

    def __init__(
        self,
        wanted: Wanted,
        stream: SessionStream,
        created: pb.CreateSessionResponse,
        wire: int,
        name: str | None,
    ) -> None:
        self.timeout = stream.endpoint.timeout
        self._wanted, self._wire, self._name = wanted, wire, name
        self.env_id, self.agents = wanted.env_id, np.asarray(wanted.agents)
        self.family = created.family
        self.options = option_codec.from_message(created.options)
        self.observation_space = spaces.from_message(created.observation_space)
        self.action_space = spaces.from_message(created.action_space)
        self.action_names = tuple(created.action_names)
        self.ticks_per_second = created.ticks_per_second
        # After a loss: its cause, and the rows that have had no reset or restore since.
        self._loss, self._is_lost = "", np.zeros(len(self.agents), bool)
        self._use(stream, created)
        if created.HasField("seat"):
            self.player = created.seat.player
            stream.explain_wait = partial(_awaited_in, created.seat.world, stream.endpoint)

    def join_batch(self, sessions: Sequence["RemoteSession"]) -> None:
        address = self.stream.endpoint.address
        here = [each.agents for each in sessions if each.stream.endpoint.address == address]
        self.stream.agents_on_server = np.sort(np.concatenate(here))
        self.can_be_replaced = len(here) < len(sessions)
        self.stream.explain_loss = partial(_loss, address, self.can_be_replaced, self.agents)

    @property
    def unusable(self) -> TickwireError | None:
        return self.stream.unusable

    def ticket(self, command: Command) -> Ticket:
        if self.can_be_replaced and (self._loss or self.stream.loss):
            self._refuse_or_replace(command)
        return request_for(command, len(self.agents))

    def submit(self, ticket: Any, in_background: bool = False) -> None:
        if self._loss and ticket.is_numbered and isinstance(ticket.command, _REPLACE_STATE):
            self._is_lost[ticket.rows] = False
        self.stream.send(ticket)

    def wait(self, ticket: Any) -> None:
        self.stream.wait(ticket)
        if ticket.timing is not None:
            self.note_timing({name: getattr(ticket.timing, name)[:] for name in PER_AGENT})

    @staticmethod
    def wait_for_any(tickets: Sequence[tuple[Any, Ticket]], seconds: float) -> float:
        streams = list(dict.fromkeys(session.stream for session, _ in tickets))
        if seconds <= 0:
            raise streams[0].timed_out()
        return seconds - advance_any(streams, seconds)

    def close(self, seconds: float) -> None:
        self.stream.close(min(seconds, self.timeout))

    def _use(self, stream: SessionStream, created: pb.CreateSessionResponse) -> None:
        stream.read_outcomes(created, self._wire)
        self.stream = stream

    def _refuse_or_replace(self, command: Command) -> None:
        """This runs while a call's tickets are made, so no agent on another server has moved."""
        if self.stream.loss:
            self._loss, self._is_lost[:] = self.stream.loss, True
        if isinstance(command, _REPLACE_STATE):
            if self.stream.loss:
                self._replace_session()
        elif self._is_lost[command.rows].any():
            raise _loss(self.stream.endpoint.address, True, self.agents[self._is_lost], self._loss)

    def _replace_session(self) -> None:
        """Creates a session with the lost one's options and current timing."""
        old, periods = self.stream, self.per_agent("decision_period")
        longest = self.per_agent("decision_period_max")
        timing = {name: self.options[name] for name in PER_AGENT if name in self.options}
        options = self._wanted.options | {"decision_period_max": None} | timing
        if is_drawn := "decision_period_max" in timing:
            options["decision_period_max"] = int(longest.max())
        wanted = self._wanted._replace(options={k: v for k, v in options.items() if v is not None})
        stream = SessionStream(old.endpoint)
        try:
            stream.wait(request := _creation(wanted, self._name, False, {}), _loading(wanted))
            created = request.result
            if is_drawn and len(fixed := np.flatnonzero(periods == longest)):
                stream.wait(request := request_for(SetPeriods(fixed, periods[fixed]), len(periods)))
                request.result  # noqa: B018  # it raises a refusal
        except BaseException:
            stream.close(ABANDONING_SECONDS)
            raise
        stream.agents_on_server, stream.explain_loss = old.agents_on_server, old.explain_loss
        self._use(stream, created)
        old.close(ABANDONING_SECONDS)


def open_sessions(
    wanted: Sequence[Wanted],
    endpoints: Sequence[Endpoint],
    wire: str,
    name: str | None,
    **seat: Any,
) -> list[Session]:
    """Each at its endpoint, in parts if its server asks for that. If one fails, none stays open."""
    # Someone who lists several ports of one machine has spread the batch already.
    addresses = {endpoint.address: endpoint.machine for endpoint in endpoints}
    may_split = len(set(addresses.values())) == len(addresses)
    streams: list[SessionStream] = []

    def start(each: Wanted, endpoint: Endpoint, may_split: bool) -> tuple[Any, ...]:
        request = _creation(each, name, may_split and len(each.agents) > 1, seat)
        streams.append(stream := SessionStream(endpoint))
        stream.send(request)
        return each, stream, request

    sessions: list[RemoteSession] = []
    try:
        opening = deque(start(*pair, may_split) for pair in zip(wanted, endpoints, strict=True))
        while opening:
            each, stream, request = opening.popleft()
            stream.wait(request, _loading(each))
            if (created := request.result).split_into:
                stream.close(0)
                parts = [start(p, stream.endpoint, False) for p in each.split(created.split_into)]
                opening.extendleft(reversed(parts))
                continue
            chosen = _choose_wire(stream, created) if wire == "auto" else wire
            sessions.append(RemoteSession(each, stream, created, WIRES[chosen], name))
    except BaseException as error:
        seconds = CLOSING_SECONDS if isinstance(error, Exception) else ABANDONING_SECONDS
        for stream in streams:
            stream.close(min(seconds, stream.endpoint.timeout))
        raise
    for session in sessions:
        session.join_batch(sessions)
    return list(sessions)


def _loading(wanted: Wanted) -> float:
    return min(_LOADING_SECONDS * len(wanted.agents), _MOST_LOADING_SECONDS)


def _loss(address: str, can_be_replaced: bool, agents: np.ndarray, cause: str) -> SessionLost:
    listed = agents.tolist()
    if can_be_replaced:
        cause = f"{cause.removesuffix(_USUAL_REMEDY)}; reset or restore them to make them anew"
    return SessionLost(
        f"the server at {address} has lost agent(s) {list_agents(listed)}: {cause}", listed
    )


def _creation(wanted: Wanted, name: str | None, may_split: bool, seat: dict[str, Any]) -> Request:
    request = Request("create_session")
    with refusing:  # also of text that UTF-8 cannot hold
        creation = pb.CreateSessionRequest(
            env_id=wanted.env_id,
            num_agents=len(wanted.agents),
            options=option_codec.to_message(wanted.options),
            autoreset=f"AUTORESET_{wanted.autoreset.upper()}",
            tensors=True,
            name=name,
            may_split=may_split,
            **seat,
        )
    request.body.CopyFrom(creation)
    return request


def _awaited_in(world: str, endpoint: Endpoint) -> str:
    """Whom a world waits for, in words. It is empty if the server does not say."""
    hurried = dataclasses.replace(endpoint, timeout=_LISTING_SECONDS)
    try:
        listing = call_once(hurried, "ListSessions", pb.ListSessionsRequest())
    except TickwireError:
        return ""
    seats = (each.seat for each in pb.ListSessionsResponse.FromString(listing).sessions)
    seat = next((seat for seat in seats if seat.world == world), pb.Seat())
    return " and ".join(
        name + " (whose seat is free)" * (name in seat.free) for name in seat.awaited
    )


def _choose_wire(stream: SessionStream, session: pb.CreateSessionResponse) -> str:
    depth, shape = session.options.stack, session.observation_space.box.shape
    if len(shape) - (depth > 0) < 2:
        return "full"  # vectors are too small to be worth any bookkeeping
    if session.num_agents >= _MANY_AGENTS or not stream.is_nearby():
        return "delta"
    is_small = session.num_agents * math.prod(shape) <= _FEW_BYTES
    return "full" if is_small or depth <= 1 else "newest"
