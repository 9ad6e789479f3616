"""Turns the commands that a session carried out, and their outcomes, into episodes.

Ctrl-C can interrupt any line here, and the command is then noted again. So each agent's progress
is one immutable value, which is replaced whole and names the last command that it has seen.
"""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from tickwire import InvalidRequest
from tickwire._batch.session import PER_AGENT, Session, one_or_list
from tickwire.recording._episode import (
    BEFORE_RESET,
    Assignment,
    Episode,
    add_to_digest,
    is_cloned_state,
    joined_actions,
)
from tickwire.recording._file import encode_episodes
from tickwire.recording._writer import Entry, RecordingWriter
from tickwire.v1 import values
from tickwire_engine import commands
from tickwire_engine.outcome import Outcome
from tickwire_engine.rows import EVERYONE
from tickwire_engine.simulations.cartpole import CONSTANTS

_SEED_LIMIT = 2**64
_DRAWN_SEED_LIMIT = 2**53  # JavaScript's numbers hold these exactly


class _Opening(NamedTuple):
    """How an episode began."""

    entry: Entry
    seed: int
    reset_options: dict[str, Any] | None
    timing: dict[str, list[int]]  # each option of PER_AGENT, for all the session's agents
    given_seed: int  # the last that the caller gave
    draws: int  # how many seeds have been drawn from `given_seed`, including `seed`


class _Progress(NamedTuple):
    """One agent's episode so far."""

    last_command: int
    opening: _Opening
    # Each step's action, delay, ticks and reward. Only the first `length` count.
    steps: list[tuple[Any, int, int, float]]
    length: int = 0
    digest: int = 0
    assignments: tuple[Assignment, ...] = ()
    # Where players share a world, one outcome need not end a player's step.
    is_due: bool = False
    unfinished_step: tuple[Any, int] | None = None
    terminated: bool = False
    truncated: bool = False

    @property
    def has_ended(self) -> bool:
        return self.terminated or self.truncated


