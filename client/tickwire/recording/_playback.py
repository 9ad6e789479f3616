"""Plays an episode's steps on an environment, and checks them against the recording."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

import tickwire
from tickwire.recording._file import Episode

# A rollout's observations stay far below the limit on a reply, and its steps within the server's.
_ROLLOUT_BYTES = 8 * 2**20
_ROLLOUT_STEPS = 500

Transition = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Trajectory(Episode):
    """An episode as a `Replay` gives it. One that its player stopped counts as truncated.

    `observations` and `infos` have one entry more than the steps: the reset's, first. `merged` is
    true for each step that had several actions, of which the rule `merge` chose one.
    """

    observations: np.ndarray
    infos: list[dict[str, Any]]
    _: KW_ONLY
    delays: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    merged: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    merge: str | None = None


class Mismatch(Exception):
    """A replay has left its recording. `Replay` adds the episode's number, and tells the user."""


def require_same(step: int, name: str, replayed: Any, recorded: Any) -> None:
    if replayed != recorded:
        raise Mismatch(f"step {step} has {name}={replayed}, recorded as {recorded}")


def as_recorded(env: tickwire.Env, episode: Episode, delays: np.ndarray) -> Trajectory:
    observation, info = env.reset(seed=episode.seed)
    steps = len(episode.actions)
    observations = np.empty((steps + 1, *observation.shape), observation.dtype)
    observations[0] = observation
    infos = [info]
    for step, transition in enumerate(play(env, episode.actions, episode.periods, delays)):
        observations[step + 1], reward, terminated, truncated, info = transition
        infos.append(info)
        last = step == steps - 1
        require_same(step, "ticks", info["ticks"], episode.periods[step])
        require_same(step, "reward", reward, episode.rewards[step])
        require_same(step, "terminated", terminated, last and episode.terminated)
        require_same(step, "truncated", truncated, last and episode.truncated)
    return Trajectory(
        **vars(replace(episode, delays=delays)),
        observations=observations,
        infos=infos,
        merged=np.zeros(steps, bool),
    )


def play(
    env: tickwire.Env, actions: np.ndarray, periods: np.ndarray, delays: np.ndarray
) -> Iterator[Transition]:
    """What `step` would give for each action, up to the episode's end, in few round trips."""
    size = np.empty(env.observation_space.shape or (), env.observation_space.dtype).nbytes
    steps = min(_ROLLOUT_STEPS, max(1, _ROLLOUT_BYTES // size))
    for start in range(0, len(actions), steps):
        part = slice(start, start + steps)
        observations, rewards, terminated, truncated, infos = env.rollout(
            actions[part], periods[part], delays[part]
        )
        for step, observation in enumerate(observations):
            info = {
                key: row.item(step) if row.ndim == 1 else row[step] for key, row in infos.items()
            }
            if "tick_rewards" in info:
                info["tick_rewards"] = info["tick_rewards"][: info["ticks"]]
            yield observation, rewards[step], terminated[step], truncated[step], info
        if terminated[-1] or truncated[-1]:
            return
