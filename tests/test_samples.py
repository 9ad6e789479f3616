"""What earlier releases stored must still continue exactly. Never regenerate these samples."""

import re
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tickwire
from tests.reference import assert_same, atari, dqn
from tests.stubs import connect
from tickwire.v1 import simulation_service_pb2 as pb

pytestmark = pytest.mark.both_ways

SAMPLES = Path(__file__).parent / "samples"
# Each was taken after that many steps of `action_at`, from the seed 7.
SNAPSHOTS = {
    "v1-cartpole.snapshot": ("CartPole-v1", {}, lambda: gymnasium.make("CartPole-v1"), 4),
    "v1-breakout-dqn.snapshot": ("ALE/Breakout-v5", {"preset": "dqn"}, lambda: dqn("Breakout"), 50),
    "v1-seaquest-ram.snapshot": (
        "Seaquest-ram-v0",
        {},
        lambda: atari("Seaquest", frameskip=(2, 5), obs_type="ram"),
        10,
    ),
}
SNAPSHOTS |= {name.replace("v1", v): each for name, each in SNAPSHOTS.items() for v in ("v2", "v3")}
# ale-py cannot save this game's score, so format 1 holds the whole game's actions.
SNAPSHOTS["v1-miniature-golf-ram.snapshot"] = (
    "ALE/MiniatureGolf-v5",
    {"observation": "ram"},
    lambda: atari("MiniatureGolf", obs_type="ram"),
    1500,
)
for version in ("v2", "v3"):
    SNAPSHOTS[f"{version}-seaquest-ram-on-ale.snapshot"] = SNAPSHOTS["v1-seaquest-ram.snapshot"]
ON_EACH_EMULATOR = [
    *((name, {}) for name in SNAPSHOTS),
    *((name, {"emulator": "ale"}) for name in SNAPSHOTS if re.match("v1-[bs]|.*on-ale", name)),
]


def action_at(env, step):
    return step * step // 3 % env.action_space.n


@pytest.mark.parametrize(("name", "emulator"), ON_EACH_EMULATOR)
def test_a_stored_snapshot_continues_as_gymnasium_does(address, name, emulator):
    env_id, options, make_reference, steps = SNAPSHOTS[name]
    reference = make_reference()
    reference.reset(seed=7)
    expected = [reference.step(action_at(reference, step))[0] for step in range(steps)][-1]
    with tickwire.make(env_id, address=address, **options, **emulator) as env:
        assert_same(env.restore((SAMPLES / "snapshots" / name).read_bytes())[0], expected)
        for step in range(steps, steps + 100):
            ours, theirs = (each.step(action_at(env, step)) for each in (env, reference))
            assert ours[1:4] == theirs[1:4]
            if ours[2]:
                ours, theirs = env.reset(), reference.reset()
            assert_same(ours[0], theirs[0])


def test_a_stored_session_goes_on_and_still_has_its_last_reply(start_server, tmp_path):
    shutil.copy(SAMPLES / "state" / "v1-cartpole.session", tmp_path)
    reference = gymnasium.make_vec("CartPole-v1", 2, vectorization_mode="sync")
    reference.reset(seed=0)
    step = pb.StepRequest(session_id="23941d1a88591953d86edd567c3881b3", actions=[0, 1])
    with connect(start_server("--state-dir", tmp_path).address) as stub:
        for sequence in (1, 2):  # the first had been carried out before the server stopped
            step.sequence = sequence
            observations = np.frombuffer(stub.Step(step).outcome.observations.data, "<f4")
            assert_same(observations, reference.step([0, 1])[0].ravel())


def test_a_stored_atari_session_of_format_1_goes_on_as_gymnasium_does(start_server, tmp_path):
    """It was stopped after 30 steps of `action_at`, from the seed 7."""
    shutil.copy(SAMPLES / "state" / "v1-pong-dqn.session", tmp_path)
    session_id, reference = "18261d307e682289a6d97b4be0ba91cb", dqn("Pong")
    reference.reset(seed=7)
    with connect(start_server("--state-dir", tmp_path).address) as stub:
        for step in range(80):
            expected = reference.step(action := action_at(reference, step))[0]
            if step >= 30:
                reply = stub.Step(pb.StepRequest(session_id=session_id, actions=[action]))
                assert reply.outcome.observations.data == expected.tobytes()
