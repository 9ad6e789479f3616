"""Export to Minari, the Farama Foundation's format for offline learning."""

import dataclasses
import importlib.util
import os
import re
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

import tickwire
from tickwire.recording._episode import Recording
from tickwire.recording._playback import Trajectory
from tickwire.recording._replay import Replay
from tickwire_engine.simulations.cartpole import CONSTANTS


def write_minari(
    recording: Recording | str | os.PathLike[str], dataset_id: str, **arguments: Any
) -> Path:
    """Replay a recording into a new local Minari dataset, and return the dataset's folder.

    `arguments` are those of `Replay`. Screens are stored without loss.
    """
    if not all(map(importlib.util.find_spec, ("minari", "h5py"))):
        raise tickwire.TickwireError(
            "exporting to Minari needs the extra `minari`: install Tickwire with it"
        )
    import minari
    from minari.storage import get_dataset_path

    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id):
        raise tickwire.InvalidRequest(
            f"{dataset_id!r} is not a Minari dataset id; use NAME-vN or NAMESPACE/NAME-vN, "
            "such as cartpole/scripted-v0"
        )
    folder = Path(get_dataset_path(dataset_id))
    if folder.exists():
        raise tickwire.InvalidRequest(
            f"the Minari dataset {dataset_id} exists already, in {folder}; use another version"
        )
    with Replay(recording, **arguments) as replay:
        if not len(replay):
            raise tickwire.InvalidRequest("the recording has no episode to export")
        episodes = replay.recording.episodes
        games = list(dict.fromkeys(each.env_id or replay.env.env_id for each in episodes))
        is_one_env = games == [replay.env.env_id] and not episodes[0].world
        is_one_env &= not any(a.name in CONSTANTS for each in episodes for a in each.assignments)
        description = f"A Tickwire recording of {', '.join(games)}."
        if replay.merge:
            description += (
                f" Where infos['merged'] is true, a step had several actions, and the "
                f"{replay.merge} stands for them."
            )
        try:
            with warnings.catch_warnings():
                # Minari asks for an author and a link, which a recording does not hold.
                warnings.filterwarnings("ignore", "`.*` is set to None")
                warnings.filterwarnings("ignore", "env_spec is None")
                dataset = minari.create_dataset_from_buffers(
                    dataset_id,
                    [],
                    env=_spec(replay.env) if is_one_env else None,
                    observation_space=replay.observation_space,
                    action_space=replay.action_space,
                    algorithm_name=replay.recording.source,
                    description=description,
                    data_format="hdf5",
                    jpeg_encoding=False,
                )
            # One episode at a time: an Atari game's screens can fill gigabytes.
            for trajectory in replay:
                dataset.update_dataset_from_buffer([_buffer(trajectory)])
            dataset.storage.update_episode_metadata(
                {"env_id": each.env_id or replay.env.env_id} for each in episodes
            )
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return folder


def _spec(env: tickwire.Env) -> EnvSpec:
    """Minari's `recover_environment` makes it again from this, which names no server or token."""
    assert env.spec is not None
    return dataclasses.replace(env.spec, kwargs={"env_id": env.env_id, **env.options})


def _buffer(trajectory: Trajectory) -> Any:
    from minari.data_collector import EpisodeBuffer

    last = np.arange(len(trajectory.periods)) == len(trajectory.periods) - 1
    infos = _columns([info | {"tick_rewards": None} for info in trajectory.infos])
    if "tick_rewards" in trajectory.infos[-1]:
        infos["tick_rewards"] = np.zeros((len(trajectory.infos), trajectory.periods.max()))
        for row, info in zip(infos["tick_rewards"][1:], trajectory.infos[1:], strict=True):
            row[: len(info["tick_rewards"])] = info["tick_rewards"]
    infos["delay"] = np.array([0, *trajectory.delays])
    if trajectory.merge:
        infos["merged"] = np.array([False, *trajectory.merged])
    return EpisodeBuffer(
        seed=trajectory.seed,
        observations=trajectory.observations,
        actions=trajectory.actions,
        rewards=trajectory.rewards,
        terminations=last & trajectory.terminated,
        truncations=last & trajectory.truncated,
        infos=infos,
    )


def _columns(infos: list[dict[Any, Any]]) -> dict[str, Any]:
    """An array for each key that holds numbers of one shape. Minari can store no others.

    If some infos lack the key, their entries are zero, and `_KEY` marks the rest, as in Gymnasium.
    """
    columns: dict[str, Any] = {}
    for key in {key: None for info in infos for key in info if isinstance(key, str)}:
        has_key = np.array([key in info for info in infos])
        given = [info[key] for info in infos if key in info]
        if all(isinstance(each, dict) for each in given):
            columns[key] = _columns([info.get(key, {}) for info in infos])
            continue
        try:
            values = np.array(given)
        except ValueError:  # their shapes differ
            continue
        if values.dtype.kind in "biuf":
            columns[key] = np.zeros((len(infos), *values.shape[1:]), values.dtype)
            columns[key][has_key] = values
            if not has_key.all():
                columns[f"_{key}"] = has_key
    return columns
