import os
import signal

import tickwire
from tests.reference import play_batch
from tests.servers import IN_A_WORKER, TROUBLED, eventually
from tickwire_server.workers.shared_memory import shared_file


def test_only_a_worker_that_hosts_a_gymnasium_environment_loads_gymnasium(start_server, tmp_path):
    listing = tmp_path / "modules"

    def loaded_by(worker):
        listing.write_text("")
        worker.send_signal(signal.SIGUSR1)
        return set(eventually(listing.read_text).split())

    flags = ["--workers", 1, "--allow", "Acrobot-v1"]
    server = start_server(*flags, env=TROUBLED | {"MODULES": str(listing)})
    for env_id, agents in [("Pong-v4", IN_A_WORKER), ("CartPole-v1", 9000), ("Acrobot-v1", 1)]:
        with tickwire.make_vec(env_id, agents, address=server.address, stack=2) as envs:
            envs.reset(seed=0)
            play_batch(envs, 2)
    games, hosting = map(loaded_by, sorted(server.workers(), key=lambda w: w.create_time()))
    assert "tickwire_engine.simulations.cartpole" in games
    assert ("gymnasium" in games, "gymnasium" in hosting) == (False, True)
    assert not (games | hosting) & {"grpc", "h2", "tickwire._remote", "tickwire_server.sessions"}


def test_memory_is_shared_on_a_python_without_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    descriptor = shared_file(5000)
    status = os.fstat(descriptor)
    os.close(descriptor)
    assert (status.st_size, status.st_nlink) == (5000, 0)
