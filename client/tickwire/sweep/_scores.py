"""What counts as an episode's score, in training and in evaluation alike."""

from typing import Any

import numpy as np


def step_info(info: dict[str, Any], ended: np.ndarray, name: str) -> np.ndarray:
    """An entry of the step just taken. Same-step autoreset files ended agents' elsewhere."""
    values: np.ndarray = info[name]
    if not ended.any():
        return values
    return np.where(ended, info["final_info"][name], values)


class RunningScores:
    """The score so far of each agent in the batch of one `Training` or one evaluation.

    An Atari score is a whole game's, whatever aids training uses.
    """

    def __init__(self, agents: int) -> None:
        self._sums = np.zeros(agents)

    def add(
        self, rewards: np.ndarray, ended: np.ndarray, info: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add a step. Return which agents finished with it, and every agent's score."""
        if "game_score" in info:
            over = ended & step_info(info, ended, "game_over")
            return over, step_info(info, ended, "game_score")
        scores = self._sums + rewards
        self._sums = np.where(ended, 0.0, scores)
        return ended, scores
