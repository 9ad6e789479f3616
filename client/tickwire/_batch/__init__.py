"""What `Env` and `VectorEnv` are built on: a batch of agents, wherever its sessions are."""
