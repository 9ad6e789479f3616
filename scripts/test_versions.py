"""Run tests in an environment of their own: `test_versions.py KIND [PYTEST_ARGUMENT...]`.

lowest    the core tests, with every dependency at the floor that pyproject.toml declares
conda     the core tests, on conda-forge's newest Python for which ale-py has a wheel
newest    the tests that need no ale-py, on conda-forge's newest Python
trainers  RLlib, TorchRL and Tianshou, with the versions that they ask for

conda and newest need micromamba. Each environment is kept, in .venv-KIND.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FLOORS = [re.sub(r">=([\d.]+)[^;]*", r"==\1", each) for each in PROJECT["dependencies"]]
TEST_TOOLS = ["hypothesis", "pytest", "pytest-timeout"]
OPENCV = "opencv-python-headless"  # tests/reference.py needs it
CORE_TOOLS = [OPENCV, "trustme"]
# Between them, these use every dependency.
CORE_TESTS = [
    "tests/test_plain_install.py",
    "tests/test_samples.py",
    "tests/client/test_env.py",
    "tests/client/compat/test_copies.py",
    "tests/client/compat/test_specs.py",
    "tests/engine/test_options.py",
    "tests/server/transports/test_grpc_port.py",
    "tests/server/transports/test_web.py",
]


class Kind(NamedTuple):
    """An environment to build, and what to run in it."""

    conda_python: str | None
    packages: list[str]
    tests: list[str]


KINDS = {
    "lowest": Kind(None, FLOORS + CORE_TOOLS, CORE_TESTS),
    "conda": Kind("python<3.15", CORE_TOOLS, CORE_TESTS),
    "newest": Kind("python", [], ["tests/test_plain_install.py"]),
    "trainers": Kind(
        None,
        ["torch==2.13.0", "ray[rllib]", "torchrl", "tianshou==2.1.0", OPENCV],
        ["tests/trainers/trainer_runs.py", "tests/trainers/tianshou_runs.py"],
    ),
}


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def main(name: str, pytest_arguments: list[str]) -> None:
    kind, folder = KINDS[name], ROOT / f".venv-{name}"
    python = folder / "bin/python"
    if not python.exists() and kind.conda_python is None:
        run(sys.executable, "-m", "venv", folder)
    elif not python.exists() and kind.conda_python:
        run(
            "micromamba",
            "create",
            "-qy",
            "-p",
            folder,
            "-c",
            "conda-forge",
            kind.conda_python,
            "pip",
        )
    run(
        python, "-m", "pip", "install", "-q", "--no-compile", "-e", ".", *kind.packages, *TEST_TOOLS
    )
    run(python, "--version")
    run(python, "-m", "pytest", "-m", "not slow and not system", *(pytest_arguments or kind.tests))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
