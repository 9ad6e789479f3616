"""From `Space` messages to Gymnasium's spaces."""

from typing import TYPE_CHECKING

import numpy as np

from tickwire.v1.tensor import DTYPES, unpack
from tickwire.v1.tensor_pb2 import Space

if TYPE_CHECKING:
    import gymnasium


def from_message(space: Space) -> "gymnasium.spaces.Discrete | gymnasium.spaces.Box":
    import gymnasium  # here, so that importing the protocol does not load it

    if space.HasField("discrete"):
        return gymnasium.spaces.Discrete(space.discrete)
    shape = tuple(space.box.shape)
    low, high = (np.broadcast_to(unpack(bound), shape) for bound in (space.box.low, space.box.high))
    return gymnasium.spaces.Box(low.copy(), high.copy(), shape, DTYPES[space.box.dtype].type)
