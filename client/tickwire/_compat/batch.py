"""What Gymnasium's `SyncVectorEnv` offers for reaching the environments within it."""

from typing import Any

import numpy as np

from tickwire._batch.base import EnvBase
from tickwire._compat.agent import AgentView, Unavailable
from tickwire_engine.errors import InvalidRequest


class EachAgent(EnvBase):
    """The part of `VectorEnv` that shows each agent as an environment."""

    copy = True
    observation_mode = "same"

    @property
    def envs(self) -> list[AgentView]:
        return [self._view(agent) for agent in range(self._agents.count)]

    @property
    def np_random(self) -> Any:
        """The generator that each agent draws from."""
        return tuple(self._agents.cache.generators_of(range(self._agents.count)))

    @np_random.setter
    def np_random(self, _: Any) -> None:
        raise Unavailable("each agent has its own np_random; use set_attr('np_random', generators)")

    @property
    def np_random_seed(self) -> Any:
        """Each agent's last seed, whether it was given or drawn."""
        return tuple(self._agents.seeds.tolist())

    def widen_info(self) -> None:
        """From now on, give each array in `info` a type that holds every agent's value.

        By default it has the type of the first agent's, as in Gymnasium, so 0.5 after 1 becomes 0.
        """
        if self._hosted:
            self._hosted.widens_info = True

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each agent's attribute of this name, or the result of calling it."""
        found = (getattr(view, name) for view in self.envs)
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple has a value for each agent. Anything else is one value for all."""
        count = self._agents.count
        if not isinstance(values, list | tuple):
            values = [values] * count
        if len(values) != count:
            raise InvalidRequest(
                f"got {len(values)} values of {name} for {count} agent(s); give one for each"
            )
        if name == "decision_period":
            self.decision_period = np.array(values)
        elif name in self._view_class.IN_ENGINE:
            self._assign(name, dict(enumerate(values)))
        else:
            for view, value in zip(self.envs, values, strict=True):
                setattr(view, name, value)

    def __getattr__(self, name: str) -> Any:
        if name == "env_fns":
            raise Unavailable(
                "env_fns is not offered; envs[i].spec.make() makes an environment like agent i"
            )
        if self._is_per_agent(name):
            raise Unavailable(f"each agent has its own {name}; use get_attr({name!r})")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_per_agent(name):
            raise Unavailable(f"each agent has its own {name}; use set_attr({name!r}, values)")
        super().__setattr__(name, value)

    def _is_per_agent(self, name: str) -> bool:
        if "_arguments" not in vars(self) or name in vars(self) or hasattr(type(self), name):
            return False
        return self._view_class.covers(name, perhaps=False)
