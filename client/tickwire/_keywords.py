"""The keywords of `make` and `make_vec`, for type checkers. The options come from the engine."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from tickwire._remote.connection import Address
from tickwire._remote.endpoint import Tls
from tickwire_engine.options import Observation, Options, Ticks


class OtherToolsKeywords(TypedDict, total=False):
    """Those of ale-py, EnvPool and Gymnasium's wrappers, which `_compat/names.py` translates."""

    frameskip: int | Sequence[int]
    frame_skip: Ticks
    obs_type: Observation | Literal["rgb_image", "grayscale_image"]
    grayscale: bool
    gray_scale: bool
    grayscale_obs: bool
    img_width: int
    img_height: int
    maxpool: bool
    stack_num: int
    stack_size: int
    use_fire_reset: bool
    reward_clip: bool
    reward_clipping: bool
    max_num_frames_per_episode: int | None
    game: str
    task: str
    seed: int | Sequence[int] | None
    env_seed: Sequence[int]
    reward_threshold: float | None
    disable_env_checker: bool | None


class WorldKeywords(TypedDict, total=False):
    """Those of a seat in a named world, and then PettingZoo's, with its spelling."""

    world: str | None
    player: str | None
    patience: float | None

    max_cycles: int
    num_players: int
    game_version: str
    guided_missile: bool
    is_invisible: bool
    billiard_hit: bool
    has_maze: bool
    visibilty_level: int
    moving_shields: bool
    zigzaging_bombs: bool
    fast_bomb: bool
    invisible_invaders: bool
    alternating_control: bool


class EnvKeywords(Options, OtherToolsKeywords, WorldKeywords, total=False):
    """What `Env` and `VectorEnv` take beside their named parameters."""


class MakeKeywords(EnvKeywords, total=False):
    """See `Env`."""

    id: str | EnvSpec
    render_mode: str | None
    address: Address
    timeout: float
    token: str | None
    tls: Tls
    wire: Literal["auto", "full", "newest", "delta"]
    name: str | None
    num_threads: int | None


class MakeVecKeywords(MakeKeywords, total=False):
    """See `VectorEnv` and `gymnasium.make_vec`."""

    autoreset_mode: AutoresetMode | str
    batch_size: int | None
    vector_kwargs: Mapping[str, Any] | None
    wrappers: Sequence[Callable[[Any], gymnasium.Env[Any, Any]]] | None
