"""Opening the sessions that hold a batch: one for each game on each server."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from tickwire._remote.endpoint import Endpoint
from tickwire._remote.request import Request
from tickwire._remote.session_stream import SessionStream
from tickwire.v1 import options as option_codec
from tickwire.v1 import outcome_pb2, spaces
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire_engine.errors import InvalidRequest, refusing

# How long to wait for a server to confirm a close: when asked to, and when in a hurry to leave.
CLOSING_SECONDS, ABANDONING_SECONDS = 5.0, 0.25
# The options that may have a value for each agent, and that the server reports when they change.
PER_AGENT = tuple(pb.Timing.DESCRIPTOR.fields_by_name)

_WIRES = {
    "full": outcome_pb2.WIRE_FULL,
    "newest": outcome_pb2.WIRE_NEWEST,
    "delta": outcome_pb2.WIRE_DELTA,
}
# ale-py takes about 0.1 s to load each agent, so a large batch gets this on top of the timeout.
_LOADING_SECONDS, _MOST_LOADING_SECONDS = 0.25, 600
# So many agents suggest many workers, and copying their whole frames would hold the server back.
_MANY_AGENTS = 256


@dataclass
class OpenSession:
    """What the client knows of one session of its batch. `RemoteAgents` owns it."""

    env_id: str
    stream: SessionStream
    agents: np.ndarray  # for each of the session's rows, the agent's number in the batch
    description: pb.CreateSessionResponse
    options: dict[str, Any]  # as the server last reported them

    def note_timing(self, timing: pb.Timing) -> None:
        lists = {name: getattr(timing, name)[:] for name in PER_AGENT}
        if lists["decision_period_max"] == lists["decision_period"]:  # no period is drawn
            lists["decision_period_max"] = []
        kept = {name: value for name, value in self.options.items() if name not in lists}
        self.options = kept | {name: one_or_list(each) for name, each in lists.items() if each}

    def per_agent(self, name: str) -> np.ndarray:
        """An option of PER_AGENT, for each row."""
        unset = self.options["decision_period"] if name == "decision_period_max" else 0
        return np.broadcast_to(self.options.get(name, unset), len(self.agents))


def one_or_list(values: list[int]) -> int | list[int]:
    return values[0] if values.count(values[0]) == len(values) else values


def session_request(
    agents: Any, options: dict[str, Any], autoreset: pb.Autoreset, name: str | None
) -> pb.CreateSessionRequest:
    """What the whole batch asks for, but for the game."""
    is_whole = isinstance(agents, int | np.integer) and not isinstance(agents, bool)
    if not (is_whole and 0 < agents < 2**31):
        raise InvalidRequest(
            f"num_envs={agents!r} must be a whole number, from 1 to the server's limit"
        )
    if name is not None and not (isinstance(name, str) and name.isprintable()):
        raise InvalidRequest(f"name={name!r} must be one line of text, such as 'actor-3'")
    with refusing:
        message = option_codec.to_message(options)
    return pb.CreateSessionRequest(
        num_agents=int(agents), options=message, autoreset=autoreset, tensors=True, name=name
    )


def open_sessions(
    env_ids: Sequence[str], whole: pb.CreateSessionRequest, endpoints: Sequence[Endpoint], wire: str
) -> list[OpenSession]:
    """Agent i plays `env_ids[i % len(env_ids)]`. If one session fails, none stays open."""
    if wire not in (*_WIRES, "auto"):
        raise InvalidRequest(f"wire={wire!r} is not known; use auto, full, newest or delta")
    places = _place(env_ids, whole.num_agents, endpoints)
    requests = [_request_for(env_id, agents, whole) for _, env_id, agents in places]
    streams = [SessionStream(endpoint) for endpoint, _, _ in places]
    try:
        for stream, request in zip(streams, requests, strict=True):
            stream.send(request)
        sessions = []
        for stream, request, (_, env_id, agents) in zip(streams, requests, places, strict=True):
            stream.wait(request, min(_LOADING_SECONDS * len(agents), _MOST_LOADING_SECONDS))
            description = request.reply.body
            chosen = _choose_wire(stream, description) if wire == "auto" else wire
            stream.read_outcomes(description, _WIRES[chosen])
            options = option_codec.from_message(description.options)
            rows = np.asarray(agents)
            sessions.append(OpenSession(env_id, stream, rows, description, options))
            _check_spaces(sessions[0], sessions[-1])
    except BaseException as error:
        close_streams(
            streams, CLOSING_SECONDS if isinstance(error, Exception) else ABANDONING_SECONDS
        )
        raise
    return sessions


def close_streams(streams: Sequence[SessionStream], seconds: float) -> None:
    for stream in streams:
        stream.close(min(seconds, stream.endpoint.timeout))


def _place(
    env_ids: Sequence[str], count: int, endpoints: Sequence[Endpoint]
) -> list[tuple[Endpoint, str, range | np.ndarray]]:
    """Line the agents up by game, and give each server an equal stretch of that line."""
    if not all(isinstance(env_id, str) for env_id in env_ids):
        wrong = next(env_id for env_id in env_ids if not isinstance(env_id, str))
        raise InvalidRequest(f"env_id={wrong!r} must be text, such as 'CartPole-v1'")
    if count < len(env_ids):
        raise InvalidRequest(
            f"num_envs={count} leaves some of the {len(env_ids)} games without an agent; "
            f"use at least {len(env_ids)}, or leave it out"
        )
    # One game's agents stay a range, so that an absurd count costs nothing before it is refused.
    players: dict[str, range | np.ndarray] = {env_ids[0]: range(count)}
    if len(env_ids) > 1:
        for game in env_ids:
            is_game = np.resize([each == game for each in env_ids], count)
            players[game] = np.flatnonzero(is_game)
    used = endpoints[:count]
    bounds = pairwise(count * i // len(used) for i in range(len(used) + 1))
    places = []
    for endpoint, (start, stop) in zip(used, bounds, strict=True):
        for game, agents in players.items():
            if len(here := agents[max(start, 0) : max(stop, 0)]):
                places.append((endpoint, game, here))
            start, stop = start - len(agents), stop - len(agents)
    return places


def _request_for(
    env_id: str, agents: range | np.ndarray, whole: pb.CreateSessionRequest
) -> Request:
    request = Request("create_session")
    request.body.CopyFrom(whole)
    with refusing:  # of text that UTF-8 cannot hold
        request.body.env_id, request.body.num_agents = env_id, len(agents)
    for field, values in request.body.options.ListFields():
        if field.name in PER_AGENT and not isinstance(values, int) and len(values) > 1:
            if len(values) != whole.num_agents:
                raise InvalidRequest(
                    f"{field.name} has {len(values)} values for {whole.num_agents} agent(s); "
                    "give one, or one for each"
                )
            values[:] = [values[agent] for agent in agents]
    return request


def _choose_wire(stream: SessionStream, session: pb.CreateSessionResponse) -> str:
    depth = session.options.stack
    if len(session.observation_space.box.shape) - (depth > 0) < 2:
        return "full"  # vectors are too small to be worth any bookkeeping
    if session.num_agents >= _MANY_AGENTS or not stream.is_nearby():
        return "delta"
    return "newest" if depth > 1 else "full"


def _check_spaces(first: OpenSession, other: OpenSession) -> None:
    for kind, remedy in (
        ("action", "full_action_space=True gives every Atari game the same 18 actions"),
        ("observation", "screen_size=84 or observation='ram' gives every Atari game the same"),
    ):
        one, two = (getattr(each.description, f"{kind}_space") for each in (first, other))
        if one != two:
            one, two = spaces.from_message(one), spaces.from_message(two)
            raise InvalidRequest(
                f"the games of one batch need equal {kind} spaces, but {first.env_id} has {one} "
                f"and {other.env_id} has {two}; {remedy}"
            )
