"""Players who each hold one seat of a named world."""

import contextlib
import copy
import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import numpy as np
import pytest

import tickwire
from tests import stubs
from tests.relay import Relay
from tests.server.sessions.worlds.players import play_batch, play_seat, together
from tests.servers import eventually
from tickwire import InvalidRequest, ServerUnavailable
from tickwire._cli.main import main
from tickwire.v1 import simulation_service_pb2 as pb

PONG = "atari/pong_v3"
SMALL = {"observation": "grayscale", "screen_size": 42, "stack": 3}


@pytest.fixture
def sit(address, request):
    """Takes a seat in a world that is named after the test."""
    with contextlib.ExitStack() as stack:

        def sit(env_id=PONG, **options):
            usual = {"address": address, "world": request.node.name[:100], "observation": "ram"}
            return stack.enter_context(tickwire.make(env_id, **usual | options))

        yield sit


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor(4)
    yield pool
    pool.shutdown(wait=False)


def start(*envs, seed=1):
    return together(*(partial(env.reset, seed=seed) for env in envs))


def listed(address):
    with stubs.connect(address) as stub:
        sessions = stub.ListSessions(pb.ListSessionsRequest()).sessions
    return [each for each in sessions if each.HasField("seat")]


def until_awaited(address, *players):
    eventually(lambda: tuple(listed(address)[0].seat.awaited) == players)


@pytest.mark.parametrize(
    ("env_id", "world", "seats"),
    [
        (
            "atari/boxing_v2",
            {"max_episode_ticks": 240, "repeat_action_probability": 0.25, "noop_max": 30},
            [
                {"preset": "dqn", "decision_period": 4, "wire": "delta", "action_delay": 5},
                {"decision_period": 7, "decision_step": 3, "act_between_decisions": False},
            ],
        ),
        (
            PONG,
            {"max_episode_ticks": 400, "decide_on": "reward", "clock": "academy"},
            [
                {"decision_period": 9, "stack_over": "ticks", "wire": "newest", **SMALL},
                {"decision_period": 20, "observation": "ram", "clip_reward": True},
            ],
        ),
        (  # its players go out one by one
            "atari/warlords_v3",
            {"observation": "ram"},
            [{"decision_period": period} for period in (100, 150, 200, 250)],
        ),
    ],
    ids=["boxing", "pong", "warlords"],
)
def test_seats_with_their_own_timing_and_sensors_play_as_one_batch(address, env_id, world, seats):
    seats = [world | each for each in seats]
    seeds = [None, 7, 8, 9]  # the first that is given counts
    played = together(
        *(partial(play_seat, address, env_id, i, own, seeds[i], 2) for i, own in enumerate(seats))
    )
    assert played == [play_batch(env_id, player, seats, 7, 2) for player in range(len(seats))]
    assert min(map(len, played)) > 6


def test_a_steps_own_period_and_delay_and_a_new_period_are_that_players_alone(sit, pool):
    one, other = sit(decision_period=4), sit(decision_period=2, decision_period_max=5)
    one.decision_period = 6
    start(one, other)

    def play_other():
        ticks = []
        while not (step := other.step(0))[3]:
            ticks.append(step[4]["ticks"])
        return ticks

    others = pool.submit(play_other)
    ours = [one.step(2, period=90, delay=80), one.step(2)]
    one.decision_period = 3
    ours.append(one.step(3))
    one.close()
    assert set(others.result()) == {2, 3, 4, 5}
    with tickwire.make_vec(PONG, observation="ram") as envs:
        envs.reset(seed=1)
        steps = envs.rollout(
            [[2, 0], [2, 0], [3, 0]], [[90] * 2, [6] * 2, [3] * 2], [[80, 0], [0, 0], [0, 0]]
        )
    assert [step[4]["ticks"] for step in ours] == [90, 6, 3]
    assert np.array_equal([step[0] for step in ours], steps[0][:, 0])


