"""Any Gymnasium environment that the operator allowed. One tick is one of its steps."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from tickwire_engine.errors import InvalidRequest, NotReady
from tickwire_engine.options import LONGEST_EPISODE, EffectiveOptions
from tickwire_engine.simulations.generators import Generators
from tickwire_engine.simulations.simulation import (
    IDLE,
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
_DTYPES = tuple(map(np.dtype, ("?", "u1", "i4", "i8", "u8", "f4", "f8")))  # those that can travel


@dataclass(frozen=True)
class _Details:
    """What `vet` learnt from making the environment once."""

    description: Description
    idle_action: Any
    render_mode: str | None


class Hosted(Simulation):
    """One Gymnasium environment for each agent of a batch."""

    SPEC = Spec(family="gymnasium", events=("reward",), bytes_per_agent=64 * 1024)
    resets_per_slice = 1
    has_fractional_rewards = True

    def __init__(
        self, game: Game, options: EffectiveOptions, agents: int, threads: Threads
    ) -> None:
        super().__init__(game, options, agents, threads)
        self._name = game.name
        self._details: _Details = game.details
        self._envs: list[gymnasium.Env[Any, Any]] = []
        self._seeds: dict[int, int] = {}
        self._reset_errors = [""] * agents
        self._periods = Generators(agents)
        frame = self._details.description.frame
        self._frames = np.zeros((agents, *frame.shape), frame.low.dtype)

    @classmethod
    def ids(cls) -> dict[str, Entry]:
        return {}  # the operator names them, and `vet` makes their entries

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        description: Description = game.details.description
        idles = {
            "act_between_decisions=False": not options.act_between_decisions,
            "decision_step": any(options.decision_step),
            "clock='academy'": options.clock == "academy",
            "action_delay": any(options.action_delay),
        }
        if not description.can_idle and any(idles.values()):
            option = max(idles, key=idles.__getitem__)
            raise InvalidRequest(f"{option} needs idle ticks, and {description.no_idle_action}")
        return description

    @classmethod
    def runs_foreign_code(cls, options: EffectiveOptions) -> bool:
        return True

    @classmethod
    def check_reset_options(cls, options: Mapping[str, float]) -> None:
        """They are the environment's own business."""

    def prepare(self) -> Slices:
        # Not in a thread: a constructor may set a signal handler, or make an OpenGL context.
        for _ in self.agents:
            self._envs.append(_make(self._name, self._details.render_mode))
            yield None

    def seed(self, agents: np.ndarray, seeds: list[int]) -> Slices:
        self._seeds.update(zip(agents.tolist(), seeds, strict=True))
        self._periods.seed(agents, seeds)
        self._periods.fork(agents, self._periods)
        return ()

    def reset(self, agents: np.ndarray, options: Mapping[str, float] | None) -> Slices:
        for agent in agents.tolist():
            env, seed = self._envs[agent], self._seeds.pop(agent, None)
            self._reset_errors[agent] = ""
            try:
                self._frames[agent], _ = env.reset(seed=seed, options=dict(options or {}) or None)
            except Exception as error:
                if not options:
                    raise
                # The client's options may be at fault, and another reset puts things right.
                self._reset_errors[agent] = f"reset(options={dict(options)}) raised {error!r}"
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
        slice_ends = time.perf_counter() + _SLICE_SECONDS
        for agent, action, most in zip(
            agents.tolist(), actions.tolist(), ticks.tolist(), strict=True
        ):
            total, run, had_event = 0.0, 0, False
            while run < most and not had_event and not self.ended[agent]:
                reward = self._tick(agent, action)
                total, run, had_event = total + reward, run + 1, bool(stop_on and reward)
                if time.perf_counter() > slice_ends:
                    yield None
                    slice_ends = time.perf_counter() + _SLICE_SECONDS
            self.rewards[agent], self.ticks_run[agent] = total, run
            self.had_event[agent] = had_event

    def _tick(self, agent: int, action: int | np.ndarray) -> float:
        if isinstance(action, int) and action == IDLE:
            action = self._details.idle_action
        # A discrete action has the type that its space samples. An array is the environment's own.
        given = np.int64(action) if isinstance(action, int) else action.copy()
        self._frames[agent], reward, terminated, gave_up, _ = self._envs[agent].step(given)
        self._settle(agent, self.episode_ticks.item(agent) + 1, bool(terminated))
        if gave_up:
            self.truncated[agent] = self.ended[agent] = True
        return float(reward)

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self._periods.whole_numbers(agents, low, high)

    def write_frames(
        self, agents: np.ndarray, pooled: np.ndarray | None, out: np.ndarray, slots: np.ndarray
    ) -> Slices:
        out[slots] = self._frames[agents]
        return ()

    def pictures(self, agents: np.ndarray) -> np.ndarray:
        if self._details.render_mode is None:
            raise NotReady(f"{self._name} draws no pictures")
        try:
            return np.stack([_picture(self._envs[agent]) for agent in agents])
        except Exception as error:  # anyone may watch, so this must not end the session
            raise NotReady(
                f"{self._name} could not be drawn: {type(error).__name__}: {error}",
            ) from error

    def close(self) -> None:
        for env in self._envs:
            env.close()


