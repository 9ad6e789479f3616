"""Which action is in effect on a tick, and which are still waiting out their delay."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space

from tickwire_engine.checks import MAX_DELAY
from tickwire_engine.rows import any_true
from tickwire_engine.simulations.simulation import IDLE, State, blobs

_FREE = MAX_DELAY + 1  # as a wait: this place holds no action
_SAVED = np.dtype("<i4")


class ActionQueue:
    """The held action of each agent of a batch, and the delayed ones that wait.

    Waiting actions lie in no order, in as many places for each agent as any has needed so far.
    Until a first delay there are no places, and the queue costs almost nothing.
    """

    def __init__(self, agents: int, space: Space[Any]) -> None:
        self._choices = int(space.n) if isinstance(space, Discrete) else None
        # Continuous actions are objects, so that each keeps the precision in which it was sent.
        self.held = np.full(agents, IDLE, object if self._choices is None else np.int32)
        self._waits = np.empty((agents, 0), np.int16)
        # The smallest type that holds any action, since an agent can have a thousand waiting.
        compact = object if self._choices is None else np.min_scalar_type(self._choices)
        self._waiting = np.empty((agents, 0), compact)
        self._places = 0

    def submit(self, agents: np.ndarray, actions: np.ndarray, delays: np.ndarray | None) -> None:
        """Each action cancels those that would take effect on its tick or later."""
        if self._choices is None:
            actions = np.fromiter(map(np.array, actions), object, len(actions))
        if delays is None:
            self.held[agents] = actions
            if self._places:
                self._waits[agents] = _FREE
            return
        waits = self._waits[agents]
        self._waits[agents] = waits = np.where(waits < delays[:, None], waits, _FREE)
        if not self._places or waits.max(axis=1).min() < _FREE:
            self._widen(2 * self._places or 1)
        free = self._waits[agents].argmax(axis=1)
        self._waits[agents, free], self._waiting[agents, free] = delays, actions
        self._hold_those_due(agents)

    def hold(self, agents: np.ndarray, action: int) -> None:
        """Drop the actions that wait, and put this one in effect."""
        self.held[agents] = action
        if self._places:
            self._waits[agents] = _FREE

    @property
    def may_have_waiting(self) -> bool:
        return self._places > 0

    def is_idle(self, agents: np.ndarray) -> np.ndarray:
        if self._choices is None:
            return np.array([action is IDLE for action in self.held[agents]], bool)
        idle: np.ndarray = self.held[agents] == IDLE
        return idle

    def until_next_change(self, agents: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """Each agent's ticks, cut short at the tick on which a waiting action takes effect."""
        return np.minimum(ticks, self._waits[agents].min(axis=1)) if self._places else ticks

    def let_pass(self, agents: np.ndarray, ticks: np.ndarray, once: np.ndarray | None) -> None:
        """Where `once` is true, an action is dropped after its first tick."""
        if once is not None:
            self.held[agents[once & (ticks > 0)]] = IDLE
        if self._places:
            waits = self._waits[agents]
            self._waits[agents] = np.where(waits < _FREE, waits - ticks[:, None], _FREE)
            self._hold_those_due(agents)

    def save(self, agents: np.ndarray) -> State:
        """Waiting actions are saved as pairs of wait and action, soonest first."""
        pairs = np.full(len(agents), b"", object)
        for i in np.flatnonzero((self._waits[agents] < _FREE).any(axis=1)).tolist():
            waits, actions = self._waits[agents[i]], self._waiting[agents[i]]
            order = waits.argsort()[: np.count_nonzero(waits < _FREE)]
            pairs[i] = np.stack([waits[order], actions[order]], axis=1).astype(_SAVED).tobytes()
        return {"held_action": self.held[agents], "waiting_actions": pairs}

    @staticmethod
    def empty_state() -> State:
        return {"held_action": np.array([IDLE], np.int32), "waiting_actions": blobs([b""])}

    def check(self, state: State) -> None:
        for held, saved in zip(state["held_action"], state["waiting_actions"], strict=True):
            if len(saved) % (2 * _SAVED.itemsize):
                raise ValueError("its waiting actions are cut short")
            waits, actions = _pairs(saved)
            if (np.diff([0, *waits.tolist(), _FREE]) <= 0).any():
                raise ValueError("its waiting actions are out of order")
            if held < IDLE or (actions < 0).any() or max([held, *actions]) >= self._choices:
                raise ValueError("it holds an action that does not exist")

    def load(self, agents: np.ndarray, state: State) -> None:
        self.held[agents] = state["held_action"]
        self._waits[agents] = _FREE
        for agent, saved in zip(agents.tolist(), state["waiting_actions"], strict=True):
            if saved:
                waits, actions = _pairs(saved)
                if len(waits) > self._places:
                    self._widen(len(waits))
                self._waits[agent, : len(waits)] = waits
                self._waiting[agent, : len(waits)] = actions

    def _hold_those_due(self, agents: np.ndarray) -> None:
        if any_true(due := self._waits[agents] == 0):
            positions, places = due.nonzero()
            agents = agents[positions]
            self.held[agents] = self._waiting[agents, places]
            self._waits[agents, places] = _FREE

    def _widen(self, places: int) -> None:
        more = (0, 0), (0, places - self._places)
        self._waits = np.pad(self._waits, more, constant_values=_FREE)
        self._waiting = np.pad(self._waiting, more)
        self._places = places


def _pairs(saved: bytes) -> np.ndarray:
    return np.frombuffer(saved, _SAVED).reshape(-1, 2).T
