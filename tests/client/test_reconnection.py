import os
import random
import signal
import socket
import threading

import pytest

import tickwire
from tests.pipelining import lock_step_traces, pipelined_traces
from tests.reference import digest, play
from tests.relay import Relay

DQN = {"preset": "dqn", "max_episode_ticks": 100}


@pytest.mark.parametrize("wire", ["full", "newest", "delta"])
@pytest.mark.parametrize("lost", ["request", "reply"])
def test_no_step_is_lost_or_repeated(address, wire, lost):
    with Relay(address) as relay:
        with tickwire.make("ALE/Pong-v5", address=relay.address, wire=wire, **DQN) as env:
            env.reset(seed=0)
            expected = [play(env, 3, seed) for seed in range(12)]
            env.reset(seed=0)
            for seed in range(12):
                relay.lose_next(lost)
                assert play(env, 3, seed) == expected[seed]
        assert relay.connections > 12


@pytest.mark.parametrize("wire", ["full", "newest", "delta"])
def test_a_pipeline_survives_lost_requests_and_replies(address, wire):
    options, dice = {"wire": wire, "batch_size": 2, **DQN}, random.Random(0)
    with (
        Relay(address) as relay,
        tickwire.make_vec("ALE/Pong-v5", 7, address=relay.address, **options) as envs,
    ):
        expected, recv = lock_step_traces(envs, 30), envs.recv

        def unlucky_recv():
            if dice.random() < 0.2:
                relay.lose_next(dice.choice(["request", "reply"]))
            return recv()

        envs.recv = unlucky_recv
        assert [trace[:30] for trace in pipelined_traces(envs, 30)] == expected
        assert relay.connections > 8


def test_a_connection_that_falls_silent_is_replaced(address):
    with (
        Relay(address) as relay,
        tickwire.make("CartPole-v1", address=relay.address, timeout=4) as env,
    ):
        env.reset(seed=0)
        relay.mute()
        assert env.step(0)[4]["episode_ticks"] == 1
        assert relay.connections == 2


def test_auto_compresses_over_a_slow_link_even_if_it_looks_local(address):
    with Relay(address) as relay:
        relay.delay = 0.005
        with tickwire.make("ALE/Pong-v5", address=relay.address, **DQN) as env:
            env.reset(seed=0)
            before = relay.bytes_from_server
            play(env, 10)
            assert relay.bytes_from_server - before < 10 * 84 * 84 / 5


def test_auto_knows_a_busy_server_on_this_machine_from_a_tunnel(address, monkeypatch):
    monkeypatch.setattr("tickwire._remote.session_stream._NEARBY_SECONDS", 0)  # never in time
    with Relay(address) as relay:
        for target, is_nearby in ((address, True), (relay.address, False)):
            with tickwire.make("ALE/Pong-v5", address=target, **DQN) as env:
                assert env._agents.sessions[0].stream.is_nearby() is is_nearby


def test_auto_compresses_a_crowd_even_on_this_machine(address, monkeypatch):
    monkeypatch.setattr("tickwire._remote.session._MANY_AGENTS", 2)
    with (
        Relay(address) as relay,
        tickwire.make_vec("ALE/Pong-v5", 2, address=relay.address, **DQN) as envs,
    ):
        envs.reset(seed=0)
        before = relay.bytes_from_server
        envs.step([0, 0])
        assert relay.bytes_from_server - before < 84 * 84


def test_no_server_is_an_error_that_names_the_address():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(tickwire.ServerUnavailable, match=r"did not answer within 0\.3 s"):
            tickwire.make("CartPole-v1", address=address, timeout=0.3)
    with pytest.raises(tickwire.ServerUnavailable, match=f"{address}.*tickwire serve"):
        tickwire.make("CartPole-v1", address=address)


def test_a_step_that_timed_out_can_be_resumed(start_server):
    server = start_server()
    with tickwire.make("CartPole-v1", address=server.address, timeout=1.5) as env:
        env.reset(seed=0)
        server.signal_all(signal.SIGSTOP)
        with pytest.raises(tickwire.ServerUnavailable, match="repeat the call"):
            env.step(0)
        server.signal_all(signal.SIGCONT)
        assert [env.step(0)[4]["episode_ticks"] for _ in range(2)] == [1, 2]


def test_after_ctrl_c_the_next_call_works_or_says_what_to_do(start_server):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    server = start_server()
    with tickwire.make("ALE/Pong-v5", address=server.address, preset="dqn", wire="delta") as env:
        env.reset(seed=0)
        expected = [env.step(action) for action in (2, 3, 4)]
        env.reset(seed=0)

        def interrupted_step(action):
            server.signal_all(signal.SIGSTOP)
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            with pytest.raises(KeyboardInterrupt):
                env.step(action)
            server.signal_all(signal.SIGCONT)

        interrupted_step(2)
        with pytest.raises(tickwire.InvalidRequest, match=r"repeat it with the same.*observe\(\)"):
            env.step(5)
        assert digest(*env.step(2)) == digest(*expected[0])
        interrupted_step(3)
        assert digest(env.observe()) == digest(expected[1][0])
        assert digest(*env.step(4)) == digest(*expected[2])


@pytest.mark.timeout(300, method="thread")  # the test needs SIGALRM for itself
@pytest.mark.parametrize("servers", [1, 2])
def test_an_interruption_at_any_moment_never_corrupts_the_stacks(address, servers):
    def interrupt(*_):
        if armed:
            raise KeyboardInterrupt

    armed, dice, interruptions = False, random.Random(1), 0
    previous = signal.signal(signal.SIGALRM, interrupt)
    options = {"address": [address] * servers, "stack": 3, "wire": "delta"}
    try:
        with tickwire.make_vec("CartPole-v1", 4, **options) as envs:
            envs.reset(seed=0)
            for _ in range(400):
                try:
                    armed = True
                    signal.setitimer(signal.ITIMER_REAL, dice.uniform(1e-5, 15e-4))
                    envs.step([0, 1, 0, 1])
                    armed = False
                except KeyboardInterrupt:
                    armed, interruptions = False, interruptions + 1
                assert digest(envs.step([0, 1, 0, 1])[0]) == digest(envs.observe())
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert interruptions > 10
