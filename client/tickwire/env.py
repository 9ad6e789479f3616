"""One agent as a `gymnasium.Env`."""

import copy
import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire._batch.base import EnvBase
from tickwire._compat import making, names, specs
from tickwire._remote.connection import DEFAULT_TIMEOUT, Address
from tickwire._remote.endpoint import Tls
from tickwire_engine.errors import InvalidRequest, refusing
from tickwire_engine.outcome import Info, Outcome

Transition = tuple[np.ndarray, float, bool, bool, Info]


class Env(EnvBase, gymnasium.Env[np.ndarray, Any]):
    """One agent: in this process, or on the server at `address`.

    Args:
        env_id: an id that `tickwire envs` lists.
        render_mode: None or "rgb_array".
        num_threads: the most threads that step a batch in this process. One agent needs none.
        address: "HOST:PORT". Without it, the next five have nothing to do.
        timeout: seconds to wait for each answer, reconnecting included.
        token: the server's token; TICKWIRE_TOKEN by default.
        tls: True, the path of a certificate to trust, or an `ssl.SSLContext`.
        wire: "auto", "full", "newest" or "delta". It changes speed and traffic, never results.
        name: a label for the session. It replaces an abandoned session of that name.
        **options: `decision_period`, `stack`, `preset` and the others in docs/options.md.
            Other tools' names for them work too: see docs/migrating.md.

    It also has the attributes of Gymnasium's own environment, such as `state` or `ale`.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        env_id: str | None = None,
        *,
        render_mode: str | None = None,
        address: Address = None,
        timeout: float = DEFAULT_TIMEOUT,
        token: str | None = None,
        tls: Tls = False,
        wire: str = "auto",
        name: str | None = None,
        num_threads: int | None = None,
        **options: Any,
    ) -> None:
        self._open(
            env_id,
            options | specs.kept_by_gymnasium(sys._getframe(1), options),
            "disabled",
            render_mode=render_mode,
            address=address,
            timeout=timeout,
            token=token,
            tls=tls,
            wire=wire,
            name=name,
            num_threads=num_threads,
        )
        session = self._agents.sessions[0]
        vars(self).update(  # an assignment would be taken for one to the server's environment
            observation_space=session.observation_space,
            action_space=copy.deepcopy(session.action_space),
        )
        self.metadata = self.metadata | self._frame_rates()

    @property
    def np_random(self) -> np.random.Generator:
        """The generator that the game draws from. A draw from it changes what comes next."""
        return self._view(0).np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._view(0).np_random = generator

    _np_random = np_random  # Gymnasium's checker reads this name

    @property
    def np_random_seed(self) -> int:
        return self._values.seed(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """If the first reset has no seed, one is drawn: see `np_random_seed`."""
        if isinstance(seed, list | tuple):
            raise InvalidRequest(f"seed={seed!r} must be a whole number, or None")
        numbers = names.reset_options(options)
        seeds = self._values.before_reset(seed, None)

        def convert(outcome: Outcome) -> tuple[np.ndarray, Info]:
            observation, info = self._opening(outcome)
            if seed is not None and "lives" in info:  # ale-py reports the two seeds that it derives
                info["seeds"] = tuple(np.random.SeedSequence(int(seed)).generate_state(2))
            return observation, info

        return self._agents.reset(seeds, None, self._values.following(convert, None), numbers)

    def step(self, action: Any, period: int | None = None, delay: int | None = None) -> Transition:
        """Run to the next decision.

        For this one step, `period` sets its length, and `delay` the ticks until the action takes
        effect.
        """
        convert: Any = self._transition
        if self._values.loans:
            self._values.give_back()
            convert = self._values.following(convert, None, is_step=True)
        try:
            return self._agents.step((action,), period, delay, None, convert)
        except InvalidRequest as refusal:
            meant = self._actions_meant((action,), refusal)
        return self._agents.step(meant, period, delay, None, convert)

    def rollout(
        self, actions: Any, periods: Any = None, delays: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Take a step for each action, in one round trip, and stop early if the episode ends.

        Returns what `step` returns, with the steps on a new first axis. `periods` and `delays`
        have one value, or one for each step.
        """
        with refusing:
            actions = np.asarray(actions)
        if not actions.ndim:
            raise InvalidRequest("a rollout takes a list of actions, one for each step")
        self._values.give_back()
        self._values.last_info = None
        convert = self._values.following(_transitions, None)
        try:
            return self._agents.rollout(actions[:, None], periods, delays, convert)
        except InvalidRequest as refusal:
            meant = self._actions_meant(actions, refusal)
        return self._agents.rollout(meant[:, None], periods, delays, convert)

    def observe(self) -> np.ndarray:
        """The current observation. Nothing advances."""
        self._values.give_back()
        observation: np.ndarray = self._agents.observe()[0]
        return observation

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' in tickwire.make")
            return None
        return self._values.picture(0)

    def snapshot(self) -> bytes:
        """The agent's whole state, which any session of the same game and options can restore."""
        return self._values.snapshot(0)

    def restore(self, snapshot: bytes) -> tuple[np.ndarray, Info]:
        """Go on from a snapshot. Returns the observation and info of that moment."""
        return self._agents.restore(snapshot, None, self._values.following(self._opening, None))

    def close(self) -> None:
        self._agents.close()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        # Declining would leave the value on a wrapper, where it has no effect.
        return super().set_wrapper_attr(name, value, force=force or self._is_on_server(name))

    def __getattr__(self, name: str) -> Any:
        if self._is_on_server(name):
            return getattr(self._view(0), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_on_server(name):
            setattr(self._view(0), name, value)
        else:
            super().__setattr__(name, value)

    def _is_on_server(self, name: str) -> bool:
        if "_arguments" not in vars(self) or name in vars(self) or hasattr(type(self), name):
            return False
        # A subclass must be able to have attributes of its own.
        return self._view_class.covers(name, perhaps=type(self) is Env)

    def _opening(self, outcome: Outcome) -> tuple[np.ndarray, Info]:
        info = {key: row.item() if row.ndim == 1 else row[0] for key, row in outcome.info.items()}
        self._values.last_info = info
        return outcome.observations[0], info

    def _transition(self, outcome: Outcome) -> Transition:
        observation, info = self._opening(outcome)
        _, reward, terminated, truncated, _, _ = outcome
        return observation, reward.item(), terminated.item(), truncated.item(), info


def _transitions(outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
    return outcome.take(np.s_[:, 0])[:5]


def make(
    env_id: str | EnvSpec | None = None, max_episode_steps: int | None = None, **arguments: Any
) -> Env:
    """One agent as a `gymnasium.Env`. See `Env` for the arguments.

    With `render_mode="human"` or `"rgb_array_list"`, it comes inside Gymnasium's wrapper for that.
    """
    if max_episode_steps is not None:
        arguments["max_episode_steps"] = max_episode_steps
    env: Env = making.single(Env, env_id, arguments)
    return env
