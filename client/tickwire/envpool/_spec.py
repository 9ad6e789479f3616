"""EnvPool's ids, settings and specs, and the batch that plays by them."""

import re
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

import tickwire

_DEFAULT_SEED = 42
_CONNECTION_ARGUMENTS = ("address", "timeout", "token", "tls")
_CARTPOLE_IDS = ("CartPole-v0", "CartPole-v1")
SCREEN_SIZE = 160, 210  # EnvPool shows only this much of a taller screen
_RAM_BYTES = 128


class CartPoleConfig(NamedTuple):
    """A CartPole pool's settings, under EnvPool's names."""

    num_envs: int
    batch_size: int
    num_threads: int
    max_num_players: int
    thread_affinity_offset: int
    seed: int
    env_seed: list[int]
    gym_reset_return_info: bool
    max_episode_steps: int
    reward_threshold: float


class AtariConfig(NamedTuple):
    """An Atari pool's settings, under EnvPool's names."""

    num_envs: int
    batch_size: int
    num_threads: int
    max_num_players: int
    thread_affinity_offset: int
    seed: int
    env_seed: list[int]
    gym_reset_return_info: bool
    max_episode_steps: int
    stack_num: int
    frame_skip: int
    noop_max: int
    zero_discount_on_life_loss: bool
    episodic_life: bool
    reward_clip: bool
    use_fire_reset: bool
    img_height: int
    img_width: int
    task: str
    mode: int
    difficulty: int
    full_action_space: bool
    repeat_action_probability: float
    use_inter_area_resize: bool
    gray_scale: bool


class ArraySpec(NamedTuple):
    """One agent's part of an array. A shape that starts with -1 has an entry for each player."""

    dtype: np.dtype
    shape: list[int]
    minimum: Any
    maximum: Any

    @property
    def shape_for_one_player(self) -> tuple[int, ...]:
        return tuple(length for length in self.shape if length != -1)


class PoolSpec:
    """What EnvPool calls an `EnvSpec`: a pool's settings, and the arrays it takes and gives."""

    def __init__(self, envs: tickwire.VectorEnv, arguments: dict[str, Any]) -> None:
        self.config = _config(envs, arguments)
        self.reward_threshold: float | None = getattr(self.config, "reward_threshold", None)
        space: Any = envs.single_observation_space
        if len(space.shape) == 4:
            space = Box(*channels_first(np.stack([space.low, space.high])), dtype=space.dtype)
        self.observation_space = self.gymnasium_observation_space = space
        self.action_space = self.gymnasium_action_space = envs.single_action_space
        bounds = (0, 255) if space.dtype == np.uint8 else (space.low, space.high)
        self.state_array_spec = {
            "info:env_id": _array("i4"),
            "info:players.env_id": _array("i4", -1),
            "elapsed_step": _array("i4"),
            "done": ArraySpec(np.dtype(bool), [], False, True),
            "reward": _array("f4", -1),
            "discount": ArraySpec(np.dtype("f4"), [-1], 0.0, 1.0),
            "step_type": _array("i4"),
            "trunc": ArraySpec(np.dtype(bool), [], False, True),
            "obs": ArraySpec(space.dtype, list(space.shape), *bounds),
        }
        if isinstance(self.config, AtariConfig):
            self.state_array_spec |= {
                "info:lives": _array("i4", -1),
                "info:reward": _array("f4", -1),
                "info:terminated": ArraySpec(np.dtype("i4"), [-1], 0, 1),
                "info:ram": _array("u1", _RAM_BYTES),
            }
        self.action_array_spec = {
            "env_id": _array("i4"),
            "players.env_id": _array("i4", -1),
            "action": ArraySpec(np.dtype("i4"), [-1], 0, len(envs.action_names) - 1),
        }

    def observation_spec(self) -> tuple[Any, ...]:
        """In dm_env's terms. It needs the extra `dm-env`."""
        from tickwire.envpool._dm import observation_spec

        return observation_spec(self)

    def action_spec(self) -> Any:
        """In dm_env's terms. It needs the extra `dm-env`."""
        from tickwire.envpool._dm import array_spec

        return array_spec("action", self.action_array_spec["action"])

    def __repr__(self) -> str:
        return f"PoolSpec({self.config})"


def list_all_envs(**connection: Any) -> list[str]:
    """EnvPool's ids of the games that Tickwire has. It takes `list_environments`' arguments."""
    ids = tickwire.list_environments("ALE/*-v5", **connection)
    return [*(each.removeprefix("ALE/").replace("3D", "3d") for each in ids), *_CARTPOLE_IDS]


