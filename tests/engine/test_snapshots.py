import hashlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickwire
from tests.reference import assert_same, digest, play, play_batch
from tickwire_engine.snapshots import content
from tickwire_engine.snapshots.format import ENVELOPE

pytestmark = pytest.mark.both_ways


@pytest.fixture(scope="module")
def other_server():
    with tickwire.LocalServer(workers=1) as server:
        yield server.address


@st.composite
def sessions(draw):
    game = draw(st.sampled_from(["CartPole", "Breakout", "Berzerk", "Qbert", "YarsRevenge"]))
    options = {
        "decision_period": draw(st.integers(2, 9)),
        "decision_step": draw(st.integers(0, 1)),
        "act_between_decisions": draw(st.booleans()),
        "max_episode_ticks": draw(st.sampled_from([61, 333, 5000])),
        "stack": draw(st.integers(1, 4)),
        "stack_over": draw(st.sampled_from(["decisions", "ticks"])),
        **draw(st.sampled_from([{"clock": "academy"}, {"decision_period_max": 12}, {}])),
    }
    if game == "CartPole":
        return "CartPole-v1", options
    options |= draw(st.sampled_from([{}, {"preset": "dqn"}, {"episodic_life": True}]))
    return f"ALE/{game}-v5", options | {"repeat_action_probability": 0.75}


@settings(max_examples=25)
@given(sessions(), st.integers(0, 80), st.sampled_from(["full", "newest", "delta"]))
def test_a_snapshot_continues_exactly_on_another_server(address, other_server, session, age, wire):
    env_id, options = session
    common = {"render_mode": "rgb_array", **options}
    elsewhere = common | {"decision_period": 11, "decision_step": 0, "wire": wire}
    with (
        tickwire.make(env_id, address=address, **common) as env,
        tickwire.make(env_id, address=other_server, **elsewhere) as twin,
    ):
        env.reset(seed=age)
        play(env, age)
        observation, _ = twin.restore(env.snapshot())
        assert_same(observation, env.observe())
        assert_same(twin.observe(), observation)
        assert_same(twin.render(), env.render())
        assert twin.decision_period == env.decision_period
        assert play(twin, 40, seed=1) == play(env, 40, seed=1)


@pytest.mark.parametrize(
    ("game", "mode"),
    [
        ("Berzerk", 18),
        ("DoubleDunk", 15),
        ("Adventure", 2),
        ("VideoCube", 1),
        ("MiniatureGolf", None),
    ],
)
def test_snapshots_from_the_first_ticks_after_a_reset(address, game, mode):
    options = {"address": address, "mode": mode, "decision_period": 1, "observation": "ram"}
    with (
        tickwire.make(f"ALE/{game}-v5", **options) as env,
        tickwire.make(f"ALE/{game}-v5", **options) as twin,
    ):
        env.reset(seed=0)
        for age in range(4):
            env.reset()
            play(env, age, seed=age)
            twin.restore(env.snapshot())
            assert play(twin, 20) == play(env, 20)


@pytest.mark.parametrize("limit", [108_000, 99])
def test_a_snapshot_at_the_episodes_end_leads_into_the_same_next_episode(address, limit):
    options = {"address": address, "decision_period": 50, "max_episode_ticks": limit}
    with (
        tickwire.make("Breakout-v0", **options) as env,
        tickwire.make_vec("Breakout-v0", 1, **options) as envs,
    ):
        env.reset(seed=0)
        while not any((last := env.step(1))[2:4]):
            pass
        snapshot = env.snapshot()
        expected = [env.reset()[0], *(env.step(action)[0] for action in (1, 2, 3)[: limit // 50])]
        assert_same(env.restore(snapshot)[0], last[0])
        with pytest.raises(tickwire.InvalidRequest, match="has ended"):
            env.step(0)
        envs.restore(snapshot)
        assert digest(*(envs.step([action])[0] for action in range(len(expected)))) == digest(
            *expected
        )


@pytest.mark.parametrize(("env_id", "agents"), [("ALE/Seaquest-v5", 5), ("CartPole-v1", 600)])
def test_one_state_goes_into_many_agents(address, env_id, agents):
    with (
        tickwire.make(env_id, address=address) as env,
        tickwire.make_vec(env_id, agents, address=address) as envs,
    ):
        env.reset(seed=0)
        play(env, 5)
        envs.restore(env.snapshot())
        for _ in range(4):
            assert_same(envs.step(np.ones(agents, int))[0], np.stack([env.step(1)[0]] * agents))
        play_batch(envs, 5)
        snapshots, expected = envs.snapshot(), play_batch(envs, 30)
        envs.restore(snapshots)
        assert play_batch(envs, 30) == expected


def resealed(snapshot, without=None, **changes):
    head, entries = content.unpack(ENVELOPE.open(snapshot, 10**7))
    entries.pop(without, None)
    return ENVELOPE.seal(content.pack(head | changes, entries))


def from_a_later_format(snapshot):
    body = snapshot[:8] + struct.pack("<I", 4) + snapshot[12:-32]
    return body + hashlib.sha256(body).digest()


def test_a_bad_snapshot_is_refused_by_cause_and_changes_no_agent(address):
    def snapshot_of(env_id, **options):
        with tickwire.make(env_id, address=address, **options) as env:
            env.reset(seed=9)
            return env.snapshot()

    good = snapshot_of("Pong-ram-v0")
    causes = {
        good[:-1]: "cut short",
        good[:5]: "cut short",
        b"": "cut short",
        good + b"\0": "altered",
        good[:100] + bytes([good[100] ^ 1]) + good[101:]: "altered",
        b"\x80\x04 a pickle": "not made by Tickwire",
        from_a_later_format(good): "format 4.*upgrade",
        snapshot_of("Pong-ram-v4"): "repeat_action_probability=0.0.*=0.25",
        snapshot_of("Pong-ram-v0", stack=2): "stack=2",
        snapshot_of("Boxing-ram-v0"): "the game boxing",
        snapshot_of("CartPole-v1"): "the game CartPole",
        resealed(good, emulator="ale-py 9"): "emulator ale-py 9",
        resealed(good, rom_hash="00"): "the ROM 00",
        resealed(good, without="clock"): "lacks its clock",
    }
    with tickwire.make_vec("Pong-ram-v0", 2, address=address) as envs:
        envs.reset(seed=0)
        expected = play_batch(envs, 20)
        envs.reset(seed=0)
        for bad, cause in causes.items():
            with pytest.raises(tickwire.InvalidRequest, match=cause):
                envs.restore([good, bad])
        for bad in ("text", [good] * 3, None):
            with pytest.raises(tickwire.InvalidRequest, match="snapshot"):
                envs.restore(bad)
        assert play_batch(envs, 20) == expected
