"""Which players of a world are on one side, and which side has won."""

from collections.abc import Sequence

import numpy as np

import tickwire


def teams_of(env_id: str, players: int, given: Sequence[int] | None = None) -> list[int]:
    """A team number for each player: those that the user gave, or else the game's own."""
    if given is not None:
        if len(given) != players:
            raise tickwire.InvalidRequest(
                f"--teams has {len(given)} numbers, but {env_id} has {players} player(s); "
                "give one for each player"
            )
        return list(given)
    if "cooperative" in env_id:
        return [0] * players
    if "pong" in env_id:  # In doubles, the first and third players face the second and fourth.
        return [player % 2 for player in range(players)]
    return list(range(players))


def results(teams: Sequence[int], scores: Sequence[float]) -> list[float]:
    """For each player: 1 if its team's mean score is the highest, 0 if it ties, and else -1."""
    means = {team: np.mean(scores, where=np.equal(teams, team)) for team in teams}
    return [
        float(np.sign(means[team] - max(means[other] for other in means if other != team)))
        for team in teams
    ]
