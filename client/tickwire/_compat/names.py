"""Other tools' ids, keywords, reset options, seeds and actions, in Tickwire's terms.

Each gives the result that it gives there, or is refused by name. docs/migrating.md has the table.
"""

import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire import GYMNASIUM_ID
from tickwire._compat import pettingzoo_keywords
from tickwire_engine.errors import InvalidRequest

Options = dict[str, Any]
Catalogue = Callable[[str], Mapping[str, Options]]  # the server's ids that match a pattern
NO_LIMIT = 2**31 - 1

RENAMED = {
    "frame_skip": "decision_period",
    "obs_type": "observation",
    "stack_num": "stack",
    "stack_size": "stack",
    "maxpool": "max_pool",
    "use_fire_reset": "fire_reset",
    "reward_clip": "clip_reward",
    "reward_clipping": "clip_reward",
    "max_num_frames_per_episode": "max_episode_ticks",
    "grayscale": "observation",
    "gray_scale": "observation",
    "grayscale_obs": "observation",
}
# The values that Tickwire honours, and the way out for any other.
_FIXED: dict[str, tuple[tuple[Any, ...], str]] = {
    "sound_obs": ((False,), "Tickwire makes no sound; use ale-py for that"),
    "use_inter_area_resize": ((True,), "screens are always resized by area; leave it out"),
    "life_loss_info": ((False,), "use episodic_life=True, or watch info['lives']"),
    "zero_discount_on_life_loss": ((False,), "use episodic_life=True, or watch info['lives']"),
    "terminal_on_life_loss": ((False,), "use episodic_life=True, which goes on with the game"),
    "max_num_players": ((1,), "for several players, use an id such as 'atari/pong_v3'"),
    "gym_reset_return_info": ((True,), "reset always returns an info; leave it out"),
    "env_type": (("gym", "gymnasium"), "use 'gymnasium', or `tickwire serve --dm-env-rpc`"),
    "from_pixels": ((False,), "use render_mode='rgb_array' and render()"),
    "render_width": ((0,), "render() gives the game's own size; resize the picture yourself"),
    "render_height": ((0,), "render() gives the game's own size; resize the picture yourself"),
    "render_camera_id": ((-1,), "these games have one view; leave it out"),
    **dict.fromkeys(
        ("num_envs", "autoreset_mode", "batch_size", "vectorization_mode"),
        ((), "it is for a batch; use tickwire.make_vec, which also takes a batch's spec"),
    ),
    "base_path": ((), "the server takes its ROMs from ale-py; leave it out"),
}
# These change no result in the tools that they come from, either.
_WITHOUT_EFFECT = ("disable_env_checker",)
_THREAD_DEFAULTS = {"num_threads": 0, "thread_affinity_offset": -1}
_FLAGS = (
    "full_action_space",
    "sutton_barto_reward",
    "episodic_life",
    "clip_reward",
    "max_pool",
    "continuous",
)
_ENVPOOL_DEFAULTS = {
    "preset": "dqn",
    "repeat_action_probability": 0.0,
    "fire_reset": "auto",
    "max_episode_steps": 27_000,
    "max_episode_ticks": NO_LIMIT,
}
_ENVPOOL_SIDE = 84


def translate(env_id: Any, keywords: Options, catalogue: Catalogue) -> tuple[Any, Options]:
    """The id, or list of ids, and the options, as the server knows them."""
    keywords = dict(keywords)
    game = keywords.pop("game", None) or keywords.pop("task", None)
    if isinstance(env_id, list | tuple):
        found = [_translate_id(each, game, catalogue) for each in env_id]
        if any(implied != found[0][1] for _, implied in found):
            raise InvalidRequest(f"the ids {env_id} set different options; use ids of one kind")
        own_id, implied = [each for each, _ in found], found[0][1] if found else {}
    else:
        own_id, implied = _translate_id(env_id, game, catalogue)
    keywords = pettingzoo_keywords.translate(own_id, keywords)
    options = implied | _translate_keywords(keywords, "preset" in implied)
    if not options.get("continuous"):  # ale-py ignores the threshold then
        options.pop("continuous_action_threshold", None)
    _settle_step_limit(own_id, options, catalogue)
    return own_id, options


