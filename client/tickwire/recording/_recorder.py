"""The wrapper that writes a recording."""

import os
import secrets
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

import tickwire
from tickwire.recording._file import Episode, encode_episode, encode_header


class Recorder(gymnasium.Wrapper):
    """Saves every episode that `env` finishes to the new file `path`, as soon as it ends.

    `source` says who or what chooses the actions. Each episode needs a seed to replay alone, so
    an unseeded reset is given one: from the last seed given, or at random if there was none.
    An episode that a reset or `close` abandons is not saved.
    """

    env: tickwire.Env

    def __init__(
        self, env: tickwire.Env, path: str | os.PathLike[str], source: str = "scripted"
    ) -> None:
        if not isinstance(env, tickwire.Env):
            raise tickwire.InvalidRequest(
                f"Recorder takes what tickwire.make returns, not a {type(env).__name__}; "
                "put other wrappers around the Recorder"
            )
        if env.options.get("episodic_life"):
            raise tickwire.InvalidRequest(
                "episodic_life=True cannot be recorded, as each recorded episode opens a new "
                "game; record whole games"
            )
        super().__init__(env)
        self._options = dict(env.options)
        self._opening_period = env.decision_period
        self._seeds = np.random.default_rng(secrets.randbits(64))
        self._seed = 0
        self._playing = False
        self._steps: list[tuple[np.ndarray, int, float]] = []
        header = encode_header(env.env_id, self._options, source)
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._file = Path(path).open("xb")  # noqa: SIM115
        except OSError as error:
            raise tickwire.InvalidRequest(
                f"cannot start the recording {path}: {error.strerror}; name a new file"
            ) from error
        self._append(header)

    @property
    def decision_period(self) -> int:
        """The environment's; it can be set."""
        return self.env.decision_period

    @decision_period.setter
    def decision_period(self, period: int) -> None:
        self.env.decision_period = period

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._options.get("fire_reset") and self.decision_period != self._opening_period:
            raise tickwire.InvalidRequest(
                f"with fire_reset, an episode replays only if it opens with the recorded "
                f"decision_period={self._opening_period}; set that again before a reset"
            )
        # 53 bits: JavaScript's numbers hold these exactly.
        episode_seed = int(self._seeds.integers(2**53)) if seed is None else seed
        result = self.env.reset(seed=episode_seed, options=options)
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self._seed = int(episode_seed)
        self._steps = []
        self._playing = True
        return result

    def step(
        self, action: Any, period: int | None = None
    ) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise tickwire.InvalidRequest("no episode is being recorded; call the Recorder's reset")
        result = self.env.step(action, period=period)
        _, reward, terminated, truncated, info = result
        kept = np.array(action, self.action_space.dtype).reshape(self.action_space.shape or ())
        self._steps.append((kept, int(info["ticks"]), float(reward)))
        if terminated or truncated:
            self._playing = False
            actions, periods, rewards = map(np.array, zip(*self._steps, strict=True))
            episode = Episode(self._seed, actions, periods, rewards, terminated, truncated)
            self._append(encode_episode(episode))
        return result

    def close(self) -> None:
        self._file.close()
        super().close()

    def _append(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
        os.fsync(self._file.fileno())