def test_seats_are_given_in_order_and_only_once(sit):
    first = sit()
    with pytest.raises(InvalidRequest, match=r"the seat first_0 is taken .*; take second_0"):
        sit(player="first_0")
    with pytest.raises(InvalidRequest, match=r"'third_0' is not in .*; use first_0 or second_0"):
        sit(player="third_0")
    second = sit()
    with pytest.raises(InvalidRequest, match="every seat is taken"):
        sit()
    assert [info["player"] for _, info in start(first, second)] == [0, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"env_id": "atari/boxing_v2"}, "has env_id='atari/pong_v3' from its first player"),
        ({"max_cycles": 60}, "max_episode_ticks=60, but .* has max_episode_ticks=50"),
        ({"num_players": 4}, "mode=6, but .* has mode=4"),
        ({"patience": 2}, "patience=2.0, but .* has patience=30.0"),
        ({"preset": "dqn", "observation": "rgb"}, "the preset sets noop_max=30.*give noop_max=0"),
        ({"decision_period": [1, 2]}, "a seat sets only its own"),
    ],
)
def test_a_player_who_disagrees_is_refused_and_one_who_is_silent_agrees(sit, options, words):
    sit(max_cycles=50, patience=30)
    with pytest.raises(InvalidRequest, match=words):
        sit(**options)
    assert sit().options["max_episode_ticks"] == 50


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"address": None}, "needs the address of one server"),
        ({"env_id": "ALE/Pong-v5"}, "has one player"),
        ({"world": None, "player": "first_0"}, "give world too"),
        ({"world": ""}, "world='' will not do"),
        ({"world": "a\nb"}, "printable"),
        ({"player": 1}, "such as 'second_0'"),
        *(({"patience": each}, "patience=") for each in (0, -1, np.nan, np.inf, "long", True)),
    ],
)
def test_a_seat_that_makes_no_sense_is_refused(address, sit, options, words):
    with pytest.raises(InvalidRequest, match=words):
        sit(**options)
    assert not listed(address)


def test_a_batch_cannot_take_a_seat(address):
    with pytest.raises(InvalidRequest, match=r"use tickwire\.make for each"):
        tickwire.make_vec(PONG, 2, address=address, world="batch")
    with stubs.connect(address) as stub, stubs.refused("INVALID_ARGUMENT", "a seat is one agent"):
        stubs.create(stub, PONG, world="batch", num_agents=2)


def test_nobody_can_act_for_another_player_or_change_the_console(address, sit):
    one, other = sit(), sit()
    with pytest.raises(InvalidRequest, match="reset"):
        one.step(0)
    (before, _), _ = start(one, other)
    with tickwire.make_vec(PONG, observation="ram") as envs:
        envs.reset(seed=2)
        snapshot = envs.snapshot()[0]

    def poke():
        one.ale.setRAM(13, 20)
        one.observe()

    for cheat in (one.snapshot, partial(copy.deepcopy, one), partial(one.restore, snapshot), poke):
        with pytest.raises(InvalidRequest, match="shares its console"):
            cheat()
    with pytest.raises(InvalidRequest, match="no rollouts"):
        other.rollout([0, 0])
    with stubs.connect(address) as stub:
        with stubs.refused("NOT_FOUND", "unknown"):
            stub.Step(pb.StepRequest(session_id=listed(address)[1].watch_id, actions=[2]))
        own = stubs.create(stub, PONG, world="another", reset=False)
        with stubs.refused("INVALID_ARGUMENT", "agent"):
            stub.Reset(pb.ResetRequest(session_id=own, agents=[1]))
        stub.CloseSession(pb.CloseSessionRequest(session_id=own))
    assert np.array_equal(other.observe(), before)


