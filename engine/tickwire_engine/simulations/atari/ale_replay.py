"""How a console of ale-py is saved, and how the core takes such a save over.

ale-py's own state leaves things out: the screen, the held action, some of the video chip's flags,
half-drawn frames and a few games' score keeping. So a save also holds a replay: an earlier state
and every action since. Playing the replay again puts all of those back.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from tickwire_engine.simulations.atari.ale_sticky import StickyAction
from tickwire_engine.simulations.atari.emulator import Settings, Status
from tickwire_engine.simulations.atari.fast import FastEmulator
from tickwire_engine.simulations.atari.game_info import ACTION_NAMES, GameInfo
from tickwire_engine.simulations.simulation import NO_EVENTS, State, blobs
from tickwire_engine.threads import Work

ALE_NAME = "ale-py 0.12.1"
_CORE_TICKS_PER_SLICE = 512
# Stored snapshots call the replay "run_up".
_BYTE_STRINGS = ("run_up_start", "run_up_actions", "emulator")
_NUMBERS = ("run_up_held_action", "run_up_resets")


@dataclass(slots=True)
class Replay:
    """A state of ale-py and the actions since. An `AleConsole` adds to its own at every tick."""

    start: bytes
    held_action: int
    opens_with_reset: bool
    actions: bytearray = field(default_factory=bytearray)

    def held_action_at_end(self, stickiness: float) -> int:
        probability = float(np.float32(stickiness))
        return StickyAction(probability, self.held_action, self.start).follow(self.actions)

    def slices(self, size: int) -> Iterator[list[tuple[int, int]]]:
        """The ticks in groups of `size`, as actions with the ticks for which each is held."""
        for start in range(0, len(self.actions), size):
            runs = groupby(self.actions[start : start + size])
            yield [(action, len(list(ticks))) for action, ticks in runs]


@dataclass(frozen=True, slots=True)
class AleSave:
    """One saved console of ale-py, on its way into or out of a State."""

    replay: Replay
    end: bytes


def to_state(saves: list[AleSave]) -> State:
    return {
        "emulator": blobs([save.end for save in saves]),
        "run_up_start": blobs([save.replay.start for save in saves]),
        "run_up_actions": blobs([bytes(save.replay.actions) for save in saves]),
        "run_up_held_action": np.array([save.replay.held_action for save in saves], "u1"),
        "run_up_resets": np.array([save.replay.opens_with_reset for save in saves]),
    }


def from_state(state: Mapping[str, Any]) -> list[AleSave]:
    """Raises ValueError if a replay could not be played."""
    columns = (state[key] for key in (*_BYTE_STRINGS, *_NUMBERS))
    saves = [
        AleSave(Replay(start, int(held), bool(resets), bytearray(actions)), end)
        for start, actions, end, held, resets in zip(*columns, strict=True)
    ]
    for save, ticks in zip(saves, state["episode_ticks"], strict=True):
        actions = bytes((save.replay.held_action,)) + save.replay.actions
        if max(actions) >= len(ACTION_NAMES) or len(save.replay.actions) > ticks:
            raise ValueError("its recent actions are impossible")
    return saves


def for_the_core(game_info: GameInfo, settings: Settings, entries: State) -> Work[State]:
    """As `Simulation.convert`: plays one save's replay on the core, and saves the core."""
    try:
        state: dict[str, Any] = {key: [entries[key].tobytes()] for key in _BYTE_STRINGS}
        state |= {key: [int(entries[key].item())] for key in (*_NUMBERS, "episode_ticks")}
        (save,) = from_state(state)
        return (yield from _replay(game_info, settings, save))
    except KeyError as error:
        raise ValueError(f"is malformed: it lacks its {error.args[0]}") from error
    except (ValueError, OverflowError) as error:
        raise ValueError(f"is malformed: {error}") from error


def _replay(game_info: GameInfo, settings: Settings, save: AleSave) -> Work[State]:
    core = FastEmulator(game_info, replace(settings, shown_ticks=0), Status.blank(1))
    console = np.arange(1)
    yield from core.seed(console, [0])
    core.read_ale_state(0, save.replay.start, save.replay.held_action)
    if save.replay.opens_with_reset:
        yield from core.reset(console)
    for runs in save.replay.slices(_CORE_TICKS_PER_SLICE):
        for action, ticks in runs:
            yield from core.advance(console, np.array([action], "u1"), np.array([ticks]), NO_EVENTS)
        if core.status.ended[0]:
            break
        yield None
    core.read_ale_state(0, save.end)  # draws may have been spent since the last action
    return {name: column[0] for name, column in core.save(console).items()}
