"""What `Env` and `VectorEnv` both do: check a request, run it on the fleet, and track the agents.

Requests are checked here as well as on the server, since one server's refusal would come too late
to stop another's step.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from tickwire._errors import InvalidRequest, ServerUnavailable, TickwireError, refusing
from tickwire._fleet import Fleet
from tickwire._shared import checks
from tickwire._wire.outcome import Outcome, join
from tickwire._wire.session import Errand
from tickwire.v1.tensor import unpack

T = TypeVar("T")
Seeds = int | Sequence[int | None] | None


class Batch:
    """`agents=None` means all of them. `shape` makes the caller's result from an outcome."""

    def __init__(self, fleet: Fleet, autoresets: bool) -> None:
        self.fleet = fleet
        self.count = fleet.count
        self.started = np.zeros(self.count, bool)
        self.seeds = np.full(self.count, None)  # each agent's last seed, given or drawn
        self._action_space = fleet.offer.action_space
        self._academy = fleet.options["clock"] == "academy"
        self._ended = None if autoresets else np.zeros(self.count, bool)
        # A call that Ctrl-C or a timeout cut short stays here, so that it can be taken up again.
        self._unfinished: list[Errand] | None = None
        self._unfinished_agents: np.ndarray | None = None

    def reset(self, seeds: Seeds, agents: np.ndarray | None, shape: Callable[[Outcome], T]) -> T:
        return self._change(self.reset_errands(seeds, agents), agents, shape)

    def step(self, actions: Any, periods: Any, shape: Callable[[Outcome], T]) -> T:
        return self._change(self.step_errands(actions, periods, None), None, shape)

    def restore(self, snapshots: Any, shape: Callable[[Outcome], T]) -> T:
        self.fleet.check_usable()
        one_for_all = isinstance(snapshots, bytes | bytearray | memoryview)
        each = [snapshots] if one_for_all else snapshots
        if not isinstance(each, list | tuple) or not all(
            isinstance(snapshot, bytes | bytearray | memoryview) for snapshot in each
        ):
            raise InvalidRequest("a snapshot is bytes; pass what snapshot() returned")
        if len(each) not in (1, self.count):
            raise InvalidRequest(
                f"got {len(each)} snapshots for {self.count} agent(s); give one, or one for each"
            )
        each = [bytes(snapshot) for snapshot in each]

        def errands() -> list[Errand]:
            shares = self.fleet.shares(None)
            return [
                s.restore(rows, at, each if len(each) == 1 else each[at]) for s, rows, at in shares
            ]

        if len(self.fleet.sessions) > 1:
            trials = errands()
            for trial in trials:
                trial.body.check_only, trial.numbered = True, False
            self._read(trials)
        return self._change(errands(), None, shape)

    def set_periods(self, periods: Any) -> None:
        self.fleet.check_usable()
        with refusing:
            lengths = self._periods(periods, self.count)
            checks.check_offsets(lengths, self.fleet.decision_steps)
        errands = self._errands("set_periods")
        for errand in errands:
            errand.body.periods.extend(lengths[errand.positions].tolist())
        self.settle()
        self._unfinished = errands
        self._finish(errands, None)
        self._unfinished = None

    def observe(self) -> np.ndarray:
        self.settle()
        return _joined(
            [unpack(reply.observations) for reply in self._read(self._errands("observe"))]
        )

    def render(self) -> np.ndarray:
        return _joined([unpack(reply.images) for reply in self._read(self._errands("render"))])

    def snapshot(self) -> list[bytes]:
        return [each for reply in self._read(self._errands("snapshot")) for each in reply.snapshots]

    def options(self) -> dict[str, Any]:
        per_agent = {
            "decision_period": self.fleet.periods,
            "decision_step": self.fleet.decision_steps,
        }
        return self.fleet.options | {
            name: int(values[0]) if (values == values[0]).all() else values.tolist()
            for name, values in per_agent.items()
        }

    def reset_errands(self, seeds: Seeds, agents: np.ndarray | None) -> list[Errand]:
        self.fleet.check_usable()
        seeds = _checked_seeds(seeds, self.count)
        errands = []
        for session, rows, positions in self.fleet.shares(agents):
            span = self.fleet.spans[self.fleet.sessions.index(session)]
            own: Seeds = None
            if isinstance(seeds, int):
                own = seeds + span.start
            elif seeds is not None:
                own = [seeds[agent] for agent in np.array(span)[rows]]
            errands.append(session.reset(rows, positions, own))
        return errands

    def step_errands(self, actions: Any, periods: Any, agents: np.ndarray | None) -> list[Errand]:
        self.fleet.check_usable()
        count = self.count if agents is None else len(agents)
        with refusing:
            actions = np.asarray(actions)
            checks.check_actions(actions, self._action_space, count)
            lengths = None if periods is None else self._periods(periods, count)
        if (agents is not None or len(self.fleet.sessions) > 1) and self._unfinished is None:
            self._check_running(np.arange(count) if agents is None else agents)
        return [
            session.step(rows, at, actions[at], None if lengths is None else lengths[at])
            for session, rows, at in self.fleet.shares(agents)
        ]

    def outcome(self, errand: Errand, agents: np.ndarray | None) -> Outcome:
        """Wait for an errand, and note what it did to its agents."""
        outcome = errand.session.outcome(errand)
        if errand.name == "step" and self._ended is None:
            return outcome
        own = errand.positions if agents is None else agents[errand.positions]
        if self._ended is not None and isinstance(outcome.rewards, np.ndarray):
            self._ended[own] = outcome.terminated | outcome.truncated
        if errand.name == "reset":
            self._note_seeds(errand, np.arange(self.count)[own])
        elif errand.name == "restore":
            self.fleet.periods[own] = errand.result().periods
        if errand.name != "step":
            self.started[own] = True
        return outcome

    def settle(self) -> None:
        """Let an interrupted call finish, and drop its result."""
        self.fleet.check_usable()
        if self._unfinished is not None and any(errand.is_sent for errand in self._unfinished):
            with contextlib.suppress(InvalidRequest):
                self._finish(self._unfinished, self._unfinished_agents)
        self._unfinished = None

    def check_not_interrupted(self) -> None:
        if self._unfinished is not None and any(errand.is_sent for errand in self._unfinished):
            name = self._unfinished[0].name
            raise InvalidRequest(
                f"the last {name} was interrupted after it was sent; repeat it with the same "
                "arguments to get its result, call observe() to go on without that, or reset()"
            )

    def _change(
        self, errands: list[Errand], agents: np.ndarray | None, shape: Callable[[Outcome], T]
    ) -> T:
        if self._unfinished is not None:
            if _are_alike(errands, self._unfinished):
                errands = self._unfinished
            else:
                if errands[0].name == "step":
                    self.check_not_interrupted()
                self.settle()
        self._unfinished, self._unfinished_agents = errands, agents
        parts = self._finish(errands, agents)
        count = self.count if agents is None else len(agents)
        result = shape(parts[0][1] if len(parts) == 1 else join(parts, count))
        self._unfinished = None
        return result

    def _finish(self, errands: list[Errand], agents: np.ndarray | None) -> list[Any]:
        for errand in errands:
            errand.session.link.send(errand)
        parts, failure = [], None
        for errand in errands:
            try:
                if errand.name == "set_periods":
                    errand.session.link.wait(errand)
                    self.fleet.periods[errand.positions] = errand.body.periods
                    self.fleet.options.pop("decision_period_max", None)
                else:
                    parts.append((errand.positions, self.outcome(errand, agents)))
            except ServerUnavailable:
                raise  # it may yet be answered, so it stays unfinished
            except TickwireError as error:
                failure = failure or error
        if failure is not None:
            self._unfinished = None
            raise failure
        return parts

    def _errands(self, name: str) -> list[Errand]:
        self.fleet.check_usable()
        return [Errand(session, name, rows, at) for session, rows, at in self.fleet.shares(None)]

    def _read(self, errands: list[Errand]) -> list[Any]:
        for errand in errands:
            errand.session.link.send(errand)
        return [errand.session.link.wait(errand) for errand in errands]

    def _periods(self, periods: Any, count: int) -> np.ndarray:
        lengths = np.atleast_1d(periods)
        checks.check_periods(lengths, count, academy=self._academy)
        return lengths if len(lengths) == count else lengths.repeat(count)

    def _check_running(self, agents: np.ndarray) -> None:
        if not (started := self.started[agents]).all():
            raise InvalidRequest(checks.not_reset(agents[~started][0]))
        if self._ended is not None and (ended := self._ended[agents]).any():
            raise InvalidRequest(checks.has_ended(agents[ended][0]))

    def _note_seeds(self, errand: Errand, agents: np.ndarray) -> None:
        request, response = errand.body, errand.result()
        rows = np.arange(len(agents)) if isinstance(errand.rows, slice) else errand.rows
        if response.HasField("drawn_seed"):
            fresh = ~self.started[agents]
            self.seeds[agents[fresh]] = rows[fresh].astype(object) + response.drawn_seed
        if request.HasField("seed"):
            self.seeds[agents] = rows.astype(object) + request.seed
        for agent, seed in zip(agents, request.seeds, strict=False):
            if seed.HasField("value"):
                self.seeds[agent] = seed.value


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _are_alike(fresh: list[Errand], earlier: list[Errand]) -> bool:
    def bare(errand: Errand) -> tuple[str, bytes]:
        body = type(errand.body)()
        body.CopyFrom(errand.body)
        body.ClearField("sequence")
        if errand.name == "step":
            body.ClearField("replace_stacks")
        return errand.name, body.SerializeToString(deterministic=True)

    return list(map(bare, fresh)) == list(map(bare, earlier))


def _checked_seeds(seeds: Any, count: int) -> int | list[int | None] | None:
    def checked(seed: Any, room: int) -> int:
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
            raise InvalidRequest(f"seed={seed!r} must be a whole number, or None")
        if not 0 <= int(seed) <= 2**64 - room:
            raise InvalidRequest(f"seed={seed} is out of range; use 0 to 2**64 - {room}")
        return int(seed)

    if not isinstance(seeds, list | tuple | range | np.ndarray):
        return None if seeds is None else checked(seeds, count)
    if len(seeds) != count:
        raise InvalidRequest(f"got {len(seeds)} seeds for {count} agent(s); give one for each")
    return [None if seed is None else checked(seed, 1) for seed in seeds]
