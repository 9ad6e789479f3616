"""Scripted players for named worlds, and the same match played as one batch in this process."""

import json
import random
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import tickwire
from tests.reference import digest
from tickwire_engine.simulations.atari.world_ids import PLAYER_NAMES

TIMING = {
    "decision_period": 1,
    "decision_step": 0,
    "action_delay": 0,
    "act_between_decisions": True,
}
COMPARED = ("ticks", "episode_ticks", "first", "lives", "game_score", "raw_reward", "player")


def together(*calls):
    """Runs calls that wait for one another, and returns their results."""
    with ThreadPoolExecutor(len(calls)) as pool:
        return [each.result() for each in [pool.submit(call) for call in calls]]


def policy(player, info):
    """It depends on the console's whole memory, so that any difference grows."""
    return (zlib.crc32(info["ram"].tobytes()) + player) % 6


def line(observation, reward, terminated, truncated, info):
    flags = np.array([terminated, truncated])
    return digest(observation, float(reward), flags, [float(info[key]) for key in COMPARED])


def play_seat(address, env_id, player, options, seed, episodes, after_step=lambda: None):
    """Returns a line for each of this player's decisions and endings."""
    seat = {"world": "match", "player": PLAYER_NAMES[player], "ram_in_info": True}
    lines = []
    with tickwire.make(env_id, address=address, **seat, **options) as env:
        for episode in range(episodes):
            observation, info = env.reset(seed=None if episode else seed)
            step = observation, 0, False, False, info
            lines.append(line(*step))
            while not (step[2] or step[3]):
                after_step()
                step = env.step(policy(player, step[4]))
                assert not (step[4]["left"] or step[4]["missed"])
                lines.append(line(*step))
    return lines


def play_batch(env_id, player, seats, seed, episodes):
    """That player's lines, where every player has its sensor. `seats` has each one's options."""
    timing = {name: [each.get(name, usual) for each in seats] for name, usual in TIMING.items()}
    options = {k: v for k, v in (seats[player] | timing).items() if k != "wire"}
    lines = []
    with tickwire.make_vec(env_id, autoreset_mode="Disabled", ram_in_info=True, **options) as envs:
        for episode in range(episodes):
            envs.async_reset(seed=None if episode else seed)
            playing = set(range(len(seats)))
            while playing:
                *columns, info = envs.recv()
                actions = {}
                for row, agent in enumerate(info["env_id"].tolist()):
                    own = {key: values[row] for key, values in info.items()}
                    if agent == player:
                        lines.append(line(*(column[row] for column in columns), own))
                    if columns[2][row] or columns[3][row]:
                        playing.remove(agent)
                    else:
                        actions[agent] = policy(agent, own)
                if actions:
                    envs.send(list(actions.values()), list(actions))
    return lines


if __name__ == "__main__":  # one player in a process of its own, which pauses at random
    dice = random.Random(sys.argv[1])

    def dawdle():
        print(flush=True)
        time.sleep(dice.choice([0, 0, 0, 0.002, 0.01]))

    print(json.dumps(play_seat(*json.loads(sys.argv[1]), after_step=dawdle)))
