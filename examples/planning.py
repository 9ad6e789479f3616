"""Plays Breakout with no learning, by trying futures from a snapshot.

    python examples/planning.py [--decisions 120] [--address HOST:PORT]

Before each move, one snapshot goes into a batch of scouts, and each scout tries a plan. A snapshot
includes the random state, so the best scout's future is exactly the one that the game will have.
"""

import argparse

import numpy as np

import tickwire

GAME = "ALE/Breakout-v5"
SCOUTS = 16
HORIZON = 8  # decisions in a plan
COMMIT = 3  # of which this many are played before planning again
LIFE = 10  # what a life is worth, in points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--decisions", type=int, default=120)
    parser.add_argument("--address", help="by default, a private server")
    args = parser.parse_args()

    options = {"observation": "ram", "decision_period": 12, "address": args.address}
    random = np.random.default_rng(0)
    with (
        tickwire.make(GAME, **options) as env,
        tickwire.make_vec(GAME, SCOUTS, **options) as scouts,
    ):
        _, info = env.reset(seed=0)
        best = np.zeros(HORIZON, int)
        for _ in range(args.decisions // COMMIT):
            plans = random.integers(len(env.action_names), size=(SCOUTS, HORIZON))
            plans[0, :-COMMIT] = best[COMMIT:]  # what is left of the last plan stays in the race

            scouts.restore(env.snapshot())
            values, alive = np.zeros(SCOUTS), np.ones(SCOUTS, bool)
            _, all_rewards, _, _, seen = scouts.rollout(plans.T)  # every plan, in one round trip
            for rewards, lives in zip(all_rewards, seen["lives"], strict=True):
                lost = alive & (lives < info["lives"])
                values = 1.1 * values + alive * rewards - LIFE * lost  # sooner counts for more
                alive &= ~lost

            best = plans[values.argmax()]
            played = env.rollout(best[:COMMIT])[4]  # it stops early if the game ends
            info = {key: values[-1] for key, values in played.items()}
            if info["game_over"]:
                break
    print(f"score {info['game_score']:.0f} with {info['lives']} of 5 lives left")


if __name__ == "__main__":
    main()