def test_a_timeout_names_the_awaited_player_and_the_repeated_call_moves_once(sit):
    one = sit(timeout=1, render_mode="rgb_array")
    with pytest.raises(ServerUnavailable, match=r"waits for second_0 \(whose seat is free\)"):
        one.reset(seed=1)
    other = sit()
    start(one, other)
    with pytest.raises(ServerUnavailable, match="waits for second_0; repeat the call"):
        one.step(2)
    assert one.render().shape == (210, 160, 3)
    assert other.step(0)[4]["episode_ticks"] == one.step(2)[4]["episode_ticks"] == 1


def test_an_operator_sees_which_seat_holds_up_a_world(address, sit, pool, capsys):
    prompt, slow = sit(world="final"), sit(world="final")
    opening = pool.submit(prompt.reset)
    until_awaited(address, "second_0")
    main(["sessions", "--address", address])
    table = capsys.readouterr().out
    assert "first_0 in 'final' " in table and table.count("(awaited)") == 1
    assert "second_0 in 'final' (awaited)" in table
    main(["sessions", "--address", address, "--json"])
    record = json.loads(capsys.readouterr().out)[-1]
    assert [record[key] for key in ("world", "player", "awaited")] == [
        "final",
        "second_0",
        ["second_0"],
    ]
    slow.reset(), opening.result()


def test_a_plain_client_repeats_a_request_that_passed_its_deadline(address):
    with stubs.connect(address) as stub:
        ids = [stubs.create(stub, PONG, world="plain", reset=False) for _ in range(2)]
        first, second = (pb.ResetRequest(session_id=each, sequence=1) for each in ids)
        with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
            stub.Reset(first, timeout=0.3)
        until_awaited(address, "second_0")
        with stubs.refused("FAILED_PRECONDITION", "last reset still waits for second_0"):
            stub.Step(pb.StepRequest(session_id=ids[0], sequence=2, actions=[0]))
        older, newer = stub.Reset.future(first), stub.Reset.future(first)
        eventually(lambda: older.done() or newer.done())  # only one call waits for a request
        replies = stub.Reset(second), stub.Reset(first)
        assert replies[1] in [each.result() for each in (older, newer) if not each.exception()]
        assert replies[0].drawn_seed == replies[1].drawn_seed > 0
        for each in ids:
            stub.CloseSession(pb.CloseSessionRequest(session_id=each))


@pytest.mark.parametrize("wire", ["newest", "delta"])
def test_a_late_player_idles_and_is_then_told_all_that_it_missed(sit, wire):
    options = {"decision_period": 150, "wire": wire, **SMALL}
    prompt, late = sit(patience=0.5, **options), sit(**options)
    start(prompt, late)
    began = time.monotonic()
    steps = [prompt.step(1), prompt.step(1)]
    assert time.monotonic() - began > 0.5
    last, (observation, reward, _, _, info) = together(lambda: prompt.step(2), lambda: late.step(3))
    with tickwire.make_vec(PONG, decision_period=150, **SMALL) as envs:
        envs.reset(seed=1)
        expected = envs.rollout([[1, 0], [1, 0], [2, 3]])
    assert np.array_equal([step[0] for step in (*steps, last)], expected[0][:, 0])
    assert np.array_equal(observation, expected[0][-1, 1])
    assert (info["missed"], info["ticks"], last[4]["missed"]) == (2, 450, 0)
    assert reward == expected[1][:, 1].sum() != expected[1][-1, 1]
    assert together(lambda: prompt.step(0), lambda: late.step(0))[1][4]["missed"] == 0


def test_a_player_who_missed_the_end_is_told_of_it_by_its_next_step(sit):
    envs = sit(patience=0.001, max_cycles=12, decision_period=4), sit(decision_period=6)
    start(*envs)
    with tickwire.make_vec(PONG, observation="ram", decision_period=12) as batch:
        batch.reset(seed=1)
        end = batch.step([0, 0])[0][0]
    eventually(lambda: np.array_equal(envs[0].observe(), end))
    for env, missed in zip(envs, (3, 2), strict=True):
        *_, truncated, info = env.step(0)
        assert (truncated, info["missed"], info["ticks"], info["left"]) == (True, missed, 12, False)


