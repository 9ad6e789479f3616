"""The recording file, as proto/tickwire/v1/recording.proto describes it."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tickwire import InvalidRequest
from tickwire.v1 import options, recording_pb2, tensor

FORMAT = "tickwire-recording"
VERSION = 2

_OPENING = recording_pb2.Recording(format=FORMAT).SerializeToString()
_VARINT, _LENGTH_PREFIXED = 0, 2


@dataclass(frozen=True, eq=False)
class Episode:
    """One episode of a `Recording`. Each array has an entry for every step.

    `periods` are the steps' lengths in ticks. With neither flag, its player stopped it. `delays`
    is None if each was the option `action_delay`, and `env_id` and `options` are None if they
    are the recording's.
    """

    seed: int
    actions: np.ndarray
    periods: np.ndarray
    rewards: np.ndarray
    terminated: bool
    truncated: bool
    _: KW_ONLY
    delays: np.ndarray | None = None
    env_id: str | None = None
    options: dict[str, Any] | None = None

    @property
    def score(self) -> float:
        """The sum of the rewards."""
        return float(self.rewards.sum())


@dataclass(frozen=True)
class Recording:
    """The content of a recording file. `tickwire.make(env_id, **options)` makes its environment."""

    env_id: str
    options: dict[str, Any]
    source: str
    episodes: tuple[Episode, ...]


def read(path: str | os.PathLike[str]) -> Recording:
    """Read a recording. If its last episode was cut off, warn and keep the others."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InvalidRequest(f"cannot read the recording {path}: {error.strerror}") from error
    if not data.startswith(_OPENING):
        raise InvalidRequest(
            f"{path} is not a Tickwire recording; `tickwire record` and the play page write those"
        )
    whole = max(_field_ends(data))
    try:
        message = recording_pb2.Recording.FromString(data[:whole])
        if message.version > VERSION:
            raise InvalidRequest(
                f"{path} has format version {message.version}, and this Tickwire reads up to "
                f"{VERSION}; upgrade Tickwire"
            )
        if not message.HasField("options"):
            raise DecodeError("it ends before its options")
        recorded_options = options.from_message(message.options)
        episodes = tuple(map(_from_message, message.episodes))
    except InvalidRequest:
        raise
    except (DecodeError, ValueError) as error:
        raise InvalidRequest(f"the recording {path} is damaged: {error}") from error
    if whole < len(data):
        warnings.warn(
            f"{path} ends in an incomplete episode, which is left out; "
            f"the {len(episodes)} before it are whole",
            stacklevel=2,
        )
    return Recording(message.env_id, recorded_options, message.source, episodes)


def encode_header(env_id: str, effective_options: dict[str, Any], source: str) -> bytes:
    return recording_pb2.Recording(
        format=FORMAT,
        version=VERSION,
        env_id=env_id,
        options=options.to_message(effective_options),
        source=source,
    ).SerializeToString()


def encode_episode(episode: Episode) -> bytes:
    """The bytes to append to a file."""
    recording = recording_pb2.Recording()
    message = recording.episodes.add(
        seed=episode.seed,
        periods=episode.periods.tolist(),
        rewards=episode.rewards.tolist(),
        terminated=episode.terminated,
        truncated=episode.truncated,
        delays=None if episode.delays is None else episode.delays.tolist(),
        env_id=episode.env_id,
        options=None if episode.options is None else options.to_message(episode.options),
    )
    if episode.actions.dtype.kind == "f":
        tensor.pack(episode.actions, message.action_tensor)
    else:
        message.actions.extend(episode.actions.tolist())
    return recording.SerializeToString()


def _from_message(message: recording_pb2.Episode) -> Episode:
    if message.HasField("action_tensor"):
        actions = np.array(tensor.unpack(message.action_tensor), ndmin=1)
    else:
        actions = np.array(message.actions, np.int64)
    if not 0 < len(actions) == len(message.periods) == len(message.rewards):
        raise DecodeError(
            f"the episode with seed {message.seed} has {len(actions)} actions, "
            f"{len(message.periods)} periods and {len(message.rewards)} rewards"
        )
    if len(message.delays) not in (0, len(actions)):
        raise DecodeError(
            f"the episode with seed {message.seed} has {len(actions)} actions and "
            f"{len(message.delays)} delays"
        )
    return Episode(
        message.seed,
        actions,
        np.array(message.periods, np.int64),
        np.array(message.rewards, np.float64),
        message.terminated,
        message.truncated,
        delays=np.array(message.delays, np.int64) if message.delays else None,
        env_id=message.env_id or None,
        options=options.from_message(message.options) if message.HasField("options") else None,
    )


def _field_ends(data: bytes) -> Iterator[int]:
    """Where each whole top-level field ends. Protobuf itself parses all or nothing."""
    position = 0
    try:
        while position < len(data):
            tag, position = _varint(data, position)
            if tag < 8 or tag & 7 not in (_VARINT, _LENGTH_PREFIXED):
                # No interruption does this, so leave it to the parser to refuse.
                yield len(data)
                return
            value, position = _varint(data, position)
            if tag & 7 == _LENGTH_PREFIXED:
                position += value
            if position <= len(data):
                yield position
    except IndexError:
        return


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value, position
