import subprocess
import sys

import pytest

from tests.offline import with_ray_offline

TWO_NODES = """
import pickle, time, psutil, ray, tickwire
from ray.cluster_utils import Cluster
from tickwire.ray import start_servers

def serving():
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            found += [process] * ("tickwire_server" in process.cmdline())
        except psutil.Error:
            pass
    return found

def wait_until_gone(servers):
    assert len(servers) == 2
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != "zombie" for each in servers):
        assert time.monotonic() < deadline
        time.sleep(0.1)

node = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
cluster.add_node(**node)
ray.init(address=cluster.address)
try:
    with start_servers() as addresses:
        servers = serving()
        raylets = {next(p.pid for p in s.parents() if p.name() == "raylet") for s in servers}
        assert len(addresses) == len(raylets) == 2
        assert ray.get(ray.remote(lambda: 7).remote(), timeout=120) == 7
        sent, plain = pickle.loads(pickle.dumps(addresses)), str(addresses[0])
        with tickwire.make_vec("Pong-ram-v0", 3, address=sent) as spread:
            with tickwire.make_vec("Pong-ram-v0", 3, address=plain, token=addresses.token) as one:
                assert (spread.reset(seed=0)[0] == one.reset(seed=0)[0]).all()
                for _ in range(30):
                    assert (spread.step([1, 2, 3])[0] == one.step([1, 2, 3])[0]).all()
        for call, error in [
            (lambda: tickwire.make("CartPole-v1", address=plain), tickwire.InvalidRequest),
            (lambda: start_servers(1, workers=2, timeout=1), tickwire.ServerUnavailable),
        ]:
            try:
                call()
            except error as refusal:
                print(refusal)
    wait_until_gone(servers)
    start_servers(workers=1)
    servers = serving()
    ray.shutdown()
    wait_until_gone(servers)
finally:
    cluster.shutdown()
"""


@pytest.mark.system
def test_ray_places_servers_on_two_nodes_and_stops_them(tmp_path):
    command, environment = with_ray_offline([sys.executable, "-c", TWO_NODES], tmp_path)
    environment["RAY_raylet_start_wait_time_s"] = "120"  # Ray's 30 s are too few on a busy machine
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "needs its token" in done.stdout
    assert "did not place 1 server" in done.stdout
