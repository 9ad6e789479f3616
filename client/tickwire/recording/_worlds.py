"""Replays an episode of a game for several players, who may each decide at their own rate."""

from collections.abc import Iterator

import tickwire
from tickwire.recording._episode import Episode, add_to_digest
from tickwire.recording._playback import Mismatch, Moment, check_digest, check_step
from tickwire_engine.checks import MAX_PERIOD


def checked_moments_of_player(envs: tickwire.VectorEnv, episode: Episode) -> Iterator[Moment]:
    """Plays the whole world on `envs`, which is one world without autoreset."""
    if envs.num_envs != len(episode.world):
        raise Mismatch(f"it has {envs.num_envs} players, recorded as {len(episode.world)}")
    envs.async_reset(episode.seed)
    answered, digest = [0] * envs.num_envs, 0
    while True:
        *columns, infos = envs.recv()
        answers = []
        for at, player in enumerate(infos["env_id"].tolist()):
            observation, reward, terminated, truncated = (column[at] for column in columns)
            own, step = episode.world[player], answered[player]
            info = {
                key: values.item(at) if values.ndim == 1 else values[at]
                for key, values in infos.items()
                if not key.startswith("_") and key != "env_id"
            }
            if step > len(own.periods):
                raise Mismatch(f"player {player} has more steps than were recorded")
            if step:
                check_step(own, step - 1, (observation, reward, terminated, truncated, info))
            if player == episode.player:
                digest = add_to_digest(digest, observation)
                yield observation, info
                if step == len(own.periods):
                    check_digest(episode, digest)
                    return
            if not (terminated or truncated):
                answers.append((player, *_answer(own, step)))
                answered[player] += 1
        if not answers:
            raise Mismatch("it ends sooner than was recorded")
        players, actions, periods, delays = map(list, zip(*answers, strict=True))
        envs.send(actions, players, periods, delays)


def _answer(episode: Episode, step: int) -> tuple[int, int, int]:
    """The action, period and delay of a player's step."""
    assert episode.delays is not None
    if step < len(episode.periods):
        return episode.actions[step], max(1, episode.periods[step]), episode.delays[step]
    # The recording stopped before this step ended. If it had not even begun, the world has reached
    # the recording's last tick, and is not played on.
    action, delay = episode.unfinished_step or (0, 0)
    return action, MAX_PERIOD, delay
