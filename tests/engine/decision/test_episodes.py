import gymnasium
import pytest

import tickwire
from tests.reference import assert_plays_like, atari, play

pytestmark = pytest.mark.both_ways

HOPELESS = {"decision_period": 1000, "decision_step": 999, "max_episode_ticks": 900}


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("CartPole-v1", {"decision_period": 900, "decision_step": 400}, "; lower decision_step[.]"),
        (
            "ALE/Pong-v5",
            HOPELESS | {"stack": 4, "stack_over": "ticks", "screen_size": 512},
            "; lower decision_step or raise max_episode_ticks[.]",
        ),
        ("ALE/DemonAttack-v5", {"mode": 3}, "; the game is already over at its reset with mode=3"),
        ("ALE/Berzerk-v5", {"max_episode_ticks": 3}, "; raise max_episode_ticks[.]"),
    ],
)
def test_episodes_that_never_reach_a_decision_are_reported_by_cause(
    address, env_id, options, cause
):
    with tickwire.make(env_id, address=address, **options) as env:
        for _ in range(2):
            with pytest.raises(tickwire.PartlyApplied, match=f"before their first.*{cause}"):
                env.reset(seed=0)


@pytest.mark.parametrize(
    ("env_id", "steps"), [("CartPole-v1", 12), ("Breakout-v0", 40), ("ALE/Berzerk-v5", 9)]
)
def test_the_limit_on_steps_is_gymnasiums(address, env_id, steps):
    reference = gymnasium.make(env_id, max_episode_steps=steps)
    with tickwire.make(env_id, address=address, max_episode_steps=steps) as env:
        assert_plays_like(env, reference, seed=1, episodes=4)


def test_a_limit_on_steps_replaces_cartpoles_own(address):
    with tickwire.make("CartPole-v0", address=address, max_episode_steps=230) as env:
        observation, info = env.reset(seed=0)
        ends = [False]
        while not any(ends):
            observation, _, *ends, info = env.step(int(observation @ [0.1, 0.5, 10, 2] > 0))
    assert (ends, info["episode_ticks"]) == ([False, True], 230)


def test_the_limit_on_steps_counts_the_whole_game_and_survives_a_snapshot(address):
    options = {"episodic_life": True, "fire_reset": True, "max_episode_steps": 60}
    with tickwire.make("Breakout-ramDeterministic-v4", address=address, **options) as env:
        env.reset(seed=0)
        steps = lives = 0
        while True:
            *_, terminated, truncated, info = env.step(0)
            env.restore(env.snapshot())
            steps, lives = steps + 1, lives + terminated
            if truncated:
                break
            if terminated:
                env.reset()
        assert (steps, info["game_over"]) == (60, True)
        assert lives > 0
        assert env.reset()[1]["lives"] == 5


@pytest.mark.parametrize(("game", "has_fire"), [("Breakout", True), ("MsPacman", False)])
def test_fire_reset_auto_presses_fire_where_there_is_one(address, game, has_fire):
    traces = []
    for fire_reset in ("auto", has_fire):
        with tickwire.make(f"{game}-ram-v0", address=address, fire_reset=fire_reset) as env:
            assert env.options["fire_reset"] is has_fire
            traces.append((env.reset(seed=0)[1]["episode_ticks"], play(env, 20)))
    assert traces[0] == traces[1]
    assert (traces[0][0] > 0) == has_fire


def test_the_machado_preset_is_its_protocol_in_gymnasium(address):
    reference = atari("Breakout", 18_000, frameskip=5, full_action_space=True, obs_type="ram")
    with tickwire.make("Breakout-ram-v4", address=address, preset="machado") as env:
        assert env.options["max_episode_ticks"] == 18_000
        assert_plays_like(env, reference, seed=0, episodes=2)


@pytest.mark.parametrize("agents", [1, 40])
def test_ram_in_info_is_the_consoles_memory_at_each_decision_and_at_the_end(address, agents):
    reference = atari("Pong", 20, obs_type="ram")
    options = {"ram_in_info": True, "max_episode_ticks": 20, "autoreset_mode": "SameStep"}
    with tickwire.make_vec("ALE/Pong-v5", agents, address=address, **options) as envs:
        assert envs.reset(seed=0)[1]["ram"][0].tolist() == reference.reset(seed=0)[0].tolist()
        for _ in range(5):
            *_, info = envs.step([2] * agents)
            ram = info.get("final_info", info)["ram"]
            assert ram[0].tolist() == reference.step(2)[0].tolist()
        assert info["ram"][0].tolist() == reference.reset()[0].tolist()
