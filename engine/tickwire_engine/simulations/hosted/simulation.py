"""One Gymnasium environment for each agent of a batch."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete, Space

from tickwire_engine import spaces
from tickwire_engine.errors import InvalidRequest, NotReady
from tickwire_engine.options import LONGEST_EPISODE, EffectiveOptions
from tickwire_engine.outcome import ENV_INFO
from tickwire_engine.simulations.generators import Generators
from tickwire_engine.simulations.hosted import making
from tickwire_engine.simulations.simulation import (
    Bounds,
    Description,
    Entry,
    Game,
    Look,
    Simulation,
    Spec,
)
from tickwire_engine.threads import Slices, Threads

_SLICE_SECONDS = 0.01
_MOST_NAMED_ACTIONS = 1024
_CONTAINERS = (dict, list, tuple, np.ndarray)


@dataclass
class _Details:
    """How to make the environment."""

    keywords: tuple[str, ...] | None  # those that a server's operator allows; None in process
    draws: bool
    usual: Description | None = None  # on a server: as it is without keywords
    # In process, the one that was made to describe it. Its constructor may be slow or hold a port.
    spare: list[making.Env] = field(default_factory=list)


class Hosted(Simulation):
    """Its `info` is one column, with each environment's own dictionary."""

    SPEC = Spec(
        family="gymnasium",
        options=("env_kwargs", "idle_action"),
        events=("reward",),
        bytes_per_agent=64 * 1024,
    )
    resets_per_slice = 1
    has_fractional_rewards = True

    def __init__(
        self, game: Game, options: EffectiveOptions, agents: int, threads: Threads
    ) -> None:
        super().__init__(game, options, agents, threads)
        self._game, self._options = game, options
        self.can_look = options.stack is None
        self.envs: list[making.Env] = []
        self._seeds: dict[int, int] = {}
        self._reset_errors = [""] * agents
        self._periods = Generators(agents)
        # What each environment last returned. It is copied before that one moves again.
        self._observations: list[Any] = [None] * agents
        self._infos: list[Any] = [{}] * agents

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        return {}  # the catalogue asks for `entry` or `allowed`

    @classmethod
    def entry(cls, name: str, spec: EnvSpec, *, draws: bool) -> Entry:
        """For the caller's own process, where it takes any keyword."""
        limit = spec.max_episode_steps or LONGEST_EPISODE
        defaults = {"decision_period": 1, "max_episode_ticks": limit, "env_kwargs": {}}
        return Entry(cls.game(name, _Details(None, draws)), defaults)

    @classmethod
    def allowed(
        cls, name: str, spec: EnvSpec, idle_action: Any, keywords: tuple[str, ...]
    ) -> Entry:
        """For a server. It is made once, so that the operator learns if it cannot be hosted."""
        with making.make(name, {}) as env:
            draws = "rgb_array" in env.metadata.get("render_modes", ())
            details = _Details(keywords, draws, _description(env))
            if idle_action is not None:
                making.idle_action(idle_action, env.action_space)
        defaults = cls.entry(name, spec, draws=draws).defaults | {"idle_action": idle_action}
        return Entry(cls.game(name, details), defaults)

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        name, details = game.name, game.details
        cls.check_keywords(game, options)
        if (description := details.usual) is None or options.env_kwargs:
            description = _description(env := _make(game, options))
            if details.keywords is None:
                details.spare.append(env)
            else:
                env.close()
        if options.idle_action is not None:
            making.idle_action(options.idle_action, description.action_space)
            return description
        cause = f"{name} has no idle action; name one with idle_action=ACTION"
        if details.keywords is not None:
            cause += f", or on the server with --allow {name}=ACTION"
        for option, idles in (
            ("act_between_decisions=False", not options.act_between_decisions),
            ("decision_step", any(options.decision_step)),
            ("clock='academy'", options.clock == "academy"),
            ("action_delay", any(options.action_delay)),
        ):
            if idles:
                raise InvalidRequest(f"{option} needs idle ticks, and {cause}")
        return replace(description, no_idle_action=cause)

    @classmethod
    def check_keywords(cls, game: Game, options: EffectiveOptions) -> None:
        """A keyword may name a file, so a server passes on only those that its operator listed."""
        env_id, allowed = game.name.rpartition(":")[2], game.details.keywords
        for keyword in options.env_kwargs if allowed is not None else ():
            if keyword not in allowed:
                cause = (
                    f"this server passes {' and '.join(allowed) or 'no keywords'} to {env_id}, "
                    f"unless its operator adds --allow-keywords {env_id}={keyword[:100]}"
                )
                making.refuse_keyword(env_id, keyword, allowed, cause)

    @classmethod
    def runs_foreign_code(cls, options: EffectiveOptions) -> bool:
        return True

    @classmethod
    def check_reset_options(cls, options: Mapping[str, Any]) -> None:
        """They are the environment's own business."""

    def prepare(self) -> Slices:
        # Not in a thread: a constructor may set a signal handler, or make an OpenGL context.
        spare, idle = self._game.details.spare, self._options.idle_action
        for _ in self.agents:
            self.envs.append(spare.pop() if spare else _make(self._game, self._options))
            yield None
        env = self.envs[0]
        self._as_element = _element_maker(env.observation_space)
        self._as_action = _action_maker(env.action_space)
        self._idle_action = None if idle is None else making.idle_action(idle, env.action_space)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> Slices:
        self._seeds.update(zip(agents.tolist(), seeds, strict=True))
        self._periods.seed(agents, seeds)
        self._periods.fork(agents, self._periods)
        return ()

    def reset(self, agents: np.ndarray, options: Mapping[str, Any] | None) -> Slices:
        for agent in agents.tolist():
            env, seed = self.envs[agent], self._seeds.pop(agent, None)
            self._reset_errors[agent] = ""
            try:
                opening = env.reset(seed=seed, options=_copied(options))
                self._observations[agent], self._infos[agent] = opening
            except Exception as error:
                if not options:
                    raise
                # The caller's options may be at fault, and another reset puts things right.
                self._reset_errors[agent] = f"reset(options={options!r:.200}) raised {error!r}"
            self._settle(agent, 0, bool(self._reset_errors[agent]))
        return ()

    def reset_error(self, agent: int) -> str:
        return self._reset_errors[agent]

    def advance(
        self,
        agents: np.ndarray,
        actions: np.ndarray,
        ticks: np.ndarray,
        stop_on: frozenset[str],
        look: Look | None,
    ) -> Slices:
        as_action, clock = self._as_action, time.perf_counter
        slice_ends = clock() + _SLICE_SECONDS
        for agent, action, most in zip(
            agents.tolist(), actions.tolist(), ticks.tolist(), strict=True
        ):
            if type(action) is int and action < 0:  # IDLE, since any other action is an array
                action = self._idle_action
            step, before = self.envs[agent].step, self.episode_ticks.item(agent)
            limit = int(self.tick_limits[agent])
            most = 0 if self.ended[agent] else min(most, limit - before)
            total, run, had_event = 0.0, 0, False
            while run < most:
                result = step(as_action(action))
                try:
                    reward = float(result[1])
                except TypeError:
                    reward = self._only_number(result[1])
                total, run, had_event = total + reward, run + 1, bool(stop_on and reward)
                if result[2] or result[3] or had_event:
                    break
                if clock() > slice_ends and run < most:
                    yield None
                    slice_ends = clock() + _SLICE_SECONDS
            self.rewards[agent], self.ticks_run[agent] = total, run
            self.had_event[agent] = had_event
            if run:
                self._observations[agent], _, terminated, truncated, self._infos[agent] = result
                self._settle(agent, before + run, bool(terminated))
                if truncated:
                    self.truncated[agent] = self.ended[agent] = True
            if clock() > slice_ends:
                yield None
                slice_ends = clock() + _SLICE_SECONDS
        if look is not None:
            places = range(len(agents)) if look.positions is None else look.positions.tolist()
            for agent, at in zip(agents.tolist(), places, strict=True):
                look.out[at] = look.rings.frames[agent] = self._as_element(
                    self._observations[agent]
                )

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self._periods.whole_numbers(agents, low, high)

    def write_frames(
        self, agents: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        for agent, slot in zip(agents.tolist(), slots.tolist(), strict=True):
            if (seen := self._observations[agent]) is not None:  # None if its first reset failed
                out[slot] = self._as_element(seen)
        return ()

    def info(self, agents: np.ndarray) -> dict[str, np.ndarray]:
        infos = np.empty(len(agents), object)
        for at, agent in enumerate(agents.tolist()):
            infos[at] = _copied(self._infos[agent])
        return {ENV_INFO: infos}

    def pictures(self, agents: np.ndarray) -> np.ndarray:
        name = self._game.name
        if not self._game.details.draws:
            in_process = self._game.details.keywords is None
            remedy = "; make it with render_mode='rgb_array'" if in_process else ""
            raise NotReady(f"{name} draws no pictures{remedy}")
        try:
            return np.stack([_picture(self.envs[agent]) for agent in agents])
        except Exception as error:  # anyone may watch, so this must not end the session
            raise NotReady(f"{name} could not be drawn: {type(error).__name__}: {error}") from error

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _only_number(self, reward: Any) -> float:
        if np.size(reward) != 1 or reward is None:
            raise TypeError(
                f"{self._game.name} gave the reward {reward!r:.80}; Tickwire adds up rewards, "
                "so register it in a wrapper that gives one number"
            ) from None
        return float(np.ravel(reward)[0])


def _make(game: Game, options: EffectiveOptions) -> making.Env:
    drawing = {"render_mode": "rgb_array"} if game.details.draws else {}
    return making.make(game.name, drawing | _copied(options.env_kwargs))


def _description(env: making.Env) -> Description:
    seen, actions = env.observation_space, env.action_space
    padding, names = spaces.blank(seen), range(0)
    if isinstance(actions, Discrete) and actions.n <= _MOST_NAMED_ACTIONS:
        names = range(actions.start, actions.start + actions.n)
    return Description(
        frame=Bounds(padding.shape, padding, padding, padding, seen),
        action_space=actions,
        action_names=tuple(map(str, names)),
        ticks_per_second=float(env.metadata.get("render_fps") or 30),
        picture_shape=None,
        can_save=False,
    )


def _element_maker(space: Space[Any]) -> Callable[[Any], Any]:
    """From an observation to what can be assigned to its place in an array."""
    return partial(spaces.record_of, space) if spaces.is_nested(space) else np.asarray


def _action_maker(space: Space[Any]) -> Callable[[Any], Any]:
    """From an action as it is held to a new one for the environment, which may change it."""
    if spaces.is_nested(space):
        return partial(spaces.unpack, space, convert=_own_action)
    return np.dtype(space.dtype).type if isinstance(space, Discrete) else np.ndarray.copy


def _own_action(leaf: Any, action: np.ndarray) -> Any:
    return _action_maker(leaf)(action)


def _copied(value: Any) -> Any:
    """An environment may change what it was given or has returned. Other objects are shared."""
    kind = type(value)
    if isinstance(value, dict):
        return {k: _copied(v) if isinstance(v, _CONTAINERS) else v for k, v in value.items()}
    if kind is list or kind is tuple:
        return kind(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _picture(env: making.Env) -> np.ndarray:
    picture = np.asarray(env.render())
    if picture.ndim not in (2, 3) or picture.dtype.kind not in "biuf":
        raise TypeError(f"render gave {picture.dtype} values in shape {picture.shape}")
    return picture
