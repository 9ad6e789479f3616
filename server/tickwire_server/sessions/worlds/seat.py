"""One player's session in a named world: what it has asked, and what it has yet to be told."""

import asyncio
import dataclasses
from types import SimpleNamespace
from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.status import Code
from tickwire.v1.stored_pb2 import SavedChange
from tickwire_engine import checks, commands
from tickwire_engine.outcome import Outcome
from tickwire_engine.rows import EVERYONE, Rows
from tickwire_engine.spec import BatchSpec
from tickwire_server.refusal import Refusal, invalid
from tickwire_server.sessions import requests
from tickwire_server.sessions.changes import CHANGES, Asked
from tickwire_server.sessions.description import timing
from tickwire_server.sessions.encoding import field
from tickwire_server.sessions.replies import Answer, CachedReply
from tickwire_server.sessions.session import Session

_SUPERSEDED = Refusal(Code.UNAVAILABLE, "the request was repeated, and the repeat gets its answer")
_NO_SNAPSHOTS = (
    "a seat shares its console, so it cannot save, restore or change it; "
    "use a batch that holds all the players"
)


@dataclasses.dataclass
class Waiting:
    """A reset or a step that has been accepted, and has no answer yet."""

    name: str
    request: Any
    command: Any
    is_played: bool = False  # the engine has had it


