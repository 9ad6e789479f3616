"""From `Space` messages to Gymnasium's spaces."""

import gymnasium
import numpy as np

from tickwire.v1.tensor import DTYPES, unpack
from tickwire.v1.tensor_pb2 import Space


def from_message(space: Space) -> gymnasium.spaces.Discrete | gymnasium.spaces.Box:
    if space.HasField("discrete"):
        return gymnasium.spaces.Discrete(space.discrete)
    shape = tuple(space.box.shape)
    low, high = (np.broadcast_to(unpack(bound), shape) for bound in (space.box.low, space.box.high))
    return gymnasium.spaces.Box(low.copy(), high.copy(), shape, DTYPES[space.box.dtype].type)
