"""What the numpy learners share: flat inputs, and policies that are saved as plain arrays."""

import io
from abc import ABC, abstractmethod
from typing import ClassVar

import gymnasium
import numpy as np

import tickwire

FORMAT_VERSION = 1
_MOST_INPUTS = 2048


def input_space(envs: tickwire.VectorEnv, learner: str) -> gymnasium.spaces.Box:
    """One agent's observations, flattened."""
    space = envs.single_observation_space
    if not isinstance(space, gymnasium.spaces.Box) or space.low.size > _MOST_INPUTS:
        raise tickwire.InvalidRequest(
            f"{learner} takes a Box of at most {_MOST_INPUTS} numbers, not observations of shape "
            f'{space.shape}; use the learner ppo, or on Atari observation="ram"'
        )
    return gymnasium.spaces.Box(space.low.ravel(), space.high.ravel(), dtype=space.low.dtype.type)


def flatten(observations: np.ndarray) -> np.ndarray:
    return observations.reshape(len(observations), -1).astype(np.float64)


class ArrayPolicy(ABC):
    """A dataclass of arrays, so that its file needs no pickle."""

    kind: ClassVar[str]
    suffix = ".npz"

    @abstractmethod
    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """The best action for each observation."""

    @abstractmethod
    def sizes(self) -> tuple[int, int]:
        """The numbers in an observation, and the choices or numbers in an action."""

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, version=FORMAT_VERSION, kind=self.kind, **vars(self))
        return file.getvalue()
