"""Encodes and reads the recording file, as proto/tickwire/v1/recording.proto describes it."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tickwire import InvalidRequest
from tickwire.recording._episode import (
    Assignment,
    Episode,
    Recording,
    actions_as_played,
    joined_actions,
)
from tickwire.v1 import options, recording_pb2, tensor, values

FORMAT = "tickwire-recording"
VERSION = 3

_OPENING = recording_pb2.Recording(format=FORMAT).SerializeToString()
_VARINT, _LENGTH_PREFIXED = 0, 2
_EPISODE_TAG = recording_pb2.Recording.EPISODES_FIELD_NUMBER << 3 | _LENGTH_PREFIXED
_LONGEST_VARINT = 10
# The search for whole episodes among damaged bytes parses at most this many times the file's size.
_SEARCH_FACTOR = 1000


def encode_header(env_id: str, effective_options: dict[str, Any], source: str) -> bytes:
    return recording_pb2.Recording(
        format=FORMAT,
        version=VERSION,
        env_id=env_id,
        options=options.to_message(effective_options),
        source=source,
    ).SerializeToString()


def encode_options(effective_options: dict[str, Any]) -> bytes:
    """Equal options give equal bytes. A constructor's keywords may hold arrays, which `==` cannot
    compare."""
    return options.to_message(effective_options).SerializeToString(deterministic=True)


def encode_episodes(world: Sequence[Episode]) -> bytes:
    """The bytes to append to a file, for one agent's episode or those of a world's players."""
    recording, first = recording_pb2.Recording(), world[0]
    message = recording.episodes.add(
        seed=first.seed,
        env_id=first.env_id,
        options=None if first.options is None else options.to_message(first.options),
        reset_options=values.to_message(first.reset_options) if first.reset_options else None,
        is_whole=True,
    )
    for step, name, value in first.assignments:
        tensor.pack(value, message.assignments.add(step=step, name=name).value)
    _put_steps(first, message)
    for episode in world[1:]:
        _put_steps(episode, message.other_players.add())
    return recording.SerializeToString(deterministic=True)


def read(path: str | os.PathLike[str]) -> Recording:
    """Read a recording. If parts of it are damaged, warn and keep every whole episode."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InvalidRequest(f"cannot read the recording {path}: {error.strerror}") from error
    if not data.startswith(_OPENING):
        raise InvalidRequest(
            f"{path} is not a Tickwire recording; `tickwire record` and the play page write those"
        )
    start = _end_of_header(data)
    try:
        header = recording_pb2.Recording.FromString(data[:start])
        if header.version <= VERSION and not header.HasField("options"):
            raise ValueError("it ends before its options")
        recorded_options = options.from_message(header.options) if header.version <= VERSION else {}
    except (DecodeError, ValueError) as error:
        raise InvalidRequest(f"the recording {path} is damaged: {error}") from error
    if header.version > VERSION:
        raise InvalidRequest(
            f"{path} has format version {header.version}, and this Tickwire reads up to "
            f"{VERSION}; upgrade Tickwire"
        )
    episodes, damage = _read_episodes(data, start, header.version)
    if damage:
        more = f", as are {len(damage) - 1} more part(s)" * (len(damage) > 1)
        warnings.warn(
            f"{path} is damaged: {damage[0]}. That part is left out{more}; "
            f"{len(episodes)} episode(s) are whole",
            stacklevel=2,
        )
    return Recording(header.env_id, recorded_options, header.source, episodes, damage)


def _end_of_header(data: bytes) -> int:
    position = 0
    while position < len(data) and 0 < data[position] < _EPISODE_TAG:
        wire_type, (value, end) = data[position] & 7, _varint(data, position + 1)
        end += value * (wire_type == _LENGTH_PREFIXED)
        if wire_type not in (_VARINT, _LENGTH_PREFIXED) or end > len(data):
            break
        position = end
    return position


