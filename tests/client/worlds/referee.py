"""PettingZoo on multi-agent-ale-py, beside our worlds.

For a long comparison of all 24 games: `python -m tests.client.worlds.referee FRAMES`.
"""

import sys
from collections import Counter
from pathlib import Path

import ale_py
import numpy as np
import pettingzoo

import tickwire.pettingzoo

IDS = sorted(name for name in pettingzoo.parallel_registry if name.startswith("atari/"))

# The bytes of RAM that each game's rules read. Random play reaches few endings without help.
JUDGED = {
    "boxing": "90 91 92 93",
    "combat": "88 A1 A2",
    "double_dunk": "89 F6 F7 FE",
    "entombed": "C7 EF",
    "flag_capture": "AB EB",
    "ice_hockey": "86 87 8A 8B",
    "joust": "81 82 83 84 85 86 87 88",
    "mario_bros": "87 88 89 8A 8B 8C",
    "maze_craze": "EA EB EC ED",
    "othello": "C0 CE D0",
    "pong": "8D 8E 92",
    "space_invaders": "98 C9 E6 E7 E8 E9",
    "space_war": "80 A7 A8",
    "surround": "F6 F7",
    "tennis": "C5 C6 C7 C8 CC",
    "video_checkers": "C0 80 81 82 83 84 85 86 87 89 8A 8B 8C",
    "warlords": "EE",
    "wizard_of_wor": "85 86 87 88 8C 8D D6 D7 F4",
}
TELLING = [0, 0, 0, 1, 2, 6, 7, 21, 0x10, 0x24, 0x40, 0x80, 0x99, 0xC0, 0xE0, 0xE7, 0xF8, 0xFF]


def referee(env_id, form="parallel", **keywords):
    roms = Path(ale_py.__file__).parent
    return pettingzoo.make(form, env_id, auto_rom_install_path=roms, **keywords)


def assert_same(ours, theirs, where=""):
    """For the dictionaries of a reset or a step, without the info."""
    for mine, other in zip(ours[:-1], theirs[:-1], strict=True):
        assert mine.keys() == other.keys(), where
        for agent in other:
            assert np.array_equal(mine[agent], other[agent]), (where, agent)


def poke(batch, theirs, values):
    """Write {address: byte} to the RAM of both."""
    ale = theirs.unwrapped.ale
    for address, value in values.items():
        ale.setRAM(address - 0x80, value)
    batch._agents.set({"ram": np.tile(ale.getRAM(), (batch.num_envs, 1))}, None)


def compare(env_id, frames, seed, pokes=0.0, **keywords):
    """Play both at random, with a seeded reset, unseeded ones, and that share of poked frames."""
    ours, theirs = (
        tickwire.pettingzoo.make("parallel", env_id, **keywords),
        referee(env_id, **keywords),
    )
    assert ours.possible_agents == theirs.possible_agents
    for agent in theirs.possible_agents:
        assert ours.observation_space(agent) == theirs.observation_space(agent)
        assert ours.action_space(agent) == theirs.action_space(agent)
    dice, choices = np.random.default_rng(seed), theirs.action_space("first_0").n
    judged = [int(each, 16) for each in JUDGED[Path(theirs.unwrapped.rom_path).stem].split()]
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
    seen, held = Counter(), {}
    for frame in range(frames):
        if dice.random() < pokes:
            poke(ours.batch, theirs, {int(dice.choice(judged)): int(dice.choice(TELLING))})
        for agent in theirs.agents:
            if agent not in held or dice.random() < 0.15:
                held[agent] = int(dice.integers(choices))
        actions = {agent: held[agent] for agent in theirs.agents}
        result = theirs.step(actions)
        assert_same(ours.step(actions), result, f"{env_id} at frame {frame}")
        assert ours.agents == theirs.agents
        seen["rewards"] += any(result[1].values())
        seen["departures"] += any(result[2].values()) and bool(theirs.agents)
        if not theirs.agents:
            seen["endings" if any(result[2].values()) else "truncations"] += 1
            assert_same(ours.reset(), theirs.reset())
    ours.close()
    return seen


if __name__ == "__main__":
    for env_id in IDS:
        played = compare(env_id, int(sys.argv[1]), 1, max_cycles=int(sys.argv[1]) * 3 // 4)
        poked = compare(env_id, int(sys.argv[1]) // 4, 2, pokes=0.05, obs_type="ram")
        print(f"{env_id}: played {dict(+played)}, with RAM poked {dict(+poked)}", flush=True)
