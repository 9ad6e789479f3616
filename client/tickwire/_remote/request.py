"""From the engine's commands to requests on a session's stream, and from replies to results."""

from typing import Any

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import pack, unpack
from tickwire_engine import commands
from tickwire_engine.outcome import Outcome
from tickwire_engine.rows import EVERYONE, Rows
from tickwire_engine.runner import Ticket

_FEW_ACTIONS = 32  # up to here, a list is quicker to fill than a tensor
_KINDS: dict[type, str] = {
    commands.Reset: "reset",
    commands.Step: "step",
    commands.Rollout: "rollout",
    commands.SetPeriods: "set_periods",
    commands.Restore: "restore",
    commands.Set: "restore",
    commands.Get: "snapshot",
    commands.Snapshot: "snapshot",
    commands.Observe: "observe",
    commands.Render: "render",
}


class Request(Ticket):
    """A `PlayRequest` of one kind, such as "step". The stream adds the session and the sequence."""

    __slots__ = ("body", "is_numbered", "kind", "message", "rows", "timing")

    def __init__(self, kind: str, command: Any = None) -> None:
        super().__init__(command)
        self.kind = kind
        self.rows: Rows = EVERYONE if command is None else command.rows
        self.message = pb.PlayRequest()
        self.body: Any = getattr(self.message, kind)
        self.is_numbered = command is not None and commands.is_change(command)
        self.timing: pb.Timing | None = None  # the session's, if the reply says that it changed
        if not isinstance(self.rows, slice):
            self.body.agents.extend(self.rows.tolist())

    def answer_with(self, body: Any, outcome: Outcome | None) -> None:
        """`body` is the response, which a step or a rollout does without."""
        result: Any = outcome
        match self.command:
            case None:
                result = body
            case commands.Restore() | commands.SetPeriods() if self.is_numbered:
                self.timing = body.timing
            case commands.Get(names=names):
                result = {name: unpack(body.attributes[name]) for name in names}
            case commands.Snapshot():
                result = list(body.snapshots)
            case commands.Observe():
                result = unpack(body.observations)
            case commands.Render():
                result = list(unpack(body.images))
        self.answer = (result,)


def request_for(command: commands.Command, agents: int) -> Request:
    """The command has passed the engine's checks. `agents` is the size of the session."""
    request = Request(_KINDS[type(command)], command)
    body = request.body
    match command:
        case commands.Step() | commands.Rollout():
            _put_steps(body, command)
        case commands.Reset():
            body.options.update(command.options or {})
            if command.seeds is not None:
                _put_seeds(body, command.seeds, np.arange(agents)[command.rows])
        case commands.SetPeriods():
            _put_ticks(body.periods, command.periods)
        case commands.Restore():
            body.snapshots.extend(command.snapshots)
            body.check_only = command.check_only
        case commands.Set(values=values) | commands.Snapshot(assign=values):
            for name, array in (values or {}).items():
                pack(array, body.assign[name])
        case commands.Get():
            body.read.extend(command.names)
    return request


def _put_steps(body: Any, command: commands.Step | commands.Rollout) -> None:
    actions, is_rollout = command.actions, isinstance(command, commands.Rollout)
    if is_rollout:
        body.steps = len(actions)
    if actions.dtype != np.int32 or actions.ndim > 1 + is_rollout:
        pack(actions, body.action_tensor)
    elif actions.size <= _FEW_ACTIONS:
        body.actions.extend(actions.ravel().tolist())
    else:
        fits_a_byte = 0 <= actions.min() <= actions.max() <= 255
        pack(actions.astype(np.uint8) if fits_a_byte else actions, body.action_tensor)
    if command.periods is not None:
        _put_ticks(body.periods, command.periods)
    if command.delays is not None:
        _put_ticks(body.delays, command.delays)


def _put_ticks(field: Any, ticks: np.ndarray) -> None:
    ticks = ticks.ravel()
    field.extend((ticks[:1] if (ticks == ticks[0]).all() else ticks).tolist())


def _put_seeds(body: pb.ResetRequest, seeds: np.ndarray, rows: np.ndarray) -> None:
    """Seeds that count up with the rows travel as one number."""
    if None not in (listed := seeds.tolist()):
        starts = set((seeds - rows.astype(object)).tolist())
        if len(starts) == 1 and min(starts) >= 0 and max(listed) < 2**64:
            body.seed = starts.pop()
            return
    body.seeds.extend(
        pb.Seed(value=seed) if seed is None or seed < 2**64 else pb.Seed(digits=str(seed))
        for seed in listed
    )
