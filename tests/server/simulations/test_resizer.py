import platform

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference import assert_same
from tickwire_server.simulations.atari.resizer import Resizer, _exact_weights

sides = st.sampled_from([1, 20, 40, 42, 50, 70, 80, 84, 92, 100, 105, 140, 160, 168, 210, 300])


@settings(max_examples=200)
@given(
    st.sampled_from([210, 214, 220, 230, 250]),
    st.sampled_from(["gray", "rgb", "palette"]),
    st.tuples(sides, sides),
    st.booleans(),
    st.integers(0, 99),
)
def test_working_on_changes_equals_working_on_whole_screens(rows, kind, size, pools, seed):
    random = np.random.default_rng(seed)
    shape = (rows, 160, 3) if kind == "rgb" else (rows, 160)
    palette = np.uint8([0, *random.integers(256, size=255)]) if kind == "palette" else None
    resizer = Resizer(3, shape, size)
    pooled = 1 + pools
    screens = random.integers(256, size=(pooled, 3, *shape), dtype=np.uint8)
    screens[:, :, :20] = 0
    for agents in (slice(0, 3), np.array([2, 0]), slice(1, 2), slice(0, 3)):
        seen = (screens if palette is None else palette[screens]).max(axis=0)[agents]
        expected = [cv2.resize(screen, size, interpolation=cv2.INTER_AREA) for screen in seen]
        layers = [layer[agents].copy() for layer in screens]
        assert_same(resizer.resize(agents, layers[0], layers[-1], palette), np.stack(expected))
        for _ in range(random.integers(12)):
            layer, agent, row, column = random.integers([pooled, 3, rows, 160])
            screens[layer, agent, row, column : column + random.choice([1, 9, 160])] += 77


@pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere OpenCV may round otherwise")
@pytest.mark.parametrize("shape", [(210, 160), (250, 160), (210, 160, 3)])
def test_the_usual_size_takes_the_fast_way(shape):
    assert _exact_weights(shape, (84, 84)) is not None
