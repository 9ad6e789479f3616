"""PettingZoo's parallel and AEC forms of the Atari games for several players.

It needs the extra `pettingzoo`.
"""

import copy
import importlib.util
from typing import Any, Literal, overload

import gymnasium
import numpy as np

from tickwire.vector import make_vec
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.atari.world_ids import PLAYER_NAMES

try:
    import pettingzoo
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "tickwire.pettingzoo needs PettingZoo; install tickwire[pettingzoo]", name=error.name
    ) from error

__all__ = ["AECEnv", "ParallelEnv", "make"]

Infos = dict[str, dict[str, Any]]
_NOT_PASSED_ON = ("due", "env_id", "player")  # the dictionaries' keys already say these


class _World:
    """What both forms share: a batch of one world, and its players' names and spaces."""

    def __init__(self, env_id: str, *, render_mode: str | None = None, **options: Any) -> None:
        if render_mode not in (None, "rgb_array", "human"):
            raise InvalidRequest(f"render_mode={render_mode!r} must be 'rgb_array' or 'human'")
        if render_mode == "human" and importlib.util.find_spec("pygame") is None:
            raise InvalidRequest(
                "render_mode='human' opens a window with pygame; install pygame-ce"
            )
        for name in ("num_envs", "autoreset_mode", "batch_size"):
            if name in options:
                raise InvalidRequest(f"{name} is for a batch of worlds; use tickwire.make_vec")
        self.render_mode = render_mode
        self.batch = batch = make_vec(
            env_id, autoreset_mode="Disabled", render_mode=render_mode and "rgb_array", **options
        )
        if batch.num_players == 1:
            batch.close()
            raise InvalidRequest(
                f"{env_id} has one player; use tickwire.make, or an id such as 'atari/pong_v3'"
            )
        self.metadata = {
            "name": batch.env_id.rpartition("/")[2],
            "render_modes": ["human", "rgb_array"],
            "render_fps": batch.metadata["render_fps"],
            "is_parallelizable": True,
        }
        self.possible_agents = list(PLAYER_NAMES[: batch.num_players])
        self.agents = list(self.possible_agents)
        # PettingZoo's gray screens have an axis for their one channel.
        channel = (1,) * (options.get("obs_type") == "grayscale_image")
        self._shape = (*(batch.single_observation_space.shape or ()), *channel)
        space = gymnasium.spaces.Box(0, 255, self._shape, np.uint8)
        self.observation_spaces = dict.fromkeys(self.agents, space)
        self.action_spaces = {
            agent: copy.deepcopy(batch.single_action_space) for agent in self.agents
        }
        self._window: Any = None

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def render(self) -> np.ndarray | None:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' or 'human' in make")
            return None
        picture: np.ndarray = self.batch.render()[0]
        if self.render_mode == "rgb_array":
            return picture
        import pygame

        surface = pygame.transform.scale_by(
            pygame.surfarray.make_surface(picture.swapaxes(0, 1)), 4
        )
        self._window = self._window or pygame.display.set_mode(surface.get_size())
        self._window.blit(surface, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        return None

    def close(self) -> None:
        self.batch.close()
        if self._window is not None:
            import pygame

            pygame.display.quit()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}

    def _news(self, *results: Any) -> list[dict[str, Any]]:
        """A batch's observations, any other arrays, and its info, by the names of those due."""
        observations, *columns, info = results
        players = info["player"].tolist()
        due = {self.possible_agents[players[row]]: row for row in np.flatnonzero(info["due"])}
        observations = observations.reshape(-1, *self._shape)
        keys = [key for key in info if key not in _NOT_PASSED_ON and not key.startswith("_")]
        if self.render_mode == "human":
            self.render()
        return [
            {agent: observations[row] for agent, row in due.items()},
            *({agent: column[row].item() for agent, row in due.items()} for column in columns),
            {agent: {key: info[key][row] for key in keys} for agent, row in due.items()},
        ]


