"""Record a policy's episodes, or replay a recording and export it."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import tickwire
from tickwire import recording, sweep
from tickwire._batch.opening import count_players
from tickwire._cli.environment_flags import add_environment_flags, environment_arguments
from tickwire.recording._retiming import RULES
from tickwire.sweep._batches import batched, unbatched
from tickwire.sweep._evaluation import decide
from tickwire.sweep._training import Policy
from tickwire.v1.options import FIELDS

_DEFAULTS = {"policy": "random", "episodes": 10, "seed": 0}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("to record").add_argument
    add("env", nargs="?", metavar="ENV", help="an environment id")
    add("--out", metavar="FILE", help="the new recording, such as pong.tickwire")
    add(
        "--policy",
        help="random (the default), constant:ACTION, a policy that a sweep saved, "
        "or FILE.py:FUNCTION",
    )
    add("--episodes", type=int, metavar="N", help=f"how many (default {_DEFAULTS['episodes']})")
    add("--seed", type=int, metavar="N", help="episode i gets the seed N + i (default 0)")

    add = parser.add_argument_group("to replay and export").add_argument
    add(
        "--replay",
        metavar="FILE",
        help="play a recording again, and check it; flags may change the observation, the stack, "
        "the period and the emulator, or take a preset's view",
    )
    add(
        "--merge",
        choices=RULES,
        help="with another --decision-period: which action stands for a step that had several",
    )
    add(
        "--trust",
        action="store_true",
        help="let the file import a module, and pass keywords to an environment's constructor",
    )
    add("--minari", metavar="ID", help="export as a Minari dataset, such as pong/scripted-v0")
    add("--demo", metavar="FILE", help="export as an ML-Agents demonstration, such as pong.demo")
    add_environment_flags(parser)


def run(args: argparse.Namespace) -> int:
    arguments = environment_arguments(args)
    if args.replay:
        for name in ("env", "out", *_DEFAULTS):
            if getattr(args, name) is not None:
                flag = "ENV" if name == "env" else f"--{name}"
                raise tickwire.InvalidRequest(f"{flag} is for recording; leave it out of --replay")
        path, arguments["merge"] = args.replay, args.merge
        arguments["trust"] = args.trust
        if not (args.minari or args.demo):
            _replay(path, arguments)
    elif args.merge or args.trust:
        flag = "--merge" if args.merge else "--trust"
        raise tickwire.InvalidRequest(f"{flag} is for --replay FILE; leave it out of a recording")
    elif args.env and args.out:
        path = args.out
        given = {name: getattr(args, name) for name in _DEFAULTS if getattr(args, name) is not None}
        try:
            _record(args.env, path, arguments, **_DEFAULTS | given)
        except KeyboardInterrupt:
            print(f"Stopped. {path} has what was played until now.", file=sys.stderr)
            return 130
        arguments = {name: arguments[name] for name in arguments.keys() - FIELDS.keys()}
        arguments["trust"] = True  # the file holds only what this command was given
    else:
        raise tickwire.InvalidRequest("give ENV and --out FILE to record, or --replay FILE")
    if args.minari:
        folder = recording.write_minari(path, args.minari, **arguments)
        print(f"Wrote the Minari dataset {args.minari} to {folder}")
    if args.demo:
        from tickwire.mlagents import write_demo

        write_demo(path, args.demo, **arguments)
        print(f"Wrote {args.demo}")
    return 0


def _record(
    env_id: str, path: str, arguments: dict[str, Any], policy: Any, episodes: Any, seed: Any
) -> None:
    if episodes < 1:
        raise tickwire.InvalidRequest(f"--episodes {episodes} must be at least 1")
    if not 0 <= seed <= 2**64 - episodes:
        raise tickwire.InvalidRequest(f"--seed {seed} must be from 0 to {2**64 - episodes}")
    is_world = count_players([env_id], arguments) > 1
    make: Any = partial(tickwire.make_vec, autoreset_mode="Disabled") if is_world else tickwire.make
    play = _play_world if is_world else _play_alone
    with make(env_id, **arguments) as env:
        choose = sweep.load_policy(policy, env, seed)
        with recording.Recorder(env, path, f"policy {Path(policy).name}") as recorder:
            for index in range(episodes):
                players = play(recorder, choose, seed + index)
                for player, rewards in enumerate(players):
                    _announce(index * len(players) + player, seed + index, np.array(rewards))
                    if len(players) > 1:
                        print(f"  player {player} of {len(players)}")
    print(f"Wrote {path}")


def _play_alone(env: Any, choose: Policy, seed: int) -> list[list[float]]:
    """Plays an episode. Returns the rewards of its one player."""
    observation, _ = env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        actions, *timing = decide(choose, batched([observation]))
        ticks = [None if each is None else each.item() for each in timing]
        observation, reward, *flags, _ = env.step(unbatched(actions)[0], *ticks)
        rewards.append(float(reward))
        ended = any(flags)
    return [rewards]


def _play_world(envs: Any, choose: Policy, seed: int) -> list[list[float]]:
    """The policy chooses for every player who is due. Returns each player's rewards."""
    envs.async_reset(seed)
    rewards: list[list[float]] = [[] for _ in range(envs.num_envs)]
    while True:
        observations, paid, terminated, truncated, info = envs.recv()
        players = info["env_id"]
        for player, reward in zip(players[~info["first"]], paid[~info["first"]], strict=True):
            rewards[player].append(reward)
        if not (plays_on := ~(terminated | truncated)).any():
            return rewards
        actions, *timing = decide(choose, observations[plays_on])
        envs.send(actions, players[plays_on], *timing)


def _replay(path: str, arguments: dict[str, Any]) -> None:
    with recording.Replay(path, **arguments) as replay:
        for index, trajectory in enumerate(replay):
            _announce(index, trajectory.seed, trajectory.rewards)
            if trajectory.world:
                print(f"  player {trajectory.player} of {len(trajectory.world)}")
            if trajectory.cut_short:
                print("  it was cut short")
            if merged := trajectory.merged.sum():
                print(f"  {merged} steps had several actions, of which the {replay.merge} was kept")
        episodes, damage = replay.recording.episodes, replay.recording.damage
        if damage:
            raise tickwire.TickwireError(
                f"{len(episodes)} episode(s) replay, but {path} is damaged: "
                + "; ".join(damage[:10])
            )
        if not episodes:
            raise tickwire.TickwireError(f"{path} has no episodes, so there is nothing to replay")
        shown = replay.observation_space
        form = f"shape {shown.shape}" if shown.shape else shown
        if all(episode.observation_digest is not None for episode in episodes):
            print(f"{replay.env.env_id} replays exactly, with observations of {form}")
        else:
            print(
                f"{replay.env.env_id} replays with the recorded rewards and endings. Its "
                f"observations, of {form}, were not checked: the file has no digest of them"
            )


def _announce(index: int, seed: int, rewards: np.ndarray) -> None:
    print(
        f"episode {index}: seed {seed}, {len(rewards)} decisions, score {rewards.sum():g}",
        flush=True,
    )