def make_spec(task_id: str, **arguments: Any) -> PoolSpec:
    """The spec of the pool that `make` would give."""
    arguments.pop("render_env_id", None)
    # One agent shows all there is to know, unless a list or `batch_size` must fit their number.
    counts = "batch_size" in arguments or any(np.ndim(each) for each in arguments.values())
    with open_batch(task_id, arguments if counts else arguments | {"num_envs": 1}) as envs:
        return PoolSpec(envs, arguments)


def open_batch(task_id: str, arguments: dict[str, Any]) -> tickwire.VectorEnv:
    """The batch that plays as EnvPool would with these keywords."""
    arguments = {"num_envs": 1, "seed": _DEFAULT_SEED} | arguments
    if (render_mode := arguments.get("render_mode")) not in (None, "rgb_array"):
        raise tickwire.InvalidRequest(
            f"render_mode={render_mode!r} is not offered by a pool; use 'rgb_array', "
            "or tickwire.make_vec, which also takes 'human'"
        )
    if "autoreset_mode" in arguments:
        raise tickwire.InvalidRequest(
            "autoreset_mode is not offered by a pool, which resets on the step after an episode's "
            "end; use tickwire.make_vec"
        )
    arguments["num_threads"] = arguments.get("num_threads") or None
    task_id = str(task_id).removeprefix("phys2d/")
    if task_id in _CARTPOLE_IDS:
        return tickwire.VectorEnv(task_id, **arguments)
    known = list_all_envs(**{k: v for k, v in arguments.items() if k in _CONNECTION_ARGUMENTS})
    if task_id.lower() not in map(str.lower, known):
        raise tickwire.InvalidRequest(
            f"{task_id!r} is not among the ids of EnvPool's that Tickwire plays: Atari games such "
            "as 'Pong-v5', and CartPole. For any other Gymnasium id, use tickwire.make_vec"
        )
    arguments.pop("zero_discount_on_life_loss", None)  # the pool applies it
    if (arguments.get("img_width"), arguments.get("img_height")) == SCREEN_SIZE:
        arguments.pop("use_inter_area_resize", None)  # nothing is resized
    return tickwire.VectorEnv(task_id, envpool_rules=True, ram_in_info=True, **arguments)


def channels_first(observations: np.ndarray) -> np.ndarray:
    """EnvPool joins a stack of colour screens along one leading axis."""
    if observations.ndim != 5:
        return observations
    count, depth, rows, columns, colours = observations.shape
    return np.moveaxis(observations, 4, 2).reshape(count, depth * colours, rows, columns)


def _array(dtype: str, *shape: int) -> ArraySpec:
    limits = np.finfo(dtype) if dtype == "f4" else np.iinfo(dtype)
    return ArraySpec(np.dtype(dtype), list(shape), limits.min, limits.max)


def _config(envs: tickwire.VectorEnv, arguments: dict[str, Any]) -> Any:
    options, count = envs.options, arguments.get("num_envs", 1)
    seed, env_seed = arguments.get("seed", _DEFAULT_SEED), arguments.get("env_seed", [])
    assert envs.spec is not None
    common = {
        "num_envs": count,
        "batch_size": arguments.get("batch_size") or count,
        "num_threads": arguments.get("num_threads", 0),
        "max_num_players": 1,
        "thread_affinity_offset": arguments.get("thread_affinity_offset", -1),
        "seed": 0 if np.ndim(seed) else seed,
        "env_seed": [int(each) for each in (seed if np.ndim(seed) else env_seed)],
        "gym_reset_return_info": True,
        "max_episode_steps": envs.spec.max_episode_steps,
    }
    if envs.env_id in _CARTPOLE_IDS:
        return CartPoleConfig(**common, reward_threshold=envs.spec.reward_threshold or 0.0)
    width, height = options.get("screen_size") or SCREEN_SIZE
    same = ("noop_max", "episodic_life", "full_action_space", "repeat_action_probability")
    game = envs.env_id.removeprefix("ALE/").removesuffix("-v5")
    return AtariConfig(
        **common,
        **{name: options[name] for name in same},
        **{name: options.get(name, -1) for name in ("mode", "difficulty")},
        stack_num=options.get("stack") or 1,
        frame_skip=options["decision_period"],
        zero_discount_on_life_loss=bool(arguments.get("zero_discount_on_life_loss")),
        reward_clip=options["clip_reward"],
        use_fire_reset=bool(arguments.get("use_fire_reset", True)),
        img_height=height,
        img_width=width,
        task=re.sub(r"(?<=[A-Za-z])(?=[A-Z]|3D)", "_", game).lower(),
        use_inter_area_resize=bool(arguments.get("use_inter_area_resize", True)),
        gray_scale=options["observation"] == "grayscale",
    )
