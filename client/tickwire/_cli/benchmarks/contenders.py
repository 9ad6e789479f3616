"""The engines that race. Each plays random actions with the `dqn` settings and sticky actions."""

import contextlib
import itertools
import multiprocessing
import re
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

import gymnasium
import numpy as np

import tickwire
from tickwire._cli.benchmarks.race import Contender, Lap, Rate, laps_of

_STICKINESS = 0.25
_SPAWN = multiprocessing.get_context("spawn")


def random_actions(choices: int, agents: int) -> Iterator[np.ndarray]:
    """Drawn ahead, so that drawing is nobody's cost."""
    batches = max(101, 20_011 // agents)
    return itertools.cycle(np.random.default_rng(0).integers(choices, size=(batches, agents)))


def rom_name(game: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z]|3D)|(?<=[A-Z])(?=[A-Z][a-z])", "_", game).lower()


def _lock_step(envs: Any, choices: int, agents: int) -> Lap:
    actions = random_actions(choices, agents)
    return laps_of(lambda: envs.step(next(actions)), agents)


def _pipelined(
    exchange: Callable[[np.ndarray], object], choices: int, agents: int, batch: int
) -> Lap:
    actions = random_actions(choices, batch)
    return laps_of(lambda: exchange(next(actions)), batch, untimed_steps=agents // batch)


@contextlib.contextmanager
def playing(env_id: str, agents: int, batch: int | None = None, **arguments: Any) -> Iterator[Lap]:
    """Tickwire, through its public client. One agent goes through `make`."""
    if env_id.startswith("ALE/"):
        arguments.setdefault("preset", "dqn")
    if agents == 1:
        with single(tickwire.make(env_id, **arguments)) as lap:
            yield lap
        return
    with tickwire.make_vec(env_id, agents, batch_size=batch, **arguments) as envs:
        choices = len(envs.action_names)
        if batch is None:
            envs.reset(seed=0)
            yield _lock_step(envs, choices, agents)
        else:
            envs.async_reset(seed=0)
            yield _pipelined(
                lambda a: envs.send(a, envs.recv()[4]["env_id"]), choices, agents, batch
            )


@contextlib.contextmanager
def ale_vector(game: str, agents: int, batch: int | None, cores: int) -> Iterator[Lap]:
    from ale_py.vector_env import AtariVectorEnv

    envs = AtariVectorEnv(
        rom_name(game),
        agents,
        batch_size=batch or 0,
        num_threads=min(cores, agents),
        repeat_action_probability=_STICKINESS,
        reward_clipping=False,
        use_fire_reset=False,
    )
    choices = len(envs.ale.get_action_set())
    envs.reset(seed=0)
    if batch is None:
        yield _lock_step(envs, choices, agents)
    else:
        yield _pipelined(lambda a: (envs.send(a), envs.recv()), choices, agents, batch)
    envs.close()


@contextlib.contextmanager
def envpool_vector(game: str, agents: int, batch: int | None, cores: int) -> Iterator[Lap]:
    import envpool

    envs = envpool.make_gymnasium(
        game.replace("3D", "3d") + "-v5",
        num_envs=agents,
        batch_size=batch or agents,
        num_threads=min(cores, agents),
        repeat_action_probability=_STICKINESS,
        use_fire_reset=False,
    )
    choices = envs.action_space.n
    if batch is None:
        envs.reset()
        yield _lock_step(envs, choices, agents)
    else:
        envs.async_reset()
        yield _pipelined(lambda a: envs.send(a, envs.recv()[4]["env_id"]), choices, agents, batch)
    envs.close()


@contextlib.contextmanager
def rollouts(game: str, steps: int, **arguments: Any) -> Iterator[Lap]:
    with tickwire.make(f"ALE/{game}-v5", preset="dqn", **arguments) as env:
        actions = random_actions(len(env.action_names), steps)
        env.reset(seed=0)

        def lap(seconds: float) -> float:
            began, decisions = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - began) < seconds:
                _, rewards, terminated, truncated, _ = env.rollout(next(actions))
                decisions += len(rewards)
                if terminated[-1] or truncated[-1]:
                    env.reset()
            return decisions / elapsed

        yield lap


