import time

import gymnasium
import pytest

import tickwire
from tests.reference import assert_same, atari
from tickwire._wrappers import real_time as _real_time

pytestmark = pytest.mark.both_ways


class Clock:
    """Stands in for the module `time`, and moves only when someone sleeps."""

    now, interrupts = 0.0, False

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        if self.interrupts:
            self.interrupts = False
            raise KeyboardInterrupt
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(_real_time, "time", clock := Clock())
    return clock


@pytest.mark.parametrize("speed", [1, 0.25])
def test_the_game_goes_on_under_the_last_action_while_the_agent_thinks(address, clock, speed):
    settings = {"repeat_action_probability": 0.0}
    reference = atari("Pong", frameskip=1, obs_type="ram", **settings)
    game = tickwire.make("ALE/Pong-v5", address=address, observation="ram", **settings)
    with tickwire.RealTime(game, speed) as env:
        tick = 1 / (game.metadata["ticks_per_second"] * speed)
        assert env.reset(seed=0)[1]["late_ticks"] == 0
        reference.reset(seed=0)
        last, played = 0, 0
        for action, late, length in [(2, 70, 72), (3, 0, 4), (2, 3, 4), (3, 4, 8), (2, 9, 12)]:
            clock.sleep((late + 0.5) * tick)
            observation, _, _, _, info = env.step(action)
            for each in [last] * late + [action] * (length - late):
                expected = reference.step(each)[0]
            last, played = action, played + length
            assert (info["late_ticks"], info["ticks"]) == (late, length)
            assert_same(observation, expected)
            assert clock.now == pytest.approx(played * tick)


@pytest.mark.parametrize(("trip", "late"), [(0.205, 12), (0.02, 1)])
def test_over_a_slow_link_the_game_keeps_the_clocks_pace(address, clock, monkeypatch, trip, late):
    game = tickwire.make("ALE/Pong-v5", address=address, observation="ram")
    step = game.step

    def slow_step(action, period=None, delay=None):
        clock.sleep(trip)
        return step(action, period, delay)

    monkeypatch.setattr(game, "step", slow_step)
    with tickwire.RealTime(game) as env:
        env.reset(seed=0)
        infos = [env.step(0)[4] for _ in range(30)]
    assert infos[-1]["episode_ticks"] / 60 == pytest.approx(clock.now)
    assert {info["late_ticks"] for info in infos[1:]} == {late}


def test_a_pause_counts_for_no_more_than_the_longest_step(address, clock):
    with tickwire.RealTime(tickwire.make("CartPole-v1", address=address, decision_period=7)) as env:
        env.reset(seed=0)
        clock.sleep(3600)
        assert env.step(0)[4]["late_ticks"] == 993


def test_the_game_does_not_rush_to_make_up_for_such_a_pause(address, clock):
    with tickwire.RealTime(tickwire.make("Pong-ram-v4", address=address, frameskip=4)) as env:
        env.reset(seed=0)
        clock.sleep(3600)
        assert [env.step(0)[4]["ticks"] for _ in range(3)] == [1000, 4, 4]


def test_ctrl_c_while_it_waits_for_the_clock_loses_no_step(address, clock):
    with tickwire.RealTime(tickwire.make("CartPole-v1", address=address)) as env:
        env.reset(seed=0)
        clock.interrupts = True
        with pytest.raises(KeyboardInterrupt):
            env.step(0)
        assert [env.step(0)[4]["episode_ticks"] for _ in range(2)] == [1, 2]


def test_the_game_never_runs_ahead_of_the_real_clock(address):
    with tickwire.RealTime(tickwire.make("CartPole-v1", address=address), speed=0.5) as env:
        began = time.monotonic()
        env.reset(seed=0)
        time.sleep(0.09)
        assert env.step(0)[4]["late_ticks"] >= 2
        assert env.step(1)[4]["episode_ticks"] * 0.04 <= time.monotonic() - began


@pytest.mark.parametrize(
    ("options", "wrap", "speed", "message"),
    [
        ({"clock": "academy"}, None, 1, "clock='episode'"),
        ({"action_delay": 2}, None, 1, "leave out action_delay"),
        ({}, None, 0, "speed=0"),
        ({}, None, float("nan"), "speed=nan"),
        ({}, gymnasium.wrappers.RecordEpisodeStatistics, 1, "inside the other wrappers"),
        ({}, lambda _: gymnasium.make("CartPole-v1"), 1, "tickwire.make"),
    ],
)
def test_what_it_cannot_time_is_refused_by_name(address, options, wrap, speed, message):
    with (
        tickwire.make("CartPole-v1", address=address, **options) as env,
        pytest.raises(tickwire.InvalidRequest, match=message),
    ):
        tickwire.RealTime(wrap(env) if wrap else env, speed)
