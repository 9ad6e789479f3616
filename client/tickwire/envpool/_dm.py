"""EnvPool's dm_env interface."""

from typing import Any, NamedTuple

import tickwire
from tickwire.envpool._pool import PoolBase, State
from tickwire.envpool._spec import ArraySpec, PoolSpec

try:
    import dm_env
except ModuleNotFoundError as error:
    raise tickwire.TickwireError(
        "dm_env's interface needs the extra `dm-env`: install Tickwire with it"
    ) from error


class Players(NamedTuple):
    """For each player, its environment."""

    env_id: Any


class CartPoleObservation(NamedTuple):
    """What a CartPole pool's `TimeStep` holds as its observation."""

    env_id: Any
    players: Players
    obs: Any


class AtariObservation(NamedTuple):
    """What an Atari pool's `TimeStep` holds as its observation."""

    env_id: Any
    players: Players
    obs: Any
    lives: Any
    reward: Any
    terminated: Any
    ram: Any


class DmPool(PoolBase, dm_env.Environment):
    """A batch whose steps each give one `TimeStep`, with the agents on each array's first axis."""

    def reset(self, env_id: Any = None) -> dm_env.TimeStep:
        """Start new games."""
        return self.convert(self._reset(env_id))

    def convert(self, state: State) -> dm_env.TimeStep:
        observation = _observation(state)
        return dm_env.TimeStep(state["step_type"], state["reward"], state["discount"], observation)

    def observation_spec(self) -> tuple[Any, ...]:
        return observation_spec(self.spec)

    def action_spec(self) -> dm_env.specs.Array:
        return self.spec.action_spec()

    def close(self) -> None:
        self._close()


def observation_spec(spec: PoolSpec) -> tuple[Any, ...]:
    names = {key: key.replace(".", ":").rpartition(":")[2] for key in spec.state_array_spec}
    return _observation({key: array_spec(names[key], spec.state_array_spec[key]) for key in names})


def array_spec(name: str, spec: ArraySpec) -> dm_env.specs.Array:
    shape = spec.shape_for_one_player
    if spec.dtype.kind == "i" and not shape and spec.minimum == 0:
        return dm_env.specs.DiscreteArray(spec.maximum + 1, spec.dtype, name)
    return dm_env.specs.BoundedArray(shape, spec.dtype, spec.minimum, spec.maximum, name)


def _observation(state: State) -> tuple[Any, ...]:
    common = state["info:env_id"], Players(state["info:players.env_id"]), state["obs"]
    if "info:lives" not in state:
        return CartPoleObservation(*common)
    own = (state[f"info:{name}"] for name in AtariObservation._fields[len(common) :])
    return AtariObservation(*common, *own)
