"""Test another platform's wheel under emulation: `test_platforms.py KIND [PYTEST_ARGUMENT...]`.

arm64     Linux on arm64, under Debian's qemu-user
windows   Windows on x86-64, under Debian's Wine

Python comes from conda-forge, by micromamba. Every library is that platform's own wheel, so the
engine is compared with the ale-py, Gymnasium and OpenCV of that platform. Each environment is
kept, in .tools/KIND.
"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = runpy.run_path(str(ROOT / "scripts/build_wheels.py"))
# The same as this Python, which can then compile the bytecode much faster than an emulated one.
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
TEST_TOOLS = ["hypothesis", "opencv-python-headless", "pytest", "pytest-timeout"]
# Emulation is about ten times slower, so these are a selection of the tests that compare the engine
# with ale-py and Gymnasium. The games have different types of cartridge and controller.
GAMES = ["pong", "asteroids", "elevator_action", "pitfall2", "robotank", "tutankham"]
EQUALITY_TESTS = [
    "tests/platforms/test_in_process.py",
    *(
        "tests/core/test_equality.py::"
        f"test_a_game_equals_ale_py_in_random_play_and_with_odd_ram[{game}-best]"
        for game in GAMES
    ),
    "tests/engine/test_equals_gymnasium.py::test_cartpole",
    "tests/test_samples.py::test_a_stored_snapshot_continues_as_gymnasium_does",
]
# Servers are left out: Windows has none, and qemu-user cannot start a second arm64 program.
SELECTION = "not remote and not v1- and not dqn.snapshot"


class Kind(NamedTuple):
    """A platform by its names in build_wheels.py and in conda, and how to run its Python."""

    wheel: str
    conda: str
    debian_packages: str
    emulator: list[str]
    python: str
    packages: str
    extras: str
    tests: list[str]


KINDS = {
    "arm64": Kind(
        "linux-arm64",
        "linux-aarch64",
        "qemu-user libstdc++6-arm64-cross",
        ["qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu"],
        f"bin/python{VERSION}",
        f"lib/python{VERSION}/site-packages",
        "",
        EQUALITY_TESTS,
    ),
    "windows": Kind(
        "windows-x86-64",
        "win-64",
        "wine wine64",
        ["wine"],
        "python.exe",
        "Lib/site-packages",
        "[sweep]",
        [*EQUALITY_TESTS, "tests/platforms/test_processes.py"],
    ),
}


def run(*command: str | Path, **variables: str) -> None:
    if status := subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(status)


def main(name: str, pytest_arguments: list[str]) -> None:
    kind, folder = KINDS[name], ROOT / ".tools" / name
    if not shutil.which(kind.emulator[0]):
        sys.exit(f"{kind.emulator[0]} is missing; try sudo apt-get install {kind.debian_packages}")
    if not shutil.which("micromamba"):
        sys.exit("micromamba is missing; it fetches the other platform's Python from conda-forge")
    if not (folder / kind.python).exists():
        conda = ["--override-channels", "-c", "conda-forge", "--platform", kind.conda]
        run(
            "micromamba",
            "create",
            "-qy",
            "-p",
            folder,
            *conda,
            f"python={VERSION}",
            CONDA_OVERRIDE_GLIBC="2.28",
        )

    # Unlike pip, uv reads the markers of dependencies as the other platform would.
    install: list[str | Path] = [sys.executable, "-m", "uv", "pip", "install", "--quiet"]
    install += ["--python-platform", BUILD["PLATFORMS"][kind.wheel].uv]
    install += ["--target", folder / kind.packages]
    install += ["--only-binary", ":all:", "--compile-bytecode", "--reinstall-package", "tickwire"]
    run(*install, f"{BUILD['build_wheel'](kind.wheel)}{kind.extras}", *TEST_TOOLS)

    wine = {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
    # numpy needs Microsoft's C runtime, which conda-forge supplies. Wine must not wait in its
    # debugger after a crash, or offer to download .NET and a browser engine.
    wine["WINEDLLOVERRIDES"] = "ucrtbase=n,b;winedbg.exe,mscoree,mshtml="
    pytest = ["-m", "pytest", "-p", "no:cacheprovider"]
    pytest += pytest_arguments or [*kind.tests, "-k", SELECTION]
    # Under Wine, Python cannot start with a file as a standard stream, so it gets pipes.
    with subprocess.Popen(
        [*kind.emulator, str(folder / kind.python), *pytest],
        cwd=ROOT,
        env=os.environ | wine | {"PYTHONPATH": ""},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as tests:
        while tests.stdout and (output := os.read(tests.stdout.fileno(), 4096)):
            os.write(sys.stdout.fileno(), output)
    sys.exit(tests.returncode)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
