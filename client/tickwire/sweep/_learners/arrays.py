"""What the numpy learners share: flat inputs, and policies that are saved as plain arrays."""

import io
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

FORMAT_VERSION = 1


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
