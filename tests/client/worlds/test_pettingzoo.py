import copy
import importlib
import itertools
import sys

import numpy as np
import pygame
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

import tickwire
from tests.client.worlds.referee import IDS, assert_same, compare, poke, referee
from tickwire.pettingzoo import make
from tickwire_engine.simulations.atari.world_ids import WORLD_IDS


def test_the_ids_are_pettingzoos():
    assert [name.replace("-", "_") for name in IDS] == sorted(tickwire.list_environments("atari/*"))
    assert len(IDS) == 24


@pytest.mark.parametrize("env_id", IDS)
def test_a_game_equals_pettingzoo_in_random_play_with_odd_ram(env_id):
    seen = compare(env_id, 400, seed=7, pokes=0.05, max_cycles=150)
    assert seen["endings"] + seen["truncations"]


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("atari/pong_v3", {"num_players": 4, "game_version": "soccer", "obs_type": "ram"}),
        ("atari/combat_tank", {"is_invisible": True, "obs_type": "grayscale_image"}),
        ("atari/wizard_of_wor_v3", {"full_action_space": True, "obs_type": "ram"}),
    ],
)
def test_keywords_mean_what_they_do_in_pettingzoo(env_id, keywords):
    compare(env_id, 100, seed=2**32 + 5, **keywords)


@pytest.mark.parametrize("env_id", [name for name in WORLD_IDS if WORLD_IDS[name].keywords])
def test_every_choice_of_keywords_gives_pettingzoos_mode(env_id, monkeypatch):
    """PettingZoo's emulator is left out, since loading it a hundred times takes half a minute."""
    world, module = WORLD_IDS[env_id], env_id.rpartition("/")[2][:-3]
    module = importlib.import_module(f"pettingzoo.atari.{module}.{module}")
    monkeypatch.setattr(module, "BaseAtariEnv", dict)
    columns = [set(column) for column in zip(*world.modes, strict=True)]
    choices = [dict(zip(world.keywords, each, strict=True)) for each in itertools.product(*columns)]
    for keywords in [{}, *choices]:
        try:
            theirs = module.raw_env(**keywords)
        except AssertionError:
            with pytest.raises(tickwire.InvalidRequest, match="do not go together"):
                world.mode_for(keywords)
            continue
        assert world.mode_for(keywords) == theirs["mode_num"]
        assert world.count_players(theirs["mode_num"]) == theirs["num_players"]


@pytest.mark.parametrize(
    ("env_id", "ram"),
    [("atari/wizard_of_wor_v3", {0x8D: 0}), ("atari/warlords_v3", {0xEE: 0x50})],
)
def test_the_aec_form_takes_pettingzoos_turns_through_departures(env_id, ram):
    ours, theirs = (each(env_id) for each in (_aec, _their_aec))
    dice, turns_after_departure = np.random.default_rng(0), 0
    for env in (ours, theirs):
        env.reset(seed=4)
    for turn, agent in enumerate(theirs.agent_iter()):
        assert (ours.agent_selection, ours.agents) == (agent, theirs.agents)
        assert ours.rewards == theirs.rewards
        assert all(map(np.array_equal, ours.last()[:4], theirs.last()[:4]))
        if turn > 100 and turn % 4 == 0 and theirs.agents == theirs.possible_agents:
            poke(ours.batch, theirs, ram)
        action = None if any(theirs.last()[2:4]) else int(dice.integers(6))
        for env in (ours, theirs):
            env.step(action)
        turns_after_departure += 0 < len(theirs.agents) < len(theirs.possible_agents)
    assert not ours.agents
    assert turns_after_departure > 20


def _aec(env_id):
    return make("aec", env_id, obs_type="ram", max_cycles=400)


def _their_aec(env_id):
    return referee(env_id, "aec", obs_type="ram", max_cycles=400)


@pytest.mark.both_ways
@pytest.mark.filterwarnings("ignore::UserWarning")  # advice that PettingZoo's own games get too
@pytest.mark.parametrize("env_id", ["atari/pong_v3", "atari/warlords_v3"])
def test_pettingzoos_own_tests_pass(address, env_id):
    def maker(form, **options):
        return lambda: make(form, env_id, address=address, max_cycles=40, **options)

    api_test(maker("aec")(), num_cycles=50)
    parallel_api_test(maker("parallel", decision_period=3)(), num_cycles=50)
    seed_test(maker("aec"), num_cycles=50)
    parallel_seed_test(maker("parallel"), num_cycles=50)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_api_test_passes_with_unequal_periods():
    api_test(make("aec", "atari/boxing_v2", decision_period=[2, 5], max_cycles=100), 100)


def test_the_seed_keyword_serves_the_first_reset_and_zero_is_repeatable():
    env_id = "atari/maze_craze_v3"
    ours, theirs = make("parallel", env_id, seed=9), referee(env_id, seed=9)
    assert_same(ours.reset(), theirs.reset())
    mazes = []
    for seed in (0, 0, 1):
        ours.reset(seed=seed)
        for _ in range(100):
            screens = ours.step(dict.fromkeys(ours.agents, 0))[0]
        mazes.append(screens["first_0"].tobytes())
    assert mazes[0] == mazes[1] != mazes[2]


def test_a_copy_goes_on_alike_even_between_two_players_turns():
    env = make("aec", "atari/boxing_v2", obs_type="ram")
    env.reset(seed=1)
    env.step(5)
    twin = copy.deepcopy(env)
    for action in range(18):
        env.step(action)
        twin.step(action)
    assert np.array_equal(env.last()[0], twin.last()[0])
    assert env.last()[4]["episode_ticks"] == twin.last()[4]["episode_ticks"] == 9


def test_rendering_gives_the_screen(monkeypatch):
    env = make("parallel", "atari/pong_v3", render_mode="rgb_array")
    assert np.array_equal(env.reset(seed=1)[0]["first_0"], env.render())
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = make("parallel", "atari/pong_v3", render_mode="human")
    screen = env.reset(seed=1)[0]["first_0"]
    window = pygame.display.get_surface()
    assert tuple(window.get_at((320, 400)))[:3] == tuple(screen[100, 80])
    env.close()
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(tickwire.InvalidRequest, match="install pygame-ce"):
        make("parallel", "atari/pong_v3", render_mode="human")


def test_mistakes_are_named():
    env = make("parallel", "atari/pong_v3", decision_period=[2, 3])
    env.reset()
    with pytest.raises(KeyError, match="second_0 has no action"):
        env.step({"first_0": 0})
    with pytest.raises(tickwire.InvalidRequest, match=r"their periods differ.*'aec' form"):
        env.step({"first_0": 0, "second_0": 0})
    with pytest.raises(tickwire.InvalidRequest, match="CartPole-v1 has one player"):
        make("aec", "CartPole-v1")
    with pytest.raises(tickwire.InvalidRequest, match="num_players=3 does not exist; use 2 or 4"):
        make("aec", "atari/pong_v3", num_players=3)
