"""Replays an episode at another period.

The game is played tick for tick as it was recorded, and only cut into other steps. A new step in
which the action changed is played in parts, so its stack has to be built here, not by the engine.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import tickwire
from tickwire.recording._episode import BEFORE_RESET, Episode
from tickwire.recording._playback import Mismatch, Trajectory, open_episode, play, require_same
from tickwire_engine import spaces
from tickwire_engine.simulations.hosted import making

# Which action stands for a step that had several, given the action of each of its ticks.
RULES: dict[str, Callable[[list[int]], int]] = {
    "first": lambda actions: actions[0],
    "last": lambda actions: actions[-1],
    "longest": lambda actions: Counter(actions).most_common(1)[0][0],
}
_NO_ACTION = -1
# A part with no action sends one with this delay, and the next real action cancels it.
_LONGEST_DELAY = 1000


def playing_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options of the environment that plays the parts of steps."""
    dropped = ["decide_on", "max_episode_steps"]
    if _stacks_decisions(options):
        dropped += ["stack", "stack_padding"]
    return {k: v for k, v in options.items() if k not in dropped} | {"tick_rewards": True}


def check_can_retime(episode: Episode) -> None:
    # Only resets and drawn periods use a game's generator, and a replay has its own periods.
    assigned = [
        name
        for step, name, _ in episode.assignments
        if name != "generator" and step != BEFORE_RESET
    ]
    causes = {
        "it has several players": episode.world,
        f"its {''.join(assigned[:1])} was set during play": assigned,
        "its actions differ in precision": episode.action_types,
    }
    if cause := next((cause for cause, holds in causes.items() if holds), None):
        raise tickwire.InvalidRequest(
            f"the episode with seed {episode.seed} cannot be replayed at another period, since "
            f"{cause}; leave decision_period out"
        )


def at_period(
    env: tickwire.Env,
    episode: Episode,
    options: dict[str, Any],
    period: int,
    merge: str | None,
) -> Trajectory:
    """`options` are those that the user wants, and `env` has their `playing_options`."""
    assert episode.delays is not None
    timeline = _Timeline(
        episode, episode.delays, options["act_between_decisions"], _idle_action(env, episode)
    )
    starts = np.arange(0, timeline.ticks, period)
    ends = np.minimum(starts + period, timeline.ticks)
    actions, merged = timeline.actions_of_steps(starts, period, merge)
    pools = options.get("max_pool") and options.get("stack_over") != "ticks"
    frames, infos, tick_rewards = _play_in_parts(env, episode, timeline, ends, bool(pools))

    def paid(rewards: np.ndarray) -> np.ndarray:
        return np.sign(rewards) if options.get("clip_reward") else rewards

    replayed = paid(np.add.reduceat(tick_rewards, np.cumsum(episode.periods) - episode.periods))
    # Close, not equal: the engine may have summed the ticks in another order.
    for step in np.flatnonzero(~np.isclose(replayed, episode.rewards, rtol=1e-9, equal_nan=True)):
        require_same(int(step), "reward", replayed[step], episode.rewards[step])
    rewards = np.add.reduceat(tick_rewards, starts)
    for info, start, end, reward in zip(infos[1:], starts, ends, rewards.tolist(), strict=True):
        info.update(ticks=int(end - start), tick_rewards=tick_rewards[start:end])
        if "raw_reward" in info:
            info["raw_reward"] = reward
    for info in () if options.get("tick_rewards") else infos:
        info.pop("tick_rewards", None)
    episode = replace(episode, actions=actions, periods=ends - starts, rewards=paid(rewards))
    return Trajectory(
        **vars(replace(episode, delays=np.full(len(starts), timeline.delay))),
        observations=_stacked(frames, options, env) if _stacks_decisions(options) else frames,
        infos=infos,
        merged=merged,
        merge=merge,
    )


