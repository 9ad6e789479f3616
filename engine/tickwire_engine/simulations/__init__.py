"""The games: each advances a batch of agents tick by tick, and knows nothing else."""
