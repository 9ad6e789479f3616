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
    tensor_pb2.DTYPE_INT8: np.dtype("i1"),
    tensor_pb2.DTYPE_INT16: np.dtype("<i2"),
    tensor_pb2.DTYPE_UINT16: np.dtype("<u2"),
    tensor_pb2.DTYPE_UINT32: np.dtype("<u4"),
    tensor_pb2.DTYPE_FLOAT16: np.dtype("<f2"),
}
CODES: dict[np.dtype, tensor_pb2.Dtype] = {dtype: code for code, dtype in DTYPES.items()}  # type: ignore[misc]
_MOST_AXES = 8
_MOST_FIELDS = 4096


def describe(dtype: np.dtype, shape: tuple[int, ...], into: Tensor) -> None:
    """Fill in all but the elements."""
    into.dtype = tensor_pb2.DTYPE_RECORD if dtype.names else CODES[dtype]
    into.shape.extend(shape)
    for name in dtype.names or ():
        describe(dtype[name].base, dtype[name].shape, into.fields.add())


def pack(array: np.ndarray, into: Tensor, *, plain: bool = False) -> None:
    """Fill an empty tensor: with bytes, or with plain numbers."""
    describe(array.dtype, array.shape, into)
    if plain:
        into.values.extend(array.ravel().tolist())
    else:
        into.data = array.tobytes()


def unpack(tensor: Tensor) -> np.ndarray:
    """Return a new, writable array. Raises ValueError if the tensor contradicts itself."""
    dtype, shape = dtype_of(tensor), _shape_of(tensor)
    data = tensor.data
    if not data and tensor.values and not dtype.names:
        data = np.array(tensor.values).astype(dtype).tobytes()
    if len(data) != (needed := math.prod(shape) * dtype.itemsize):
        raise ValueError(f"it has {len(data)} bytes, but {dtype} of shape {shape} needs {needed}")
    return np.ndarray(shape, dtype, bytearray(data))


def dtype_of(tensor: Tensor) -> np.dtype:
    """For records, numpy's structured type with the fields f0, f1 and so on."""
    if tensor.dtype != tensor_pb2.DTYPE_RECORD:
        return _number_type(tensor)
    if not 1 <= len(tensor.fields) <= _MOST_FIELDS:
        raise ValueError(f"its records must have 1 to {_MOST_FIELDS:,} fields")
    return np.dtype([("", _number_type(each), tuple(_shape_of(each))) for each in tensor.fields])


def _number_type(tensor: Tensor) -> np.dtype:
    if (dtype := DTYPES.get(tensor.dtype)) is None:
        raise ValueError(f"its dtype {tensor.dtype} is not one of tickwire.v1.Dtype")
    return dtype


def _shape_of(tensor: Tensor) -> list[int]:
    shape = tensor.shape[: _MOST_AXES + 1]
    if len(shape) > _MOST_AXES or (shape and min(shape) < 0):
        raise ValueError(f"its shape {shape} has a negative length or over {_MOST_AXES} axes")
    return shape
