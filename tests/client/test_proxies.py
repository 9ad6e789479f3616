"""The client behind real nginx and haproxy."""

import time

import numpy as np
import pytest

import tickwire
from tests.proxies import Haproxy, Nginx
from tests.reference import digest, play
from tests.relay import Relay

pytestmark = pytest.mark.system


def trace(address, steps=20, **connection):
    with tickwire.make("CartPole-v1", address=address, **connection) as env:
        env.reset(seed=0)
        return play(env, steps)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (401, tickwire.InvalidRequest),
        (403, tickwire.InvalidRequest),
        (404, tickwire.ServerUnavailable),
        (413, tickwire.TickwireError),
        (502, tickwire.ServerUnavailable),
    ],
)
def test_an_http_status_is_shown_without_waiting_for_the_timeout(address, status, error):
    with Nginx(address, f"return {status};") as proxy:
        for call in (tickwire.make, tickwire.list_environments):
            with pytest.raises(error, match=f"HTTP {status}") as caught:
                call("CartPole-v1", address=proxy.address, timeout=3600)
            assert type(caught.value) is error


def test_a_session_waits_out_a_502_and_shows_it_if_it_lasts(address):
    with (
        Relay(address) as relay,
        Nginx(relay.address) as proxy,
        tickwire.make("CartPole-v1", address=proxy.address, timeout=2) as env,
    ):
        env.reset(seed=0)
        relay.lose_next("request")
        relay.refuse_new_connections()
        with pytest.raises(tickwire.ServerUnavailable, match=r"within 2 s.*HTTP 502"):
            env.step(0)


def test_a_proxy_that_starts_to_refuse_is_reported_and_no_step_is_lost(address, tmp_path):
    switch = tmp_path / "closed"
    with (
        Relay(address) as relay,
        Nginx(relay.address, f"if (-f {switch}) {{ return 403; }}") as proxy,
        tickwire.make("CartPole-v1", address=proxy.address, timeout=3600) as env,
    ):
        env.reset(seed=0)
        switch.touch()
        relay.lose_next("reply")
        with pytest.raises(tickwire.PartlyApplied, match=r"HTTP 403.*repeat it"):
            env.step(0)
        switch.unlink()
        assert [env.step(0)[4]["episode_ticks"] for _ in range(2)] == [1, 2]


def test_a_restore_over_nginxs_limit_is_refused_and_the_session_goes_on(address):
    with (
        Nginx(address) as proxy,
        tickwire.make_vec("CartPole-v1", 6000, address=proxy.address) as envs,
    ):
        envs.reset(seed=0)
        snapshots = envs.snapshot()
        assert sum(map(len, snapshots)) > 2**20
        envs.step(np.zeros(6000, int))
        with pytest.raises(tickwire.TickwireError, match=r"HTTP 413.*client_max_body_size"):
            envs.restore(snapshots)
        assert (envs.step(np.ones(6000, int))[4]["episode_ticks"] == 2).all()


def test_steps_go_on_when_their_sum_passes_nginxs_limit(address):
    with Nginx(address, "client_max_body_size 1k;") as proxy:
        assert trace(proxy.address, 100) == trace(address, 100)
        assert "too large" in proxy.log()


def test_an_accepted_stream_goes_on_after_goaway(address):
    with Nginx(address, "keepalive_requests 1;") as proxy, Relay(proxy.address) as relay:
        assert trace(relay.address) == trace(address)
        assert relay.connections == 1
        assert "CartPole-v1" in tickwire.list_environments("CartPole", proxy.address)


def test_a_reload_changes_nothing(address):
    with Nginx(address) as proxy, tickwire.make("CartPole-v1", address=proxy.address) as env:
        env.reset(seed=0)
        proxy.reload()
        while "gracefully shutting down" not in proxy.log():
            time.sleep(0.02)
        assert play(env, 20) == trace(address)


def test_auto_compresses_behind_a_local_proxy_to_a_distant_server(address):
    with Relay(address) as relay, Nginx(relay.address) as proxy:
        relay.delay = 0.005
        with tickwire.make("ALE/Pong-v5", address=proxy.address, preset="dqn") as env:
            env.reset(seed=0)
            before = relay.bytes_from_server
            play(env, 10)
            assert relay.bytes_from_server - before < 10 * 1000


@pytest.mark.parametrize("proxy_kind", [Nginx, Haproxy])
def test_large_replies_pass_unchanged(address, proxy_kind):
    def first_step(address):
        with tickwire.make_vec("ALE/Pong-v5", 3, address=address, stack=4, wire="full") as envs:
            envs.reset(seed=0)
            return digest(envs.step([1, 2, 3])[0])

    with proxy_kind(address) as proxy:
        assert first_step(proxy.address) == first_step(address)


def test_an_idle_session_outlives_haproxys_timeout_and_its_own(start_server):
    server = start_server("--workers", 1, "--session-ttl", 4)
    with (
        Haproxy(server.address, idle="1s") as proxy,
        tickwire.make("CartPole-v1", address=proxy.address) as env,
    ):
        env.reset(seed=0)
        time.sleep(7)
        assert env.step(0)[4]["episode_ticks"] == 1


def test_a_balancer_is_named_unless_it_keeps_a_client_on_its_server(address, start_server):
    other = start_server("--workers", 1).address

    def step_across_a_cut(settings):
        with (
            Haproxy(address, other, settings=settings) as proxy,
            Relay(proxy.address) as relay,
            tickwire.make("CartPole-v1", address=relay.address) as env,
        ):
            env.reset(seed=0)
            relay.lose_next("request")
            return env.step(0)[4]["episode_ticks"]

    assert step_across_a_cut("balance source") == 1
    with pytest.raises(tickwire.SessionLost, match="balancer"):
        step_across_a_cut("balance roundrobin")