def _read_episodes(
    data: bytes, position: int, version: int
) -> tuple[tuple[Episode, ...], tuple[str, ...]]:
    """Protobuf parses all or nothing, so each episode is given to it alone."""
    episodes: list[Episode] = []
    damage: list[tuple[int, int, int, str]] = []  # the start, end, episodes before it, and cause
    budget, view = _SEARCH_FACTOR * len(data), memoryview(data)
    while position < len(data):
        length, start = _varint(data, position + 1)
        try:
            if data[position] != _EPISODE_TAG:
                raise ValueError("no episode")
            if start + length > len(data):
                raise ValueError("an incomplete episode")
            budget -= length
            episodes += _decode(view[start : start + length], version)
            position = start + length
        except ValueError as error:
            found = data.find(_EPISODE_TAG, position + 1) if budget > 0 else -1
            end = len(data) if found < 0 else found
            if damage and damage[-1][1] == position:
                damage[-1] = damage[-1][0], end, *damage[-1][2:]
            else:
                damage.append((position, end, len(episodes), str(error)))
            position = end
    return tuple(episodes), tuple(
        f"bytes {start:,} to {end:,}, after {count} whole episode(s), hold {cause}"
        for start, end, count, cause in damage
    )


def _decode(data: memoryview, version: int) -> list[Episode]:
    """Raises ValueError, with a description of what the bytes hold instead."""
    try:
        message = recording_pb2.Episode.FromString(bytes(data))
    except DecodeError:
        raise ValueError("an incomplete episode") from None
    if len(UnknownFieldSet(message)) or (version >= 3 and not message.is_whole):
        raise ValueError("an incomplete episode")
    try:
        reset_options = values.from_message(message.reset_options)
        if not isinstance(reset_options, dict | None):
            raise ValueError("its reset options are not a dictionary")
        shared: dict[str, Any] = {
            "seed": message.seed,
            "env_id": message.env_id or None,
            "options": options.from_message(message.options) or None,
            "reset_options": reset_options,
            "assignments": tuple(
                Assignment(each.step, each.name, tensor.unpack(each.value))
                for each in message.assignments
            ),
        }
        players = enumerate((message, *message.other_players))
        world = tuple(_with_steps(each, player=player, **shared) for player, each in players)
        if not (played := [each for each in world if len(each.periods)]):
            raise ValueError("it has no steps")
    except ValueError as error:
        raise ValueError(f"a faulty episode with seed {message.seed}: {error}") from None
    return played if len(world) == 1 else [replace(each, world=world) for each in played]


def _put_steps(episode: Episode, message: recording_pb2.Episode) -> None:
    if episode.action_types:
        for run in actions_as_played(episode):
            tensor.pack(run, message.action_runs.add())
    elif episode.actions.dtype == np.int32 and episode.actions.ndim == 1:
        message.actions.extend(episode.actions.tolist())
    else:
        tensor.pack(episode.actions, message.action_tensor)
    message.periods.extend(episode.periods.tolist())
    message.rewards.extend(episode.rewards.tolist())
    message.delays.extend([] if episode.delays is None else episode.delays.tolist())
    message.terminated, message.truncated = episode.terminated, episode.truncated
    if episode.observation_digest is not None:
        message.observation_digest = episode.observation_digest
    if episode.unfinished_step is not None:
        message.unfinished_action, message.unfinished_delay = episode.unfinished_step


def _with_steps(message: recording_pb2.Episode, **shared: Any) -> Episode:
    tensors = [message.action_tensor] if message.HasField("action_tensor") else message.action_runs
    runs = [np.array(tensor.unpack(each), ndmin=1) for each in tensors]
    try:
        played = joined_actions(runs or [np.array(message.actions, np.int64)])
    except TypeError:
        raise ValueError("its actions have types that do not go together") from None
    actions, steps = played["actions"], len(message.periods)
    if not len(actions) == steps == len(message.rewards) == (len(message.delays) or steps):
        raise ValueError(
            f"it has {len(actions)} actions, {steps} periods, {len(message.rewards)} rewards and "
            f"{len(message.delays)} delays"
        )
    has_digest, is_unfinished = map(message.HasField, ("observation_digest", "unfinished_action"))
    unfinished = message.unfinished_action, message.unfinished_delay
    return Episode(
        **played,
        periods=np.array(message.periods, np.int64),
        rewards=np.array(message.rewards, np.float64),
        terminated=message.terminated,
        truncated=message.truncated,
        delays=np.array(message.delays, np.int64) if message.delays else None,
        observation_digest=message.observation_digest if has_digest else None,
        unfinished_step=unfinished if is_unfinished else None,
        **shared,
    )


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """Its value and its end. If it is cut off, that end lies beyond the data."""
    value = 0
    for index, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    return value, len(data) + 1
