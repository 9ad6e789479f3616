"""Turns a recording back into observations."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

import tickwire
from tickwire._batch.opening import count_players
from tickwire.recording import _retiming
from tickwire.recording._episode import BEFORE_RESET, Assignment, Episode, Recording
from tickwire.recording._file import encode_options, read
from tickwire.recording._playback import (
    Mismatch,
    Moment,
    Trajectory,
    as_trajectory,
    checked_moments,
)
from tickwire.recording._trust import check_is_only_data
from tickwire.recording._worlds import checked_moments_of_player
from tickwire_engine import spaces
from tickwire_engine.simulations.cartpole import CONSTANTS

_VIEW = ("observation", "screen_size", "max_pool", "stack", "stack_over", "stack_padding")
# None of these changes what happens within an episode.
_CHANGEABLE = (*_VIEW, "tick_rewards", "ram_in_info", "emulator")
_CONNECTION_ARGUMENTS = ("address", "timeout", "token", "tls", "wire", "name", "render_mode")
_KEPT_ENVIRONMENTS = 4  # besides `env`, for episodes with other games or options


class Replay:
    """A recording's episodes, each played again when it is indexed or reached in a loop.

    `env` has the options of the trajectories, and is closed with the replay. For a game with
    several players, it is a batch of one world.

    Args:
        decision_period: cut the same ticks into steps of this length.
        merge: "first", "last" or "longest": which action stands for such a step if it had several.
        preset: show the screen and stack of this preset. The period stays.
        trust: let the file import a module, pass keywords to an environment's constructor, and
            give a saved state to ale-py. Each of those can run code or read files.
        **arguments: `make`'s connection arguments, and options that leave the game as it was.
    """

    def __init__(
        self,
        recording: Recording | str | os.PathLike[str],
        *,
        decision_period: int | None = None,
        merge: str | None = None,
        preset: str | None = None,
        trust: bool = False,
        **arguments: Any,
    ) -> None:
        _check(arguments, decision_period, merge)
        self.recording = recording if isinstance(recording, Recording) else read(recording)
        if not trust:
            check_is_only_data(self.recording, arguments)
        self.merge = merge
        self._retimes = decision_period is not None
        self._connection = {k: v for k, v in arguments.items() if k in _CONNECTION_ARGUMENTS}
        self._changes = self._view_of(preset) if preset else {}
        self._changes |= {k: v for k, v in arguments.items() if k in _CHANGEABLE}
        options = self._shown(self.recording.options)
        if decision_period is not None:
            options.pop("decision_period_max", None)
            options.pop("decide_on", None)
            options |= {"decision_period": decision_period, "decision_step": 0}
        self.env = self._make(self.recording.env_id, options)
        self._settings = self.recording.env_id, encode_options(options)
        self._others: dict[Any, Any] = {}  # by their settings, in the order of their last use
        # A constant that one episode sets must not reach the next that is replayed.
        names = {each.name for episode in self.recording.episodes for each in episode.assignments}
        self._defaults = tuple(
            Assignment(BEFORE_RESET, name, np.array(value))
            for name, value in CONSTANTS.items()
            if name in names
        )
        self.observation_space, self.action_space = (
            getattr(self.env, "single_" * isinstance(self.env, tickwire.VectorEnv) + name)
            for name in ("observation_space", "action_space")
        )

    def __len__(self) -> int:
        return len(self.recording.episodes)

    def __iter__(self) -> Iterator[Trajectory]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Trajectory:
        episode = self.recording.episodes[index]
        try:
            trajectory = self._play(
                replace(episode, assignments=self._defaults + episode.assignments)
            )
        except Mismatch as mismatch:
            raise tickwire.TickwireError(
                f"episode {index} does not replay: {mismatch}. Either the file was changed, or the "
                "environment has another version, or depends on more than its seed and actions"
            ) from None
        return replace(
            trajectory,
            observations=_nested(self.observation_space, trajectory.observations),
            actions=_nested(self.action_space, trajectory.actions),
            assignments=episode.assignments,
            env_id=episode.env_id or self.recording.env_id,
            truncated=episode.truncated or episode.cut_short,
            was_cut_short=episode.cut_short,
        )

    def close(self) -> None:
        """Close the environments."""
        for env in (self.env, *self._others.values()):
            env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _play(self, episode: Episode) -> Trajectory:
        env_id = episode.env_id or self.recording.env_id
        # The academy clock takes no periods, and after a seeded reset the clocks open alike.
        recorded = (episode.options or self.recording.options) | {"clock": "episode"}
        options, episode = self._shown(recorded), _with_delays(episode, recorded)
        if self._retimes:
            _retiming.check_can_retime(episode)
        if self._retimes or any(options.get(name) != recorded.get(name) for name in _VIEW):
            # The digest is of the recorded view, so checking it takes a replay of its own.
            if episode.observation_digest is not None:
                recorded |= {k: v for k, v in self._changes.items() if k not in _VIEW}
                deque(self._moments(env_id, recorded, episode), maxlen=0)
            episode = replace(episode, observation_digest=None)
        if not self._retimes:
            return as_trajectory(episode, self._moments(env_id, options, episode))
        env = self._env_with(env_id, _retiming.playing_options(options))
        return _retiming.at_period(env, episode, options, self.env.decision_period, self.merge)

    def _moments(self, env_id: str, options: dict[str, Any], episode: Episode) -> Iterator[Moment]:
        if not episode.world:
            return checked_moments(self._env_with(env_id, options), episode)
        fixed = {name: value for name, value in options.items() if name != "decision_period_max"}
        return checked_moments_of_player(self._env_with(env_id, fixed), episode)

    def _make(self, env_id: str, options: dict[str, Any]) -> Any:
        if count_players([env_id], options) > 1:
            return tickwire.make_vec(
                env_id, autoreset_mode="Disabled", **options, **self._connection
            )
        return tickwire.make(env_id, **options, **self._connection)

    def _view_of(self, preset: str) -> dict[str, Any]:
        # The engine defines presets, and refuses them for an id that shows RAM.
        env = self._make(self.recording.env_id.replace("-ram", ""), {"preset": preset})
        with env:
            options = env.options
        return {name: options.get(name) for name in _VIEW}

    def _shown(self, recorded: dict[str, Any]) -> dict[str, Any]:
        """With the changes, and without what described a screen or a stack that is now gone."""
        options = dict(recorded)
        if self._changes.get("observation") == "ram":
            options |= {"screen_size": None, "max_pool": False}
        if not self._changes.get("stack", True):
            options |= {"stack_over": "decisions", "stack_padding": "reset"}
        return options | self._changes

    def _env_with(self, env_id: str, options: dict[str, Any]) -> Any:
        if (key := (env_id, encode_options(options))) == self._settings:
            return self.env
        self._others[key] = self._others.pop(key, None) or self._make(env_id, options)
        if len(self._others) > _KEPT_ENVIRONMENTS:
            self._others.pop(next(iter(self._others))).close()
        return self._others[key]


def _nested(space: Any, array: np.ndarray) -> Any:
    return spaces.unpack(space, array, lambda _, leaf: np.ascontiguousarray(leaf))


def _with_delays(episode: Episode, options: dict[str, Any]) -> Episode:
    """The file leaves out the delays of an episode whose steps all had `action_delay`."""
    world = tuple(_with_delays(each, options) for each in episode.world)
    if episode.delays is not None:
        return replace(episode, world=world)
    usual = np.resize(options.get("action_delay", 0), episode.player + 1)[episode.player]
    return replace(episode, world=world, delays=np.full(len(episode.periods), usual))


def _check(arguments: dict[str, Any], decision_period: int | None, merge: str | None) -> None:
    for name, value in arguments.items():
        if name not in _CHANGEABLE + _CONNECTION_ARGUMENTS:
            raise tickwire.InvalidRequest(
                f"{name}={value!r} cannot be given to a replay, which may change only what leaves "
                f"the game as it was: decision_period, preset, {', '.join(_CHANGEABLE)}"
            )
    if merge not in (None, *_retiming.RULES):
        rules = " or ".join(map(repr, _retiming.RULES))
        raise tickwire.InvalidRequest(f"merge={merge!r} is not known; use {rules}")
    if merge and decision_period is None:
        raise tickwire.InvalidRequest(
            f"merge={merge!r} is for a replay at another period; give decision_period too"
        )
