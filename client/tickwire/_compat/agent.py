"""One agent, as Gymnasium code expects to find it in `env.unwrapped` or `envs.envs[i]`."""

from typing import Any, ClassVar, Self, cast

import numpy as np

from tickwire._compat.values import AgentValues
from tickwire_engine.errors import InvalidRequest

_SHARED = ("metadata", "render_mode")  # by all the agents of a batch


class Unavailable(InvalidRequest, AttributeError):
    """An attribute cannot be read or set. As an `AttributeError`, it lets `hasattr` say no."""


class AgentView:
    """The attributes that every Gymnasium environment has; a subclass adds those of one game.

    An `Env` or a `VectorEnv` makes one when it is needed, in the client's process. Assigning to one
    of its attributes takes effect on the server, or is refused.
    """

    FIXED: ClassVar[str] = "pass the setting to tickwire.make"
    # Attributes of Gymnasium's environment that cannot be had or set, with what to do instead.
    WAYS_OUT: ClassVar[dict[str, str]] = {
        "close": "close the whole batch",
        "_max_episode_steps": "pass max_episode_steps to tickwire.make",
        "_elapsed_steps": "count steps yourself, or read info['episode_ticks']",
    }
    _env: Any
    _values: AgentValues
    _agent: int

    def __init__(self, env: Any, values: AgentValues, agent: int) -> None:
        vars(self).update(_env=env, _values=values, _agent=agent)

    @classmethod
    def covers(cls, name: str, *, perhaps: bool = True) -> bool:
        """Whether Gymnasium's own environment has an attribute of this name, or `perhaps` has."""
        is_named = name in cls.WAYS_OUT or (hasattr(cls, name) and not name.startswith("__"))
        return is_named or (perhaps and cls is HostedView and not name.startswith("_"))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_values":
            raise AttributeError(name)
        if name in (notes := self._values.notes.get(self._agent, {})):
            return notes[name]
        if name in self.WAYS_OUT:
            raise Unavailable(f"{name} is not offered: {self.WAYS_OUT[name]}")
        if name in _SHARED:
            return getattr(self._env, name)
        raise Unavailable(
            f"{name!r} is no attribute that the client can read: the environment is on the server, "
            "and reports what it has in `info`, `observe()` and `render()`"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        declared = getattr(type(self), name, None)
        if isinstance(declared, property) and declared.fset:
            super().__setattr__(name, value)
        elif not (self.covers(name) or name in _SHARED):
            self._values.notes[self._agent][name] = value
        elif not (hasattr(self, name) and np.array_equal(getattr(self, name), value)):
            raise Unavailable(f"{name} cannot be set: {self.WAYS_OUT.get(name, self.FIXED)}")

    @property
    def unwrapped(self) -> Self:
        return self

    @property
    def env_id(self) -> str:
        return str(self._env._agents.settings_of(self._agent)["env_id"])

    @property
    def action_names(self) -> tuple[str, ...]:
        sessions, game = self._env._agents.sessions, self.env_id
        return tuple(next(s.action_names for s in sessions if s.env_id == game))

    @property
    def options(self) -> dict[str, Any]:
        settings: dict[str, Any] = self._env._agents.settings_of(self._agent)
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
        """The generator that the server draws from. A draw from it changes what comes next."""
        return cast(np.random.Generator, self._values.lend_generators([self._agent])[0])

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._values.set_generator(generator, self._agent)

    @property
    def np_random_seed(self) -> int | None:
        return self._values.seed(self._agent)

    @property
    def decision_period(self) -> int:
        return int(self.options["decision_period"])

    @decision_period.setter
    def decision_period(self, period: int) -> None:
        periods = np.broadcast_to(self._env.decision_period, self._values.count).tolist()
        periods[self._agent] = period
        self._env.decision_period = periods

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        return _first(self._env.reset(seed=[seed], options=options, env_ids=[self._agent]))

    def step(self, action: Any) -> tuple[Any, ...]:
        return _first(self._env.step([action], env_ids=[self._agent]))

    def render(self) -> np.ndarray | None:
        return None if self.render_mode is None else self._values.picture(self._agent)

    def snapshot(self) -> bytes:
        return self._values.snapshot(self._agent)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)


class HostedView(AgentView):
    """An agent of an environment under `--allow`, any of whose attributes might matter."""

    FIXED = "the environment is on the server; register a variant of it, and allow that id"


def _first(result: tuple[Any, ...]) -> tuple[Any, ...]:
    """One agent's part of what a batch returned."""
    *arrays, info = result
    own = {key: info[key][0] for key in info if not key.startswith(("_", "final_"))}
    return *(array[0] for array in arrays), own
