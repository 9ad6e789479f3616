"""A batch of agents that is spread over sessions, one on each server."""

import os
import weakref
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tickwire._errors import InvalidRequest, TickwireError, refusing
from tickwire._shared.rows import Rows
from tickwire._wire.endpoint import Endpoint
from tickwire._wire.link import Link
from tickwire._wire.session import WIRES, Session
from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb

_PER_AGENT = ("decision_period", "decision_step")
_CLOSING_SECONDS, _ABANDONING_SECONDS = 5.0, 0.25


class Fleet:
    def __init__(
        self, endpoints: Sequence[Endpoint], request: pb.CreateSessionRequest, wire: str
    ) -> None:
        if wire not in (*WIRES, "auto"):
            raise InvalidRequest(f"wire={wire!r} is not known; use auto, full, newest or delta")
        self.count = request.num_agents
        used = endpoints[: self.count]
        bounds = [self.count * i // len(used) for i in range(len(used) + 1)]
        self.spans = [range(start, stop) for start, stop in pairwise(bounds)]
        requests = [_request_for(span, request) for span in self.spans]
        self.sessions = [Session(*each) for each in zip(used, requests, strict=True)]
        self.links = [session.link for session in self.sessions]
        self._owner = os.getpid()
        self._abandon = weakref.finalize(self, _close, self.links, _ABANDONING_SECONDS)
        try:
            for session in self.sessions:
                session.ask_to_open()
            offers = [session.finish_opening(wire) for session in self.sessions]
        except BaseException:
            self._abandon()
            raise
        self.offer = offers[0]
        self.options: dict[str, Any] = option_codec.from_message(self.offer.options)
        self.periods, self.decision_steps = (
            np.concatenate([np.resize(getattr(o.options, name), o.num_agents) for o in offers])
            for name in _PER_AGENT
        )

    def check_usable(self) -> None:
        if os.getpid() != self._owner:
            raise TickwireError(
                f"this environment belongs to process {self._owner}; "
                "a forked child has to make its own"
            )
        if not self._abandon.alive:
            raise InvalidRequest("this environment is closed; make a new one")

    def shares(self, agents: np.ndarray | None) -> Iterator[tuple[Session, Rows, Rows]]:
        """For each session with any of these agents: its own rows, and their positions."""
        for session, span in zip(self.sessions, self.spans, strict=True):
            if agents is None:
                yield session, slice(None), slice(span.start, span.stop)
            elif len(self.sessions) == 1:
                yield session, agents, slice(None)
            elif len(positions := np.flatnonzero((agents >= span.start) & (agents < span.stop))):
                yield session, agents[positions] - span.start, positions

    def close(self) -> None:
        if self._abandon.detach():
            _close(self.links, _CLOSING_SECONDS)


def session_request(
    env_id: str, agents: int, options: dict[str, Any], autoreset: pb.Autoreset, tensors: bool
) -> pb.CreateSessionRequest:
    if not isinstance(env_id, str):
        raise InvalidRequest(f"env_id={env_id!r} must be text, such as 'CartPole-v1'")
    if (
        isinstance(agents, bool)
        or not isinstance(agents, int | np.integer)
        or not 0 < agents < 2**31
    ):
        raise InvalidRequest(
            f"num_envs={agents!r} must be a whole number, from 1 to the server's limit"
        )
    with refusing:
        message = option_codec.to_message(options)
    return pb.CreateSessionRequest(
        env_id=env_id, num_agents=int(agents), options=message, autoreset=autoreset, tensors=tensors
    )


def _request_for(span: range, whole: pb.CreateSessionRequest) -> pb.CreateSessionRequest:
    request = pb.CreateSessionRequest()
    request.CopyFrom(whole)
    request.num_agents = len(span)
    for name in _PER_AGENT:
        if len(values := getattr(request.options, name)) > 1:
            if len(values) != whole.num_agents:
                raise InvalidRequest(
                    f"{name} has {len(values)} values for {whole.num_agents} agent(s); "
                    "give one, or one for each"
                )
            values[:] = values[span.start : span.stop]
    return request


def _close(links: list[Link], seconds: float) -> None:
    for link in links:
        link.close(min(seconds, link.endpoint.timeout))
