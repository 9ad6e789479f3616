"""Atari through `tickwire.sb3.VecEnv` against Stable-Baselines3's own way, in the same run.

python benchmarks/sb3_adapter.py
"""

import argparse
import statistics
import time
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

WARM_UP_STEPS = 20


def make_theirs(env_id: str, num_envs: int) -> "VecEnv":
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

    envs = make_atari_env(f"ale_py:{env_id}", num_envs, seed=0, vec_env_cls=SubprocVecEnv)
    return VecFrameStack(envs, 4)


def make_ours(env_id: str, num_envs: int) -> "VecEnv":
    from tickwire.sb3 import VecEnv

    aids: dict[str, Any] = {"episodic_life": True, "fire_reset": "auto", "clip_reward": True}
    return VecEnv(env_id, num_envs, seed=0, preset="dqn", stack_padding="zero", **aids)


def decisions_per_second(envs: "VecEnv", actions: np.ndarray) -> float:
    started = time.perf_counter()
    for row in actions:
        envs.step(row)
    return actions.size / (time.perf_counter() - started)


def compare(env_id: str, num_envs: int, decisions: int, rounds: int) -> str:
    """The two take turns on the same actions, so that a drift in speed hits both."""
    pair = make_theirs(env_id, num_envs), make_ours(env_id, num_envs)
    choices = pair[0].action_space.n  # type: ignore[attr-defined]
    actions = np.random.default_rng(0).integers(
        choices, size=(rounds, max(1, decisions // num_envs), num_envs)
    )
    for envs in pair:
        envs.reset()
        decisions_per_second(envs, actions[0, :WARM_UP_STEPS])
    rates = [[decisions_per_second(envs, block) for envs in pair] for block in actions]
    for envs in pair:
        envs.close()
    theirs, ours = map(statistics.median, zip(*rates, strict=True))
    ratios = [our / their for their, our in rates]
    return (
        f"| {env_id} | {num_envs} | {theirs:,.0f} | {ours:,.0f} "
        f"| {statistics.median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f}) |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", nargs="+", default=["Pong", "Breakout"])
    parser.add_argument("--num-envs", nargs="+", type=int, default=[8, 16, 32])
    parser.add_argument("--decisions", type=int, default=2400, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print("| game | agents | `make_atari_env` | `tickwire.sb3.VecEnv` | ratio (range) |")
    print("|---|---|---|---|---|")
    for game in args.games:
        for num_envs in args.num_envs:
            print(compare(f"{game}NoFrameskip-v4", num_envs, args.decisions, args.rounds))


if __name__ == "__main__":
    main()