def from_spec(env_id: Any, keywords: Options) -> tuple[Any, Options]:
    """Gymnasium calls the id `id`, and takes an `EnvSpec` in its place."""
    keywords = dict(keywords)
    if env_id is None:
        env_id = keywords.pop("id", None)
    if not isinstance(env_id, EnvSpec):
        return env_id, keywords
    if env_id.additional_wrappers:
        names = ", ".join(wrapper.name for wrapper in env_id.additional_wrappers)
        raise InvalidRequest(f"the spec has wrappers ({names}); pass env.unwrapped.spec instead")
    keywords = {"max_episode_steps": env_id.max_episode_steps} | env_id.kwargs | keywords
    return (keywords.pop("env_id", None) if env_id.id == GYMNASIUM_ID else env_id.id), keywords


def steps_in(ticks: int, options: Options) -> int | None:
    """How many steps reach that tick, if every episode takes the same number."""
    period = options.get("decision_period", 1)
    if (
        not isinstance(period, int | np.integer)
        or period < 1
        or options.get("clock") == "academy"
        or options.get("decision_period_max")
        or np.any(options.get("decision_step"))
        or options.get("decide_on")
    ):
        return None
    return -(-int(ticks) // int(period))


def whole_actions(actions: Any, choices: int, *, from_the_end: bool) -> np.ndarray | None:
    """Discrete actions as integers, if they were given in another form that loses nothing.

    ale-py indexes a list with the action, so there a negative one counts `from_the_end`.
    """
    try:
        given = np.asarray(actions)
    except ValueError:
        return None
    if given.dtype.kind not in "bfiu" or not (np.abs(given.astype(float)) <= choices).all():
        return None
    whole = given.astype(np.int64)
    if (whole != given).any():
        return None
    if from_the_end:
        whole = np.where(whole < 0, whole + choices, whole)
    if whole.size == 1:  # such as a policy's output for a batch of one
        whole = whole.reshape(1)
    return None if given.dtype.kind in "iu" and np.array_equal(whole, given) else whole


def reset_seed(seed: Any) -> Any:
    """Gymnasium takes a bool for the number that it is."""
    if isinstance(seed, list | tuple):
        return [reset_seed(each) for each in seed]
    return int(seed) if isinstance(seed, bool) else seed


def pool_seed(seed: Any, env_seed: Any = None) -> Any:
    """The seed that EnvPool takes when a pool is made. It reads a negative one as unsigned."""
    if env_seed is not None and len(env_seed):
        seed = env_seed
    if isinstance(seed, list | tuple | range | np.ndarray):
        return [pool_seed(each) for each in seed]
    is_negative = isinstance(seed, int | np.integer) and -(2**31) <= seed < 0
    return int(seed) + 2**32 if is_negative else reset_seed(seed)


def reset_options(options: Mapping[str, Any] | None) -> dict[str, float]:
    """Like Gymnasium's classic environments, this takes whatever `float` takes."""
    numbers = {}
    for name, value in (options or {}).items():
        try:
            numbers[str(name)] = float(value)
        except (TypeError, ValueError):
            raise InvalidRequest(f"the reset option {name}={value!r} must be a number") from None
    return numbers


def _translate_id(env_id: Any, game: str | None, catalogue: Catalogue) -> tuple[Any, Options]:
    if not isinstance(env_id, str):
        return env_id, {}
    # The module before a colon only registers the id, which here the server has done.
    name = env_id.rpartition(":")[2]
    if game is None and (world_id := pettingzoo_keywords.own_id(name)):
        return world_id, {}
    if game is not None:
        name = _with_game(name, game)
    if match := re.fullmatch(r"(ALE/\w+)-ram-v5", name):
        return f"{match[1]}-v5", {"observation": "ram"}
    if re.fullmatch(r"\w+-v5", name) and name not in (known := catalogue(name)):
        for candidate in known:
            if candidate.lower() == f"ale/{name.lower()}":
                return candidate, dict(_ENVPOOL_DEFAULTS)
    if re.fullmatch(r"[\w/.-]{1,90}", name) and not re.search(r"-v\d+$", name):
        known = catalogue(name)
        versions = [each for each in known if re.fullmatch(rf"{re.escape(name)}-v\d+", each)]
        if versions and name not in known:
            return max(versions, key=lambda each: int(each.rpartition("-v")[2])), {}
    return name, {}


def _with_game(env_id: str, game: str) -> str:
    """`game="ms_pacman"` replaces the game and keeps the id's other settings."""
    pattern = r"(ALE/)?\w+?((?:-ram)?(?:NoFrameskip|Deterministic)?(?:-v\d)?)"
    if not (match := re.fullmatch(pattern, env_id)) or env_id.startswith("CartPole"):
        raise InvalidRequest(f"game={game!r} is for Atari and means nothing for {env_id}")
    return (match[1] or "") + str(game).title().replace("_", "") + match[2]


def _translate_keywords(keywords: Options, has_preset: bool) -> Options:
    options: Options = {}
    sources: dict[str, str] = {}

    def put(name: str, value: Any, source: str) -> None:
        if name in options and not np.array_equal(options[name], value):
            raise InvalidRequest(f"{sources[name]} and {source} both set {name}; give only one")
        options[name], sources[name] = value, source

    for name, value in keywords.items():
        if name in _FIXED:
            honoured, way_out = _FIXED[name]
            if value not in honoured:
                raise InvalidRequest(f"{name}={value!r} is not offered: {way_out}")
        elif name in _THREAD_DEFAULTS:
            if value != _THREAD_DEFAULTS[name]:
                warnings.warn(
                    f"{name}={value!r} has no effect: the server chooses its workers. "
                    "Use LocalServer(workers=...) or `tickwire serve --workers`.",
                    stacklevel=8,
                )
        elif name == "frameskip":
            # 1 only turns off the id's own skip, ahead of a wrapper's. TorchRL always passes it.
            skips_elsewhere = has_preset or any(
                keywords.get(other) is not None
                for other in ("decision_period", "frame_skip", "preset")
            )
            if not (skips_elsewhere and np.array_equal(value, 1)):
                for option, period in _periods(value).items():
                    put(option, period, name)
        elif name in ("img_width", "img_height"):
            size = [keywords.get(side, _ENVPOOL_SIDE) for side in ("img_width", "img_height")]
            put("screen_size", tuple(size), name)
        elif name not in _WITHOUT_EFFECT:
            put(RENAMED.get(name, name), _translate_value(name, value), name)
    return options


def _periods(frameskip: Any) -> Options:
    if not isinstance(frameskip, list | tuple):
        return {"decision_period": frameskip}
    if len(frameskip) != 2 or not all(isinstance(each, int | np.integer) for each in frameskip):
        raise InvalidRequest(f"frameskip={frameskip!r} must be a whole number, or a pair of them")
    low, high = frameskip
    if low >= high:
        raise InvalidRequest(f"frameskip={frameskip!r} is empty: it stops short of its upper end")
    return {"decision_period": low, "decision_period_max": high - 1}


def _translate_value(name: str, value: Any) -> Any:
    is_flag = isinstance(value, int | np.integer | np.bool_) and value in (0, 1)
    if name in ("grayscale", "gray_scale", "grayscale_obs", "use_fire_reset"):
        if not is_flag:
            raise InvalidRequest(f"{name}={value!r} must be True or False")
        if name == "use_fire_reset":
            return "auto" if value else False
        return "grayscale" if value else "rgb"
    if name == "max_num_frames_per_episode" and (value is None or np.array_equal(value, 0)):
        return NO_LIMIT
    if name in ("mode", "difficulty") and np.array_equal(value, -1):
        return None
    return bool(value) if is_flag and RENAMED.get(name, name) in _FLAGS else value


def _settle_step_limit(env_id: Any, options: Options, catalogue: Catalogue) -> None:
    """Gymnasium's -1 means no limit, and a spec's limit repeats the one that there is already."""
    steps = options.pop("max_episode_steps", None)
    if steps is None:
        return
    is_whole = isinstance(steps, int | np.integer)
    defaults = catalogue(env_id).get(env_id, {}) if isinstance(env_id, str) and is_whole else {}
    # An Atari game's limit on ticks is the emulator's, and stays beside any limit on steps.
    has_time_limit = bool(defaults) and "observation" not in defaults
    if is_whole and steps == -1:
        if has_time_limit and options.get("max_episode_ticks") is None:
            options["max_episode_ticks"] = NO_LIMIT
        return
    ticks = options.get("max_episode_ticks") or defaults.get("max_episode_ticks", NO_LIMIT)
    if not (has_time_limit and isinstance(ticks, int) and steps == steps_in(ticks, options)):
        options["max_episode_steps"] = steps
