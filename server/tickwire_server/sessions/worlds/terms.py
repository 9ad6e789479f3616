"""What the players of a world must agree on, and what each may choose for itself."""

import math
from collections.abc import Collection
from typing import Any

from tickwire.v1 import options as option_codec
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire_engine.errors import refusing
from tickwire_engine.options import PRESETS
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_engine.spec import BatchSpec
from tickwire_server.refusal import Refusal, invalid
from tickwire_server.sessions.description import player_names
from tickwire_server.sessions.requests import check_name

TIMING = ("decision_period", "decision_step", "action_delay", "act_between_decisions")
"""A seat's own options of which the engine takes one for each player."""

_OWN = (
    *TIMING,
    "decision_period_max",
    "observation",
    "screen_size",
    "max_pool",
    "stack",
    "stack_over",
    "stack_padding",
    "clip_reward",
    "ram_in_info",
)
_LEAST_PATIENCE = 0.001


class Terms:
    """A world's game, options and patience, as the request of its first player set them."""

    def __init__(self, request: pb.CreateSessionRequest, catalogue: Catalogue) -> None:
        _check_request(request)
        self.request, self.name, self.env_id = request, request.world, request.env_id
        self.patience = request.patience if request.HasField("patience") else None
        self._entry = catalogue.find(request.env_id)
        given, game = _options_in(request), self._entry.game
        self.players = player_names(game.simulation.count_players(game, given.get("mode")))
        if not self.players:
            raise invalid(
                f"{self.env_id} has one player, so it has no seats to share; leave out world, "
                "or use a game such as atari/pong_v3"
            )
        options = self.resolve(given).options.as_dict()
        self._shared = {name: value for name, value in options.items() if name not in _OWN}

    def resolve(self, options: dict[str, Any]) -> BatchSpec:
        return BatchSpec.resolve(self._entry, self.env_id, options, len(self.players), "disabled")

    def spec_for(self, request: pb.CreateSessionRequest) -> BatchSpec:
        """The whole world, with this seat's own options. What it leaves out is the world's."""
        _check_request(request)
        if request.env_id != self.env_id:
            raise self._disagreement("env_id", request.env_id[:100], self.env_id)
        if request.HasField("patience") and request.patience != self.patience:
            raise self._disagreement("patience", request.patience, self.patience)
        given = _options_in(request)
        asked = PRESETS.get(given.get("preset", ""), {}) | given
        if asked.get("mode", self._shared["mode"]) != self._shared["mode"]:  # it sets the players
            raise self._disagreement("mode", asked["mode"], self._shared["mode"])
        spec = self.resolve({k: v for k, v in self._shared.items() if k not in asked} | given)
        for name, value in self._shared.items():
            if (own := getattr(spec.options, name)) != value:
                raise self._disagreement(name, own, value, is_preset=name not in given)
        return spec

    def seat_for(self, request: pb.CreateSessionRequest, taken: Collection[int]) -> int:
        if request.player and request.player not in self.players:
            raise invalid(
                f"player={request.player[:100]!r} is not in {self.env_id}; "
                f"use {' or '.join(self.players)}"
            )
        free = [name for at, name in enumerate(self.players) if at not in taken]
        if free and (player := request.player or free[0]) in free:
            return self.players.index(player)
        trouble = f"the seat {request.player} is" if free else "every seat is"
        remedy = f"take {' or '.join(free)}" if free else "name another world"
        raise Refusal(
            Code.FAILED_PRECONDITION,
            f"{trouble} taken in the world {self.name!r}; {remedy}. A crashed player keeps its "
            "seat until its session expires, or is replaced by one of the same name",
        )

    def _disagreement(self, name: str, own: Any, value: Any, is_preset: bool = False) -> Refusal:
        remedy = "leave it out" if name != "env_id" and not is_preset else f"give {name}={value!r}"
        return Refusal(
            Code.FAILED_PRECONDITION,
            f"{'the preset sets ' * is_preset}{name}={own!r}, but the world {self.name!r} has "
            f"{name}={value!r} from its first player; {remedy}, or name another world",
        )


def _check_request(request: pb.CreateSessionRequest) -> None:
    if not request.world:
        raise invalid("player and patience are for a seat in a world; give world too")
    check_name(request.world, "world")
    is_batch = request.HasField("num_agents") and request.num_agents != 1
    if is_batch or request.autoreset not in (pb.AUTORESET_UNSPECIFIED, pb.AUTORESET_DISABLED):
        raise invalid("a seat is one agent without autoreset; leave out num_agents and autoreset")
    if request.HasField("patience") and not _LEAST_PATIENCE <= request.patience < math.inf:
        raise invalid(
            f"patience={request.patience} must be at least {_LEAST_PATIENCE} seconds; "
            "leave it out to wait without limit"
        )


def _options_in(request: pb.CreateSessionRequest) -> dict[str, Any]:
    with refusing:
        given = option_codec.from_message(request.options)
    for name in TIMING:
        if isinstance(given.get(name), list | tuple) and len(given[name]) > 1:
            raise invalid(f"{name} has {len(given[name])} values, but a seat sets only its own")
    return given
