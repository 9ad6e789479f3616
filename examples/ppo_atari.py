"""PPO on Atari in one file, pipelined: half the agents step while the network serves the rest.

    python examples/ppo_atari.py --curve curve.png

It needs torch, and matplotlib for the curve. The network is small enough for a CPU.
"""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import nn
from torch.distributions import Categorical

import tickwire

ROLLOUT = 64  # decisions of each agent between updates, on average
MINIBATCH = 256
EPOCHS = 3
LEARNING_RATE = 1e-3
DISCOUNT = 0.99
GAE_LAMBDA = 0.95
CLIP = 0.2
ENTROPY_WEIGHT = 0.01
VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 0.5


class Network(nn.Module):
    def __init__(self, num_actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(4, 16, 8, stride=4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 4, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 9 * 9, 256),
            nn.ReLU(),
        )
        self.actor = nn.Linear(256, num_actions)
        self.critic = nn.Linear(256, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                gain = 0.01 if layer is self.actor else 1.0 if layer is self.critic else 2**0.5
                nn.init.orthogonal_(layer.weight, gain)
                assert layer.bias is not None
                nn.init.zeros_(layer.bias)

    def forward(self, screens: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
        # On a CPU, convolutions over channels-last memory are about twice as fast.
        features = self.body(screens.to(torch.float32, memory_format=torch.channels_last).div_(255))
        return Categorical(logits=self.actor(features)), self.critic(features)[:, 0]


class Rollout(NamedTuple):
    """A row for each `recv`. A row's reward and flag are the outcome of the agent's row before."""

    agents: torch.Tensor
    screens: torch.Tensor
    rewards: torch.Tensor
    ended: torch.Tensor
    actions: torch.Tensor
    log_probs: torch.Tensor
    values: torch.Tensor


@torch.no_grad()
def collect(envs: tickwire.VectorEnv, network: Network, rows: int) -> tuple[Rollout, list[float]]:
    """Plays on for `rows` batches. Also returns the scores of the games that ended."""
    steps, scores = [], []
    for _ in range(rows):
        screens, rewards, terminated, truncated, info = envs.recv()
        policy, values = network(torch.from_numpy(screens))
        actions = policy.sample()
        envs.send(actions.numpy(), info["env_id"])

        arrays = info["env_id"], screens, rewards.astype(np.float32), terminated | truncated
        steps.append((*map(torch.from_numpy, arrays), actions, policy.log_prob(actions), values))
        if final := info.get("final_info"):
            scores += final["game_score"][final["game_over"]].tolist()
    return Rollout(*map(torch.stack, zip(*steps, strict=True))), scores


def estimate_advantages(rollout: Rollout, num_envs: int) -> torch.Tensor:
    """GAE along each agent's own rows. NaN marks its last action, whose outcome is not in yet."""
    advantages = torch.empty_like(rollout.values)
    targets = torch.full((num_envs,), torch.nan)  # the λ-return of each agent's previous action
    for row in reversed(range(len(advantages))):
        agents, values = rollout.agents[row].long(), rollout.values[row]
        advantages[row] = targets[agents] - values
        onwards = values + GAE_LAMBDA * advantages[row].nan_to_num()
        targets[agents] = rollout.rewards[row] + DISCOUNT * onwards * ~rollout.ended[row]
    return advantages


def update(
    network: Network, optimizer: torch.optim.Optimizer, rollout: Rollout, advantages: torch.Tensor
) -> None:
    flat = Rollout(*(column.flatten(0, 1) for column in rollout))
    advantages = advantages.flatten()
    known = advantages.isfinite().nonzero()[:, 0]
    for _ in range(EPOCHS):
        shuffled = known[torch.randperm(len(known))]
        for batch in shuffled.tensor_split(-(-len(known) // MINIBATCH)):
            policy, values = network(flat.screens[batch])
            advantage = advantages[batch]
            value_loss = 0.5 * (values - flat.values[batch] - advantage).square().mean()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            ratio = (policy.log_prob(flat.actions[batch]) - flat.log_probs[batch]).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            loss = VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * policy.entropy().mean()

            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
            optimizer.step()


def train(envs: tickwire.VectorEnv, network: Network, decisions: int, seed: int) -> np.ndarray:
    """Returns the decisions so far and the score, for each game played."""
    optimizer = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)
    games: list[tuple[int, float]] = []
    started = time.monotonic()
    per_update = ROLLOUT * envs.num_envs
    envs.async_reset(seed=seed)
    for done in range(0, decisions, per_update):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / decisions)
        rollout, scores = collect(envs, network, rows=2 * ROLLOUT)
        update(network, optimizer, rollout, estimate_advantages(rollout, envs.num_envs))
        games += [(done + per_update, score) for score in scores]
        if games and done // per_update % 10 == 0:
            recent = np.mean([score for _, score in games[-100:]])
            seconds = time.monotonic() - started
            print(f"{done + per_update:>9,} decisions {seconds:6.0f} s  score {recent:.1f}")
    return np.array(games).reshape(-1, 2)


@torch.no_grad()
def evaluate(
    envs: tickwire.VectorEnv, act: Callable[[torch.Tensor], torch.Tensor], seed: int
) -> np.ndarray:
    """The score of each agent's first game."""
    scores = np.full(envs.num_envs, np.nan)
    screens, _ = envs.reset(seed=seed)
    while np.isnan(scores).any():
        screens, *_, info = envs.step(act(torch.from_numpy(screens)).numpy())
        if final := info.get("final_info"):
            scores = np.where(final["game_over"] & np.isnan(scores), final["game_score"], scores)
    return scores


def plot(games: np.ndarray, random_score: float, title: str, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    millions, scores = games[:, 0] / 1e6, games[:, 1]
    means = [scores[max(0, game - 99) : game + 1].mean() for game in range(len(scores))]
    axes.plot(millions, scores, ".", color="lightsteelblue", markersize=2, label="one game")
    axes.plot(millions, means, color="navy", label="mean of the last 100 games")
    axes.axhline(random_score, color="firebrick", linestyle="--", label="random policy")
    axes.set(title=title, xlabel="million decisions", ylabel="score")
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description="PPO on Atari, pipelined.")
    parser.add_argument("--env-id", default="BreakoutNoFrameskip-v4")
    parser.add_argument("--decisions", type=int, default=300_000)
    parser.add_argument("--num-envs", type=int, default=32, help="an even number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1, help="for torch")
    parser.add_argument("--no-fire-reset", action="store_true", help="for games without FIRE")
    parser.add_argument("--address", help="a Tickwire server; by default a private one starts")
    parser.add_argument("--timeout", type=float, default=60, help="seconds to wait for it")
    parser.add_argument("--curve", help="save the learning curve as this image")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    torch.set_num_threads(args.threads)

    def make(batch_size: int | None = None) -> tickwire.VectorEnv:
        return tickwire.make_vec(
            args.env_id,
            args.num_envs,
            batch_size=batch_size,
            autoreset_mode=AutoresetMode.SAME_STEP,
            address=args.address,
            timeout=args.timeout,
            preset="dqn",
            episodic_life=True,
            fire_reset=not args.no_fire_reset,
            clip_reward=True,
        )

    # Agent i gets seed + i, so each run takes two blocks of seeds: to train, and to evaluate.
    seed = 2 * args.seed * args.num_envs
    envs = make(batch_size=args.num_envs // 2)
    num_actions = len(envs.action_names)
    network = Network(num_actions)
    games = train(envs, network, args.decisions, seed)
    envs.close()

    envs, seed = make(), seed + args.num_envs
    random = evaluate(envs, lambda screens: torch.randint(num_actions, (len(screens),)), seed)
    trained = evaluate(envs, lambda screens: network(screens)[0].sample(), seed)
    envs.close()
    for name, scores in ("random", random), ("trained", trained):
        error = scores.std(ddof=1) / len(scores) ** 0.5
        print(f"{name} policy: {scores.mean():.1f} ± {error:.1f} over {len(scores)} games")
    if args.curve:
        plot(games, random.mean(), f"PPO on {args.env_id}", args.curve)


if __name__ == "__main__":
    main()