class EpisodeLog:
    """The episodes that one session's agents are playing. Rows are their numbers in the session.

    Each method that notes a command takes its `number`, and notes that number only once.
    """

    def __init__(self, session: Session, players: int, writer: RecordingWriter) -> None:
        self._session, self._players, self._writer = session, players, writer
        self._progress: list[_Progress | None] = [None] * len(session.agents)
        self._timing: tuple[object, dict[str, list[int]]] = None, {}
        # By row: the physical constants that are not the defaults. They outlast a reset.
        self._constants: dict[int, dict[str, np.ndarray]] = {}
        if session.family == "cartpole":
            session.submit(ticket := session.ticket(commands.Get(EVERYONE, tuple(CONSTANTS))))
            session.wait(ticket)
            for name, each in ticket.result.items():
                for row in np.flatnonzero(each != CONSTANTS[name]).tolist():
                    self._constants.setdefault(row, {})[name] = np.array(each[row])

    def check(self, command: commands.Command, rows: list[int]) -> None:
        """Refuse a change that a replay could not repeat."""
        if isinstance(command, commands.Reset):
            for seed in () if command.seeds is None else command.seeds:
                if seed is not None and seed >= _SEED_LIMIT:
                    raise InvalidRequest(
                        f"seed={seed} cannot be recorded; give each agent one below 2**64"
                    )
            try:
                values.to_message(command.options, "the reset's options")
            except ValueError as error:
                raise InvalidRequest(f"this reset cannot be recorded: {error}") from None
        elif isinstance(command, commands.Set):
            if self._players > 1:
                raise InvalidRequest(
                    f"setting {' and '.join(command.values)} cannot be recorded in a game for "
                    "several players; use an environment without a Recorder"
                )
            is_over = any((each := self._progress[row]) and each.has_ended for row in rows)
            if is_over and any(map(is_cloned_state, command.values)):
                raise InvalidRequest(
                    "restoring a state cannot be recorded once the episode has ended, since the "
                    "episode has been saved; call reset first"
                )
        elif isinstance(command, commands.Step | commands.Rollout):
            for row in rows:
                if self._progress[row] is None:
                    raise InvalidRequest(
                        f"no episode is being recorded for agent {self._session.agents[row]}; "
                        "call reset first"
                    )
        elif not isinstance(command, commands.SetPeriods):
            raise InvalidRequest(
                f"a {type(command).__name__.lower()} cannot be recorded, since each recorded "
                "episode is replayed from its seed; call reset, or use an environment without "
                "a Recorder"
            )

    def with_seeds(self, reset: commands.Reset, rows: list[int]) -> commands.Reset:
        """Each episode must replay alone, so a world without a seed gets one, from its last."""
        given = [None] * len(rows) if reset.seeds is None else reset.seeds.tolist()
        seeds = []
        for at in range(0, len(rows), self._players):
            seed = next((s for s in given[at : at + self._players] if s is not None), None)
            seeds += [self._next_seed(rows[at]) if seed is None else seed] * self._players
        # The caller may change its options before the episode is saved.
        return reset._replace(seeds=np.array(seeds, object), options=copy.deepcopy(reset.options))

    def note_reset(
        self, number: int, reset: commands.Reset, rows: list[int], outcome: Outcome, given: Any
    ) -> None:
        """`reset` is from `with_seeds`, and `given` has the caller's own seeds, or is None."""
        assert reset.seeds is not None
        timing, is_due = self._present_timing(), _due(outcome)
        for start in range(0, len(rows), self._players):
            world = range(start, start + self._players)
            if all(self._has_seen(rows[at], number) for at in world):
                continue
            if not any(self._has_seen(rows[at], number) for at in world):
                self._save(rows[start])
            seed, earlier = reset.seeds[start], self._progress[rows[world[-1]]]
            source = seed, 0
            if earlier and (given is None or all(given[at] is None for at in world)):
                source = earlier.opening.given_seed, earlier.opening.draws + 1
            opening = _Opening(Entry(), seed, reset.options, timing, *source)
            for at in world:
                constants = self._constants.get(rows[at], {}).items()
                earlier_values = tuple(Assignment(BEFORE_RESET, *each) for each in constants)
                progress = _Progress(number, opening, [], assignments=earlier_values)
                self._progress[rows[at]] = (
                    _arrived(progress, outcome, at) if is_due[at] else progress
                )

    def note_steps(
        self,
        number: int,
        command: commands.Step | commands.Rollout,
        rows: list[int],
        outcome: Outcome,
    ) -> list[int]:
        """Returns the positions, among `rows`, of the agents whose world is now between episodes.

        A world that was there already has only been reset by this command, which is no step.
        """
        count, entries = len(rows), len(outcome.rewards)
        actions = command.actions
        if isinstance(command, commands.Rollout):
            actions = actions.reshape(-1, *actions.shape[2:])
        listed = actions.tolist() if actions.dtype == np.int32 and actions.ndim == 1 else actions
        delays = None if command.delays is None else np.resize(command.delays, entries).tolist()
        is_due, ticks = _due(outcome), outcome.info["ticks"].tolist()
        if final := outcome.final:  # where an episode has ended, the next one has taken its place
            ticks = np.where(final["mask"], final["ticks"], ticks).tolist()
            is_due = np.where(final["mask"], final.get("due", True), is_due).tolist()
        rewards = outcome.rewards.tolist()
        for position, row in enumerate(rows):
            progress = self._progress[row]
            if progress is None or progress.has_ended or progress.last_command == number:
                continue
            for at in range(position, entries, count):
                if progress.is_due and not progress.has_ended:
                    delay = (
                        progress.opening.timing["action_delay"][row]
                        if delays is None
                        else delays[at]
                    )
                    progress = progress._replace(is_due=False, unfinished_step=(listed[at], delay))
                if is_due[at] and not progress.has_ended:
                    if progress.unfinished_step:
                        step = *progress.unfinished_step, ticks[at], rewards[at]
                        progress.steps[progress.length :] = [step]
                    progress = _arrived(progress, outcome, at)
            self._progress[row] = progress._replace(last_command=number)
        over: list[int] = []
        for start in range(0, count, self._players):
            if all(each and each.has_ended for each in self._world(rows[start])):
                self._save(rows[start])
                over += range(start, start + self._players)
        return over

    def note_set(self, number: int, command: commands.Set, rows: list[int]) -> None:
        for at, row in enumerate(rows):
            given = {name: np.array(each[at]) for name, each in command.values.items()}
            if constants := {name: given[name] for name in given if name in CONSTANTS}:
                self._constants[row] = self._constants.get(row, {}) | constants
            progress = self._progress[row]
            if progress and progress.last_command != number and not progress.has_ended:
                new = (Assignment(progress.length, *each) for each in given.items())
                self._progress[row] = progress._replace(
                    last_command=number, assignments=(*progress.assignments, *new)
                )

    def has_just_ended(self, row: int, number: int) -> bool:
        """For an agent between episodes: whether it was this command that ended its world's."""
        return any(each and each.last_command == number for each in self._world(row))

    def stop(self, rows: Iterable[int]) -> None:
        """Save what these agents have played. They take no more steps until they are reset."""
        for row in rows:
            self._save(row)
            self._progress[row] = None

    def forget(self, rows: list[int]) -> None:
        """As `stop`, for agents that will be made anew, with the default constants."""
        self.stop(rows)
        for row in rows:
            self._constants.pop(row, None)

    def _has_seen(self, row: int, number: int) -> bool:
        progress = self._progress[row]
        return progress is not None and progress.last_command == number

    def _world(self, row: int) -> list[_Progress | None]:
        first = row - row % self._players
        return self._progress[first : first + self._players]

    def _next_seed(self, row: int) -> int:
        generator = np.random.PCG64()
        if progress := self._progress[row]:
            generator = np.random.PCG64(progress.opening.given_seed).advance(progress.opening.draws)
        return int(np.random.Generator(generator).integers(_DRAWN_SEED_LIMIT))

    def _present_timing(self) -> dict[str, list[int]]:
        """A session replaces its options whenever they change, so one copy serves many resets."""
        if self._timing[0] is not (options := self._session.options):
            timing = {name: self._session.per_agent(name).tolist() for name in PER_AGENT}
            self._timing = options, timing
        return self._timing[1]

    def _save(self, row: int) -> None:
        world = [each for each in self._world(row) if each is not None]
        has_steps = len(world) == self._players and any(each.length for each in world)
        if has_steps and not world[0].opening.entry.is_written:
            episodes = list(self._episodes(world, row - row % self._players))
            self._writer.add(world[0].opening.entry, encode_episodes(episodes))

    def _episodes(self, world: list[_Progress], first_row: int) -> Iterator[Episode]:
        opening, env_id = world[0].opening, self._session.env_id
        options = options_of(self._session, opening.timing, first_row, len(world))
        for row, progress in enumerate(world, first_row):
            steps = progress.steps[: progress.length]
            actions, delays, ticks, rewards = zip(*steps, strict=True) if steps else [()] * 4
            has_own_delays = set(delays) - {opening.timing["action_delay"][row]}
            yield Episode(
                seed=opening.seed,
                **joined_actions(_runs_of(actions)),
                periods=np.array(ticks, int),
                rewards=np.array(rewards, float),
                terminated=progress.terminated,
                truncated=progress.truncated,
                delays=np.array(delays) if has_own_delays else None,
                env_id=None if env_id == self._writer.env_id else env_id,
                options=None if self._writer.has_options(options) else options,
                reset_options=opening.reset_options,
                assignments=tuple(each for each in progress.assignments if each.step < len(steps)),
                observation_digest=progress.digest,
                unfinished_step=progress.unfinished_step,
            )