@pytest.mark.parametrize("how", ["close", "reset"])
def test_leaving_truncates_the_others_alike_whether_or_not_they_had_answered(
    address, sit, pool, how
):
    endings = []
    for has_answered in (False, True):
        stayer, leaver = sit(**SMALL), sit()
        start(stayer, leaver)
        together(partial(stayer.step, 2), partial(leaver.step, 3))
        if has_answered:
            step = pool.submit(stayer.step, 2)
            until_awaited(address, "second_0")
        leaving = pool.submit(getattr(leaver, how))
        if not has_answered:
            eventually(lambda: len(listed(address)) < 2 or len(listed(address)[0].seat.awaited) < 2)
            step = pool.submit(stayer.step, 2)
        observation, *signals, info = step.result()
        assert signals == [0, False, True] and info["left"] and info["episode_ticks"] == 1
        assert np.array_equal(observation, stayer.observe())
        endings.append((observation.tobytes(), info))
        with pytest.raises(InvalidRequest, match="reset"):
            stayer.step(0)
        if how == "reset":
            assert not stayer.reset()[1]["left"]
        leaving.result()
        stayer.close(), leaver.close()
    assert endings[0] == endings[1]


def test_a_freed_seat_is_taken_for_the_next_episode_by_a_player_with_another_sensor(sit):
    stayer, leaver = sit(decision_period=8), sit()
    start(stayer, leaver)
    leaver.close()
    newcomer = sit(decision_period=8, **SMALL)
    assert stayer.step(0)[4]["left"]
    start(stayer, newcomer, seed=5)
    seen = together(partial(stayer.step, 2), partial(newcomer.step, 3))[1][0]
    with tickwire.make_vec(PONG, decision_period=8, **SMALL) as envs:
        envs.reset(seed=5)
        assert np.array_equal(seen, envs.step([2, 3])[0][1])


def test_an_episode_that_ends_before_a_players_first_decision_is_told_to_its_first_step(sit, pool):
    early, late = sit(), sit(decision_period=9, decision_step=5)
    opening = pool.submit(late.reset)
    early.reset()
    early.close()
    assert not opening.result()[1]["left"]
    *_, truncated, info = late.step(0)
    assert truncated and info["left"] and not info["first"]


def test_a_dropped_connection_is_not_leaving(address, sit):
    with Relay(address) as relay:
        one, other = sit(address=relay.address), sit()
        start(one, other)
        for tick, lost in enumerate(["request", "reply"] * 2, 1):
            relay.lose_next(lost)
            for *_, truncated, info in together(partial(one.step, 2), partial(other.step, 3)):
                assert not truncated and info["episode_ticks"] == tick
        assert relay.connections >= 5
        one.close()


def test_a_crashed_player_expires_even_in_mid_wait_or_comes_back_by_its_name(start_server, sit):
    address = start_server("--session-ttl", 2).address
    stayer = sit(address=address, world="w", decision_period=2)
    slow = {"decision_period": [50]}
    with stubs.connect(address) as stub:

        def crash_in_mid_step():
            own = stubs.create(stub, PONG, world="w", name="bot", reset=False, options=slow)
            together(stayer.reset, partial(stub.Reset, pb.ResetRequest(session_id=own)))
            with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
                stub.Step(pb.StepRequest(session_id=own, actions=[0]), timeout=0.2)

        crash_in_mid_step()
        with pytest.raises(InvalidRequest, match="max_episode_ticks"):
            sit(address=address, world="w", name="bot", max_cycles=5)
        assert not stayer.step(0)[3]  # a refused return has replaced nobody
        crash_in_mid_step()  # its name frees its old seat
        eventually(lambda: len(listed(address)) == 1)
        assert stayer.step(0)[4]["left"]
    stayer.close()
