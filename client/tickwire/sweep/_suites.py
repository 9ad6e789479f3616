"""The named suites of Atari games, and the scores against which a game's are normalised."""

import re
from collections.abc import Sequence

import numpy as np

from tickwire.sweep._statistics import Statistic, interquartile_mean

SOURCE = (
    "The random and human scores are those published with DeepMind's DQN Zoo (dqn_zoo/"
    "atari_data.py, Apache License 2.0). They are of a uniformly random agent and a professional "
    "game tester, in games that open with 1 to 30 no-ops and end after at most 108,000 frames."
)
# Each game's random and human score. `SOURCE` has the credit and the protocol.
_RANDOM_AND_HUMAN = {
    "Alien": (227.8, 7127.7),
    "Amidar": (5.8, 1719.5),
    "Assault": (222.4, 742.0),
    "Asterix": (210.0, 8503.3),
    "Asteroids": (719.1, 47388.7),
    "Atlantis": (12850.0, 29028.1),
    "BankHeist": (14.2, 753.1),
    "BattleZone": (2360.0, 37187.5),
    "BeamRider": (363.9, 16926.5),
    "Berzerk": (123.7, 2630.4),
    "Bowling": (23.1, 160.7),
    "Boxing": (0.1, 12.1),
    "Breakout": (1.7, 30.5),
    "Centipede": (2090.9, 12017.0),
    "ChopperCommand": (811.0, 7387.8),
    "CrazyClimber": (10780.5, 35829.4),
    "Defender": (2874.5, 18688.9),
    "DemonAttack": (152.1, 1971.0),
    "DoubleDunk": (-18.6, -16.4),
    "Enduro": (0.0, 860.5),
    "FishingDerby": (-91.7, -38.7),
    "Freeway": (0.0, 29.6),
    "Frostbite": (65.2, 4334.7),
    "Gopher": (257.6, 2412.5),
    "Gravitar": (173.0, 3351.4),
    "Hero": (1027.0, 30826.4),
    "IceHockey": (-11.2, 0.9),
    "Jamesbond": (29.0, 302.8),
    "Kangaroo": (52.0, 3035.0),
    "Krull": (1598.0, 2665.5),
    "KungFuMaster": (258.5, 22736.3),
    "MontezumaRevenge": (0.0, 4753.3),
    "MsPacman": (307.3, 6951.6),
    "NameThisGame": (2292.3, 8049.0),
    "Phoenix": (761.4, 7242.6),
    "Pitfall": (-229.4, 6463.7),
    "Pong": (-20.7, 14.6),
    "PrivateEye": (24.9, 69571.3),
    "Qbert": (163.9, 13455.0),
    "Riverraid": (1338.5, 17118.0),
    "RoadRunner": (11.5, 7845.0),
    "Robotank": (2.2, 11.9),
    "Seaquest": (68.4, 42054.7),
    "Skiing": (-17098.1, -4336.9),
    "Solaris": (1236.3, 12326.7),
    "SpaceInvaders": (148.0, 1668.7),
    "StarGunner": (664.0, 10250.0),
    "Surround": (-10.0, 6.5),
    "Tennis": (-23.8, -8.3),
    "TimePilot": (3568.0, 5229.2),
    "Tutankham": (11.4, 167.6),
    "UpNDown": (533.4, 11693.2),
    "Venture": (0.0, 1187.5),
    "VideoPinball": (16256.9, 17667.9),
    "WizardOfWor": (563.5, 4756.5),
    "YarsRevenge": (3092.9, 54576.9),
    "Zaxxon": (32.5, 9173.3),
}
# Aitchison, Sweetser and Hutter (2023), "Atari-5: Distilling the Arcade Learning Environment
# down to Five Games". With these weights, the five games predict the median over all 57.
_ATARI_5 = {
    "BattleZone": 0.3820,
    "DoubleDunk": 0.0679,
    "NameThisGame": 0.3108,
    "Phoenix": 0.1241,
    "Qbert": 0.0805,
}
ATARI_5_METHOD = (
    "The Atari-5 score (Aitchison, Sweetser and Hutter, 2023) estimates the median over 57 games "
    "of the human-normalised score, in per cent. With h a game's interquartile mean on that "
    "scale, it is 10^(Σ w × log10(1 + max(0, h))) − 1. The weights w are "
    + ", ".join(f"{game} {weight:.4f}" for game, weight in _ATARI_5.items())
    + "."
)
SUITES = {
    "atari5": [f"ALE/{game}-v5" for game in _ATARI_5],
    "atari57": [f"ALE/{game}-v5" for game in _RANDOM_AND_HUMAN],
}


def has_human_score(env_id: str) -> bool:
    return _game(env_id) in _RANDOM_AND_HUMAN


def normalised(scores: np.ndarray, env_ids: Sequence[str]) -> np.ndarray:
    """Scores with a game in each place of their last axis, where 0 is random and 1 is human."""
    random, human = np.transpose([_RANDOM_AND_HUMAN[_game(env_id)] for env_id in env_ids])
    return (scores - random) / (human - random)


def is_atari_5(env_ids: Sequence[str]) -> bool:
    return sorted(map(_game, env_ids)) == sorted(_ATARI_5)


def atari_5_logarithm(env_ids: Sequence[str]) -> Statistic:
    """The weighted sum of logarithms, of normalised scores with these games on their last axis."""
    weights = np.array([_ATARI_5[_game(env_id)] for env_id in env_ids])

    def logarithm(scores: np.ndarray) -> np.ndarray:
        per_cent = 100 * interquartile_mean(scores.swapaxes(-1, -2))
        return np.log10(1 + per_cent.clip(0)) @ weights

    return logarithm


def atari_5_score(logarithm: np.ndarray) -> np.ndarray:
    return 10 ** logarithm.clip(0) - 1


def _game(env_id: str) -> str:
    atari = r"(?:ale_py:)?(?:ALE/)?(\w+?)(?:-ram)?(?:Deterministic|NoFrameskip)?-v[045]"
    match = re.fullmatch(atari, env_id)
    return match[1] if match else ""
