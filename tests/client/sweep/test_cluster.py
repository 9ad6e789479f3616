import csv
import subprocess
import sys
from pathlib import Path

import pytest

from tests.offline import with_ray_offline
from tests.servers import TICKWIRE
from tickwire import sweep

LEARNER = """
import sys
from tickwire import sweep

def learn(training):
    assert training.envs.options["decision_period"] != 3, f"on Ray: {'ray' in sys.modules}"
    return sweep.reinforce(training)
"""
SWEEP = """
env = "CartPole-v1"
periods = [1, 2, 3]
learner = "mine.py:learn"
seeds = 1
ticks = 3000
"""
BESIDE_A_CLUSTER = """
import subprocess, sys, ray

cluster = ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=80 * 2**20)
status = subprocess.call([*sys.argv[1:], "--ray", cluster.address_info["gcs_address"]])
ray.shutdown()
sys.exit(status)
"""


@pytest.mark.system
def test_a_ray_cluster_gives_the_same_results(address, tmp_path):
    (tmp_path / "mine.py").write_text(LEARNER)
    (tmp_path / "sweep.toml").write_text(SWEEP)
    command = [*TICKWIRE, "sweep", "sweep.toml", "--out", "ray"]
    command, env = with_ray_offline([sys.executable, "-c", BESIDE_A_CLUSTER, *command], tmp_path)
    on_ray = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert on_ray.returncode == 1 and "1 of 3 trials failed" in on_ray.stderr, on_ray.stderr
    with (tmp_path / "ray" / "results.csv").open() as file:
        rows = list(csv.DictReader(file))

    described = sweep.Sweep.from_file(tmp_path / "sweep.toml")
    here = sweep.run(described, tmp_path / "here", jobs=1, address=address).rows
    assert [float(row["score"]) for row in rows[:2]] == [row["score"] for row in here[:2]]
    assert (rows[2]["error"], here[2]["error"]) == (
        "AssertionError: on Ray: True",
        "AssertionError: on Ray: False",
    )
    policy = Path("policies", "0.npz")
    assert (tmp_path / "ray" / policy).read_bytes() == (tmp_path / "here" / policy).read_bytes()
