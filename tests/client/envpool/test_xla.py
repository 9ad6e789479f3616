"""A pool's `xla()`, against EnvPool's own."""

import envpool
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tickwire

pytestmark = pytest.mark.both_ways

BREAKOUT = {"num_envs": 3, "noop_max": 1, "episodic_life": True, "frame_skip": 12}


@pytest.fixture(autouse=True, params=["cpu", "gpu"])
def backend(request, monkeypatch):
    """The callback that serves accelerators also runs on a processor, so it is tested there."""
    monkeypatch.setattr(jax, "default_backend", lambda: request.param)


def test_a_scan_gives_what_envpools_gives(make, address):
    env_type = "gymnasium" if (address is None) == (jax.default_backend() == "cpu") else "dm"
    actions, results = np.random.default_rng(0).integers(4, size=(30, 3), dtype=np.int32), []
    for pool in (each("Breakout-v5", env_type, **BREAKOUT) for each in (make, envpool.make)):
        handle, _, _, step = pool.xla()
        pool.reset()
        handle, steps = jax.jit(lambda h, step=step: jax.lax.scan(step, h, actions))(handle)
        # The pool's own step goes on from where the compiled ones stopped.
        results.append(jax.tree.leaves((jax.block_until_ready(steps), pool.step(actions[0]))))
        assert (handle.shape, handle.dtype) == ((8,), np.uint8)
    for ours, theirs in zip(*results, strict=True):
        assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
    assert (steps.last() if env_type == "dm" else steps[2]).any()


def test_steps_whose_results_are_unused_are_played_once_each_and_in_order(make):
    pool, twin = (make("CartPole-v1", num_envs=2) for _ in range(2))
    handle, _, _, step = pool.xla()

    @jax.jit
    def three_steps(handle):
        for action in (0, 0, 1):
            handle, _ = step(handle, jnp.full(2, action))
        return handle

    pool.reset(), twin.reset()
    three_steps(three_steps(handle))
    for action in (0, 0, 1) * 2:
        twin.step(np.full(2, action))
    assert np.array_equal(pool.step(np.ones(2, int))[0], twin.step(np.ones(2, int))[0])


def test_the_pools_own_step_waits_for_compiled_steps_that_have_not_run_yet(make):
    pool = make("CartPole-v1", num_envs=2)
    handle, _, _, step = pool.xla()
    slow_policy = jax.jit(lambda w: jax.lax.fori_loop(0, 20, lambda _, w: jnp.tanh(w @ w), w))
    play = jax.jit(lambda handle, weights: step(handle, (weights[0, :2] > 0).astype(int))[0])
    for _ in range(3):
        pool.reset()
        handle = play(handle, slow_policy(jnp.ones((300, 300))))
        assert pool.step(np.zeros(2, int))[4]["elapsed_step"].tolist() == [2, 2]


def test_a_compiled_loop_pipelines_with_send_and_recv(make):
    pool = make("CartPole-v1", num_envs=6, batch_size=2, max_episode_steps=1000)
    handle, recv, send, _ = pool.xla()

    def turn(_, carry):
        handle, (observations, *_, info) = recv(carry[0])
        actions = (observations[:, 2] + observations[:, 3] > 0).astype(jnp.int32)
        return send(handle, actions, info["env_id"]), carry[1].at[info["env_id"]].add(1)

    pool.async_reset()
    _, turns = jax.jit(lambda n: jax.lax.fori_loop(0, n, turn, (handle, jnp.zeros(6, int))))(30)
    assert turns.sum() == 60
    for _ in range(3):
        info = pool.recv()[4]
        assert np.array_equal(info["elapsed_step"], np.array(turns)[info["env_id"]])


def test_a_wrong_shape_is_refused_while_tracing_and_a_wrong_action_when_it_runs(make):
    pool = make("CartPole-v1", num_envs=2)
    handle, _, _, step = pool.xla()
    pool.reset()
    with pytest.raises(tickwire.InvalidRequest, match=r"shape \(3,\).*give 2 actions"):
        jax.jit(step)(handle, jnp.zeros(3, int))
    with pytest.raises(Exception, match="action 7 is out of range"):
        jax.block_until_ready(jax.jit(step)(handle, jnp.full(2, 7)))
    assert jax.jit(step)(handle, jnp.zeros(2, int))[1][4]["elapsed_step"].tolist() == [1, 1]
