import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tickwire_engine.library import core_library

ROOT = Path(__file__).parents[2]
SANITIZERS = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def gcc_library(name):
    return subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()


@pytest.mark.system
@pytest.mark.timeout(1200)
def test_the_cores_tests_pass_under_addresssanitizer_and_ubsan(tmp_path):
    build = runpy.run_path(str(ROOT / "engine/core/compile.py"))
    vectors = build["AVX2"] if core_library().tw_has_avx2() else []
    build["compile_library"](["gcc"], [*SANITIZERS, *vectors], library := tmp_path / "core.so")
    environment = os.environ | {
        "CORE_UNDER_TEST": str(library),
        "LD_PRELOAD": f"{gcc_library('libasan.so')} {gcc_library('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little at its exit
        "PYTHONMALLOC": "malloc",
    }
    chosen = ["tests/core", "-k", "best and not any_ram", "--capture=sys"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *chosen],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
