"""The calls that RLlib and TorchRL make, without them. trainer_runs.py runs the real ones."""

import contextlib

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import tickwire
from tests.reference import assert_plays_like, assert_same

ID = "tickwire:Tickwire/Env-v0"


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_rllibs_env_runner_gets_a_list_of_infos(address, mode):
    envs = gymnasium.make_vec(
        ID, 2, gymnasium.VectorizeMode(mode), env_id="CartPole-v1", address=address
    )
    with contextlib.closing(gymnasium.wrappers.vector.DictInfoToList(envs)) as listed:
        expected = gymnasium.make_vec("CartPole-v1", 2, "sync").reset(seed=1)[0]
        assert_same(listed.reset(seed=1, options=None)[0], expected)
        assert [info["ticks"] for info in listed.step(np.array([0, 1], np.int32))[4]] == [1, 1]


@pytest.mark.parametrize(("env_id", "frameskip"), [("CartPole-v1", 1), ("ALE/Pong-v5", 3)])
def test_torchrls_gym_env_always_passes_frameskip(address, env_id, frameskip):
    named = {"disable_env_checker": True, "max_episode_steps": 10}
    theirs = gymnasium.make(env_id, **named | ({"frameskip": 3} if frameskip > 1 else {}))
    with gymnasium.make(ID, env_id=env_id, frameskip=frameskip, address=address, **named) as env:
        assert_plays_like(env, theirs, seed=0, episodes=2)


def test_torchrls_gym_wrapper_reads_the_mode_and_resets_by_mask(address):
    with tickwire.make_vec("CartPole-v1", 2, autoreset_mode="Disabled", address=address) as envs:
        assert envs.autoreset_mode is AutoresetMode.DISABLED
        assert not hasattr(envs, "env") and not hasattr(envs, "reward_space")
        assert envs.reset(options={"reset_mask": np.ones(2, bool)})[1]["first"].all()
