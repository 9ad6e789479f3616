"""Any Gymnasium environment that the operator allowed. One tick is one of its steps."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from tickwire._shared.rows import Rows
from tickwire.v1.tensor import CODES
from tickwire_server.options import EffectiveOptions
from tickwire_server.refusal import Code, Refusal, invalid
from tickwire_server.simulations.generators import Generators, whole_numbers
from tickwire_server.simulations.simulation import Bounds, Description, Game, Simulation


def _make(name: str) -> gymnasium.Env[Any, Any]:
    # The tick limit is ours to apply, and -1 leaves Gymnasium's out.
    env = gymnasium.make(name, max_episode_steps=-1, disable_env_checker=True)
    if "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()
        return gymnasium.make(name, -1, disable_env_checker=True, render_mode="rgb_array")
    return env


def _is_sendable(space: gymnasium.Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype in CODES


def _as_action(value: Any, space: gymnasium.Space[Any]) -> Any:
    if isinstance(space, Box):
        return np.broadcast_to(np.asarray(value, space.dtype), space.shape).copy()
    return value


def vet(game: Game) -> int | None:
    """Return the environment's own tick limit. Raises ValueError if it cannot be hosted."""
    try:
        env = _make(game.name)
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(str(error)) from error
    with env:
        actions = env.action_space
        if not _is_sendable(env.observation_space):
            raise ValueError(f"its observations are {env.observation_space}; only a Box is hosted")
        if not (_is_sendable(actions) or (isinstance(actions, Discrete) and actions.start == 0)):
            raise ValueError(f"its actions are {actions}; only Discrete(n) or a Box is hosted")
        idle = game.idle_action
        if idle is not None and not actions.contains(_as_action(idle, actions)):
            raise ValueError(f"the idle action {idle} is not in {actions}")
    return gymnasium.spec(game.name.rpartition(":")[2]).max_episode_steps


class Hosted(Simulation):
    RESETS_PER_SLICE = 16

    def __init__(self, game: Game, options: EffectiveOptions, agents: int) -> None:
        super().__init__(game, options, agents)
        self._game = game
        self._envs: list[gymnasium.Env[Any, Any]] = []
        self._seeds: dict[int, int] = {}
        self._periods = Generators(agents)

    @classmethod
    def describe(cls, game: Game, options: EffectiveOptions) -> Description:
        idles = {
            "act_between_decisions=False": not options.act_between_decisions,
            "decision_step": any(options.decision_step),
            "clock='academy'": options.clock == "academy",
        }
        if game.idle_action is None and any(idles.values()):
            raise invalid(
                f"{max(idles, key=idles.__getitem__)} needs idle ticks, and {game.name} has no "
                f"idle action; the operator can name one with --allow {game.name}=ACTION"
            )
        with _make(game.name) as env:
            seen, actions = env.observation_space, env.action_space
        assert isinstance(seen, Box) and isinstance(actions, Box | Discrete)
        return Description(
            frame=Bounds(seen.shape, seen.low, seen.high),
            actions=(
                Bounds(actions.shape, actions.low, actions.high)
                if isinstance(actions, Box)
                else tuple(str(action) for action in range(actions.n))
            ),
            ticks_per_second=float(env.metadata.get("render_fps") or 30),
            picture_shape=None,
            can_save=False,
        )

    def load_next(self) -> bool:
        env = _make(self._game.name)
        if not self._envs:
            seen, idle = env.observation_space, self._game.idle_action
            self._frames = np.zeros((len(self.agents), *(seen.shape or ())), seen.dtype)
            self._idle = None if idle is None else _as_action(idle, env.action_space)
        self._envs.append(env)
        return len(self._envs) < len(self.agents)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        self._seeds.update(zip(agents.tolist(), seeds, strict=True))
        self._periods.seed(agents, seeds)
        self._periods.fork(agents, self._periods)

    def reset(self, agents: np.ndarray) -> None:
        for agent in agents.tolist():
            self._frames[agent], _ = self._envs[agent].reset(seed=self._seeds.pop(agent, None))
        self._settle(agents, 0, False)

    def advance(self, rows: Rows, actions: np.ndarray | None, ticks: np.ndarray) -> np.ndarray:
        rewards = np.zeros(len(ticks))
        for i, agent in enumerate(self.agents[rows].tolist()):
            count = self.episode_ticks.item(agent)
            for _ in range(ticks[i]):
                if self.ended[agent]:
                    break
                step = self._envs[agent].step(self._idle if actions is None else actions[i])
                self._frames[agent], reward, terminated, gave_up, _ = step
                rewards[i] += float(reward)
                count += 1
                self._settle(agent, count, bool(terminated))
                if gave_up:
                    self.truncated[agent] = self.ended[agent] = True
        return rewards

    def draw(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return whole_numbers(self._periods, agents, low, high)

    def frames(self, rows: Rows) -> np.ndarray:
        return self._frames[rows].copy()

    def pictures(self, rows: Rows) -> np.ndarray:
        if self._envs[0].render_mode is None:
            raise Refusal(Code.FAILED_PRECONDITION, f"{self._game.name} draws no pictures")
        try:
            return np.stack([np.asarray(self._envs[agent].render()) for agent in self.agents[rows]])
        except gymnasium.error.DependencyNotInstalled as error:
            raise Refusal(Code.FAILED_PRECONDITION, f"on the server, {error}") from error

    def close(self) -> None:
        for env in self._envs:
            env.close()
