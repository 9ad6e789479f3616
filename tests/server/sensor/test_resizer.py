import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference import assert_same
from tickwire_server.sensor.resizer import Resizer

sides = st.sampled_from([1, 20, 40, 42, 50, 70, 80, 84, 92, 100, 105, 140, 160, 168, 210, 300])


@settings(max_examples=200)
@given(
    st.sampled_from([210, 214, 220, 230, 250]),
    st.sampled_from(["gray", "rgb", "palette"]),
    st.tuples(sides, sides),
    st.integers(1, 2),
    st.integers(0, 99),
)
def test_working_on_changed_rows_equals_working_on_whole_screens(rows, kind, size, pooled, seed):
    random = np.random.default_rng(seed)
    shape = (rows, 160, 3) if kind == "rgb" else (rows, 160)
    palette = np.uint8([0, *random.integers(256, size=255)]) if kind == "palette" else None
    resizer = Resizer(3, shape, size, pooled)
    screens = random.integers(256, size=(pooled, 3, *shape), dtype=np.uint8)
    screens[:, :, :20] = 0
    for agents in (slice(0, 3), np.array([2, 0]), slice(1, 2), slice(0, 3)):
        seen = (screens if palette is None else palette[screens]).max(axis=0)[agents]
        expected = [cv2.resize(screen, size, interpolation=cv2.INTER_AREA) for screen in seen]
        layers = [layer[agents].copy() for layer in screens]
        assert_same(resizer.resize(agents, layers, palette), np.stack(expected))
        for _ in range(random.integers(12)):
            layer, agent, row, column = random.integers([pooled, 3, rows, 160])
            screens[layer, agent, row, column:] += 77
