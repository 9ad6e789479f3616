"""Builds and runs the programs in other languages."""

import contextlib
import fcntl
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.languages.conformance import ROOT

EXAMPLES = ROOT / "examples"
JS_CLIENT = ROOT / "client" / "js"
SETUP = ROOT / "scripts" / "setup_clients.sh"
PATH = os.pathsep.join(
    [os.environ["PATH"], str(ROOT / ".tools/grpcurl/bin"), str(JS_CLIENT / "node_modules/.bin")]
)


def find(program):
    found = shutil.which(program, path=PATH)
    assert found, f"{program} is missing; {SETUP} installs it"
    return found


def attempt(program, *arguments, cwd=None, env=None):
    return subprocess.run(
        [find(str(program)), *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PATH": PATH, "no_proxy": "127.0.0.1,localhost", **(env or {})},
        capture_output=True,
        text=True,
        timeout=240,
    )


def run(*command, **options):
    """Runs a command that must succeed, and returns its output."""
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@functools.cache
def build(language):
    """Brings "js", "go" or "cpp" up to date, in one test process at a time."""
    with SETUP.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(SETUP, "npm") if language == "js" else run("make", "-C", EXAMPLES / language)


@contextlib.contextmanager
def browser_example(port=0):
    """What `make browser` runs, and the address that it prints."""
    build("js")
    env = {**os.environ, "PATH": str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]}
    command = [find("node"), EXAMPLES / "browser/start.js", str(port)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as starter:
        try:
            yield starter, re.fullmatch(r"open (\S+)\n", starter.stdout.readline())[1]
        finally:
            starter.terminate()
