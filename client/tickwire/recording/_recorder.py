"""The wrapper that writes a recording."""

import os
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

import tickwire
from tickwire.recording._batch_recorder import BatchRecorder
from tickwire.recording._writer import RecordingWriter, check_reset, seed_given_to_make

_AGENT = 0


class Recorder(gymnasium.Wrapper):
    """Saves every episode that `env` finishes to the new file `path`, as soon as it ends.

    `env` comes from `tickwire.make`, or from `make_vec`, and then the result is a batch too.
    `source` says who or what chooses the actions. Each episode needs a seed to replay alone, so
    an unseeded reset is given one: from the last seed given, or at random if there was none.
    An episode that a reset or `close` abandons is not saved.
    """

    env: Any

    def __new__(cls, env: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(env, tickwire.VectorEnv):
            return BatchRecorder(env, *arguments, **keywords)
        return super().__new__(cls)

    def __init__(self, env: Any, path: str | os.PathLike[str], source: str = "scripted") -> None:
        self._is_real_time = isinstance(env, tickwire.RealTime)
        if not isinstance(env.env if self._is_real_time else env, tickwire.Env):
            raise tickwire.InvalidRequest(
                f"Recorder takes what tickwire.make or make_vec returns, not a "
                f"{type(env).__name__}; put other wrappers around the Recorder"
            )
        super().__init__(env)
        self._writer = RecordingWriter(path, source, self._settings(), env.action_space)
        self._first_seed = seed_given_to_make(env.unwrapped)

    @property
    def options(self) -> dict[str, Any]:
        """The environment's."""
        return self.env.unwrapped.options

    @property
    def decision_period(self) -> int:
        """The environment's; it can be set."""
        return self.env.unwrapped.decision_period

    @decision_period.setter
    def decision_period(self, period: int) -> None:
        self.env.unwrapped.decision_period = period

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = self._first_seed if seed is None else seed
        check_reset(seed, 1, options)
        episode_seed = self._writer.draw_seed(_AGENT) if seed is None else seed
        result = self.env.reset(seed=episode_seed)
        self._first_seed = None
        self._writer.open_episode(_AGENT, episode_seed, self._settings(), drawn=seed is None)
        return result

    def step(
        self, action: Any, period: int | None = None, delay: int | None = None
    ) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._require_an_episode()
        if self._is_real_time:
            if delay is not None:
                raise tickwire.InvalidRequest(f"delay={delay!r}: RealTime sets it; leave it out")
            result = self.env.step(action, period)
            delay = result[4]["late_ticks"]
        else:
            result = self.env.step(action, period, delay)
        self._writer.add_step(_AGENT, action, result[4]["ticks"], delay, result[1:4])
        return result

    def rollout(self, actions: Any, periods: Any = None, delays: Any = None) -> tuple[Any, ...]:
        """As the environment's."""
        if self._is_real_time:
            raise tickwire.InvalidRequest("RealTime times each answer, so it has no rollout")
        self._require_an_episode()
        result = self.env.rollout(actions, periods, delays)
        delays = np.broadcast_to(np.ravel(delays), len(actions))
        for step, outcome in enumerate(zip(*result[1:4], strict=True)):
            ticks = result[4]["ticks"][step]
            self._writer.add_step(_AGENT, actions[step], ticks, delays[step], outcome)
        return result

    def close(self) -> None:
        self._writer.close()
        super().close()

    def _settings(self) -> dict[str, Any]:
        return {"env_id": self.env.unwrapped.env_id, **self.options}

    def _require_an_episode(self) -> None:
        if not self._writer.is_playing(_AGENT):
            raise tickwire.InvalidRequest("no episode is being recorded; call the Recorder's reset")
