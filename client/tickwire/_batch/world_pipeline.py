"""Pipelining for players who share worlds, and who may each decide at their own rate."""

from typing import Any, NamedTuple

import numpy as np

from tickwire._batch import arguments
from tickwire._batch.agents import Agents
from tickwire._batch.calls import Chosen, Part
from tickwire._batch.pipeline import Pipeline
from tickwire_engine import checks
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.outcome import Outcome
from tickwire_engine.rows import all_in_world, all_true, any_in_world, any_true


class Answer(NamedTuple):
    action: int
    period: int | None
    delay: int | None


class WorldPipeline(Pipeline):
    """Holds each answer until all who are due in its world have answered, and then steps the world.

    Only the players for whom an outcome is news become ready.
    """

    def __init__(self, agents: Agents, batch_size: int, autoresets: bool) -> None:
        super().__init__(agents, batch_size)
        self._autoresets = autoresets

    def send(self, actions: Any, periods: Any, delays: Any, chosen: Chosen) -> None:
        agents = self._agents
        agents.check_usable()
        agents.check_not_interrupted(chosen)
        self.check_received(chosen)
        named = np.arange(agents.count) if chosen is None else chosen
        answers = self._checked_answers(named, actions, periods, delays)
        owes = self._owes_answer()[named].tolist()  # the others have left, and are not listened to
        each = zip(named.tolist(), answers, owes, strict=True)
        self.held = self.held | {agent: answer for agent, answer, is_owed in each if is_owed}
        self._step_answered_worlds()

    def wait_for_batch(self, timeout: float | None) -> int:
        deadline = self._deadline(timeout)
        self._agents.check_usable()
        self._step_answered_worlds()  # in case send() was interrupted
        if not (ready := self._fill_batch(self._collect(), deadline)):
            awaited = np.flatnonzero(self._owes_answer() & ~self._is_out())
            raise InvalidRequest(
                f"nobody is on the way, since a world waits for agent {awaited[0]}; send() for it"
                if len(awaited)
                else "nobody is on the way; call async_reset() or reset() first"
            )
        return min(ready, self._size)

    def _owes_answer(self) -> np.ndarray:
        """With autoreset, the end of an episode is answered too, as Gymnasium's batches have it."""
        agents = self._agents
        return agents.due if self._autoresets else agents.due & ~agents.has_left

    def _checked_answers(
        self, named: np.ndarray, actions: Any, periods: Any, delays: Any
    ) -> list[Answer]:
        agents, count = self._agents, len(named)
        if not all_true(started := agents.started[named]):
            raise checks.not_reset(named[~started][0])
        over = all_in_world(agents.has_left, agents.players)[named]
        if not self._autoresets and any_true(over):
            raise checks.has_ended(named[over][0])
        if any_true(early := ~(agents.due | agents.has_left)[named]):
            raise InvalidRequest(
                f"agent {named[early][0]} is not due; send only for those in the "
                'info["env_id"] of recv(), or in the info["due"] of a reset or a restore'
            )
        actions = checks.actions(arguments.array(actions), agents.action_space, count).tolist()
        lengths = waits = [None] * count
        if periods is not None:
            if agents.draws_periods:
                raise InvalidRequest(
                    "players whose periods are drawn cannot also be given periods; "
                    "leave out periods, or decision_period_max"
                )
            clock = agents.sessions[0].options["clock"]
            lengths = checks.periods(arguments.array(periods, 1), count, clock).tolist()
        if delays is not None:
            waits = checks.delays(arguments.array(delays, 1), count).tolist()
        return list(map(Answer, actions, lengths, waits))

    def _step_answered_worlds(self) -> None:
        agents, held = self._agents, np.zeros(self._agents.count, bool)
        held[list(self.held)] = True
        for part, *_ in self._in_flight.values():
            held[part.agents] = False
        complete = all_in_world(held | ~self._owes_answer(), agents.players)
        if not len(rows := np.flatnonzero(complete & any_in_world(held, agents.players))):
            return
        answers = [self.held.get(agent, Answer(0, None, None)) for agent in rows.tolist()]
        actions, periods, delays = zip(*answers, strict=True)
        step = agents.step_parts(
            actions,
            self._with_defaults(periods, "decision_period", rows),
            self._with_defaults(delays, "action_delay", rows),
            None if len(rows) == agents.count else rows,
            is_pipelined=True,
        )
        self._start([step])

    def _with_defaults(self, given: tuple[Any, ...], option: str, rows: np.ndarray) -> Any:
        if all(ticks is None for ticks in given):
            return None
        each = zip(given, self._agents.per_agent(option)[rows].tolist(), strict=True)
        return [usual if ticks is None else ticks for ticks, usual in each]

    def _arrival(self, part: Part) -> tuple[np.ndarray, Outcome]:
        agents, outcome = super()._arrival(part)
        self._drop_answers(part)
        due = outcome.info["due"]
        return (agents, outcome) if all_true(due) else (agents[due], outcome.take(due))

    def _raise_failure(self, call: list[Part]) -> None:
        for part in call:
            self._drop_answers(part)
        super()._raise_failure(call)

    def _drop_answers(self, part: Part) -> None:
        for agent in part.agents.tolist():
            self.held.pop(agent, None)
