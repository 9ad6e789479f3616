import ctypes
import os
from pathlib import Path

import pytest

from tickwire_engine import library as core

PORTABLE = Path(core.__file__).parent / "core.so"


@pytest.fixture(scope="session", params=["best", "portable"])
def library(request):
    """Each build of the core. `test_sanitized.py` names its own in CORE_UNDER_TEST."""
    if request.param == "portable":
        return ctypes.CDLL(str(PORTABLE))
    path = os.environ.get("CORE_UNDER_TEST")
    return ctypes.CDLL(path) if path else core.core_library()
