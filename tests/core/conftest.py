import os
from pathlib import Path

import pytest

from tickwire_engine.simulations.atari import library as core

PORTABLE = Path(core.__file__).parents[2] / "core.so"


@pytest.fixture(scope="session", params=["best", "portable"])
def library(request):
    """Each build of the core. `test_sanitized.py` names its own in CORE_UNDER_TEST."""
    if request.param == "portable":
        return core.open_library(PORTABLE)
    path = os.environ.get("CORE_UNDER_TEST")
    return core.open_library(Path(path)) if path else core.best_library()
