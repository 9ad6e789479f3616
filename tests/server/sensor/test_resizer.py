import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference import assert_same
from tickwire_server.sensor.resizer import Resizer

sides = st.sampled_from([1, 20, 40, 42, 50, 70, 80, 84, 92, 100, 105, 140, 160, 168, 210, 300])


@settings(max_examples=200)
@given(st.sampled_from([210, 214, 220, 230, 250]), st.booleans(), sides, sides, st.integers(0, 99))
def test_resizing_changed_rows_equals_resizing_whole_screens(rows, colour, width, height, seed):
    random = np.random.default_rng(seed)
    shape = (rows, 160, 3) if colour else (rows, 160)
    resizer = Resizer(3, shape, (width, height))
    screens = random.integers(256, size=(3, *shape), dtype=np.uint8)
    for agents in (slice(0, 3), np.array([2, 0]), slice(1, 2), slice(0, 3)):
        expected = [
            cv2.resize(screen, (width, height), interpolation=cv2.INTER_AREA)
            for screen in screens[agents]
        ]
        assert_same(resizer.resize(agents, screens[agents].copy()), np.stack(expected))
        for _ in range(random.integers(12)):
            screens[random.integers(3), random.integers(rows), random.integers(160) :] += 77
