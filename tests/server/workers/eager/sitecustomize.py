"""Put on a server's PYTHONPATH, this makes it take checkpoints within a short test."""

import sys

if "tickwire_server" in sys.orig_argv:
    from tickwire_server.workers import keeper

    keeper._LEAST_WORK_SECONDS, keeper._WORK_PER_CHECKPOINT = 0.02, 5
