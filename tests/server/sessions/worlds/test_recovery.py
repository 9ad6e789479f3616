"""A named world outlives its server's process, with every seat and every waiting request."""

import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import pytest

import tickwire
from tests import stubs
from tests.server.sessions.worlds.players import play_batch, together
from tests.servers import TROUBLED
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import unpack

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[4]
PONG = "atari/pong_v3"
WORLD = {"max_episode_ticks": 300, "repeat_action_probability": 0.25, "noop_max": 30}
SEATS = [
    WORLD | {"preset": "dqn", "decision_period": 4, "action_delay": 6, "wire": "delta"},
    WORLD | {"observation": "ram", "decision_period": 7, "decision_step": 2, "stack": 2},
]


@pytest.mark.parametrize(
    "checkpoints", [{}, TROUBLED | {"EAGER_CHECKPOINTS": ""}], ids=["", "eager"]
)
def test_a_match_of_two_processes_with_kills_between_equals_that_of_one(
    start_server, tmp_path, checkpoints
):
    server = start_server("--state-dir", tmp_path, "--fronts", 2, env=checkpoints)
    programs = [
        subprocess.Popen(
            [
                *(sys.executable, "-m", "tests.server.sessions.worlds.players"),
                json.dumps([server.address, PONG, player, options, 3, 2]),
            ],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            text=True,
        )
        for player, options in enumerate(SEATS)
    ]

    def let_play(steps):
        for _ in range(steps):
            assert programs[0].stdout.readline() == "\n"

    try:
        let_play(30)
        for process in server.processes():
            process.kill()
        let_play(60)
        server.signal_all(signal.SIGKILL)
        server.restart(signal.SIGKILL)
        played = [json.loads(each.stdout.read()) for each in programs]
    finally:
        for each in programs:
            each.kill()
            each.communicate()
    assert server.log().count("world 'match' (atari/pong_v3) recovered") == 2
    assert played == [play_batch(PONG, player, SEATS, 3, 2) for player in range(2)]
    assert not list(tmp_path.glob("world-*"))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_missed_periods_and_a_drawn_seed_outlive_a_restart_with_other_fronts(
    start_server, tmp_path, how
):
    server = start_server("--state-dir", tmp_path, "--fronts", 1)
    sticky = {"repeat_action_probability": 0.5, "noop_max": 30, "decision_period": [150]}
    options = {"options": sticky | {"observation": "OBSERVATION_RAM"}, "reset": False}
    with stubs.connect(server.address) as stub:
        prompt, late = (stubs.create(stub, PONG, world="w", patience=1, **options) for _ in "12")
        resets = (partial(stub.Reset, pb.ResetRequest(session_id=each)) for each in (prompt, late))
        seed = together(*resets)[0].drawn_seed
        stub.Step(pb.StepRequest(session_id=prompt, sequence=1, actions=[1]))
        waiting = pb.StepRequest(session_id=prompt, sequence=2, actions=[2])
        with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
            stub.Step(waiting, timeout=0.2)
    server.end(how)

    with stubs.connect(start_server("--state-dir", tmp_path, "--fronts", 2).address) as stub:
        outcome = stub.Step(pb.StepRequest(session_id=late, sequence=1, actions=[3])).outcome
        assert stub.Step(waiting).outcome.observations == outcome.observations
    with tickwire.make_vec(PONG, observation="ram", **sticky) as envs:
        envs.reset(seed=seed)
        observations, rewards, *_ = envs.rollout([[1, 0], [2, 3]])
    assert np.array_equal(unpack(outcome.observations)[0], observations[-1, 1])
    assert (outcome.info.missed, outcome.rewards) == ([1], [rewards[:, 1].sum()])


def test_the_seats_of_a_damaged_journal_are_lost_with_the_cause(start_server, tmp_path):
    server = start_server("--state-dir", tmp_path, "--fronts", 1)
    with tickwire.make(PONG, address=server.address, world="w") as env:
        server.end()
        (journal,) = tmp_path.glob("world-*.journal")
        journal.write_bytes(journal.read_bytes()[:-1])
        server.restart()
        with pytest.raises(tickwire.SessionLost, match="lost in a restart, because its journal"):
            env.reset()


def test_the_sample_of_a_worlds_journal_goes_on(start_server, tmp_path):
    """In it, first_0 has sent action 2 at period 3, and second_0, at period 5, has not answered."""
    shutil.copytree(ROOT / "tests/samples/world-journal-v1", tmp_path, dirs_exist_ok=True)
    first, second = (tmp_path / "session-ids.txt").read_text().split()
    with stubs.connect(start_server("--state-dir", tmp_path, "--fronts", 1).address) as stub:
        slow = stub.Step.future(pb.StepRequest(session_id=second, sequence=2, actions=[3]))
        outcome = stub.Step(pb.StepRequest(session_id=first, sequence=2, actions=[2])).outcome
        stub.CloseSession(pb.CloseSessionRequest(session_id=first))
        assert slow.result().outcome.info.left == [True]
    with tickwire.make_vec(PONG, observation="ram", decision_period=3) as envs:
        envs.reset(seed=1)
        assert np.array_equal(unpack(outcome.observations)[0], envs.step([2, 3])[0][0])
