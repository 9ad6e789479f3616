"""The environment ids that a client may name, and what each one means."""

import difflib
import fnmatch
import pkgutil
from collections.abc import Sequence

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.simulation import Entry, Spec

# Each is imported only when an id is not found in those before it.
SIMULATIONS = [
    "tickwire_engine.simulations.cartpole:CartPole",
    "tickwire_engine.simulations.atari.simulation:Atari",
    "tickwire_engine.simulations.atari.worlds:AtariWorlds",
    "tickwire_engine.simulations.hosted:Hosted",
]


def specs() -> list[Spec]:
    """One for each family."""
    found = [pkgutil.resolve_name(path).SPEC for path in SIMULATIONS]
    return [
        spec for at, spec in enumerate(found) if all(spec.family != s.family for s in found[:at])
    ]


class Catalogue:
    """Every simulation's ids, and those that the operator allowed."""

    def __init__(self, allowed: Sequence[str] = ()) -> None:
        """Each of `allowed` is ID or ID=IDLE_ACTION. Raises ValueError if one cannot be hosted."""
        self._entries: dict[str, Entry] = {}
        self._unread = list(SIMULATIONS)
        self._missing_modules: list[str] = []
        for text in allowed:
            self._allow(text)

    def find(self, env_id: str) -> Entry:
        while env_id not in self._entries and self._unread:
            self._read_next()
        if entry := self._entries.get(env_id):
            return entry
        known = {name.lower(): name for name in self._entries}
        near = difflib.get_close_matches(env_id[:100].lower(), known, n=3, cutoff=0.5)
        hint = f"did you mean {' or '.join(known[name] for name in near)}? " if near else ""
        if self._missing_modules:
            hint = (
                f"some games need {' and '.join(self._missing_modules)}, which is not installed. "
                "If it has no build for this Python or machine, use a server elsewhere. "
            )
        raise InvalidRequest(
            f"unknown environment {env_id[:100]!r}; {hint}`tickwire envs` lists the ids, "
            "and `tickwire serve --allow ID` adds other Gymnasium environments"
        )

    def matching(self, pattern: str) -> dict[str, Entry]:
        if len(pattern) > 100:
            raise InvalidRequest("the pattern is longer than any id; use at most 100 characters")
        glob = pattern.lower() if set(pattern) & set("*?") else f"*{pattern.lower()}*"
        return {
            env_id: entry
            for env_id, entry in sorted(self._everything().items())
            if fnmatch.fnmatchcase(env_id.lower(), glob)
        }

    def _allow(self, text: str) -> None:
        from tickwire_engine.simulations.hosted import vet  # it imports Gymnasium

        name, _, idle_action = (part.strip() for part in text.partition("="))
        env_id = name.rpartition(":")[2]
        try:
            if env_id not in self._everything():
                self._entries[env_id] = vet(name, idle_action)
            elif idle_action:
                raise ValueError("it is in the catalogue already, with its idle action")
        except ValueError as error:
            raise ValueError(f"cannot allow {name}: {error}") from error

    def _everything(self) -> dict[str, Entry]:
        while self._unread:
            self._read_next()
        return self._entries

    def _read_next(self) -> None:
        for path in self._unread[:1]:
            try:
                self._entries |= pkgutil.resolve_name(path).ids()
            except ModuleNotFoundError as error:
                self._missing_modules.append(str(error.name))
            # Another thread may have read the same one meanwhile.
            self._unread = [each for each in self._unread if each != path]
