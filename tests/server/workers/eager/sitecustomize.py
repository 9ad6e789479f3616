"""Put on a server's PYTHONPATH, this makes it take checkpoints within a short test."""

import sys

if "tickwire_server" in sys.orig_argv:
    from tickwire_server.workers import worker_shard

    worker_shard._LEAST_WORK_SECONDS, worker_shard._WORK_PER_CHECKPOINT = 0.02, 5
