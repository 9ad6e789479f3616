"""The wrappers that start and end a recording. `_session.py` does the recording itself."""

import os
from typing import Any, Self, SupportsFloat

import gymnasium

import tickwire
from tickwire._batch.session import PER_AGENT
from tickwire.recording._log import options_of
from tickwire.recording._session import RecordedSession
from tickwire.recording._writer import RecordingWriter


class _Recorder:
    """What the recorders of one agent and of a batch share."""

    env: Any

    @property
    def decision_period(self) -> Any:
        """The environment's; it can be set."""
        return self.env.unwrapped.decision_period

    @decision_period.setter
    def decision_period(self, periods: Any) -> None:
        self.env.unwrapped.decision_period = periods

    def close(self, **arguments: Any) -> None:
        """Save the episodes that are under way, and close the environment."""
        self.env.close(**arguments)
        for session in self._sessions:  # in case an earlier close was interrupted
            session.save()
        self._writer.close()

    def __getattr__(self, name: str) -> Any:
        """The environment's other methods, such as `rollout`, are recorded like `step`."""
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        if name == "rollout" and isinstance(self.env, tickwire.RealTime):
            raise AttributeError("RealTime times each answer, so it has no rollout")
        if not hasattr(type(self.env.unwrapped), name):
            raise AttributeError(f"a Recorder has no attribute {name!r}; try its `unwrapped`")
        return getattr(self.env.unwrapped, name)

    def __getstate__(self) -> None:
        raise tickwire.InvalidRequest(
            "a Recorder cannot be copied or pickled, since only one may write to its file; "
            "copy its `unwrapped`, and the copy is not recorded"
        )

    def _start(self, path: str | os.PathLike[str], source: str) -> None:
        env = self.env.unwrapped
        agents = env._agents
        first, players = agents.sessions[0], agents.players
        if isinstance(first, RecordedSession):
            raise tickwire.InvalidRequest("this environment has a Recorder already; use that one")
        if first.player is not None:
            raise tickwire.InvalidRequest(
                "a seat in a named world cannot be recorded, since it does not see the other "
                "players' actions; record all the players together, in a batch from make_vec"
            )
        if first.options.get("episodic_life"):
            raise tickwire.InvalidRequest(
                "episodic_life=True cannot be recorded, as each recorded episode opens a new "
                "game; record whole games"
            )
        if isinstance(env, tickwire.VectorEnv):
            env._pipeline.check_received(None)
        agents.settle()
        timing = {name: first.per_agent(name).tolist() for name in PER_AGENT}
        options = options_of(first, timing, 0, players)
        self._writer = RecordingWriter(path, source, first.env_id, options)
        self._sessions = [
            RecordedSession(each, players, env._autoreset, self._writer) for each in agents.sessions
        ]
        agents.sessions[:] = self._sessions


class Recorder(_Recorder, gymnasium.Wrapper):
    """Saves every episode of `env` to the new file `path`, as soon as it ends.

    `env` comes from `tickwire.make`, or from `make_vec`, and then the result is a batch too.
    `source` says who or what chooses the actions. Each episode needs a seed to replay alone, so
    an unseeded reset is given one: from the last seed given, or at random if there was none.
    An episode that a reset or `close` cuts short is saved as far as it was played.
    """

    def __new__(cls, env: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(env, tickwire.VectorEnv):
            return BatchRecorder(env, *arguments, **keywords)
        return super().__new__(cls)

    def __init__(self, env: Any, path: str | os.PathLike[str], source: str = "scripted") -> None:
        if not isinstance(env.env if isinstance(env, tickwire.RealTime) else env, tickwire.Env):
            raise tickwire.InvalidRequest(
                f"Recorder takes what tickwire.make or make_vec returns, not a "
                f"{type(env).__name__}; put other wrappers around the Recorder. For a PettingZoo "
                "environment, give it `env.batch`"
            )
        super().__init__(env)
        self._start(path, source)

    def step(
        self, action: Any, period: int | None = None, delay: int | None = None
    ) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not isinstance(self.env, tickwire.RealTime):
            return self.env.step(action, period, delay)
        if delay is not None:
            raise tickwire.InvalidRequest(f"delay={delay!r}: RealTime sets it; leave it out")
        return self.env.step(action, period)


class BatchRecorder(_Recorder, gymnasium.vector.VectorWrapper):
    """What `Recorder` gives for a batch. Each agent is recorded as it would be alone."""

    def __init__(
        self, env: tickwire.VectorEnv, path: str | os.PathLike[str], source: str = "scripted"
    ) -> None:
        super().__init__(env)
        self._start(path, source)

    def reset(self, **arguments: Any) -> Any:
        return self.env.reset(**arguments)

    def step(self, actions: Any, *timing: Any, **arguments: Any) -> Any:
        return self.env.step(actions, *timing, **arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
