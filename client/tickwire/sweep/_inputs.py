"""The digests of all that a sweep's trials have read, so that two versions are never mixed.

They are stored in inputs.json. Each key says in words what its digest is of.
"""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tickwire import InvalidRequest
from tickwire.sweep._digests import is_users_file, module_file
from tickwire.sweep._labels import listing
from tickwire.sweep._plan import Plan
from tickwire.sweep._reading import Reads, digest_of_file
from tickwire.sweep._trial import Result, Trial

_MODULE, _FILE = "the module ", "the file "


class Inputs:
    """What the finished trials in the folder `out` have read."""

    def __init__(self, digests: dict[str, str], out: Path) -> None:
        self.digests = self.saved = digests
        self._out = out

    def check_files(self, installed_too: bool) -> None:
        """Refuse at once if a module or a file is not what it was.

        One that cannot be found from here is left to `add`, as a trial may find it.
        """
        found = []
        for key in self.digests:
            path = None
            if key.startswith(_MODULE):
                path = module_file(key.removeprefix(_MODULE))
            elif key.startswith(_FILE):
                path = key.removeprefix(_FILE)
            if path and (installed_too or is_users_file(path)) and (now := digest_of_file(path)):
                found.append((key, now))
        self.add(found)

    def add(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Record keys and digests, or refuse them all if one has changed."""
        digests = dict(self.digests)
        changed = [key for key, digest in pairs if digests.setdefault(key, digest) != digest]
        if changed:
            # A file under the working directory has two keys, of which the shorter will do.
            names = {os.path.abspath(key.removeprefix(_FILE)): key for key in changed}.values()
            raise InvalidRequest(
                f"{listing(names)} changed after the sweep in {self._out} began, and trials from "
                "before and after would not be comparable; undo the change, or name another folder"
            )
        self.digests = digests


def keyed(reads: Reads) -> Iterator[tuple[str, str]]:
    for name, digest in reads.modules.items():
        yield _MODULE + name, digest
    for path, digest in reads.files:
        yield _FILE + path, digest
        # The second key still applies when a project is moved or copied with its sweep.
        if (short := shortened(path)) != path:
            yield _FILE + short, digest


def shortened(path: str) -> str:
    is_inside = Path(path).is_relative_to(Path.cwd())
    return os.path.relpath(path) if is_inside else path


def notices(plan: Plan, done: list[tuple[Trial, Result]]) -> list[str]:
    """Sentences on trials that may have had different data, though no file is known to differ."""
    finished = [(trial, result) for trial, result in done if not result.error]
    sentences = []
    unrecorded = [str(trial.number) for trial, result in finished if result.files is None]
    if 0 < len(unrecorded) < len(finished):
        sentences.append(
            f"An earlier version of Tickwire ran {len(unrecorded)} of the {len(finished)} trials "
            f"({listing(unrecorded)}) without recording the files that they read, so a change to "
            "such a file cannot be ruled out."
        )
    if rewritten := sorted({path for _, result in finished for path in result.rewritten}):
        sentences.append(
            f"Trials read and then changed {listing(rewritten)}, so later trials may depend on "
            "earlier ones."
        )
    # For each environment and method, one trial for each set of contents that was read.
    groups: dict[str, dict[frozenset[str], tuple[int, Result]]] = {}
    for trial, result in finished:
        if result.files is not None:
            key = f"{plan.env(trial.condition)} {trial.condition.get(plan.role)}"
            group, contents = groups.setdefault(key, {}), frozenset(result.files.values())
            # One that began with less in memory shows more surely what it did not read.
            kept = group.setdefault(contents, (trial.number, result))[1]
            if len(result.files_before) < len(kept.files_before):
                group[contents] = trial.number, result
    for group in groups.values():
        differences = itertools.starmap(_difference, itertools.combinations(group.values(), 2))
        if difference := next(filter(None, differences), None):
            sentences.append(f"Not all trials read the same data: {difference}.")
    return sentences


def _difference(*pair: tuple[int, Result]) -> str:
    """What only one of two numbered trials read, in words. It is empty if they may be alike."""
    (number, one), (other_number, other) = sorted(pair, key=lambda numbered: numbered[0])
    own, others = _only_in(one, other), _only_in(other, one)
    if own and others:
        if own.keys() == others.keys():
            return f"{listing(own)} differed between trials {number} and {other_number}"
        return (
            f"trial {number} read {listing(own)}, but trial {other_number} read {listing(others)}"
        )
    for reader, files, skipper, result in (
        (number, own, other_number, other),
        (other_number, others, number, one),
    ):
        # A trial that lacks a file may have found it loaded by an earlier one in its process.
        if missed := [name for name, digest in files.items() if digest not in result.files_before]:
            return f"trial {reader} read {listing(missed)}, but trial {skipper} did not"
    return ""


def _only_in(result: Result, other: Result) -> dict[str, str]:
    shared = set((other.files or {}).values())
    return {name: digest for name, digest in (result.files or {}).items() if digest not in shared}
