"""The environment ids that a client may name, and what each one means."""

import difflib
import fnmatch
import json
import pkgutil
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.hosted import making
from tickwire_engine.simulations.hosted.simulation import Hosted
from tickwire_engine.simulations.simulation import Entry, Spec

# Each is imported only when an id is not found in those before it.
SIMULATIONS = [
    "tickwire_engine.simulations.cartpole:CartPole",
    "tickwire_engine.simulations.atari.simulation:Atari",
    "tickwire_engine.simulations.atari.worlds:AtariWorlds",
    "tickwire_engine.simulations.hosted.simulation:Hosted",
]


def specs() -> list[Spec]:
    """One for each family."""
    found = [pkgutil.resolve_name(path).SPEC for path in SIMULATIONS]
    return [
        spec for at, spec in enumerate(found) if all(spec.family != s.family for s in found[:at])
    ]


class Catalogue:
    """A server's: every simulation's ids, and those that the operator allowed."""

    _WAYS_OUT = "`tickwire serve --allow ID` adds other Gymnasium environments"

    def __init__(self, allowed: Sequence[str] = (), keywords: Sequence[str] = ()) -> None:
        """Each of `allowed` is ID or ID=IDLE_ACTION, and each of `keywords` is ID=NAME,NAME.

        Raises ValueError if one cannot be hosted.
        """
        self._entries: dict[str, Entry] = {}
        self._unread = list(SIMULATIONS)
        self._missing_modules: set[str] = set()
        listed: defaultdict[str, list[str]] = defaultdict(list)
        for text in keywords:
            name, _, names = text.partition("=")
            listed[name.strip().rpartition(":")[2]] += names.replace(",", " ").split()
        hosted = {self._allow(text, listed) for text in allowed}
        for env_id, own in listed.items():
            if env_id not in hosted or not own:
                raise ValueError(
                    f"cannot allow keywords for {env_id}: give --allow-keywords ID=NAME,NAME "
                    "for an id that --allow adds"
                )

    def find(self, env_id: str) -> Entry:
        if entry := self._lookup(env_id):
            return entry
        known = {name.lower(): name for name in self._everything()}
        stem = env_id.rpartition(":")[2][:100]
        near = difflib.get_close_matches(stem.lower(), known, n=3, cutoff=0.5)
        hint = f"did you mean {' or '.join(known[name] for name in near)}? " if near else ""
        if re.search(r"_v\d+$", stem) and not stem.startswith("atari/"):
            hint = "it looks like PettingZoo's, of which Tickwire has only the Atari games. "
        elif self._missing_modules:
            hint += (
                f"Some games need {' and '.join(sorted(self._missing_modules))}, which is not "
                "installed. If it has no build for this Python or machine, use a server elsewhere. "
            )
        raise InvalidRequest(
            f"unknown environment {env_id[:100]!r}; {hint}`tickwire envs` lists the ids, "
            f"and {self._WAYS_OUT}"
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

    def _lookup(self, env_id: str) -> Entry | None:
        while env_id not in self._entries and self._unread:
            self._read_next()
        return self._entries.get(env_id)

    def _allow(self, text: str, keywords: Mapping[str, list[str]]) -> str | None:
        """Returns the id if it is now hosted."""
        name, _, idle_action = (part.strip() for part in text.partition("="))
        env_id = name.rpartition(":")[2]
        try:
            if entry := self._lookup(env_id):
                if idle_action:
                    raise ValueError("it is in the catalogue already, with its idle action")
                return env_id if entry.game.simulation is Hosted else None
            if (spec := making.find_spec(name)) is None:
                InProcessCatalogue().find(name)  # this raises, with the nearest registered ids
            assert spec is not None
            own = tuple(keywords.get(env_id, ()))
            self._entries[env_id] = Hosted.allowed(name, spec, _parsed(idle_action), own)
        except ValueError as error:
            raise ValueError(f"cannot allow {name}: {error}") from error
        return env_id

    def _everything(self) -> dict[str, Entry]:
        while self._unread:
            self._read_next()
        return self._entries

    def _read_next(self) -> None:
        for path in self._unread[:1]:
            try:
                self._entries |= pkgutil.resolve_name(path).ids()
            except ModuleNotFoundError as error:
                self._missing_modules.add(str(error.name))
            # Another thread may have read the same one meanwhile.
            self._unread = [each for each in self._unread if each != path]


class InProcessCatalogue(Catalogue):
    """The caller's own: it also has whatever is in Gymnasium's registry at the moment."""

    _WAYS_OUT = "MODULE:ID first imports the module that registers one"

    def find(self, env_id: str, *, draws: bool = False) -> Entry:
        """`draws` says that the caller will ask for pictures."""
        if not (entry := self._lookup(env_id)) and (spec := making.find_spec(env_id)):
            return Hosted.entry(env_id, spec, draws=draws)
        return entry or super().find(env_id)

    def matching(self, pattern: str) -> dict[str, Entry]:
        """MODULE:ID matches itself, if that is the way to the id."""
        module, _, env_id = pattern.rpartition(":")
        if not module:
            return super().matching(pattern)
        is_hosted = not self._lookup(env_id) and making.find_spec(pattern)
        return {pattern: self.find(pattern)} if is_hosted else {}

    def _everything(self) -> dict[str, Entry]:
        specs = making.registered().items()
        hosted = {env_id: Hosted.entry(env_id, spec, draws=False) for env_id, spec in specs}
        return hosted | super()._everything()


def _parsed(idle_action: str) -> Any:
    """JSON, in which a list may go without its brackets."""
    try:
        values = json.loads(f"[{idle_action}]")
    except ValueError:
        raise ValueError(f"the idle action {idle_action!r} is not a number or JSON") from None
    return values[0] if len(values) == 1 else values or None
