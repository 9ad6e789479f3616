"""One agent, as Gymnasium code expects to find it in `env.unwrapped` or `envs.envs[i]`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Dict, Space, Tuple
from gymnasium.vector.utils import batch_space, iterate

from tickwire._batch.agents import Agents
from tickwire_engine.commands import NO_TIME_LIMIT
from tickwire_engine.errors import InvalidRequest

_SHARED = ("metadata", "render_mode")  # by all the agents of a batch
# An assignment to one of these options would look as if it worked.
_FIXED_TIMING = ("decision_period_max", "decision_step", "act_between_decisions", "decide_on")


class Unavailable(InvalidRequest, AttributeError):
    """An attribute cannot be read or set. As an `AttributeError`, it lets `hasattr` say no."""


class AgentView:
    """The attributes that every Gymnasium environment has; a subclass adds those of one game.

    An `Env` or a `VectorEnv` makes one when it is needed. Assigning to one of its attributes takes
    effect in the game, or is refused.
    """

    IN_ENGINE: ClassVar[frozenset[str]] = frozenset()  # the attributes that a Set can change
    FIXED: ClassVar[str] = "pass the setting to tickwire.make"
    # Attributes of Gymnasium's environment that cannot be had or set, with what to do instead.
    WAYS_OUT: ClassVar[dict[str, str]] = {
        "close": "close the whole batch",
        "_max_episode_steps": "pass max_episode_steps to tickwire.make",
        "_elapsed_steps": "count steps yourself, or read info['episode_ticks']",
        **dict.fromkeys(_FIXED_TIMING, "pass it to tickwire.make, and read it from `options`"),
        "action_delay": "pass it to tickwire.make, or give each step a delay",
    }
    _env: Any
    _agents: Agents
    _agent: int
    _is_unwrapped = False

    def __init__(self, env: Any, agent: int) -> None:
        vars(self).update(_env=env, _agents=env._agents, _agent=agent)

    @classmethod
    def covers(cls, name: str, *, perhaps: bool = True) -> bool:
        """Whether Gymnasium's own environment has an attribute of this name, or `perhaps` has."""
        if name in cls.WAYS_OUT or name in cls.IN_ENGINE:
            return True
        is_named = hasattr(cls, name) and not name.startswith("__")
        return is_named or (perhaps and cls is HostedView and not name.startswith("_"))

    @classmethod
    def for_engine(cls, name: str, value: Any) -> tuple[str, np.ndarray]:
        """The engine's name and value for an assignment to an attribute of IN_ENGINE."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_env":
            raise AttributeError(name)
        if name in (own := self._env._user_attributes.get(self._agent, {})):
            return own[name]
        if name in self.WAYS_OUT:
            raise Unavailable(f"{name} is not offered: {self.WAYS_OUT[name]}")
        if name in _SHARED:
            return getattr(self._env, name)
        raise Unavailable(
            f"{name!r} is no attribute that Tickwire can read: the environment reports what it "
            "has in `info`, `observe()` and `render()`"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        declared = getattr(type(self), name, None)
        if name in self.IN_ENGINE:
            self._env._assign(name, {self._agent: value})
        elif isinstance(declared, property) and declared.fset:
            super().__setattr__(name, value)
        elif not (self.covers(name) or name in _SHARED):
            self._env._user_attributes.setdefault(self._agent, {})[name] = value
        elif not (hasattr(self, name) and np.array_equal(getattr(self, name), value)):
            raise Unavailable(f"{name} cannot be set: {self.WAYS_OUT.get(name, self.FIXED)}")

    @property
    def unwrapped(self) -> Self:
        """As in Gymnasium, an episode that it resets has no time limit."""
        if self._is_unwrapped:
            return self
        bare = type(self)(self._env, self._agent)
        vars(bare)["_is_unwrapped"] = True
        return bare

    @property
    def env_id(self) -> str:
        return str(self._agents.settings_of(self._agent)["env_id"])

    @property
    def action_names(self) -> tuple[str, ...]:
        sessions, game = self._agents.sessions, self.env_id
        return tuple(next(s.action_names for s in sessions if s.env_id == game))

    @property
    def options(self) -> dict[str, Any]:
        settings: dict[str, Any] = self._agents.settings_of(self._agent)
        return {name: value for name, value in settings.items() if name != "env_id"}

    @property
    def action_space(self) -> Any:
        return getattr(self._env, "single_action_space", self._env.action_space)

    @property
    def observation_space(self) -> Any:
        return getattr(self._env, "single_observation_space", self._env.observation_space)

    @property
    def spec(self) -> Any:
        return self._env._spec_of(self._agent)

    @property
    def _max_episode_steps(self) -> int | None:
        steps: int | None = self.spec.max_episode_steps
        return steps

    @property
    def np_random(self) -> np.random.Generator:
        """The generator that the game draws from. A draw from it changes what comes next."""
        return self._agents.cache.generators_of([self._agent])[0]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._agents.cache.set_generator(generator, self._agent)

    @property
    def np_random_seed(self) -> int | None:
        return self._agents.seed_of(self._agent)

    @property
    def decision_period(self) -> int:
        return int(self.options["decision_period"])

    @decision_period.setter
    def decision_period(self, period: int) -> None:
        self._env._set_periods(period, np.array([self._agent]))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        if self._is_unwrapped:
            options = {**(options or {}), NO_TIME_LIMIT: 1.0}
        result = self._env.reset(seed=[seed], options=options, env_ids=[self._agent])
        return _only_row(result, self.observation_space)

    def step(self, action: Any) -> tuple[Any, ...]:
        actions = _as_batch(action, self.action_space)
        return _only_row(self._env.step(actions, env_ids=[self._agent]), self.observation_space)

    def render(self) -> np.ndarray | None:
        if self.render_mode is None:
            return None
        return self._agents.render(np.array([self._agent]))[0]

    def snapshot(self) -> bytes:
        return self._agents.snapshot(np.array([self._agent]))[0]

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)


class HostedView(AgentView):
    """An agent of another Gymnasium environment, any of whose attributes might matter."""

    FIXED = "pass the setting to tickwire.make, or register a variant of the environment"


def _as_batch(action: Any, space: Space[Any]) -> Any:
    """An action that does not have the space's parts is left for the step to refuse."""
    if isinstance(space, Dict) and isinstance(action, Mapping):
        return {key: _as_batch(part, space.spaces.get(key, space)) for key, part in action.items()}
    if isinstance(space, Tuple) and isinstance(action, tuple | list) and len(action) == len(space):
        return tuple(map(_as_batch, action, space.spaces))
    return [action]


def _only_row(result: tuple[Any, ...], space: Space[Any]) -> tuple[Any, ...]:
    """What a batch returned for one agent, without the batch's axis."""
    observations, *signals, info = result
    observation = next(iterate(batch_space(space, 1), observations))
    return observation, *(each[0] for each in signals), _only_info(info)


def _only_info(info: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _only_info(values) if isinstance(values, dict) else values[0]
        for key, values in info.items()
        if f"_{key}" in info and key not in ("final_obs", "final_info")
    }
