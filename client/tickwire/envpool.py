"""EnvPool's interface over Tickwire: `import tickwire.envpool as envpool`."""

import warnings
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.spaces import Box

import tickwire

__all__ = ["Pool", "list_all_envs", "make", "make_gym", "make_gymnasium"]

_DEFAULT_SEED = 42


class Pool(gymnasium.vector.VectorEnv, gymnasium.Env):  # type: ignore[misc]
    """A batch with EnvPool's spaces, arguments and info keys. The caller owns it, in its process.

    It takes EnvPool's keywords and those of `tickwire.make_vec`, whose result is `vector_env`.
    """

    is_vector_env = True

    def __init__(
        self,
        task_id: str,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        render_env_id: int = 0,
        **arguments: Any,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise tickwire.InvalidRequest(
                f"render_mode={render_mode!r} is not offered by a pool; use 'rgb_array', "
                "or tickwire.make_vec, which also takes 'human'"
            )
        task_id = task_id.removeprefix("phys2d/")
        if not task_id.startswith("CartPole"):
            arguments.setdefault("ram_in_info", True)
        arguments.setdefault("seed", _DEFAULT_SEED)
        envs = tickwire.VectorEnv(task_id, num_envs, render_mode=render_mode, **arguments)
        self.vector_env, self.num_envs = envs, envs.num_envs
        self.spec, self.metadata, self.render_mode = envs.spec, envs.metadata, render_mode
        self.all_env_ids = np.arange(envs.num_envs, dtype=np.int32)
        self.is_async = envs.batch_size != envs.num_envs
        self.config = _config(envs, arguments)
        self._render_env_id = render_env_id
        self._elapsed_steps = np.zeros(envs.num_envs, np.int32)
        self._game_goes_on = np.zeros(envs.num_envs, bool)
        self._sent: list[tuple[np.ndarray, np.ndarray]] = []
        space: Any = envs.single_observation_space
        if len(space.shape) == 4:
            space = Box(*_channels_first(np.stack([space.low, space.high])), dtype=space.dtype)
        self.observation_space = self.single_observation_space = space
        self.action_space = self.single_action_space = envs.single_action_space

    def __len__(self) -> int:
        return self.num_envs

    def reset(
        self, env_id: Any = None, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Unlike EnvPool, which warns and drops it, this uses a `seed`."""
        options = dict(options or {})
        if (mask := options.pop("reset_mask", None)) is not None:
            if env_id is not None:
                raise tickwire.InvalidRequest("give env_id or options['reset_mask'], not both")
            env_id = np.flatnonzero(mask)
        if env_id is None and self.is_async and not options:
            self.vector_env.async_reset(seed)
            observations, *_, info = self.recv()
            return observations, info
        self._sent.clear()
        agents = None if env_id is None else np.atleast_1d(env_id)
        observations, info = self.vector_env.reset(seed=seed, options=options, env_ids=agents)
        return _channels_first(observations), self._info(info, agents)

    def step(self, action: Any, env_id: Any = None) -> tuple[Any, ...]:
        if self.is_async:
            self.send(action, env_id)
            return self.recv()
        actions, agents = _unpack(action, env_id)
        return self._transition(self.vector_env.step(actions, env_ids=agents), agents)

    def async_reset(self) -> None:
        self._sent.clear()
        self.vector_env.async_reset()

    def send(self, action: Any, env_id: Any = None) -> None:
        actions, agents = _unpack(action, env_id)
        if self.is_async or agents is None or len(agents) == self.num_envs:
            self.vector_env.send(actions, agents)
        else:  # A synchronous pool answers with just those that were sent, however few.
            self._sent.append((np.array(actions), agents.copy()))

    def recv(self) -> tuple[Any, ...]:
        if self._sent:
            actions, agents = map(np.concatenate, zip(*self._sent, strict=True))
            self._sent.clear()
            return self.step(actions, agents)
        transition = self.vector_env.recv()
        return self._transition(transition, transition[4]["env_id"])

    def render(self, env_ids: Any = None) -> Any:
        if self.render_mode is None:
            raise tickwire.InvalidRequest("render needs render_mode='rgb_array' at make")
        agents = np.atleast_1d(self._render_env_id if env_ids is None else env_ids)
        views: list[Any] = self.vector_env.envs
        return np.stack([views[agent].render() for agent in agents])

    def seed(self, seed: Any = None) -> None:
        warnings.warn("seed() has no effect, as in EnvPool; pass seed to make", stacklevel=2)

    def xla(self) -> NoReturn:
        raise tickwire.InvalidRequest("xla is not offered; call step from outside compiled code")

    def close_extras(self, **_: Any) -> None:
        self.vector_env.close()

    def _transition(
        self, transition: tuple[Any, ...], agents: np.ndarray | None
    ) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, info = transition
        return (
            _channels_first(observations),
            rewards.astype(np.float32),
            terminated & ~truncated,
            truncated,
            self._info(info, agents),
        )

    def _info(self, info: dict[str, Any], agents: np.ndarray | None) -> dict[str, Any]:
        env_ids = (self.all_env_ids if agents is None else agents).astype(np.int32)
        is_new_game = info["first"] & ~self._game_goes_on[env_ids]
        steps = np.where(is_new_game, 0, self._elapsed_steps[env_ids] + ~info["first"])
        self._elapsed_steps[env_ids] = steps
        own = {"env_id": env_ids, "players": {"env_id": env_ids}, "elapsed_step": steps}
        if "game_over" not in info:
            return own
        if self.config["episodic_life"]:
            self._game_goes_on[env_ids] = ~info["game_over"]
        return own | {
            "lives": info["lives"],
            "reward": info["raw_reward"].astype(np.float32),
            "terminated": info["game_over"].astype(np.int32),
            **({"ram": info["ram"]} if "ram" in info else {}),
        }


def make(task_id: str, env_type: str = "gymnasium", **arguments: Any) -> Pool:
    """As `envpool.make`. See `Pool` for the arguments."""
    return Pool(task_id, env_type=env_type, **arguments)


make_gym = make_gymnasium = make


def list_all_envs(**connection: Any) -> list[str]:
    """EnvPool's ids of the games that the server has. It takes `list_environments`' arguments."""
    ids = tickwire.list_environments(**connection)
    return [each.removeprefix("ALE/") for each in ids if each.startswith(("ALE/", "CartPole"))]


def __getattr__(name: str) -> NoReturn:
    way_out = {
        "make_dm": "use make_gymnasium, or `tickwire serve --dm-env-rpc`",
        "make_spec": "make a pool, and read its spaces and `config`",
        "register": "use `tickwire serve --allow`",
    }.get(name, f"it has {', '.join(__all__)}")
    raise AttributeError(f"tickwire.envpool has no {name}: {way_out}")


def _unpack(action: Any, env_id: Any) -> tuple[Any, np.ndarray | None]:
    if isinstance(action, dict):
        action, env_id = action["action"], action.get("env_id") if env_id is None else env_id
    return action, None if env_id is None else np.atleast_1d(env_id)


def _channels_first(observations: np.ndarray) -> np.ndarray:
    """EnvPool joins a stack of colour screens along one leading axis."""
    if observations.ndim != 5:
        return observations
    count, _, rows, columns, _ = observations.shape
    return np.moveaxis(observations, 4, 2).reshape(count, -1, rows, columns)


def _config(envs: "tickwire.VectorEnv", arguments: dict[str, Any]) -> dict[str, Any]:
    """The options, under EnvPool's names."""
    options = envs.options
    assert envs.spec is not None
    config = {
        "num_envs": envs.num_envs,
        "batch_size": envs.batch_size,
        "seed": arguments["seed"],
        "max_episode_steps": envs.spec.max_episode_steps,
    }
    if "observation" not in options:
        return config | {"reward_threshold": envs.spec.reward_threshold}
    width, height = options.get("screen_size") or (None, None)
    same = ("noop_max", "episodic_life", "full_action_space", "repeat_action_probability")
    return (
        config
        | {name: options[name] for name in same}
        | {
            "frame_skip": options["decision_period"],
            "stack_num": options.get("stack"),
            "reward_clip": options["clip_reward"],
            "use_fire_reset": bool(arguments.get("use_fire_reset", True)),
            "gray_scale": options["observation"] == "grayscale",
            "img_width": width,
            "img_height": height,
        }
    )
