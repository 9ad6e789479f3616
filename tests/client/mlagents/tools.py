"""ML-Agents, from .tools. It listens on all interfaces, so it always runs isolated."""

import pickle
import subprocess
import sys
from pathlib import Path

from tests.offline import ISOLATED

ROOT = Path(__file__).resolve().parents[3]
TICKWIRE = str(Path(sys.executable).with_name("tickwire"))


def installed(program, setup_flags=""):
    path = ROOT / ".tools" / program
    assert path.exists(), f"{path} is missing; run scripts/setup_mlagents.sh {setup_flags}"
    return str(path)


class UnityError(Exception):
    pass


class RemoteUnity:
    """Has the methods of `Unity` in unity_process.py."""

    def __init__(self):
        python = installed("mlagents-envs/bin/python")
        self.process = subprocess.Popen(
            [*ISOLATED, python, Path(__file__).with_name("unity_process.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def __getattr__(self, method):
        def call(*arguments, **keywords):
            pickle.dump((method, arguments, keywords), self.process.stdin)
            self.process.stdin.flush()
            result, error = pickle.load(self.process.stdout)
            if error:
                raise UnityError(error)
            return result

        return call

    def launch(self, *flags, **arguments):
        """As `mlagents-learn --env` does. Returns the bridge's process id."""
        return self.open(file_name=TICKWIRE, additional_args=list(flags), **arguments)

    def attach(self, *flags, **arguments):
        """As with the Unity editor. Returns the bridge's process id."""
        pid = self.start([TICKWIRE, "mlagents", *flags])
        self.open(**arguments)
        return pid
