"""One agent as a `gymnasium.Env`."""

import copy
import weakref
from typing import Any, Self, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire._batch.base import EnvBase
from tickwire._compat import making, names, specs
from tickwire._keywords import EnvKeywords, MakeKeywords
from tickwire._remote.connection import DEFAULT_TIMEOUT, Address
from tickwire._remote.endpoint import Tls
from tickwire_engine.commands import NO_TIME_LIMIT
from tickwire_engine.errors import InvalidRequest, refusing
from tickwire_engine.outcome import Info, Outcome

Transition = tuple[Any, float, bool, bool, Info]
Transitions = tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]


class Env(EnvBase, gymnasium.Env[Any, Any]):
    """One agent: in this process, or on the server at `address`.

    Args:
        env_id: an id that `tickwire envs` lists, or "MODULE:ID" for one that a module registers.
        render_mode: None or "rgb_array".
        num_threads: the most threads that step a batch in this process. One agent needs none.
        address: "HOST:PORT". Without it, the next five have nothing to do.
        timeout: seconds to wait for each answer, reconnecting included.
        token: the server's token; TICKWIRE_TOKEN by default.
        tls: True, the path of a certificate to trust, or an `ssl.SSLContext`.
        wire: "auto", "full", "newest" or "delta". It changes speed and traffic, never results.
        name: a label for the session. It replaces an abandoned session of that name.
        **options: `decision_period`, `stack`, `preset` and the others in docs/options.md.
            Other tools' names for them work too: see docs/migrating.md. A hosted
            environment's constructor gets any others: see docs/environments.md.

    It also has the attributes of Gymnasium's own environment, such as `state` or `ale`.
    """

    # An Env and its `unwrapped` share one `__dict__`, and differ only in these.
    __slots__ = ("_bare", "_outer")
    _bare: "weakref.ref[Self] | None"
    _outer: "Env | None"

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __new__(cls, *_: Any, **__: Any) -> Self:
        env = super().__new__(cls)
        for name in Env.__slots__:
            object.__setattr__(env, name, None)
        return env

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
        **options: Unpack[EnvKeywords],
    ) -> None:
        self._open(
            env_id,
            {**options},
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
        vars(self).update(  # an assignment would be taken for one to the game's own spaces
            observation_space=session.observation_space,
            action_space=copy.deepcopy(session.action_space),
        )
        self.metadata = self.metadata | self._frame_rates()
        self._leaves_limit_to_wrapper: bool | None = False  # None until the next reset finds out

    @property
    def unwrapped(self) -> Self:
        """As in Gymnasium, the same agent; but an episode that it resets has no time limit."""
        if self._outer is not None or not self._has_time_limit:
            return self
        if (bare := self._bare() if self._bare else None) is None:
            bare = self.__new__(type(self))
            bare.__dict__, bare._outer, self._bare = self.__dict__, self, weakref.ref(bare)
        return bare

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
        return self._agents.seed_of(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """If the first reset has no seed, one is drawn: see `np_random_seed`."""
        if isinstance(seed, list | tuple):
            raise InvalidRequest(f"seed={seed!r} must be a whole number, or None")
        if self._outer is not None or self._is_limited_by_wrapper():
            options = {**(options or {}), NO_TIME_LIMIT: 1.0}

        def convert(outcome: Outcome) -> tuple[Any, Info]:
            observation, info = self._opening(outcome)
            if seed is not None and self.family == "atari":  # ale-py reports the seeds it derives
                info["seeds"] = tuple(np.random.SeedSequence(int(seed)).generate_state(2))
            return observation, info

        return self._agents.reset(names.reset_seed(seed), None, convert, options)

    def step(self, action: Any, period: int | None = None, delay: int | None = None) -> Transition:
        """Run to the next decision.

        For this one step, `period` sets its length, and `delay` the ticks until the action takes
        effect.
        """
        if self._hosted:
            action = self._hosted.actions(action, 0)
        try:
            return self._agents.step((action,), period, delay, None, self._transition)
        except InvalidRequest as refusal:
            meant = self._actions_meant((action,), refusal)
        return self._agents.step(meant, period, delay, None, self._transition)

    def rollout(self, actions: Any, periods: Any = None, delays: Any = None) -> Transitions:
        """Take a step for each action, in one round trip, and stop early if the episode ends.

        Returns what `step` returns, with the steps on a new first axis. `periods` and `delays`
        have one value, or one for each step.
        """
        if self._hosted:
            actions = self._hosted.rollout_actions(actions, 0)
        with refusing:
            actions = np.asarray(actions)
        if not actions.ndim:
            raise InvalidRequest("a rollout takes a list of actions, one for each step")
        try:
            return self._agents.rollout(actions[:, None], periods, delays, self._transitions)
        except InvalidRequest as refusal:
            meant = self._actions_meant(actions, refusal)
        return self._agents.rollout(meant[:, None], periods, delays, self._transitions)

    def observe(self) -> Any:
        """The current observation. Nothing advances."""
        observation = self._agents.observe()[0]
        return self._hosted.observation(observation) if self._hosted else observation

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' in tickwire.make")
            return None
        return self._agents.render()[0]

    def snapshot(self) -> bytes:
        """The agent's whole state, which any session of the same game and options can restore."""
        return self._agents.snapshot()[0]

    def restore(self, snapshot: bytes) -> tuple[Any, Info]:
        """Go on from a snapshot. Returns the observation and info of that moment."""
        return self._agents.restore(snapshot, None, self._opening)

    def close(self) -> None:
        self._agents.close()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        # Declining would leave the value on a wrapper, where it has no effect.
        return super().set_wrapper_attr(name, value, force=force or self._belongs_to_game(name))

    def __getattr__(self, name: str) -> Any:
        if self._belongs_to_game(name):
            return getattr(self._view(0), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if self._belongs_to_game(name):
            setattr(self._view(0), name, value)
        else:
            super().__setattr__(name, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._outer is None:
            return super().__reduce_ex__(protocol)
        return getattr, (self._outer, "unwrapped")

    def _connect(self, arguments: dict[str, Any]) -> None:
        super()._connect(arguments)
        options = self.options
        ticks = specs.time_limit_in_ticks(self.family, options)
        self._has_time_limit = bool(ticks or options.get("max_episode_steps"))
        if self.family == "atari":  # wrappers ask for it on every frame
            vars(self)["ale"] = self._view(0).ale

    def _current_spec(self) -> EnvSpec | None:
        spec = super()._current_spec()
        if spec is None or self._outer is None:
            return spec
        return specs.unlimited(spec, self.family, self._current_arguments())

    def _take_gymnasiums_spec(self, spec: EnvSpec | None) -> None:
        """After this, `gymnasium.make` may add a `TimeLimit`, which replaces the limit in here."""
        if spec is not None:
            try:
                specs.check_keeps_token(spec)
            except InvalidRequest:
                self.close()
                raise
            has_own_ticks = self.family != "atari" and "max_episode_ticks" in self._arguments
            self._leaves_limit_to_wrapper = (
                None if self._has_time_limit and not has_own_ticks else False
            )
            self._repeated_limit = spec.kwargs.get(names.STEPS_IN_TICK_LIMIT)
        super()._take_gymnasiums_spec(spec)

    def _is_limited_by_wrapper(self) -> bool:
        if self._leaves_limit_to_wrapper is None:
            limit = specs.time_limit_around(self.unwrapped)
            self._leaves_limit_to_wrapper = limit not in (None, self._repeated_limit)
        return self._leaves_limit_to_wrapper

    def _belongs_to_game(self, name: str) -> bool:
        is_own = (name in vars(self) and name != "ale") or hasattr(type(self), name)
        if is_own or "_arguments" not in vars(self):
            return False
        # A subclass must be able to have attributes of its own.
        return self._view_class.covers(name, perhaps=type(self) is Env)

    def _opening(self, outcome: Outcome) -> tuple[Any, Info]:
        info = {key: row.item() if row.ndim == 1 else row[0] for key, row in outcome.info.items()}
        if self._hosted:
            return self._hosted.observation(outcome.observations[0]), self._hosted.info(info)
        return outcome.observations[0], info

    def _transition(self, outcome: Outcome) -> Transition:
        observation, info = self._opening(outcome)
        _, reward, terminated, truncated, _, _ = outcome
        return observation, reward.item(), terminated.item(), truncated.item(), info

    def _transitions(self, outcome: Outcome) -> Transitions:
        observations, rewards, terminated, truncated, info, _ = outcome.take(np.s_[:, 0])
        if self._hosted:
            observations = self._hosted.observations(observations)
            info = self._hosted.steps_info(info)
        return observations, rewards, terminated, truncated, info


def make(
    env_id: str | EnvSpec | None = None, *step_limit: int | None, **arguments: Unpack[MakeKeywords]
) -> Env:
    """One agent as a `gymnasium.Env`. See `Env` for the arguments.

    With `render_mode="human"` or `"rgb_array_list"`, it comes inside Gymnasium's wrapper for that.
    As in `gymnasium.make`, `max_episode_steps` may be the second argument.
    """
    if len(step_limit) + ("max_episode_steps" in arguments) > 1:
        raise TypeError("make() takes an id, one max_episode_steps, and otherwise only keywords")
    limit = step_limit[0] if step_limit else arguments.pop("max_episode_steps", None)
    keywords = {**arguments} if limit is None else {**arguments, "max_episode_steps": limit}
    env: Env = making.single(Env, env_id, keywords)
    return env
