"""Gathers each agent's steps, and appends its episodes to a file as they end."""

import os
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire.recording._file import Episode, encode_episode, encode_header


class RecordingWriter:
    """The file of one recorder, and the episodes that its agents are playing.

    `settings` are an agent's `env_id` and effective options. Those given here are the file's own.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        source: str,
        settings: dict[str, Any],
        action_space: gymnasium.Space,
    ) -> None:
        if settings.get("episodic_life"):
            raise tickwire.InvalidRequest(
                "episodic_life=True cannot be recorded, as each recorded episode opens a new "
                "game; record whole games"
            )
        self._env_id, self._options = _split(settings)
        self._action_space = action_space
        self._generators: dict[int, np.random.Generator] = {}
        # Each agent's seed, settings and steps. A step is its action, ticks, delay and reward.
        self._playing: dict[int, tuple[int, dict[str, Any], list[tuple]]] = {}
        header = encode_header(self._env_id, self._options, source)
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._file = Path(path).open("xb")  # noqa: SIM115
        except OSError as error:
            raise tickwire.InvalidRequest(
                f"cannot start the recording {path}: {error.strerror}; name a new file"
            ) from error
        self._append(header)

    def draw_seed(self, agent: int) -> int:
        """For an unseeded reset: from the agent's last given seed, or at random if it had none."""
        if agent not in self._generators:
            self._generators[agent] = np.random.default_rng()
        # 53 bits: JavaScript's numbers hold these exactly.
        return int(self._generators[agent].integers(2**53))

    def open_episode(self, agent: int, seed: int, settings: dict[str, Any], drawn: bool) -> None:
        if not drawn:
            self._generators[agent] = np.random.default_rng(seed)
        self._playing[agent] = int(seed), settings, []

    def is_playing(self, agent: int) -> bool:
        return agent in self._playing

    def add_step(
        self, agent: int, action: Any, ticks: int, delay: int | None, outcome: tuple[Any, Any, Any]
    ) -> None:
        """`outcome` is the step's reward, `terminated` and `truncated`."""
        seed, settings, steps = self._playing[agent]
        reward, terminated, truncated = outcome
        usual_delay = settings.get("action_delay", 0)
        kept = np.array(action, self._action_space.dtype).reshape(self._action_space.shape or ())
        if isinstance(self._action_space, gymnasium.spaces.Discrete) and kept < 0:
            kept += self._action_space.n  # as in ale-py, it counts from the end
        steps.append(
            (kept, int(ticks), usual_delay if delay is None else int(delay), float(reward))
        )
        if terminated or truncated:
            del self._playing[agent]
            env_id, options = _split(settings)
            actions, periods, delays, rewards = map(np.array, zip(*steps, strict=True))
            episode = Episode(
                seed,
                actions,
                periods,
                rewards,
                bool(terminated),
                bool(truncated),
                delays=None if (delays == usual_delay).all() else delays,
                env_id=None if env_id == self._env_id else env_id,
                options=None if options == self._options else options,
            )
            self._append(encode_episode(episode))

    def close(self) -> None:
        self._file.close()

    def _append(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
        os.fsync(self._file.fileno())


def seed_given_to_make(env: Any) -> Any:
    """The seed that waits for the first reset, if `make` or `make_vec` was given one."""
    given = env.spec.kwargs.keys() & {"seed", "env_seed"}
    return env.np_random_seed if given else None


def check_reset(
    seed: Any, agents: int, options: dict[str, Any] | None, allowed: tuple[str, ...] = ()
) -> None:
    """Refuse, before it happens, a reset that a file could not hold."""
    is_list = isinstance(seed, list | tuple | np.ndarray)
    for each in seed if is_list else [seed]:
        if isinstance(each, int) and each + (0 if is_list else agents - 1) >= 2**64:
            raise tickwire.InvalidRequest(
                f"seed={each} cannot be recorded; give each agent one below 2**64"
            )
    for name in options or ():
        if name not in allowed:
            raise tickwire.InvalidRequest(
                f"the reset option {name!r} cannot be recorded, as a recorded episode opens from "
                "its seed alone; leave it out"
            )


def _split(settings: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    options = dict(settings)
    return options.pop("env_id"), options
