"""Running a piece of Python as a user's script."""

import subprocess
import sys
import textwrap


def python(code, *arguments, **settings):
    """The words that it printed. It must end well, and write nothing to standard error."""
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()
