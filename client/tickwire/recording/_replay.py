"""Turns a recording back into observations."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

import tickwire
from tickwire.recording import _retiming
from tickwire.recording._file import Recording, read
from tickwire.recording._playback import Mismatch, Trajectory, as_recorded

_VIEW = ("observation", "screen_size", "max_pool", "stack", "stack_over", "stack_padding")
# None of these changes what happens within an episode.
_CHANGEABLE = (*_VIEW, "tick_rewards", "ram_in_info", "emulator")
_CONNECTION_ARGUMENTS = ("address", "timeout", "token", "tls", "wire", "name", "render_mode")


class Replay:
    """A recording's episodes, each played again when it is indexed or reached in a loop.

    `env` has the spaces and options of what it gives. Closing the replay closes that.

    Args:
        decision_period: cut the same ticks into steps of this length.
        merge: "first", "last" or "longest": which action stands for such a step if it had several.
        preset: show the screen and stack of this preset. The period stays.
        **arguments: `make`'s connection arguments, and options that leave the game as it was.
    """

    def __init__(
        self,
        recording: Recording | str | os.PathLike[str],
        *,
        decision_period: int | None = None,
        merge: str | None = None,
        preset: str | None = None,
        **arguments: Any,
    ) -> None:
        _check(arguments, decision_period, merge)
        self.recording = recording if isinstance(recording, Recording) else read(recording)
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
        self.env = tickwire.make(self.recording.env_id, **options, **self._connection)
        self._settings = self.recording.env_id, options
        # For an episode that `env` cannot play: the last environment made, and what from.
        self._other: tuple[tuple[str, dict[str, Any]], tickwire.Env] | None = None

    def __len__(self) -> int:
        return len(self.recording.episodes)

    def __iter__(self) -> Iterator[Trajectory]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Trajectory:
        episode = self.recording.episodes[index]
        env_id = episode.env_id or self.recording.env_id
        options = self._shown(episode.options or self.recording.options)
        delays = episode.delays
        if delays is None:
            delays = np.full(len(episode.actions), options.get("action_delay", 0))
        # The academy clock takes no periods, and after a seeded reset the clocks open alike.
        options["clock"] = "episode"
        try:
            if self._retimes:
                env = self._env_with(env_id, _retiming.playing_options(options))
                period = self.env.decision_period
                trajectory = _retiming.at_period(env, episode, delays, options, period, self.merge)
            else:
                trajectory = as_recorded(self._env_with(env_id, options), episode, delays)
        except Mismatch as mismatch:
            raise tickwire.TickwireError(
                f"episode {index} does not replay: {mismatch}; the file was changed, or made with "
                "another version of the environment"
            ) from None
        truncated = episode.truncated or not episode.terminated
        return replace(trajectory, env_id=env_id, truncated=truncated)

    def close(self) -> None:
        """Close the environment."""
        self.env.close()
        if self._other:
            self._other[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _view_of(self, preset: str) -> dict[str, Any]:
        # The server defines presets, and refuses them for an id that shows RAM.
        env_id = self.recording.env_id.replace("-ram", "")
        with tickwire.make(env_id, preset=preset, **self._connection) as env:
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

    def _env_with(self, env_id: str, options: dict[str, Any]) -> tickwire.Env:
        if (env_id, options) == self._settings:
            return self.env
        if not self._other or self._other[0] != (env_id, options):
            if self._other:
                self._other[1].close()
                self._other = None
            self._other = (env_id, options), tickwire.make(env_id, **options, **self._connection)
        return self._other[1]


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
