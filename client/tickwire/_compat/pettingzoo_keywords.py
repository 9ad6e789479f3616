"""The keywords of PettingZoo's Atari environments, as Tickwire's options."""

from typing import Any

from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.atari.world_ids import WORLD_IDS

_OBSERVATIONS = {"rgb_image": "rgb", "grayscale_image": "grayscale"}
_SPELLINGS = {
    spelling: env_id
    for env_id in WORLD_IDS
    for spelling in (env_id, env_id[:-3], env_id[:-3] + "-" + env_id[-2:])
}


def own_id(env_id: str) -> str | None:
    """PettingZoo also takes "atari/pong-v3" and "atari/pong". None if it is no such id."""
    return _SPELLINGS.get(env_id)


def translate(env_id: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords of any other id stay as they are."""
    ids = env_id if isinstance(env_id, list | tuple) else [env_id]
    if not (worlds := [WORLD_IDS[name] for each in ids if (name := own_id(str(each)))]):
        return keywords
    keywords = dict(keywords)
    if isinstance(keywords.get("env_kwargs"), dict):  # which is how a command line gives them
        for name, value in keywords.pop("env_kwargs").items():
            _put(keywords, name, value, "env_kwargs")
    keywords.pop("auto_rom_install_path", None)  # the same ROMs come with ale-py
    if isinstance(kind := keywords.get("obs_type"), str):
        keywords["obs_type"] = _OBSERVATIONS.get(kind, kind)
    if (cycles := keywords.pop("max_cycles", None)) not in (None, -1):  # -1 asks for the default
        _put(keywords, "max_episode_ticks", cycles, "max_cycles")
    if given := [name for world in worlds for name in world.keywords if name in keywords]:
        if len(set(map(str, ids))) > 1:
            raise InvalidRequest(f"{given[0]} chooses one game's mode; make a batch for each game")
        _put(keywords, "mode", worlds[0].mode_for(keywords), given[0])
    return {name: value for name, value in keywords.items() if name not in given}


def _put(keywords: dict[str, Any], name: str, value: Any, source: str) -> None:
    if keywords.setdefault(name, value) != value:
        raise InvalidRequest(f"{source} and {name} both set {name}; give only one")
