"""Plain data on the wire."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tickwire.v1 import tensor_pb2, values
from tickwire.v1.tensor import DTYPES
from tickwire.v1.tensor_pb2 import Tensor, Value, Values

atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
numpy_data = arrays(st.sampled_from(list(DTYPES.values())), array_shapes(min_dims=0, min_side=0))
trees = st.recursive(
    atoms | numpy_data | numpy_data.filter(np.size).map(lambda array: array.flat[0]),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(atoms, inner),
    max_leaves=8,
)


@given(trees)
def test_plain_data_keeps_its_values_and_types(tree):
    wire = values.to_message(tree).SerializeToString()
    with np.printoptions(floatmode="unique", threshold=10_000):
        assert repr(values.from_message(Value.FromString(wire))) == repr(tree)


def test_data_that_holds_itself_is_refused_or_omitted():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="nested more than 16 deep"):
        values.to_message(loop)
    sent = values.info_to_message({"loop": loop, "text": "\ud800", "kept": 1})
    expected = {"loop": values.Omitted("list"), "text": values.Omitted("str"), "kept": 1}
    assert values.info_from_message(sent) == expected


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (Value(omitted="Lock"), "omitted"),
        (Value(digits="many"), "invalid literal"),
        (Value(dict=Values(values=[Value()])), "longer than"),
        (Value(dict=Values(keys=[Value(list={})], values=[Value()])), "unhashable"),
        (Value(list=Values(values=[Value()] * 100_001)), "over 100,000 values"),
        (Value(array=Tensor(dtype=tensor_pb2.DTYPE_RECORD)), "1 to 4,096 fields"),
        (Value(array=Tensor(dtype=tensor_pb2.DTYPE_INT16, shape=[2**30] * 2)), "has 0 bytes"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_malformed_message_is_refused(message, cause):
    with pytest.raises(ValueError, match=cause):
        values.from_message(message)