@contextlib.contextmanager
def restores(game: str) -> Iterator[Lap]:
    """A different snapshot each time, so that none of them is decoded already."""
    with tickwire.make(f"ALE/{game}-v5", preset="dqn") as env:
        actions, snapshots = random_actions(len(env.action_names), 25), []
        env.reset(seed=0)
        for _ in range(8):
            snapshots.append(env.snapshot())
            if any(ends[-1] for ends in env.rollout(next(actions))[2:4]):
                env.reset()
        in_turn = itertools.cycle(snapshots)
        yield laps_of(lambda: env.restore(next(in_turn)), 1)


@contextlib.contextmanager
def ten_ticks(game: str) -> Iterator[Lap]:
    """Of ale-py, with its resets left out of the time."""
    import ale_py
    from ale_py import roms

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    ale = ale_py.ALEInterface()
    ale.loadROM(str(roms.get_rom_path(rom_name(game))))
    names = [action.value for action in ale.getMinimalActionSet()]
    actions = random_actions(len(names), 10)

    def lap(seconds: float) -> float:
        spent, ticks = 0.0, 0
        while spent < seconds:
            chosen, before = [names[index] for index in next(actions)], ale.getFrameNumber()
            began = time.perf_counter()
            for action in chosen:
                ale.act(action)
            spent += time.perf_counter() - began
            ticks += ale.getFrameNumber() - before
            if ale.game_over():
                ale.reset_game()
        return ticks / 10 / spent

    yield lap


def rate_of_making(contender: Contender, agents: int) -> Rate:
    """Agents a second, until their first observations are there."""
    began = time.perf_counter()
    with contender:
        return Rate((agents / (time.perf_counter() - began),))


@contextlib.contextmanager
def single(env: gymnasium.Env[Any, Any]) -> Iterator[Lap]:
    with env:
        actions = random_actions(int(getattr(env.action_space, "n", 0)), 1)
        env.reset(seed=0)
        yield laps_of(lambda: any(env.step(next(actions)[0])[2:4]) and env.reset(), 1)


@contextlib.contextmanager
def vector(envs: gymnasium.vector.VectorEnv) -> Iterator[Lap]:
    with contextlib.closing(envs):
        envs.reset(seed=0)
        yield _lock_step(envs, int(getattr(envs.single_action_space, "n", 0)), envs.num_envs)


def gymnasium_cartpole(agents: int) -> Contender:
    if agents == 1:
        return single(gymnasium.make("CartPole-v1"))
    return vector(gymnasium.make_vec("CartPole-v1", agents))


@contextlib.contextmanager
def side_by_side(makers: Sequence[Callable[[], Contender]]) -> Iterator[Lap]:
    """Each contender in a process of its own, all at once."""
    pipes = [_SPAWN.Pipe() for _ in makers]
    processes = [
        _SPAWN.Process(target=_run_laps, args=(make, theirs), daemon=True)
        for make, (_, theirs) in zip(makers, pipes, strict=True)
    ]
    for process, (_, theirs) in zip(processes, pipes, strict=True):
        process.start()
        theirs.close()

    def lap(seconds: float) -> float:
        for ours, _ in pipes:
            ours.send(seconds)
        return float(sum([ours.recv() for ours, _ in pipes]))

    try:
        for ours, _ in pipes:
            ours.recv()
        yield lap
    finally:
        for ours, _ in pipes:
            ours.close()
        for process in processes:
            process.join()


def _run_laps(make: Callable[[], Contender], pipe: Connection) -> None:
    with make() as lap, contextlib.suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        pipe.send("ready")
        while True:
            pipe.send(lap(pipe.recv()))
