"""Writes ML-Agents' demonstration files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from google.protobuf.message import Message

import tickwire
from tickwire import recording
from tickwire.mlagents import _protocol_pb2 as protocol
from tickwire.mlagents._behavior import Behavior
from tickwire.sweep._batches import unbatched
from tickwire.v1 import varint

_VERSION = 1
_SUMMARY_BYTES = 33  # the space that the format leaves for the summary and its length


def write_demo(
    recording_path: str | os.PathLike[str], demo_path: str | os.PathLike[str], **overrides: Any
) -> None:
    """Replays a recording into a new `.demo` file, for behavioural cloning and GAIL.

    `overrides` are those of `tickwire.recording.Replay`. The trainer needs the observations
    that it will be shown, so give the same screen and stack options as to `tickwire mlagents`.
    """
    path = Path(demo_path)
    if path.suffix != ".demo":
        raise tickwire.InvalidRequest(f"{path} must end in .demo, or the trainer will not read it")
    with recording.Replay(recording_path, **overrides) as replay:
        if not len(replay):
            raise tickwire.InvalidRequest(f"{recording_path} has no episodes; record one first")
        try:
            file = path.open("xb")
        except OSError as error:
            raise tickwire.InvalidRequest(
                f"cannot create {path}: {error.strerror}; choose another path"
            ) from None
        try:
            with file:
                _write_episodes(replay, file)
        except BaseException:
            path.unlink()
            raise


def _write_episodes(replay: recording.Replay, file: Any) -> None:
    behavior = Behavior(replay.env)
    summary = protocol.DemoSummary(version=_VERSION, name="Tickwire", num_episodes=len(replay))
    total_reward = 0.0
    file.seek(_SUMMARY_BYTES)
    _write(behavior.spec(behavior.name_of(0)), file)
    for trajectory in replay:
        total_reward += float(trajectory.rewards.sum())
        for step in _steps(trajectory, behavior):
            _write(step, file)
            summary.num_steps += 1
    summary.mean_reward = total_reward / len(replay)
    file.seek(0)
    _write(summary, file)


def _steps(trajectory: recording.Trajectory, behavior: Behavior) -> Iterator[protocol.DemoStep]:
    rewards = [0.0, *trajectory.rewards.tolist()]
    # The trainer wants an action beside the final observation too, so the last one repeats.
    actions = [*trajectory.actions, trajectory.actions[-1]]
    for index, observation in enumerate(unbatched(trajectory.observations)):
        is_last = index == len(trajectory.actions)
        flags = is_last and trajectory.terminated, is_last and trajectory.truncated
        yield protocol.DemoStep(
            step=behavior.agent_step(trajectory.player, observation, rewards[index], *flags),
            action=behavior.write_action(actions[index]),
        )


def _write(message: Message, file: IO[bytes]) -> None:
    data = message.SerializeToString()
    file.write(varint.encode(len(data)) + data)
