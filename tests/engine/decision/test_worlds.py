"""The commands that only worlds have. tests/client/ has the rest, through the public client."""

import numpy as np
import pytest

from tickwire_engine import commands
from tickwire_engine.batch import Batch
from tickwire_engine.errors import InvalidRequest, NotReady
from tickwire_engine.rows import EVERYONE
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_engine.simulations.simulation import IDLE
from tickwire_engine.spec import BatchSpec
from tickwire_engine.threads import Threads, finish


def opened(env_id, autoreset="disabled", **options):
    spec = BatchSpec.resolve(Catalogue().find(env_id), env_id, options, 2, autoreset)
    batch = Batch(spec, Threads(1))
    finish(batch.start(commands.Reset(EVERYONE, np.array([None, 5] if "/" in env_id else [5, 6]))))
    return lambda command, *arguments: finish(batch.start(command(EVERYONE, *arguments)))


def test_an_idle_player_presses_nothing_even_where_no_action_means_that():
    """The first of Wizard of Wor's own actions is FIRE."""
    game, options = "atari/wizard_of_wor_v3", {"observation": "ram", "decision_period": 200}
    own, full = opened(game, **options), opened(game, full_action_space=True, **options)
    fires = opened(game, **options)
    differed = False
    for _ in range(10):
        idle = own(commands.StepOrIdle, np.array([IDLE, 0])).observations
        assert np.array_equal(idle, full(commands.Step, np.array([0, 1])).observations)
        differed |= not np.array_equal(idle, fires(commands.Step, np.array([0, 0])).observations)
    assert differed
    with pytest.raises(InvalidRequest, match="action -1 is out of range"):
        own(commands.Step, np.array([IDLE, 0]))


def test_truncating_pays_a_player_what_it_earned_since_its_last_decision():
    run = opened("atari/pong_v3", observation="ram", decision_period=[600, 1000])
    outcome = run(commands.Step, np.array([0, 0]))
    assert outcome.info["due"].tolist() == [True, False]
    scores, paid = outcome.info["game_score"], outcome.rewards
    outcome = run(commands.Truncate)
    assert outcome.truncated.all() and outcome.info["due"].all() and not outcome.terminated.any()
    assert outcome.info["ticks"].tolist() == [0, 600]
    assert outcome.rewards[1] != 0 and np.array_equal(paid + outcome.rewards, scores)
    with pytest.raises(NotReady, match="has ended"):
        run(commands.Step, np.array([0, 0]))
    assert run(commands.Restore, np.array(run(commands.Snapshot), object)).truncated.all()


def test_the_academy_clock_places_each_players_decisions_across_episodes():
    timing = {"decision_period": [4, 3], "decision_step": [1, 0], "clock": "academy"}
    run = opened("atari/pong_v3", "next_step", observation="ram", max_episode_ticks=10, **timing)
    decided, episodes = [[], []], 0
    while episodes < 3:
        outcome = run(commands.Step, np.array([0, 0]))
        episodes += outcome.truncated.all()
        for player in np.flatnonzero(outcome.info["due"] & ~outcome.truncated):
            decided[player].append(10 * episodes + outcome.info["episode_ticks"][player])
    assert decided == [list(range(1, 30, 4)), list(range(3, 30, 3))]


def test_a_game_for_one_player_refuses_them():
    with pytest.raises(InvalidRequest, match="CartPole-v1 has one player"):
        opened("CartPole-v1")(commands.Truncate)
