"""The true scores of the games that a trainer played, from playing them again on the originals."""

import copy

import gymnasium

import tests.reference  # noqa: F401  (registers ale-py's ids)
from tickwire_engine.batch import Batch
from tickwire_engine.commands import Reset, Step

# Random play soon ends a game of Asterix. It has three lives, scores in fifties, and has no FIRE.
GAME, PERIOD = "AsterixNoFrameskip-v4", 4


def note_commands(monkeypatch):
    """Returns a dictionary that will hold each in-process batch's resets and steps."""
    played, start = {}, Batch.start

    def noting(batch, command):
        if isinstance(command, Reset | Step):  # a copy, since a trainer may use its array again
            played.setdefault(batch, []).append(copy.deepcopy(command))
        return start(batch, command)

    monkeypatch.setattr(Batch, "start", noting)
    return played


def scores(commands):
    """The finished games of one agent with the DQN preset, episodic lives and same-step resets."""
    from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv

    statistics = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(GAME))
    env = EpisodicLifeEnv(gymnasium.wrappers.AtariPreprocessing(statistics))
    for command in commands:
        if isinstance(command, Reset):
            env.was_real_done = True  # the scripts' resets have seeds, and so start new games
            env.reset(seed=command.seeds[0])
        elif any(env.step(command.actions[0])[2:4]):
            env.reset()
    return list(statistics.return_queue)


def pool_scores(commands, agent=0, *, episodic_life=True):
    """The finished games of a pool's agent. With `noop_max=1`, one no-op opens each episode."""
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(GAME))
    env.reset(seed=0)  # without sticky actions, the seed changes nothing
    is_over, has_ended, lives = True, False, 0
    for command in commands:
        if isinstance(command, Reset) or has_ended:
            if isinstance(command, Reset) or is_over:
                env.reset()
            lives, has_ended = env.step(0)[4]["lives"], False
            continue
        for _ in range(PERIOD):
            _, _, is_over, _, info = env.step(command.actions[agent])
            if is_over:
                break
        has_ended = is_over or (episodic_life and info["lives"] < lives)
    return list(env.return_queue)


def world_scores(env, commands):
    """Each player's score in each finished game of PettingZoo's `env`, with same-step resets."""
    (opening, *steps), games = commands, []
    env.reset(seed=opening.seeds[0])
    score = dict.fromkeys(env.agents, 0)
    for step in steps:
        for _ in range(PERIOD):
            rewards = env.step(dict(zip(score, step.actions, strict=True)))[1]
            score = {player: score[player] + rewards[player] for player in score}
            if not env.agents:
                games.append(list(score.values()))
                env.reset()
                score = dict.fromkeys(env.agents, 0)
                break
    return games
