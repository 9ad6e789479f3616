"""`tickwire demo`: learn CartPole over the wire, then play Atari and save an animation."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from PIL import Image
from tqdm import tqdm

import tickwire
from tickwire import sweep
from tickwire._cli.environment_flags import add_connection_flags, environment_arguments

_AGENTS = 16
_TRAINING_TICKS = 400_000
_BALANCED = 475  # Gymnasium's threshold for CartPole-v1
_RECENT_EPISODES = 32
_PLAYING_SECONDS = 3.0
_FILMED_AGENTS, _FILMED_DECISIONS = 4, 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--game", default="Breakout", help="default: %(default)s")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("tickwire-demo.gif"),
        help="where the animation goes (default: %(default)s)",
    )
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    connection = environment_arguments(args)
    if connection.get("address"):
        return _show(args, connection)
    with tickwire.LocalServer() as server:
        return _show(args, connection | {"address": server.address})


def _show(args: argparse.Namespace, connection: dict[str, Any]) -> int:
    env_id = f"ALE/{args.game}-v5"
    if not args.out.parent.is_dir() or args.out.is_dir():
        raise tickwire.InvalidRequest(f"cannot write {args.out}; give --out a file in a folder")
    tickwire.make(env_id, **connection).close()  # a wrong name should not wait for the training

    print(f"1. REINFORCE learns CartPole-v1 with {_AGENTS} agents, over gRPC.", flush=True)
    _learn_cartpole(connection)
    print(f'\n2. {_AGENTS} agents play {env_id} at random, with preset="dqn".', flush=True)
    pictures, rate = _play_atari(env_id, connection)
    try:
        pictures[0].save(
            args.out, "GIF", save_all=True, append_images=pictures[1:], duration=1000 / rate, loop=0
        )
    except OSError as error:
        raise tickwire.InvalidRequest(f"cannot write {args.out}: {error}") from error
    print(f"   {args.out} shows {_FILMED_AGENTS} of them, each above the stack that it sees.")
    return 0


def _learn_cartpole(connection: dict[str, Any]) -> None:
    settings = {"autoreset_mode": AutoresetMode.SAME_STEP, "tick_rewards": True, **connection}
    layout = "   {bar:30} mean score {n:3.0f} of {total}{postfix}"
    with (
        tickwire.make_vec("CartPole-v1", _AGENTS, **settings) as envs,
        tqdm(total=500, bar_format=layout, mininterval=0.25, miniters=0) as bar,
    ):

        def show(training: sweep.Training) -> None:
            recent = training.scores[-_RECENT_EPISODES:]
            score = sum(recent) / max(1, len(recent))
            bar.set_postfix_str(f"{training.ticks:,} ticks", refresh=False)
            bar.update(round(score) - bar.n)
            if score >= _BALANCED:
                training.stop()

        policy = sweep.reinforce(sweep.Training(envs, seed=0, ticks=_TRAINING_TICKS, on_step=show))
        bar.close()

        observations, _ = envs.reset(seed=1_000_000)
        scores, playing = np.zeros(_AGENTS), np.ones(_AGENTS, bool)
        while playing.any():
            observations, rewards, terminated, truncated, _ = envs.step(policy(observations))
            scores += rewards * playing
            playing &= ~(terminated | truncated)
    print(f"   On {_AGENTS} new seeds it balances for {scores.mean():.0f} of 500 ticks on average.")


def _play_atari(env_id: str, connection: dict[str, Any]) -> tuple[list[Image.Image], float]:
    """Returns the animation's pictures, and how many to show in a second."""
    settings = {"preset": "dqn", "render_mode": "rgb_array", **connection}
    with tickwire.make_vec(env_id, _AGENTS, **settings) as envs:
        envs.reset(seed=0)
        random = np.random.default_rng(0)
        pictures = []
        for _ in range(_FILMED_DECISIONS):
            stacks = envs.step(random.integers(len(envs.action_names), size=_AGENTS))[0]
            pictures.append(_picture(envs.render()[:_FILMED_AGENTS], stacks[:_FILMED_AGENTS]))

        began, decisions, ticks = time.perf_counter(), 0, 0
        while (seconds := time.perf_counter() - began) < _PLAYING_SECONDS:
            info = envs.step(random.integers(len(envs.action_names), size=_AGENTS))[4]
            decisions, ticks = decisions + _AGENTS, ticks + int(info["ticks"].sum())
        print(f"   {decisions / seconds:,.0f} decisions a second ({ticks / seconds:,.0f} ticks).")
        return pictures, envs.metadata["render_fps"]


def _picture(screens: list[np.ndarray], stacks: np.ndarray) -> Image.Image:
    (height, width, _), (depth, side, _) = screens[0].shape, stacks[0].shape
    gap, columns = 8, 2
    panel = columns * side + 2
    size = len(screens) * (panel + gap) + gap, height + depth // columns * (side + 2) + 3 * gap
    picture = Image.new("RGB", size, (48, 52, 61))
    for i, (screen, stack) in enumerate(zip(screens, stacks, strict=True)):
        left = gap + i * (panel + gap)
        picture.paste(Image.fromarray(screen), (left + (panel - width) // 2, gap))
        for nth, frame in enumerate(stack):
            row, column = divmod(nth, columns)
            corner = left + column * (side + 2), height + 2 * gap + row * (side + 2)
            picture.paste(Image.fromarray(frame), corner)
    return picture
