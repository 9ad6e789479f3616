"""Opening the sessions that hold a batch: one for each game, in this process or on each server."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tickwire import _local
from tickwire._batch import seats
from tickwire._batch.session import PER_AGENT, Session, Wanted
from tickwire._remote import session as remote
from tickwire._remote.connection import endpoints
from tickwire_engine import checks
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.atari.world_ids import WORLD_IDS
from tickwire_engine.spec import Autoreset
from tickwire_engine.threads import Threads

_MOST_AGENTS = 2**31 - 1
_MOST_MIXED_AGENTS = 2**24  # a list of games costs memory for each agent before any limit is asked


def open_sessions(
    env_ids: Sequence[str],
    count: Any,
    options: dict[str, Any],
    autoreset: Autoreset,
    *,
    address: Any,
    timeout: float,
    token: str | None,
    tls: Any,
    wire: str,
    name: str | None,
    num_threads: int | None,
    draws: bool,
) -> list[Session]:
    """World w plays `env_ids[w % len(env_ids)]`. If one session fails, none stays open."""
    _check(env_ids, count, wire, name)
    servers = None if address is None else endpoints(address, timeout, token, tls)
    seat, options = seats.split(env_ids, options)
    if seat:
        seats.check(seat, count, autoreset, servers)
        assert servers is not None
        only = Wanted(env_ids[0], range(1), options, autoreset)
        return remote.open_sessions([only], servers, wire, name, **seat)
    players = count_players(env_ids, options)
    checks.fills_worlds(env_ids[0], count, players)
    if count // players < len(env_ids):
        raise InvalidRequest(
            f"num_envs={count} leaves some of the {len(env_ids)} games without an agent; "
            f"use at least {len(env_ids) * players}, or leave it out"
        )
    places = _place(env_ids, int(count) // players, len(servers) if servers else 1)
    places = [(server, env_id, _players_of(worlds, players)) for server, env_id, worlds in places]
    wanted = [
        Wanted(env_id, agents, _options_for(agents, options, count, players), autoreset)
        for _, env_id, agents in places
    ]
    if servers is None:
        sessions = _local.open_sessions(wanted, num_threads, draws)
    else:
        if num_threads is not None:
            Threads(num_threads)  # it is only checked, since a server's operator sets its threads
        sessions = remote.open_sessions(wanted, [servers[place[0]] for place in places], wire, name)
    try:
        for session in sessions[1:]:
            _check_spaces(sessions[0], session)
    except InvalidRequest:
        close_sessions(sessions, remote.CLOSING_SECONDS)
        raise
    return sessions


def count_players(env_ids: Sequence[Any], options: dict[str, Any]) -> int:
    """How many agents share each world of these games."""
    worlds = [WORLD_IDS.get(str(env_id)) for env_id in env_ids]
    counts = [world.count_players(options.get("mode")) if world else 1 for world in worlds]
    for env_id, count in zip(env_ids, counts, strict=True):
        if count != counts[0]:
            raise InvalidRequest(
                f"the games of one batch need equally many players, but {env_ids[0]} has "
                f"{counts[0]} and {env_id} has {count}; make a batch for each"
            )
    return counts[0]


def close_sessions(sessions: Sequence[Session], seconds: float) -> None:
    for session in sessions:
        session.close(seconds)


def check_count(count: Any) -> None:
    is_whole = isinstance(count, int | np.integer) and not isinstance(count, bool)
    if not (is_whole and 0 < count <= _MOST_AGENTS):
        raise InvalidRequest(
            f"num_envs={count!r} must be a whole number, from 1 to the limit that memory or the "
            "server sets"
        )


def _check(env_ids: Sequence[Any], count: Any, wire: str, name: str | None) -> None:
    check_count(count)
    if count > _MOST_MIXED_AGENTS and len(set(map(str, env_ids))) > 1:
        raise InvalidRequest(
            f"num_envs={count} is over the limit of {_MOST_MIXED_AGENTS:,} for a batch of several "
            "games; ask for fewer agents"
        )
    for env_id in env_ids:
        if not isinstance(env_id, str):
            raise InvalidRequest(f"env_id={env_id!r} must be text, such as 'CartPole-v1'")
    if wire not in (*remote.WIRES, "auto"):
        raise InvalidRequest(f"wire={wire!r} is not known; use auto, full, newest or delta")
    if name is not None and not (isinstance(name, str) and name.isprintable()):
        raise InvalidRequest(f"name={name!r} must be one line of text, such as 'actor-3'")


def _place(
    env_ids: Sequence[str], count: int, servers: int
) -> list[tuple[int, str, range | np.ndarray]]:
    """Line the worlds up by game, and give each server an equal stretch of that line."""
    # One game's agents stay a range, so that an absurd count costs nothing before it is refused.
    players: dict[str, range | np.ndarray] = {env_ids[0]: range(count)}
    if len(set(env_ids)) > 1:
        for game in dict.fromkeys(env_ids):
            is_game = np.array([each == game for each in env_ids])
            players[game] = np.flatnonzero(np.tile(is_game, count // len(env_ids) + 1)[:count])
    used = min(servers, count)
    places = []
    for server, (start, stop) in enumerate(pairwise(count * i // used for i in range(used + 1))):
        for game, agents in players.items():
            if len(here := agents[max(start, 0) : max(stop, 0)]):
                places.append((server, game, here))
            start, stop = start - len(agents), stop - len(agents)
    return places


def _players_of(worlds: range | np.ndarray, players: int) -> range | np.ndarray:
    if isinstance(worlds, range):
        return range(worlds.start * players, worlds.stop * players)
    return (worlds[:, None] * players + np.arange(players)).ravel()


def _options_for(
    agents: range | np.ndarray, options: dict[str, Any], count: int, players: int
) -> dict[str, Any]:
    """The batch's options, with only these agents' values where each agent has its own."""
    own = dict(options)
    for name in set(PER_AGENT) - {"decision_period_max"}:
        values = options.get(name)
        values = values.tolist() if isinstance(values, np.ndarray) else values
        if isinstance(values, list | tuple | range) and len(values) not in (0, 1, players):
            if len(values) != count:
                raise InvalidRequest(
                    f"{name} has {len(values)} values for {count} agent(s); "
                    "give one, or one for each"
                    + f" agent, or for each of the {players} players"
                    * (players > 1)
                )
            own[name] = [values[agent] for agent in agents]
    return own


def _check_spaces(first: Session, other: Session) -> None:
    for kind, remedy in (
        ("action", "full_action_space=True gives every Atari game the same 18 actions"),
        ("observation", "screen_size=84 or observation='ram' gives every Atari game the same"),
    ):
        one, two = (getattr(each, f"{kind}_space") for each in (first, other))
        if one != two:
            raise InvalidRequest(
                f"the games of one batch need equal {kind} spaces, but {first.env_id} has {one} "
                f"and {other.env_id} has {two}; {remedy}"
            )
