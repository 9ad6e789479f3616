"""The true scores of the games that a trainer played, from playing them again on the originals."""

import gymnasium
from stable_baselines3.common import atari_wrappers

import tests.reference  # noqa: F401  (registers ale-py's ids)
from tests.client.worlds.referee import referee as pettingzoo_env
from tickwire_engine.batch import Batch
from tickwire_engine.commands import Reset, Step


def note_commands(monkeypatch):
    """Returns a dictionary that will hold, for each batch in this process, what it was asked."""
    played, start = {}, Batch.start

    def noting(batch, command):
        if isinstance(command, Step):  # a trainer may use its array again
            command = command._replace(actions=command.actions.copy())
        played.setdefault(batch, []).append((batch.spec.autoreset, command))
        return start(batch, command)

    monkeypatch.setattr(Batch, "start", noting)
    return played


def scores(env_id, commands, *, episodic_life):
    """Of the finished games of a batch of one agent, in a game that has no FIRE to press."""
    env = statistics = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(env_id))
    env = gymnasium.wrappers.AtariPreprocessing(env)
    env = atari_wrappers.EpisodicLifeEnv(env) if episodic_life else env
    assert "FIRE" not in env.unwrapped.get_action_meanings()
    has_ended = False
    for autoreset, command in commands:
        if isinstance(command, Reset):
            env.reset(seed=None if command.seeds is None else command.seeds[0])
            has_ended = False
        elif isinstance(command, Step):
            if has_ended:
                env.reset()
                has_ended = False
                if autoreset == "next_step":
                    continue
            has_ended = any(env.step(command.actions[0])[2:4])
    return list(statistics.return_queue)


def world_scores(env_id, commands):
    """Each player's score in each finished game of one world, at period 4 with same-step resets."""
    env, games = pettingzoo_env(env_id, obs_type="ram"), []
    (_, opening), *steps = commands
    env.reset(seed=opening.seeds[0])
    score = dict.fromkeys(env.agents, 0)
    for _, step in steps:
        for _ in range(4):
            rewards = env.step(dict(zip(score, step.actions, strict=True)))[1]
            score = {player: score[player] + rewards[player] for player in score}
            if not env.agents:
                games.append(list(score.values()))
                env.reset()
                score = dict.fromkeys(env.agents, 0)
                break
    return games
