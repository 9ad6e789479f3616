"""The keywords with which an environment takes one seat in a named world on a server."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.atari.world_ids import WORLD_IDS

_KINDS = {"world": (str, "'final'"), "player": (str, "'second_0'"), "patience": (Real, "0.5")}


def split(env_ids: Sequence[str], options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The seat's keywords, and the other options."""
    seat = {name: options[name] for name in _KINDS if options.get(name) is not None}
    if "world" not in seat and env_ids[0] not in WORLD_IDS:
        return {}, options  # another environment's constructor may take such a keyword
    return seat, {name: value for name, value in options.items() if name not in _KINDS}


def check(seat: dict[str, Any], count: int, autoreset: str, servers: Sequence[Any] | None) -> None:
    for name, value in seat.items():
        kind, example = _KINDS[name]
        if not isinstance(value, kind) or isinstance(value, bool) or value == "":
            raise InvalidRequest(f"{name}={value!r} will not do; give one such as {example}")
    if "world" not in seat:
        raise InvalidRequest(f"{next(iter(seat))} is for a seat in a named world; give world too")
    if servers is None or len(servers) > 1:
        raise InvalidRequest(
            f"world={seat['world']!r} needs the address of one server, where its players meet; "
            "in one process, use make_vec or tickwire.pettingzoo without world"
        )
    if count != 1 or autoreset != "disabled":
        raise InvalidRequest("a seat in a world is one environment; use tickwire.make for each")