class ParallelEnv(_World, pettingzoo.ParallelEnv):
    """Every player decides on the same ticks. `batch` is the world as a `tickwire.VectorEnv`."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], Infos]:
        """As in PettingZoo, `options` has no effect."""
        observations, infos = self._news(*self.batch.reset(seed=seed))
        if len(observations) < len(self.possible_agents):
            raise InvalidRequest(
                "the parallel form needs the players to be due together, but their first decisions "
                "fall on different ticks; use the 'aec' form"
            )
        self.agents = list(self.possible_agents)
        return observations, infos

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        """An agent whose episode has ended leaves `agents`, and needs no more actions."""
        if not self.agents:
            return {}, {}, {}, {}, {}
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise KeyError(f"{missing[0]} has no action; give one for each of {self.agents}")
        chosen = [actions[agent] if agent in self.agents else 0 for agent in self.possible_agents]
        news = self._news(*self.batch.step(chosen))
        _, _, terminated, truncated, _ = news
        self.agents = [a for a in self.agents if not (terminated[a] or truncated[a])]
        return tuple(news)


class AECEnv(_World, pettingzoo.AECEnv):
    """Asks only the players that are due, in their order. None sees another's choice first.

    `batch` is the world as a `tickwire.VectorEnv`.
    """

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """As in PettingZoo, `options` has no effect."""
        everyone = self.possible_agents
        screens, info = self.batch.reset(seed=seed)
        self._observations = dict(zip(everyone, screens.reshape(-1, *self._shape), strict=True))
        self.agents = list(everyone)
        self.rewards = dict.fromkeys(everyone, 0.0)
        self._cumulative_rewards = dict.fromkeys(everyone, 0.0)
        self.terminations = dict.fromkeys(everyone, False)
        # Only the limit on ticks can end an episode this early.
        self.truncations = dict(zip(everyone, info["game_over"].tolist(), strict=True))
        due = self._news(screens, info)[-1]
        self.infos: Infos = {agent: {} for agent in everyone} | due
        self._turns = list(due)
        self.agent_selection = self._turns[0]

    def observe(self, agent: str) -> np.ndarray:
        """What that player saw at its latest decision."""
        return self._observations[agent]

    def step(self, action: Any) -> None:
        """An agent whose episode has ended must step with None, which removes it."""
        if not getattr(self, "_turns", None):
            raise InvalidRequest("no agent is due; call reset first")
        agent = self.agent_selection
        has_ended = self.terminations[agent] or self.truncations[agent]
        if has_ended != (action is None):
            raise ValueError(
                f"{agent}'s episode has ended; step it with None"
                if has_ended
                else f"{agent} is still playing; step it with an action"
            )
        if has_ended:
            self._remove(agent)
        else:
            self.batch.send([action], [self.possible_agents.index(agent)])
        self._clear_rewards()
        del self._turns[0]
        if not self._turns and self.agents:
            self._take_turns()
        if self._turns:
            self.agent_selection = self._turns[0]

    def _remove(self, agent: str) -> None:
        self.agents.remove(agent)
        flags = self.terminations, self.truncations
        for each in (self.rewards, self._cumulative_rewards, *flags, self.infos):
            del each[agent]

    def _take_turns(self) -> None:
        observations, rewards, terminated, truncated, infos = self._news(*self.batch.recv())
        self._observations |= observations
        self.rewards |= rewards
        self._cumulative_rewards |= rewards
        self.terminations |= terminated
        self.truncations |= truncated
        self.infos |= infos
        # PettingZoo's order: the truncated, then the terminated by name, then those who play on.
        gone = sorted(agent for agent, flag in terminated.items() if flag)
        self.agents = [agent for agent in self.agents if agent not in gone] + gone
        ended = [a for a in self.agents if self.terminations[a] or self.truncations[a]]
        self._turns = ended + [agent for agent in rewards if agent not in ended]


@overload
def make(form: Literal["parallel"], env_id: str, /, **options: Any) -> ParallelEnv: ...
@overload
def make(form: Literal["aec"], env_id: str, /, **options: Any) -> AECEnv: ...
def make(form: str, env_id: str, /, **options: Any) -> ParallelEnv | AECEnv:
    """As `pettingzoo.make`, with Tickwire's options and `address` beside PettingZoo's keywords."""
    if form not in ("parallel", "aec"):
        raise InvalidRequest(f"the form {form!r} is not known; use 'parallel' or 'aec'")
    return (ParallelEnv if form == "parallel" else AECEnv)(env_id, **options)