class Seat(Session):
    """A session of one agent, whose requests are played and journalled by its World.

    A request stays with the seat until it is answered, so a retry can collect the answer, even
    from a restarted server. Waiting for other players does not keep the session from expiring.
    """

    def __init__(
        self, session_id: str, request: pb.CreateSessionRequest, world: Any, player: int
    ) -> None:
        self.whole_spec = world.terms.spec_for(request)
        super().__init__(session_id, request, seat_spec(self.whole_spec), world.host)
        self.world, self.player, self.journal = world, player, world.journal
        options = self.spec.options
        period = np.array(options.decision_period)
        self.timing = SimpleNamespace(
            period=period,
            period_max=np.maximum(period, options.decision_period_max or 0),
            decision_step=np.array(options.decision_step),
            action_delay=np.array(options.action_delay),
        )
        self.batch = SimpleNamespace(timing=self.timing)  # listings read a session's timing here
        self.is_playing = False  # its episode is under way
        self.is_due = False  # the world has stopped for its decision
        self.waiting: Waiting | None = None
        self.untold: Outcome | None = None  # what has happened since its last answer
        self.missed = 0  # periods since its last answer
        self.score = 0.0
        self._listener: asyncio.Future[Answer] | None = None

    def describe_seat(self) -> pb.Seat:
        return self.world.describe(self)

    def has_asked(self, name: str) -> bool:
        """Whether it has a request of this kind that the engine has not had."""
        return self.waiting is not None and self.waiting.name == name and not self.waiting.is_played

    async def change(self, name: str, request: Any) -> Answer:
        async with self.world.lock:
            self._check_open()
            is_retry = self.waiting is not None and self.waiting.request == request
            if not is_retry:
                if request.HasField("sequence"):
                    data = request.SerializeToString(deterministic=True)
                    if answer := self.replies.earlier_answer(request.sequence, data):
                        return answer
                self._check_ready(name, self.command_for(name, request))
            self.stop_listening(_SUPERSEDED)
            self._listener = listener = asyncio.get_running_loop().create_future()
            if not is_retry:
                await self.world.commit(SavedChange(request=pb.PlayRequest(**{name: request})))
            if self.world.stopping is not None:
                self.stop_listening(self.world.stopping)
        return await listener

    async def read(self, rows: Rows, command: commands.Command) -> Any:
        if not isinstance(command, commands.Observe | commands.Render | commands.Get):
            raise invalid(_NO_SNAPSHOTS)
        async with self.world.lock:
            self._check_open()
            if self.world.match is None or not self.started[0]:
                raise checks.not_reset(0)
            return await self.world.match.read(self.player, command)

    async def checkpoint(self) -> None:
        await self.world.checkpoint()

    def close(self, reason: Refusal) -> None:
        self._ending = reason
        self.replies.clear()
        self.stop_listening(reason)
        self.host.spawn(self.world.remove(self))

    def stop_listening(self, answer: Answer) -> None:
        """Ends the call that waits for this seat's answer, if there is one."""
        listener, self._listener = self._listener, None
        if listener is not None and not listener.done():
            listener.set_result(answer)

    def command_for(self, name: str, request: Any) -> Any:
        """Checks all that the engine would, since it gets the request only with the others'."""
        if name == "restore":
            raise invalid(_NO_SNAPSHOTS)
        if name == "rollout":
            raise invalid("a seat has no rollouts, since it waits for others; take single steps")
        rows, _ = requests.rows_of(request.agents, 1)
        if name != "set_periods":
            requests.wire_of(request)
        if name == "reset":
            if request.options:
                raise invalid("a seat's reset takes no options; leave them out")
            return commands.Reset(rows, requests.seeds_of(request, self.agents))
        command = CHANGES[name](Asked(request, rows, self.agents, self, None)).command
        if command.periods is not None:
            checks.periods(command.periods, 1, self.spec.options.clock)
        if name == "set_periods":
            checks.offsets(command.periods, self.timing.decision_step)
            return command
        if command.delays is not None:
            checks.delays(command.delays, 1)
        actions = checks.actions(command.actions, self.spec.description.action_space, 1)
        return command._replace(actions=actions)

    def accept(self, name: str, request: Any) -> None:
        """Takes in a request that has been checked and journalled."""
        self.waiting = Waiting(name, request, self.command_for(name, request))
        cached = None
        if request.HasField("sequence"):
            data = request.SerializeToString(deterministic=True)
            cached = CachedReply(request.sequence, data, EVERYONE)
        self.replies.accept(EVERYONE, 1, cached)

    def set_period(self) -> None:
        assert self.waiting is not None
        self.timing.period = self.timing.period_max = self.waiting.command.periods
        self._answer(pb.SetPeriodsResponse(timing=timing(self.timing)))

    def receive(self, row: Outcome, *, left: bool = False, drawn_seed: int | None = None) -> None:
        """Takes the outcome of its next decision, or of its episode's end."""
        self.is_playing = self.is_due = not (row.terminated[0] or row.truncated[0])
        self.score = float(row.info["game_score"][0])
        info = {key: values for key, values in row.info.items() if key != "due"}
        row = row._replace(info=info | {"left": np.array([left])})
        self.untold = row if self.untold is None else _added(self.untold, row)
        if self.waiting is not None and self.waiting.name == "reset" and self.waiting.is_played:
            self._answer_reset(drawn_seed)

    def answer_step(self, seconds: float | None) -> None:
        """If its step has reached a decision or an end. `seconds` is None in a replay."""
        waiting, outcome = self.waiting, self.untold
        if waiting is None or waiting.name != "step" or outcome is None:
            return
        if self.is_playing and not (waiting.is_played and self.is_due):
            return
        outcome.info["first"] = np.array([False])
        self._count_steps(waiting.command, outcome, seconds)
        # The client has not seen the frames of missed decisions, so it needs the whole stack.
        is_unusual = self.missed > 0 or bool(outcome.info["left"][0])
        self.untold = None
        self._answer(pb.StepResponse(), outcome, waiting.request.replace_stacks or is_unusual)

    def _answer_reset(self, drawn_seed: int | None) -> None:
        """An episode that ended before this player's first decision is told to its first step."""
        assert self.untold is not None
        outcome, no = self.untold, np.array([False])
        opening = Outcome(outcome.observations, np.zeros(1), no, no, outcome.info | {"left": no})
        self.untold = None if self.is_playing else outcome
        self._answer(pb.ResetResponse(drawn_seed=drawn_seed), opening, True)

    def _answer(self, response: Any, outcome: Outcome | None = None, replace: bool = False) -> None:
        assert self.waiting is not None
        request, self.waiting = self.waiting.request, None
        if request.HasField("sequence"):
            response.sequence = request.sequence
        parts = [response.SerializeToString()]
        if outcome is not None:
            outcome.info["missed"], self.missed = np.array([self.missed], np.int32), 0
            written = self.writer.outcome(outcome, self.agents, request.wire, replace)
            parts += field(response.OUTCOME_FIELD_NUMBER, written)
        answer = b"".join(parts)
        for cached in list(self.replies.entries.values()):
            self.replies.keep(cached, answer)
        self.stop_listening(answer)

    def _check_ready(self, name: str, command: Any) -> None:
        if self.waiting is not None:
            awaited = " and ".join(self.world.describe(self).awaited)
            raise Refusal(
                Code.FAILED_PRECONDITION,
                f"this seat's last {self.waiting.name} still waits for {awaited}; "
                "repeat that request to get its answer",
            )
        if name == "step" and not self.started[0]:
            raise checks.not_reset(0)
        if name == "step" and not self.is_playing and self.untold is None:
            raise checks.has_ended(0)


def seat_spec(whole: BatchSpec) -> BatchSpec:
    """A world's spec, as the session of one of its players reports it."""
    return dataclasses.replace(whole, agents=1)


def _added(earlier: Outcome, later: Outcome) -> Outcome:
    sums = {key: earlier.info[key] + later.info[key] for key in ("ticks", "raw_reward")}
    return later._replace(rewards=earlier.rewards + later.rewards, info=later.info | sums)
