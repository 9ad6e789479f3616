"""A sweep's folder. Each file appears whole or not at all, so a sweep can be killed at any time."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tickwire import InvalidRequest
from tickwire.sweep._manifest import FORMAT, VERSION, upgraded
from tickwire.sweep._plan import Plan
from tickwire.sweep._trial import Result, Trial

_MANIFEST = "manifest.json"
_INPUTS = "inputs.json"
_LOCK = ".lock"
_PARTIAL = ".partial"
# The fields of a trial's file that versions 2 and 3 added.
_LATER_FIELDS = ("episode_scores", "choices", "files", "files_before", "rewritten")


class SweepFolder:
    """The folder of one sweep. Only the process that calls `run` writes to it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def locked(self, plan: Plan, manifest: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Lock the folder, if it is empty or has this very sweep. Give the manifest in force."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / _LOCK)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # Checked before locking too, so that a refused folder does not gain a lock file.
            self._matching(plan, manifest)
            lock.acquire(timeout=0)
        except Timeout:
            raise InvalidRequest(
                f"another sweep is running in {self.path}; wait for it, or name another folder"
            ) from None
        except OSError as error:
            raise InvalidRequest(f"cannot use {self.path} as a folder: {error.strerror}") from error
        try:
            yield self._matching(plan, manifest)
        finally:
            lock.release()

    def save_manifest(self, manifest: dict[str, Any]) -> None:
        self.write(_MANIFEST, json.dumps(manifest, indent=1).encode())

    def load_inputs(self) -> dict[str, str]:
        try:
            return json.loads((self.path / _INPUTS).read_bytes())
        except FileNotFoundError:  # Versions 1 and 2 have none.
            return {}
        except (OSError, ValueError) as error:
            raise InvalidRequest(
                f"cannot read {self.path / _INPUTS} ({error}); restore it, or name another folder"
            ) from error

    def save_inputs(self, digests: dict[str, str]) -> None:
        self.write(_INPUTS, json.dumps(digests, indent=1, sort_keys=True).encode())

    def load(self, trial: Trial) -> Result | None:
        """The trial's result, if it has finished."""
        try:
            stored = json.loads((self.path / _result_name(trial)).read_bytes())
            later = {name: stored[name] for name in _LATER_FIELDS if name in stored}
            return Result(stored["measures"], stored["curve"], **later)
        except (FileNotFoundError, ValueError, KeyError):
            return None

    def save(self, trial: Trial, result: Result) -> None:
        if result.policy:
            suffix, data = result.policy
            self.write(f"policies/{trial.number}{suffix}", data)
        stored = {
            "values": trial.condition,
            "seed": trial.seed,
            "measures": result.measures,
            "curve": result.curve,
            **{name: getattr(result, name) for name in _LATER_FIELDS},
        }
        self.write(_result_name(trial), json.dumps(stored).encode())

    def write(self, name: str, data: bytes) -> None:
        target = self.path / name
        try:
            target.parent.mkdir(exist_ok=True)
            with (self.path / _PARTIAL).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            (self.path / _PARTIAL).replace(target)
        except OSError as error:
            raise InvalidRequest(f"cannot write {target}: {error.strerror}") from error

    def _matching(self, plan: Plan, manifest: dict[str, Any]) -> dict[str, Any]:
        if all(entry.name.startswith(".") for entry in self.path.iterdir()):
            return manifest
        try:
            stored = json.loads((self.path / _MANIFEST).read_bytes())
        except (OSError, ValueError):
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InvalidRequest(
                f"{self.path} has files that are not a sweep's; name a new or empty folder"
            )
        if stored["version"] > VERSION:
            raise InvalidRequest(
                f"{self.path} has a sweep of format version {stored['version']}, and this "
                f"Tickwire reads up to {VERSION}; upgrade Tickwire, or name another folder"
            )
        current = upgraded(stored, plan)
        if changes := differences(current["sweep"], manifest["sweep"]):
            raise InvalidRequest(
                f"{self.path} holds a different sweep ({changes}); name another folder"
            )
        return current


def differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    return "; ".join(
        f"{name} was {json.dumps(old.get(name))} and is now {json.dumps(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    )


def _result_name(trial: Trial) -> str:
    return f"trials/{trial.number}.json"