def vet(name: str, idle_action: str) -> Entry:
    """Make the environment, to describe it. Raises ValueError if it cannot be hosted."""
    try:
        env = _make(name, None)
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(str(error)) from error
    with env:
        seen, actions, metadata = env.observation_space, env.action_space, env.metadata
    if not (isinstance(seen, Box) and seen.dtype in _DTYPES):
        raise ValueError(f"its observations are {seen}; only a Box is hosted")
    idle = _idle_action(idle_action, actions)
    no_idle_action = (
        f"{name} has no idle action; the operator can name one with --allow {name}=ACTION"
    )
    description = Description(
        frame=Bounds(seen.shape, seen.low, seen.high),
        action_space=_hosted_space(actions),
        action_names=tuple(map(str, range(getattr(actions, "n", 0)))),
        ticks_per_second=float(metadata.get("render_fps") or 30),
        picture_shape=None,
        can_save=False,
        no_idle_action=no_idle_action if idle is None else "",
    )
    render_mode = "rgb_array" if "rgb_array" in metadata.get("render_modes", ()) else None
    limit = gymnasium.spec(name.rpartition(":")[2]).max_episode_steps
    return Entry(
        Hosted.game(name, _Details(description, idle, render_mode)),
        {"decision_period": 1, "max_episode_ticks": limit or LONGEST_EPISODE},
    )


def _make(name: str, render_mode: str | None) -> gymnasium.Env[Any, Any]:
    drawing: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
    # The tick limit is ours to apply, and -1 leaves Gymnasium's out.
    return gymnasium.make(name, max_episode_steps=-1, disable_env_checker=True, **drawing)


def _hosted_space(actions: gymnasium.Space[Any]) -> gymnasium.Space[Any]:
    if isinstance(actions, Box) and actions.dtype in _DTYPES:
        return actions
    if isinstance(actions, Discrete) and actions.start == 0:
        return actions
    raise ValueError(f"its actions are {actions}; only Discrete(n) or a Box is hosted")


def _idle_action(text: str, actions: gymnasium.Space[Any]) -> Any:
    try:
        numbers = json.loads(f"[{text.strip('[]')}]")
    except ValueError:
        raise ValueError(f"the idle action {text!r} is not a number or a list") from None
    if not numbers:
        return None
    action = named = numbers[0] if len(numbers) == 1 else tuple(numbers)
    if isinstance(actions, Box):
        action = np.broadcast_to(np.asarray(named, actions.dtype), actions.shape).copy()
    if not actions.contains(action):
        raise ValueError(f"the idle action {named} is not in {actions}")
    return action


def _picture(env: gymnasium.Env[Any, Any]) -> np.ndarray:
    picture = np.asarray(env.render())
    if picture.ndim not in (2, 3) or picture.dtype not in _DTYPES:
        raise TypeError(f"render gave {picture.dtype} values in shape {picture.shape}")
    return picture
