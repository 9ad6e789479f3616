"""The wrapper that records a batch."""

import os
from typing import Any, NoReturn, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import tickwire
from tickwire.recording._writer import RecordingWriter, check_reset, seed_given_to_make


class BatchRecorder(gymnasium.vector.VectorWrapper):
    """What `Recorder` gives for a batch. Each agent is recorded as it would be alone.

    The server's autoreset takes no seed, so each agent that it starts is started again with one.
    """

    env: tickwire.VectorEnv

    def __init__(
        self, env: tickwire.VectorEnv, path: str | os.PathLike[str], source: str = "scripted"
    ) -> None:
        super().__init__(env)
        self._writer = RecordingWriter(path, source, env.settings_of(0), env.single_action_space)
        self._mode = env.metadata["autoreset_mode"]
        self._first_seeds = seed_given_to_make(env)
        self._started = np.zeros(env.num_envs, bool)

    @property
    def options(self) -> dict[str, Any]:
        """The batch's."""
        return self.env.options

    @property
    def decision_period(self) -> Any:
        """The batch's; it can be set."""
        return self.env.decision_period

    @decision_period.setter
    def decision_period(self, periods: Any) -> None:
        self.env.decision_period = periods

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None, env_ids: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        agents = self._agents(env_ids)
        if seed is None and self._first_seeds:
            seed = [None if self._started[agent] else self._first_seeds[agent] for agent in agents]
        check_reset(seed, self.num_envs, options, allowed=("reset_mask",))
        given = [seed] * len(agents) if np.ndim(seed) == 0 else list(seed)
        if len(given) == len(agents) and None in given:
            resetting = options["reset_mask"] if options else [True] * len(agents)
            seed = [
                self._writer.draw_seed(agent) if each is None and resets else each or 0
                for agent, each, resets in zip(agents, given, resetting, strict=False)
            ]
        result = self.env.reset(seed=seed, options=options, env_ids=env_ids)
        seeds: Any = self.env.np_random_seed
        for row, agent in enumerate(agents):
            if not options or options["reset_mask"][agent]:
                settings = self.env.settings_of(agent)
                self._writer.open_episode(agent, seeds[agent], settings, drawn=given[row] is None)
                self._started[agent] = True
        return result

    def step(
        self, actions: Any, periods: Any = None, delays: Any = None, *, env_ids: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        agents = self._agents(env_ids)
        if not self._started.any():
            raise tickwire.InvalidRequest("no episode is being recorded; call the Recorder's reset")
        result = self.env.step(actions, periods, delays, env_ids=env_ids)
        observations, rewards, terminated, truncated, info = result
        same_step = self._mode == AutoresetMode.SAME_STEP
        delays = np.broadcast_to(np.ravel(delays), len(agents))
        restarted = []
        for row, agent in enumerate(agents):
            if not self._writer.is_playing(agent):
                if info["first"][row]:  # this step was its autoreset
                    restarted.append(row)
                continue
            restarts = same_step and (terminated[row] or truncated[row])
            ticks = (info["final_info"] if restarts else info)["ticks"][row]
            outcome = rewards[row], terminated[row], truncated[row]
            self._writer.add_step(agent, actions[row], ticks, delays[row], outcome)
            if restarts:
                restarted.append(row)
        if restarted:
            observations[restarted], opening = self.reset(env_ids=[agents[r] for r in restarted])
            for key in (opening.keys() & info.keys()) - {"tick_rewards", "env_id"}:
                info[key][restarted] = opening[key]
        return result

    def close(self, **keywords: Any) -> None:
        self._writer.close()
        super().close(**keywords)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise tickwire.InvalidRequest(
            "a recorded batch seeds each episode as it starts, so it cannot use rollout, "
            "async_reset, send or recv; use reset and step"
        )

    rollout = async_reset = send = recv = _refuse

    def _agents(self, env_ids: Any) -> list[int]:
        return list(range(self.num_envs)) if env_ids is None else np.ravel(env_ids).tolist()
