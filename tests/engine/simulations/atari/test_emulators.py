"""The option `emulator` changes speed, and never results."""

import pytest

import tickwire
from tests.reference import assert_same, digest, play, play_batch

pytestmark = pytest.mark.both_ways

CASES = {
    "Breakout-v0": {"max_episode_ticks": 203, "observation": "grayscale"},
    "ALE/Seaquest-v5": {"preset": "dqn", "episodic_life": True, "decide_on": ["reward", "life"]},
    "ALE/Pacman-v5": {"max_pool": True, "screen_size": (64, 200), "act_between_decisions": False},
    "ALE/Berzerk-v5": {"observation": "ram", "mode": 18, "max_episode_ticks": 150},
}


@pytest.mark.parametrize("env_id", CASES)
def test_both_emulators_give_the_same_trajectory_and_pictures(address, env_id):
    def trace(emulator):
        options = CASES[env_id] | {"emulator": emulator, "render_mode": "rgb_array"}
        with tickwire.make_vec(env_id, 2, address=address, **options) as envs:
            assert envs.options["emulator"] == emulator
            return [digest(*envs.reset(seed=5)), *play_batch(envs, 150), digest(*envs.render())]

    assert trace("fast") == trace("ale")


@pytest.mark.parametrize("game", ["ChopperCommand", "Pitfall2", "Qbert"])
def test_a_snapshot_from_ale_py_goes_on_exactly_on_either(address, game):
    options = {"address": address, "max_episode_ticks": 330, "decision_period": 7}
    with (
        tickwire.make(f"ALE/{game}-v5", emulator="ale", **options) as env,
        tickwire.make(f"ALE/{game}-v5", emulator="fast", **options) as core,
    ):
        env.reset(seed=1)
        for age in (0, 25, None):
            if age is None:  # truncated in mid-period, with sticky draws spent since
                while not any(env.step(3)[2:4]):
                    pass
            else:
                play(env, age)
            snapshot, observation = env.snapshot(), env.observe()
            traces = []
            for each, restores in ((env, False), (core, True), (env, True)):
                if restores:
                    assert_same(each.restore(snapshot)[0], observation)
                traces.append([digest(*each.reset()) if age is None else "", *play(each, 15)])
            assert traces[0] == traces[1] == traces[2]


def test_ale_py_refuses_a_snapshot_from_the_core_by_cause(address):
    with (
        tickwire.make("Pong-ram-v0", address=address) as core,
        tickwire.make("Pong-ram-v0", address=address, emulator="ale") as env,
    ):
        core.reset(seed=0)
        with pytest.raises(tickwire.InvalidRequest, match=r"emulator 'fast'.*without emulator="):
            env.restore(core.snapshot())


def test_a_session_that_observes_ram_renders_the_true_screen(address):
    options = {"address": address, "render_mode": "rgb_array", "decision_period": 3}
    with (
        tickwire.make("ALE/Qbert-v5", observation="ram", **options) as env,
        tickwire.make("ALE/Qbert-v5", **options) as shown,
    ):
        env.reset(seed=0)
        assert_same(env.render(), shown.reset(seed=0)[0])
        for steps in (1, 2, 40):
            play(env, steps)
            play(shown, steps)
            assert_same(env.render(), shown.observe())


@pytest.mark.slow
def test_a_long_replay_on_ale_py_does_not_look_like_a_hang(start_server):
    """MiniatureGolf's restore plays the whole game again, for longer than the worker's timeout."""
    server = start_server("--workers", 1, "--worker-timeout", 1, "--allow-ale-snapshots")
    options = {"observation": "ram", "decision_period": 997, "max_episode_ticks": 20_000}
    with tickwire.make(
        "ALE/MiniatureGolf-v5", address=server.address, emulator="ale", **options
    ) as env:
        env.reset(seed=0)
        while not (last := env.step(0))[3]:
            pass
        assert_same(env.restore(env.snapshot())[0], last[0])
    assert "hung" not in server.log()
