"""Players with their own periods, offsets and delays, beside a plain loop over PettingZoo."""

import zlib

import numpy as np
import pytest

import tickwire
import tickwire.pettingzoo
from tests.client.worlds.referee import referee

pytestmark = pytest.mark.both_ways
NOOP = 0


def policy(player, observation, decision):
    """It depends on all that the player sees, so that any difference grows."""
    return (zlib.crc32(observation.tobytes()) + player + decision // 3) % 18


def plain_loop(env_id, seed, ticks, timing, stack, max_pool=False, stack_over="", **keywords):
    """For each player, what it gets at each decision and at its end. One frame at a time."""
    env = referee(env_id, full_action_space=True, max_cycles=ticks, **keywords)
    names, screens = env.possible_agents, env.reset(seed=seed)[0]
    period, offset, delay, between = (
        np.resize(timing.get(name, default), len(names))
        for name, default in (
            ("decision_period", 1),
            ("decision_step", 0),
            ("action_delay", 0),
            ("act_between_decisions", True),
        )
    )
    seen, frames, starts = ([[] for _ in names] for _ in range(3))
    held, earned, every_tick = [NOOP] * len(names), [0] * len(names), [screens[names[0]]] * stack

    def stacked(frames):
        return np.squeeze(every_tick[-stack:] if stack_over == "ticks" else frames)

    for tick in range(ticks):
        for i, name in enumerate(names):
            if name in env.agents and tick % period[i] == offset[i]:
                is_first = not frames[i]
                pools = max_pool and period[i] > 1 and not is_first
                frame = np.maximum(screens[name], every_tick[-2]) if pools else screens[name]
                frames[i] = [frame] * stack if is_first else [*frames[i][1:], frame]
                seen[i].append((stacked(frames[i]), 0 if is_first else earned[i], False, False))
                earned[i] *= is_first
                starts[i].append((tick + delay[i], policy(i, seen[i][-1][0], len(seen[i]))))
            held[i] = dict(starts[i]).get(tick, held[i] if between[i] else NOOP)
        screens, rewards, terminated, truncated, _ = env.step(
            {name: held[names.index(name)] for name in env.agents}
        )
        every_tick.append(screens[next(iter(screens))])
        for name, reward in rewards.items():
            earned[i := names.index(name)] += reward
            if terminated[name] or truncated[name]:
                last = stacked([*frames[i][1:], screens[name]])
                seen[i].append((last, earned[i], terminated[name], truncated[name]))
        if not env.agents:
            break
    return seen


def assert_same(ours, theirs):
    assert [len(each) for each in ours] == [len(each) for each in theirs]
    for player, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
        for decision, (one, two) in enumerate(zip(mine, other, strict=True)):
            assert np.array_equal(one[0], two[0]), (player, decision)
            assert tuple(one[1:]) == tuple(two[1:]), (player, decision)


UNEQUAL = {
    "decision_period": [3, 7],
    "decision_step": [0, 4],
    "action_delay": [5, 2],
    "act_between_decisions": [True, False],
}


@pytest.mark.parametrize(
    ("env_id", "ticks", "timing", "sensor"),
    [
        ("atari/pong_v3", 350, UNEQUAL, {"obs_type": "grayscale_image", "max_pool": True}),
        ("atari/pong_v3", 350, {"decision_period": [1, 4], "action_delay": [9, 0]}, {}),
        ("atari/pong_v3", 350, UNEQUAL | {"decision_step": [2, 1]}, {"stack_over": "ticks"}),
    ],
)
def test_send_and_recv_equal_a_plain_loop_in_each_world(address, env_id, ticks, timing, sensor):
    sensor = {"obs_type": "ram", "stack": 3} | sensor
    envs = tickwire.make_vec(
        env_id,
        4,
        address=address,
        autoreset_mode="Disabled",
        batch_size=3,
        full_action_space=True,
        max_cycles=ticks,
        **timing,
        **sensor,
    )
    seen, playing = [[] for _ in range(4)], 4
    envs.async_reset(seed=11)
    while playing:
        *results, info = envs.recv()
        assert np.array_equal(info["player"], info["env_id"] % 2)
        for agent, result in zip(info["env_id"].tolist(), zip(*results, strict=True), strict=True):
            seen[agent].append(result)
            if any(result[2:]):
                playing -= 1
            else:
                envs.send([policy(agent % 2, result[0], len(seen[agent]))], [agent])
    envs.close()
    for world in range(2):
        expected = plain_loop(env_id, 11 + world, ticks, timing, **sensor)
        assert any(reward for player in expected for _, reward, _, _ in player)
        assert_same(seen[2 * world : 2 * world + 2], expected)


@pytest.mark.parametrize(
    ("env_id", "ticks", "periods", "offsets", "endings"),
    [
        ("atari/mario_bros_v3", 1650, [2, 5], [1, 0], [True, False]),
        ("atari/quadrapong_v4", 400, [2, 3, 5, 8], [1, 0, 2, 7], [False] * 4),
    ],
)
def test_the_aec_form_asks_only_those_due(address, env_id, ticks, periods, offsets, endings):
    timing = {"decision_period": periods, "decision_step": offsets, "action_delay": 4}
    options = {"obs_type": "ram", "stack": 2}
    env = tickwire.pettingzoo.make(
        "aec",
        env_id,
        address=address,
        full_action_space=True,
        max_cycles=ticks,
        **timing,
        **options,
    )
    env.reset(seed=3)
    seen = [[] for _ in periods]
    for agent in env.agent_iter():
        player, (*result, _) = env.possible_agents.index(agent), env.last()
        seen[player].append(result)
        env.step(None if any(result[2:]) else policy(player, result[0], len(seen[player])))
    env.close()
    expected = plain_loop(env_id, 3, ticks, timing, **options)
    assert [player[-1][2] for player in expected] == endings  # whether each was terminated
    assert_same(seen, expected)