class _Timeline:
    """The action of each tick of one episode, for one call of `at_period`.

    An action stands `delay` ticks before it took effect, which is the episode's shortest delay.
    Where every delay is the same, it therefore stands on the tick on which it was chosen.
    """

    def __init__(
        self, episode: Episode, delays: np.ndarray, holds: bool, idle: np.ndarray | None
    ) -> None:
        self.ticks = int(episode.periods.sum())
        self.delay = int(delays.min())
        self._holds = holds
        # A tick's action is kept as an index into `_actions`, as it may be continuous.
        actions = episode.actions if idle is None else np.concatenate([episode.actions, idle[None]])
        as_bytes = np.ascontiguousarray(actions).reshape(len(actions), -1).view(np.uint8)
        _, firsts, chosen = np.unique(as_bytes, return_index=True, return_inverse=True, axis=0)
        self._actions, chosen = actions[firsts], chosen.ravel()
        self._idle = _NO_ACTION if idle is None else chosen[-1]
        self._by_tick = np.full(self.ticks, self._idle)
        begins = np.cumsum(episode.periods) - episode.periods + delays - self.delay
        # An action is cancelled by a later one that takes effect no later than it would.
        next_begins = np.minimum.accumulate(np.append(begins, self.ticks)[::-1])[::-1][1:]
        for action, begin, end in zip(chosen[: len(begins)], begins, next_begins, strict=True):
            self._by_tick[begin : end if holds else min(end, begin + 1)] = action

    def changes(self) -> np.ndarray:
        """The ticks on which an action has to be sent."""
        if self._holds:
            return np.flatnonzero(np.diff(self._by_tick)) + 1
        return np.flatnonzero(self._by_tick != self._idle)

    def to_send(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actions and delays of parts that start on these ticks."""
        is_action = self._by_tick[ticks] != _NO_ACTION
        gaps = np.diff(ticks[is_action], prepend=0, append=self.ticks)
        if not is_action.all() and gaps.max() + self.delay > _LONGEST_DELAY:
            raise tickwire.InvalidRequest(
                f"an idle stretch of {gaps.max()} ticks with a delay of {self.delay} is too long "
                "to replay at another period; leave decision_period out"
            )
        return self._actions[self._by_tick[ticks]], np.where(is_action, self.delay, _LONGEST_DELAY)

    def actions_of_steps(
        self, starts: np.ndarray, period: int, merge: str | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each step's action, and whether the rule `merge` had to choose it."""
        chosen = self._by_tick[starts]
        merged = np.zeros(len(starts), bool)
        changes = self.changes()
        merged[changes[changes % period > 0] // period] = True
        if merged.any() and merge is None:
            raise tickwire.InvalidRequest(
                f"at decision_period={period}, the action changes within {merged.sum()} of "
                f"{len(starts)} steps, first in step {merged.argmax()}; use a period that divides "
                f"the recorded ones, or say which action stands for such a step, with merge="
                f"{' or '.join(map(repr, RULES))} (--merge)"
            )
        skipped = _NO_ACTION if self._holds else self._idle
        for step in np.flatnonzero(merged):
            ticks = self._by_tick[starts[step] : starts[step] + period]
            chosen[step] = RULES[str(merge)](ticks[ticks != skipped].tolist())
        if (chosen == _NO_ACTION).any():
            raise tickwire.InvalidRequest(
                f"at decision_period={period}, step {chosen.argmin()} has only idle ticks, and "
                "this environment has no action for doing nothing; use a longer period"
            )
        return self._actions[chosen], merged


def _play_in_parts(
    env: tickwire.Env, episode: Episode, timeline: _Timeline, ends: np.ndarray, pools: bool
) -> tuple[np.ndarray, list[dict[str, Any]], np.ndarray]:
    """The frame and info at the reset and at each of `ends`, and every tick's reward."""
    total, changes = timeline.ticks, timeline.changes()
    # The engine pools only within a part. Where a step's last tick is a part of its own, the tick
    # before it is made one too, and their frames are pooled here. An episode's last never is.
    pooled_here = ends[pools & np.isin(ends - 1, changes) & (np.diff(ends, prepend=0) > 1)]
    cuts: list[Any] = [[0], ends[:-1], changes, pooled_here - 2]
    if episode.terminated or episode.truncated:
        pooled_here = pooled_here[pooled_here < total]
        cuts.append([total - 1])
    starts = np.unique(np.concatenate(cuts)).astype(int)
    actions, delays = timeline.to_send(starts)

    previous, info = open_episode(env, episode)
    frames = np.empty((len(ends) + 1, *previous.shape), previous.dtype)
    frames[0], infos, tick_rewards = previous, [info], []
    terminated = False
    parts = play(env, actions, np.diff(starts, append=total), delays)
    for frame, _, terminated, _, info in parts:  # noqa: B007
        tick_rewards += info["tick_rewards"].tolist()
        if (tick := len(tick_rewards)) == ends[len(infos) - 1]:
            frames[len(infos)] = np.maximum(frame, previous) if tick in pooled_here else frame
            infos.append(info)
        previous = frame
    if len(tick_rewards) < total:
        raise Mismatch(f"it ends after {len(tick_rewards)} ticks, recorded as {total}")
    require_same(len(episode.actions) - 1, "terminated", terminated, episode.terminated)
    return frames, infos, np.array(tick_rewards)


def _stacks_decisions(options: dict[str, Any]) -> bool:
    return bool(options.get("stack")) and options.get("stack_over") != "ticks"


def _idle_action(env: tickwire.Env, episode: Episode) -> np.ndarray | None:
    """The action that does what an idle tick does, in the type of the episode's actions."""
    if "NOOP" in env.action_names:
        return np.array(env.action_names.index("NOOP"), episode.actions.dtype)
    if (given := env.options.get("idle_action")) is None:
        return None
    # In another precision, it would not be quite the action that an idle tick plays.
    idle = making.idle_action(given, env.action_space)
    is_exact = idle.dtype.kind in "iu" or idle.dtype == episode.actions.dtype
    return idle.astype(episode.actions.dtype) if is_exact else None


def _stacked(frames: np.ndarray, options: dict[str, Any], env: tickwire.Env) -> np.ndarray:
    steps = np.arange(len(frames))[:, None] + np.arange(1 - options["stack"], 1)
    stacks = frames[steps.clip(0)]
    if options.get("stack_padding") == "zero":
        stacks[steps < 0] = spaces.blank(env.observation_space) if env.family == "gymnasium" else 0
    return stacks
