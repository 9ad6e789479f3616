"""Other tools' ids, keywords, reset options, seeds and actions, in Tickwire's terms.

Each gives the result that it gives there, or is refused by name. docs/migrating.md has the table.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire._compat import pettingzoo_keywords
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.options import HOSTED, checked

Options = dict[str, Any]
Catalogue = Callable[[str], Mapping[str, Options]]  # the ids that match a pattern
NO_LIMIT = 2**31 - 1
ENTRY_POINT = "tickwire:Env"
# A spec gives a limit on ticks in steps, for other tools to read. This keyword has that number, so
# that a `max_episode_steps` which only repeats it is not taken for a new limit.
STEPS_IN_TICK_LIMIT = "steps_in_tick_limit"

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
    "base_path": ((), "the ROMs come with ale-py; leave it out"),
}
# These change no result in the tools that they come from, either.
_WITHOUT_EFFECT = ("disable_env_checker", "thread_affinity_offset")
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
# A hosted environment's constructor gets every other keyword, as it would from `gymnasium.make`.
_OURS_WHEN_HOSTED = frozenset(
    (
        *HOSTED,
        *("preset", "frameskip", "stack_num", "stack_size", "disable_env_checker"),
        *("thread_affinity_offset", "gym_reset_return_info", "env_type", "max_num_players"),
        *("num_envs", "autoreset_mode", "batch_size", "vectorization_mode"),
    )
)


class InvalidMake(InvalidRequest, gymnasium.error.Error):
    """A refusal that other tools catch as Gymnasium's, as RLlib does when it first tries an id."""


def translate(env_id: Any, keywords: Options, catalogue: Catalogue) -> tuple[Any, Options]:
    """The id, or list of ids, and the options, as the engine knows them."""
    keywords = dict(keywords)
    repeated_limit = keywords.pop(STEPS_IN_TICK_LIMIT, None)
    if not _OURS_WHEN_HOSTED.issuperset(keywords) and _is_hosted(env_id, keywords, catalogue):
        keywords = _with_constructor_keywords(keywords)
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
    steps = options.pop("max_episode_steps", None)
    if steps is not None and not np.array_equal(steps, repeated_limit):
        options["max_episode_steps"] = NO_LIMIT if np.array_equal(steps, -1) else steps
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
    own = dict(env_id.kwargs)
    if keywords.get("max_episode_steps") is not None:
        own.pop(STEPS_IN_TICK_LIMIT, None)
    if env_id.max_episode_steps != own.get(STEPS_IN_TICK_LIMIT) and env_id.max_episode_steps:
        own["max_episode_steps"] = env_id.max_episode_steps
    keywords = own | keywords
    game = keywords.pop("env_id", None) if env_id.entry_point == ENTRY_POINT else env_id.id
    return game, keywords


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
    if isinstance(seed, range) and min(seed.start, seed.stop) >= 0:
        return seed  # its length has not been checked yet
    if isinstance(seed, list | tuple | range | np.ndarray):
        return [pool_seed(each) for each in seed]
    is_negative = isinstance(seed, int | np.integer) and -(2**31) <= seed < 0
    return int(seed) + 2**32 if is_negative else reset_seed(seed)


def _is_hosted(env_id: Any, keywords: Options, catalogue: Catalogue) -> bool:
    """An unknown id counts as hosted, so that it is refused for itself and not for a keyword."""
    first = env_id[0] if isinstance(env_id, list | tuple) and env_id else env_id
    if not isinstance(first, str):
        return False
    name, _ = _translate_id(first, None, catalogue)
    defaults = catalogue(name[:100]).get(name)
    return "env_kwargs" in defaults if defaults else keywords.keys().isdisjoint(("game", "task"))


def _with_constructor_keywords(keywords: Options) -> Options:
    ours = {name: value for name, value in keywords.items() if name in _OURS_WHEN_HOSTED}
    theirs = {name: value for name, value in keywords.items() if name not in ours}
    named = checked({"env_kwargs": ours.get("env_kwargs")}).get("env_kwargs", {})
    return ours | {"env_kwargs": named | theirs}


def _translate_id(env_id: Any, game: str | None, catalogue: Catalogue) -> tuple[Any, Options]:
    if not isinstance(env_id, str):
        return env_id, {}
    if ":" in env_id and env_id in catalogue(env_id):
        return env_id, {}
    # The module before a colon only registers the id, which a server or Tickwire has already.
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
        elif name == "frameskip":
            # 1 only turns off the id's own skip, ahead of a wrapper's. TorchRL always passes it.
            skips_elsewhere = has_preset or any(
                keywords.get(other) is not None
                for other in ("decision_period", "frame_skip", "preset")
            )
            if value is not None and not (skips_elsewhere and np.array_equal(value, 1)):
                for option, period in _periods(value).items():
                    put(option, period, name)
        elif name in ("img_width", "img_height"):
            size = [keywords.get(side, _ENVPOOL_SIDE) for side in ("img_width", "img_height")]
            put("screen_size", tuple(size), name)
        elif name not in _WITHOUT_EFFECT:
            put(RENAMED.get(name, name), _translate_value(name, value), name)
    return options


def _periods(frameskip: Any) -> Options:
    each = frameskip if isinstance(frameskip, list | tuple) else [frameskip]
    if len(each) == 1 + (each is frameskip) and all(isinstance(n, int | np.integer) for n in each):
        if len(each) == 1 and frameskip > 0:
            return {"decision_period": frameskip}
        if 0 < each[0] < each[-1]:
            return {"decision_period": each[0], "decision_period_max": each[1] - 1}
    raise InvalidMake(
        f"frameskip={frameskip!r} must be a whole number above 0, or a pair such as (2, 5) for "
        "skips of 2 to 4"
    )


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
