"""Games for several players through the real `mlagents_envs`, beside a loop over PettingZoo."""

import numpy as np
import pytest

from tests.client.worlds.test_timing import plain_loop, policy
from tickwire.mlagents._teams import results

pytestmark = pytest.mark.system
SEED = 3


def play(unity, env_id, ticks, timing, *flags, players=2, worlds=1):
    """Returns each agent's behaviour, and its first episode as (RAM, reward, interrupted)."""
    for name, values in timing.items():
        flags += (f"--{name.replace('_', '-')}", ",".join(map(str, values)))
    flags += "--observation", "ram", "--full-action-space", "--max-episode-ticks", str(ticks)
    unity.launch(env_id, *flags, seed=SEED, num_areas=worlds)
    seen, behaviors, ended, restarted = [[] for _ in range(players * worlds)], {}, set(), set()
    actions = None
    while len(restarted) < len(seen):
        report, actions = unity.exchange(actions), {}
        for name, (decisions, terminals) in report.items():
            for agent, (ram, player, *outcome) in [*terminals.items(), *decisions.items()]:
                assert player.tolist() == np.eye(players)[agent % players].tolist()
                assert behaviors.setdefault(agent, name) == name
                ram = np.rint(ram * 255).astype(np.uint8)
                if agent in ended:
                    restarted.add(agent)
                else:
                    seen[agent].append((ram, *outcome))
                if len(outcome) == 2:
                    ended.add(agent)
                actions[agent] = policy(agent % players, ram, len(seen[agent]))
    return [behaviors[agent] for agent in range(players)], seen


def assert_same(seen, expected, last_rewards=None):
    """With `last_rewards`, those stand in place of PettingZoo's at the end."""
    for player, (ours, theirs) in enumerate(zip(seen, expected, strict=True)):
        assert np.array_equal([step[0] for step in ours], [step[0] for step in theirs])
        *rewards, last = (reward for _, reward, _, _ in theirs)
        last = last_rewards[player] if last_rewards else last
        assert [step[1] for step in ours] == [*rewards, last]
        assert ours[-1][2] == (not theirs[-1][2])


def scores_of(expected):
    return [sum(reward for _, reward, _, _ in player) for player in expected]


def test_each_team_is_asked_at_its_own_period_in_each_area(unity, socket_address):
    timing = {"decision_period": [3, 7], "decision_step": [0, 4], "action_delay": [5, 2]}
    flags = "--address", socket_address
    behaviors, seen = play(unity, "atari/pong_v3", 350, timing, *flags, worlds=2)
    assert behaviors == ["pong_v3?team=0", "pong_v3?team=1"]
    for world in range(2):
        expected = plain_loop("atari/pong_v3", 2 * SEED + world, 350, timing, 1, obs_type="ram")
        assert any(scores_of(expected))
        assert_same(seen[2 * world : 2 * world + 2], expected)


def test_the_teams_in_doubles_are_those_who_share_pettingzoos_rewards(unity):
    timing = {"decision_period": [4, 6, 10, 8]}
    flags = "--env-kwargs", '{"num_players": 4}'
    behaviors, seen = play(unity, "atari/pong_v3", 700, timing, *flags, players=4)
    expected = plain_loop("atari/pong_v3", SEED, 700, timing, 1, obs_type="ram", num_players=4)
    assert_same(seen, expected)
    first, second, third, fourth = scores_of(expected)
    assert first == third != second == fourth
    assert behaviors == ["pong_v3?team=0", "pong_v3?team=1"] * 2


def test_the_last_reward_is_the_result_where_the_clock_ends_a_game(unity):
    timing = {"decision_period": [20, 50]}
    _, seen = play(unity, "atari/boxing_v2", 9000, timing)
    expected = plain_loop("atari/boxing_v2", SEED, 9000, timing, 1, obs_type="ram")
    scores = scores_of(expected)
    assert scores[0] and expected[0][-1][1:3] == (0, True)  # the trainer would count a draw
    assert_same(seen, expected, np.sign(scores).tolist())
    assert unity.statistics() == {f"Tickwire/Game Score/Team {n}": [scores[n]] for n in (0, 1)}


def test_four_rivals_go_out_in_turn_and_the_last_one_wins(unity):
    timing = {"decision_period": [20, 30, 40, 50]}
    behaviors, seen = play(unity, "atari/warlords_v3", 20_000, timing, players=4)
    assert behaviors == [f"warlords_v3?team={team}" for team in range(4)]
    expected = plain_loop("atari/warlords_v3", SEED, 20_000, timing, 1, obs_type="ram")
    assert sorted(scores_of(expected)) == [-1, -1, -1, 1]
    assert_same(seen, expected)


@pytest.mark.parametrize(
    ("env_id", "flags"),
    [("atari/entombed_cooperative_v3", []), ("atari/space_invaders_v2", ["--teams", "0,0"])],
)
def test_players_of_one_team_keep_the_games_rewards(unity, env_id, flags):
    timing = {"decision_period": [20, 30]}
    behaviors, seen = play(unity, env_id, 9000, timing, *flags)
    assert len(set(behaviors)) == 1
    expected = plain_loop(env_id, SEED, 9000, timing, 1, obs_type="ram")
    assert expected[0][-1][2]
    assert_same(seen, expected)


def test_a_reset_forgets_a_player_who_had_gone_out(unity):
    unity.launch("atari/mario_bros_v3", "--observation", "ram", "--decision-period", "100")
    for runner in range(2):  # Whoever keeps running right loses all lives first.
        report = unity.exchange()
        while report[f"mario_bros_v3?team={runner}"][0]:
            report = unity.exchange({runner: 3, 1 - runner: 0})
            assert not any(terminals for _, terminals in report.values())


@pytest.mark.parametrize(
    ("teams", "scores", "expected"),
    [
        ([0, 1], [4, 4], [0, 0]),
        ([0, 1, 2, 3], [5, 9, 9, 0], [-1, 0, 0, -1]),
        ([0, 0, 0, 1], [2, 2, 2, 3], [-1, -1, -1, 1]),
    ],
)
def test_a_tie_is_a_draw_and_a_larger_team_has_no_advantage(teams, scores, expected):
    assert results(teams, scores) == expected
