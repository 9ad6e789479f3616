"""Stands where a Unity build would, until the trainer ends."""

import contextlib
import logging
from typing import Any

from gymnasium.vector import AutoresetMode

import tickwire
from tickwire.mlagents import _protocol_pb2 as protocol
from tickwire.mlagents._areas import TrainingAreas
from tickwire.mlagents._behavior import Behavior
from tickwire.mlagents._trainer import TrainerConnection, TrainerEnded

_log = logging.getLogger(__name__)


def serve_trainer(
    env_id: str,
    port: int,
    wait: float,
    behavior_name: str | None,
    teams: list[int] | None,
    arguments: dict[str, Any],
) -> None:
    """`arguments` are for `make_vec`. The trainer chooses the number of worlds and the seed."""

    def make(num_agents: int | None) -> tickwire.VectorEnv:
        return tickwire.make_vec(
            env_id, num_agents, autoreset_mode=AutoresetMode.DISABLED, **arguments
        )

    # A mistake in the id or the options shows now, before it uses up the trainer's handshake.
    with make(None) as world:
        behavior, players = Behavior(world, behavior_name, teams), world.num_players

    if len(set(behavior.teams)) > 2:
        _log.warning("the trainer's Elo holds only for two teams; for those, use --teams 0,1,0,1")

    _log.info("waiting for a trainer on port %d", port)
    with contextlib.closing(TrainerConnection(port)) as trainer, contextlib.suppress(TrainerEnded):
        setup = trainer.greet(wait)
        # The trainer discards the second message, whatever it says.
        order = trainer.exchange(protocol.ToTrainer())
        worlds = max(1, setup.num_areas)
        with make(worlds * players) as envs:
            names = ", ".join(map(behavior.name_of, range(players)))
            _log.info("serving %d × %s as %s", worlds, env_id, names)
            areas = TrainingAreas(envs, behavior, setup.seed)
            while True:
                order = trainer.exchange(areas.carry_out(order))
    _log.info("the trainer has ended")
