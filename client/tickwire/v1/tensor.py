"""Between numpy arrays and `Tensor` messages."""

import math

import numpy as np

from tickwire.v1 import tensor_pb2
from tickwire.v1.tensor_pb2 import Tensor

DTYPES: dict[int, np.dtype] = {
    tensor_pb2.DTYPE_BOOL: np.dtype("?"),
    tensor_pb2.DTYPE_UINT8: np.dtype("u1"),
    tensor_pb2.DTYPE_INT32: np.dtype("<i4"),
    tensor_pb2.DTYPE_INT64: np.dtype("<i8"),
    tensor_pb2.DTYPE_UINT64: np.dtype("<u8"),
    tensor_pb2.DTYPE_FLOAT32: np.dtype("<f4"),
    tensor_pb2.DTYPE_FLOAT64: np.dtype("<f8"),
}
CODES: dict[np.dtype, tensor_pb2.Dtype] = {dtype: code for code, dtype in DTYPES.items()}  # type: ignore[misc]
_MOST_AXES = 8


def pack(array: np.ndarray, into: Tensor, *, plain: bool = False) -> None:
    """Fill an empty tensor: with bytes, or with plain numbers."""
    into.dtype = CODES[array.dtype]
    into.shape.extend(array.shape)
    if plain:
        into.values.extend(array.ravel().tolist())
    else:
        into.data = array.tobytes()


def unpack(tensor: Tensor) -> np.ndarray:
    """Return a new, writable array. Raises ValueError if the tensor contradicts itself."""
    dtype = DTYPES.get(tensor.dtype)
    if dtype is None:
        raise ValueError(f"its dtype {tensor.dtype} is not one of tickwire.v1.Dtype")
    shape = tensor.shape[: _MOST_AXES + 1]
    if len(shape) > _MOST_AXES or (shape and min(shape) < 0):
        raise ValueError(f"its shape {shape} has a negative length or over {_MOST_AXES} axes")
    data = tensor.data
    if not data and tensor.values:
        data = np.array(tensor.values).astype(dtype).tobytes()
    if len(data) != (needed := math.prod(shape) * dtype.itemsize):
        raise ValueError(f"it has {len(data)} bytes, but {dtype} of shape {shape} needs {needed}")
    return np.ndarray(shape, dtype, bytearray(data))
