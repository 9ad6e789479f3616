"""The package as users get it: outside the checkout, with none of the extras."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
# This runs after the README's example. The threads beside the main one are the core's.
IS_THREADED_AND_IN_PROCESS = """
import sys, threading, psutil, tickwire_engine
assert tickwire_engine.__file__.startswith(sys.prefix)
assert "grpc" not in sys.modules and not psutil.Process().children()
assert (psutil.Process().num_threads(), threading.active_count()) == (3, 1)
"""


def run(*command, cwd, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "DISPLAY", "CC")}
    environment |= variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def megabytes(folder):
    """Without Python's bytecode cache."""
    files = [file for file in (folder / "lib").rglob("*") if file.is_file()]
    return sum(file.stat().st_size for file in files if file.suffix != ".pyc") / 1e6


def path_without_compilers(folder):
    folder.mkdir()
    for program in ("git", "git-upload-pack", "sh"):
        (folder / program).symlink_to(shutil.which(program))
    return str(folder)


@pytest.mark.system
@pytest.mark.timeout(1200)
def test_the_example_and_the_demo_run_from_a_wheel_and_from_a_git_url_with_no_compiler(tmp_path):
    source, pip = tmp_path / "source", [tmp_path / "venv/bin/pip", "install", "-q", "--no-compile"]
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        run(*git, *words, cwd=source)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, cwd=source)
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)

    (wheel,) = tmp_path.glob("*.whl")
    bare = path_without_compilers(tmp_path / "bin")
    empty = megabytes(tmp_path / "venv")
    for origin in ([wheel], ["--force-reinstall", "--no-deps", f"git+{source.as_uri()}"]):
        run(*pip, *origin, cwd=tmp_path, PATH=bare)
        example = EXAMPLE + IS_THREADED_AND_IN_PROCESS
        threads = {"TICKWIRE_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "1"}
        run(tmp_path / "venv/bin/python", "-c", example, cwd=tmp_path, **threads)
        output = run(tmp_path / "venv/bin/tickwire", "demo", cwd=tmp_path)
        assert int(re.search(r"balances for (\d+)", output)[1]) >= 450
        assert re.search(r"[\d,]+ decisions a second", output)
        with Image.open(animation := tmp_path / "tickwire-demo.gif") as image:
            assert image.n_frames > 50
        animation.unlink()
    assert megabytes(tmp_path / "venv") - empty <= 180
