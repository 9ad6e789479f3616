"""Which environment seeds a trial uses.

A batch reset with seed s uses s, s + 1, ..., so trials with neighbouring seeds would share nearly
all their episodes. Each trial seed therefore owns a block for training and another for evaluation.
"""

BLOCK = 1_000_000
# Stable-Baselines3 and numpy's global generator take 32 bits.
MOST_SEEDS = 2**32 // (2 * BLOCK)


def training_seed(seed: int) -> int:
    return 2 * seed * BLOCK


def evaluation_seed(seed: int) -> int:
    return training_seed(seed) + BLOCK
