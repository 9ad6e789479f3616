"""Plays an episode's steps on an environment, and checks them against the recording."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

import tickwire
from tickwire.recording._episode import BEFORE_RESET, Assignment, Episode, add_to_digest
from tickwire_engine import spaces

# A rollout's observations stay far below the limit on a reply, and its steps within the server's.
_ROLLOUT_BYTES = 8 * 2**20
_ROLLOUT_STEPS = 500

Transition = tuple[np.ndarray, float, bool, bool, dict[str, Any]]
Moment = tuple[np.ndarray, dict[str, Any]]  # an observation and its info


@dataclass(frozen=True, eq=False)
class Trajectory(Episode):
    """An episode as a `Replay` gives it. One that was cut short counts as truncated.

    `observations` and `infos` have one entry more than the steps: the reset's, first. `merged` is
    true for each step that had several actions, of which the rule `merge` chose one. For a Dict or
    Tuple space, `observations` or `actions` is a dictionary or tuple of arrays.
    """

    actions: Any
    observations: Any
    infos: list[dict[str, Any]]
    _: KW_ONLY
    delays: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    merged: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    merge: str | None = None
    was_cut_short: bool = False

    @property
    def cut_short(self) -> bool:
        return self.was_cut_short


class Mismatch(Exception):
    """A replay has left its recording. `Replay` adds the episode's number, and tells the user."""


def require_same(step: int, name: str, replayed: Any, recorded: Any) -> None:
    if replayed != recorded:
        raise Mismatch(f"step {step} has {name}={replayed}, recorded as {recorded}")


def check_step(episode: Episode, step: int, transition: Transition) -> None:
    _, reward, terminated, truncated, info = transition
    is_last = step == len(episode.periods) - 1
    require_same(step, "ticks", info["ticks"], episode.periods[step])
    if not (np.isnan(reward) and np.isnan(episode.rewards[step])):
        require_same(step, "reward", reward, episode.rewards[step])
    require_same(step, "terminated", terminated, is_last and episode.terminated)
    require_same(step, "truncated", truncated, is_last and episode.truncated)


def check_digest(episode: Episode, digest: int) -> None:
    if episode.observation_digest not in (None, digest):
        raise Mismatch("its observations are not those that were recorded")


def open_episode(env: tickwire.Env, episode: Episode) -> Moment:
    _assign(env, [each for each in episode.assignments if each.step == BEFORE_RESET])
    observation, info = env.reset(seed=episode.seed, options=episode.reset_options)
    return _as_array(env, observation), info


def checked_moments(env: tickwire.Env, episode: Episode) -> Iterator[Moment]:
    """The observation and info of the reset and of each step. `episode` has its `delays`."""
    assert episode.delays is not None
    observation, info = open_episode(env, episode)
    digest, steps = add_to_digest(0, observation), len(episode.periods)
    yield observation, info
    # One rollout has one type of action, and no assignment within it.
    assigned: dict[int, list[Assignment]] = {}
    for assignment in episode.assignments:
        assigned.setdefault(assignment.step, []).append(assignment)
    types, dtype = dict(episode.action_types), episode.actions.dtype
    cuts = {0, steps, *assigned, *types}
    for start, stop in pairwise(sorted(cut for cut in cuts if 0 <= cut <= steps)):
        _assign(env, assigned.get(start, ()))
        actions = episode.actions[start:stop].astype(dtype := types.get(start, dtype))
        timing = episode.periods[start:stop], episode.delays[start:stop]
        for step, transition in enumerate(play(env, actions, *timing), start):
            check_step(episode, step, transition)
            digest = add_to_digest(digest, transition[0])
            yield transition[0], transition[4]
    check_digest(episode, digest)


def as_trajectory(episode: Episode, moments: Iterable[Moment]) -> Trajectory:
    steps, infos = len(episode.periods), []
    for index, (observation, info) in enumerate(moments):
        if not index:  # one array from the start, since an Atari game's screens can fill gigabytes
            observations = np.empty((steps + 1, *observation.shape), observation.dtype)
        observations[index] = observation
        infos.append(info)
    merged = np.zeros(steps, bool)
    return Trajectory(**vars(episode), observations=observations, infos=infos, merged=merged)


def play(
    env: tickwire.Env, actions: np.ndarray, periods: np.ndarray, delays: np.ndarray
) -> Iterator[Transition]:
    """What `step` would give for each action, up to the episode's end."""
    if env.family == "gymnasium":  # a rollout would merge the steps' own infos into columns
        return _play_by_steps(env, actions, periods, delays)
    return _play_by_rollouts(env, actions, periods, delays)


def _play_by_steps(
    env: tickwire.Env, actions: np.ndarray, periods: np.ndarray, delays: np.ndarray
) -> Iterator[Transition]:
    for step in zip(actions, periods.clip(1), delays, strict=True):
        observation, reward, terminated, truncated, info = env.step(*step)
        yield _as_array(env, observation), reward, terminated, truncated, info
        if terminated or truncated:
            return


def _play_by_rollouts(
    env: tickwire.Env, actions: np.ndarray, periods: np.ndarray, delays: np.ndarray
) -> Iterator[Transition]:
    size = np.empty(env.observation_space.shape or (), env.observation_space.dtype).nbytes
    steps = min(_ROLLOUT_STEPS, max(1, _ROLLOUT_BYTES // size))
    for start in range(0, len(actions), steps):
        part = slice(start, start + steps)
        observations, rewards, terminated, truncated, infos = env.rollout(
            actions[part], periods[part].clip(1), delays[part]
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


def _assign(env: tickwire.Env, assignments: Iterable[Assignment]) -> None:
    for _, name, value in assignments:
        env._agents.cache.assign(name, {0: value})


def _as_array(env: tickwire.Env, observation: Any) -> np.ndarray:
    """The observation as the engine holds it, which is the form that the digest is of."""
    space = env.observation_space
    given = zip(spaces.flatten(space, observation, ""), spaces.leaves(space), strict=True)
    leaves = [np.asarray(value, leaf.dtype) for (_, value), leaf in given]
    if not spaces.is_nested(space):
        return leaves[0]
    return spaces.to_records(leaves, int(bool(env._agents.sessions[0].options.get("stack"))))
