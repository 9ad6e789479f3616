"""Turns a recording back into observations."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import tickwire
from tickwire.recording._file import Episode, Recording, read

# These change what an agent is shown, and never what happens within an episode.
VIEW_OPTIONS = (
    "observation",
    "screen_size",
    "max_pool",
    "stack",
    "stack_over",
    "stack_padding",
    "tick_rewards",
)
_CONNECTION_ARGUMENTS = ("address", "timeout", "token", "tls", "wire", "render_mode")


@dataclass(frozen=True, eq=False)
class Trajectory(Episode):
    """A replayed episode. `observations` and `infos` have one entry more: the reset's, first.

    An episode that its player stopped counts as truncated.
    """

    observations: np.ndarray
    infos: list[dict[str, Any]]


class Replay:
    """A recording's episodes, each played again when it is indexed or reached in a loop.

    `arguments` are connection arguments of `tickwire.make`, and new values for the options that
    only change what the agent sees. `env` is the environment that replays.
    """

    def __init__(self, recording: Recording | str | os.PathLike[str], **arguments: Any) -> None:
        for name, value in arguments.items():
            if name not in VIEW_OPTIONS + _CONNECTION_ARGUMENTS:
                raise tickwire.InvalidRequest(
                    f"{name}={value!r} cannot be given to a replay, which may change only what "
                    f"the agent sees: {', '.join(VIEW_OPTIONS)}"
                )
        self.recording = recording if isinstance(recording, Recording) else read(recording)
        options = _without_orphans(self.recording.options, arguments)
        self.env = tickwire.make(self.recording.env_id, **options | arguments)

    def __len__(self) -> int:
        return len(self.recording.episodes)

    def __iter__(self) -> Iterator[Trajectory]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Trajectory:
        episode = self.recording.episodes[index]
        takes_periods = self.recording.options.get("clock") != "academy"
        observation, info = self.env.reset(seed=episode.seed)
        steps = len(episode.actions)
        observations = np.empty((steps + 1, *observation.shape), observation.dtype)
        observations[0] = observation
        infos = [info]
        for step, period in enumerate(episode.periods.tolist()):
            observations[step + 1], reward, terminated, truncated, info = self.env.step(
                episode.actions[step], period=period if takes_periods else None
            )
            infos.append(info)
            last = step == steps - 1
            for name, replayed, recorded in (
                ("ticks", info["ticks"], period),
                ("reward", reward, episode.rewards[step]),
                ("terminated", terminated, last and episode.terminated),
                ("truncated", truncated, last and episode.truncated),
            ):
                if replayed != recorded:
                    raise tickwire.TickwireError(
                        f"episode {index} does not replay: step {step} has {name}={replayed}, "
                        f"recorded as {recorded}; the file was changed, or made with another "
                        "version of the environment"
                    )
        if not episode.terminated:
            episode = replace(episode, truncated=True)
        return Trajectory(**vars(episode), observations=observations, infos=infos)

    def close(self) -> None:
        """Close the environment."""
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _without_orphans(recorded: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The recorded options, less those that describe a screen or a stack that is now gone."""
    orphans: tuple[str, ...] = ()
    if changes.get("observation") == "ram":
        orphans += ("screen_size", "max_pool")
    if not changes.get("stack", True):
        orphans += ("stack_over", "stack_padding")
    return {name: value for name, value in recorded.items() if name not in orphans}
