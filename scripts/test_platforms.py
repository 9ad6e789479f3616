"""Test another platform's wheel under emulation: `test_platforms.py KIND [PYTEST_ARGUMENT...]`.

arm64     Linux on arm64, under Debian's qemu-user
windows   Windows on x86-64, under Debian's Wine

Python comes from conda-forge, by micromamba. Every library is that platform's own wheel, so the
engine is compared with the ale-py, Gymnasium and OpenCV of that platform. Each environment is
kept, in .tools/KIND. scripts/setup_clients.sh names the system packages that are needed.
"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
build_wheel = runpy.run_path(str(ROOT / "scripts/build_wheels.py"))["build_wheel"]
# The same as this Python, which can then compile the bytecode much faster than an emulated one.
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
TEST_TOOLS = ["hypothesis", "opencv-python-headless", "pytest", "pytest-timeout"]
TESTS = ["tests/platforms"]


class Kind(NamedTuple):
    """A platform by the names that three tools have for it, and how to run its Python."""

    wheel: str
    conda: str
    uv: str
    emulator: list[str]
    python: str
    packages: str
    extras: str


KINDS = {
    "arm64": Kind(
        "linux-arm64",
        "linux-aarch64",
        "aarch64-manylinux_2_28",
        ["qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu"],
        f"bin/python{VERSION}",
        f"lib/python{VERSION}/site-packages",
        "",
    ),
    "windows": Kind(
        "windows-x86-64",
        "win-64",
        "x86_64-pc-windows-msvc",
        ["wine"],
        "python.exe",
        "Lib/site-packages",
        "[sweep]",
    ),
}


def run(*command: str | Path, **variables: str) -> None:
    if status := subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(status)


def main(name: str, pytest_arguments: list[str]) -> None:
    kind, folder = KINDS[name], ROOT / ".tools" / name
    for tool in (kind.emulator[0], "micromamba"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is missing; scripts/setup_clients.sh says how to install it")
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
    install += ["--python-platform", kind.uv, "--target", folder / kind.packages]
    install += ["--only-binary", ":all:", "--compile-bytecode", "--reinstall-package", "tickwire"]
    run(*install, f"{build_wheel(kind.wheel)}{kind.extras}", *TEST_TOOLS)

    wine = {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
    # Wine would offer to download .NET and a browser engine.
    wine["WINEDLLOVERRIDES"] = "mscoree,mshtml="
    pytest = ["-m", "pytest", "-p", "no:cacheprovider", *(pytest_arguments or TESTS)]
    run(*kind.emulator, folder / kind.python, *pytest, PYTHONPATH="", **wine)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
