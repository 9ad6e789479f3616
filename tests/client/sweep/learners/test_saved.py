from pathlib import Path

import numpy as np
import pytest

import tickwire
from tickwire.sweep import load_policy
from tickwire.sweep._evaluation import evaluate

SAMPLES = Path(__file__).parents[3] / "samples"
NETWORK = SAMPLES / "sweep-v1" / "policies" / "0.npz"


@pytest.mark.parametrize("path", [NETWORK, SAMPLES / "tile-policy-v1.npz"], ids=["net", "tiles"])
def test_the_sample_policies_still_balance_the_pole(batch, path):
    envs = batch(decision_period=2)
    assert evaluate(load_policy(path, envs), envs, 0).means["score"] >= 300


def test_a_policy_for_other_spaces_is_refused(batch):
    with pytest.raises(tickwire.InvalidRequest, match=r"observations of 4 numbers.*not 8"):
        load_policy(NETWORK, batch(stack=2))


def test_damaged_foreign_and_newer_files_are_refused(batch, tmp_path):
    (tmp_path / "cut.npz").write_bytes(NETWORK.read_bytes()[:500])
    np.savez(tmp_path / "foreign.npz", weights=[1])
    np.savez(tmp_path / "newer.npz", version=2, kind="new")
    for name, message in (("cut", "damaged"), ("foreign", "not a policy"), ("newer", "upgrade")):
        with pytest.raises(tickwire.InvalidRequest, match=message):
            load_policy(tmp_path / f"{name}.npz", batch())
