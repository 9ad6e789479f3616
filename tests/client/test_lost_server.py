"""A batch over several servers outlives the loss of one."""

import pickle
import signal

import numpy as np
import pytest

import tickwire
from tests.reference import digest, play_batch
from tests.stubs import connect
from tickwire.v1 import simulation_service_pb2 as pb

pytestmark = pytest.mark.slow

SAFE, LOST = [0, 1], [2, 3]
PUSH = np.ones(4, int)


def play_some(envs, agents, steps=5):
    return [digest(*envs.step(PUSH[agents], env_ids=agents)) for _ in range(steps)]


def test_the_others_go_on_and_reset_or_restore_makes_the_lost_agents_anew(address, start_server):
    frail = start_server("--no-recovery")
    with (
        tickwire.make_vec("Pong-ram-v0", 4, address=[address, frail.address], stack=2) as envs,
        tickwire.make_vec("Pong-ram-v0", 4, stack=2) as twin,
    ):
        for each in (envs, twin):
            each.reset(seed=0)
            each.envs[2].unwrapped.decision_period = 7  # the others' periods stay random
        saved = envs.snapshot(env_ids=[3])
        frail.restart(signal.SIGKILL)
        words = rf"{frail.address} has lost agent\(s\) 2, 3.*take effect for agent\(s\) 0, 1"
        with pytest.raises(tickwire.SessionLost, match=words) as caught:
            envs.step(PUSH)
        assert pickle.loads(pickle.dumps(caught.value)).agents == LOST
        twin.step(PUSH)
        with pytest.raises(tickwire.SessionLost, match="reset or restore them"):
            envs.step(PUSH)  # this time nobody moves
        assert play_some(envs, SAFE) == play_some(twin, SAFE)

        frail.end(signal.SIGKILL)
        with pytest.raises(tickwire.ServerUnavailable, match=frail.address):
            envs.reset(seed=9)
        frail.restart()
        assert digest(envs.reset(seed=9, env_ids=[2])[0]) == digest(
            twin.reset(seed=9, env_ids=[2])[0]
        )
        with pytest.raises(tickwire.SessionLost) as caught:
            envs.observe()
        assert caught.value.agents == [3]
        for each in (envs, twin):
            each.restore(saved, env_ids=[3])
        trace = [[each.step(PUSH) for _ in range(20)] for each in (envs, twin)]
        assert (
            len({digest(*((s[0], s[4]["ticks"])[i] for s in t for i in (0, 1))) for t in trace})
            == 1
        )
    with connect(frail.address) as stub:
        assert not stub.ListSessions(pb.ListSessionsRequest()).sessions


def test_the_others_go_on_while_a_server_is_down_and_its_agents_rejoin(address, start_server):
    frail = start_server()
    with (
        tickwire.make_vec("CartPole-v1", 4, address=[address, frail.address], timeout=3) as envs,
        tickwire.make_vec("CartPole-v1", 4) as twin,
    ):
        envs.reset(seed=0), twin.reset(seed=0)
        frail.end(signal.SIGKILL)
        with pytest.raises(tickwire.ServerUnavailable, match=frail.address) as caught:
            envs.step(PUSH)
        assert caught.value.agents == LOST
        assert digest(envs.observe(env_ids=SAFE)) == digest(twin.step(PUSH)[0][SAFE])
        assert play_some(envs, SAFE) == play_some(twin, SAFE)
        frail.restart()
        with pytest.raises(tickwire.InvalidRequest, match="the last step was interrupted"):
            envs.step(PUSH)
        assert digest(envs.observe()) == digest(twin.observe())
        assert play_batch(envs, 30) == play_batch(twin, 30)


def test_a_pipeline_reports_the_loss_and_takes_the_new_agents_in(address, start_server):
    frail = start_server("--no-recovery")

    def turns(count):
        seen = set()
        for _ in range(count):
            env_ids = envs.recv()[4]["env_id"]
            seen.update(env_ids.tolist())
            envs.send(PUSH[env_ids], env_ids)
        return sorted(seen)

    with tickwire.make_vec(
        "CartPole-v1", 4, address=[address, frail.address], batch_size=2
    ) as envs:
        envs.reset(seed=0)
        frail.restart(signal.SIGKILL)
        envs.send(PUSH)
        with pytest.raises(tickwire.SessionLost) as caught:
            envs.drain()
        assert (caught.value.agents, turns(5)) == (LOST, SAFE)
        envs.reset(env_ids=LOST)
        envs.send(PUSH[LOST], LOST)
        assert envs.drain()[4]["env_id"].tolist() == SAFE + LOST
