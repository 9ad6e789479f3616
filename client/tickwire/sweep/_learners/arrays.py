"""What the numpy learners share: flat inputs, and policies that are saved as plain arrays."""

import io
from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._batches import unbatched
from tickwire.sweep._learners.spaces import spaces

FORMAT_VERSION = 1


class ArrayPolicy(ABC):
    """A dataclass of arrays, so that its file needs no pickle."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kind: ClassVar[str]
    suffix = ".npz"
    # These two come from the environment, and are not saved.
    _composite_space: gymnasium.Space | None = None
    first_action = 0

    def fitted_to(self, env: tickwire.Env | tickwire.VectorEnv) -> Self:
        observations, actions = spaces(env)
        if not isinstance(observations, gymnasium.spaces.Box):
            self._composite_space = observations
        self.first_action = int(getattr(actions, "start", 0))
        return self

    def flatten(self, observations: Any) -> np.ndarray:
        """A row of numbers for each agent, in which a discrete observation is one-hot."""
        if (space := self._composite_space) is not None:
            each = unbatched(observations)
            observations = np.array([gymnasium.spaces.flatten(space, one) for one in each])
        return observations.reshape(len(observations), -1).astype(np.float64)

    @abstractmethod
    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """The best action for each observation."""

    @abstractmethod
    def sizes(self) -> tuple[int, int]:
        """The numbers in an observation, and the choices or numbers in an action."""

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez_compressed(file, version=FORMAT_VERSION, kind=self.kind, **arrays)
        return file.getvalue()