def options_of(
    session: Session, timing: dict[str, Any], first_row: int, players: int
) -> dict[str, Any]:
    """The options of one world of a session, given the PER_AGENT ones of all its agents."""
    rows = slice(first_row, first_row + players)
    own = {name: one_or_list(timing[name][rows]) for name in PER_AGENT}
    longest = own.pop("decision_period_max")
    if longest != own["decision_period"]:
        own["decision_period_max"] = np.max(longest).item()
    return {k: v for k, v in session.options.items() if k not in PER_AGENT} | own


def _runs_of(actions: Sequence[Any]) -> list[np.ndarray]:
    """An array for each run of actions that have one type. Those of `Discrete(n)` are ints."""
    if not actions or isinstance(actions[0], int):
        return [np.array(actions, np.int32)]
    return [np.array(list(run)) for _, run in groupby(actions, lambda action: action.dtype)]


def _due(outcome: Outcome) -> list[bool]:
    """For whom an outcome is news. Only players who share a world can be between decisions."""
    due: list[bool] = np.broadcast_to(outcome.info.get("due", True), len(outcome.rewards)).tolist()
    return due


def _arrived(progress: _Progress, outcome: Outcome, at: int) -> _Progress:
    """The progress of an agent that has reached a decision, or its episode's end."""
    has_restarted = outcome.final and outcome.final["mask"][at]
    observations = outcome.final["obs"] if outcome.final and has_restarted else outcome.observations
    return progress._replace(
        length=progress.length + (progress.unfinished_step is not None),
        digest=add_to_digest(progress.digest, observations[at]),
        is_due=True,
        unfinished_step=None,
        terminated=bool(outcome.terminated[at]),
        truncated=bool(outcome.truncated[at]),
    )
