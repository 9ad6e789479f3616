"""Self-play on 84 x 84 stacks, beside PettingZoo under SuperSuit's wrappers."""

import contextlib
import importlib.util
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import tickwire
from tickwire._cli.benchmarks.contenders import playing, random_actions, side_by_side
from tickwire._cli.benchmarks.race import Lap, Rules, laps_of
from tickwire._cli.benchmarks.report import Line, compare

_WORLDS, _PLAYERS = 16, 2
_IDS = ("atari/pong_v3", "atari/boxing_v2")
_PEER_MODULES = ("pettingzoo", "supersuit", "multi_agent_ale_py")


def self_play(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    """The peer's worlds are also shared out over the cores, in processes that never wait."""
    has_peer = all(map(importlib.util.find_spec, _PEER_MODULES))
    shares = [len(range(core, _WORLDS, rules.cores)) for core in range(min(rules.cores, _WORLDS))]
    with tickwire.LocalServer() as server:
        for env_id in _IDS:
            ours = partial(playing, env_id, _WORLDS * _PLAYERS, preset="dqn", clip_reward=True)
            ways = {"in process": ours(), "over gRPC": ours(address=server.address)}
            peers = {
                "SuperSuit": _supersuit(env_id, _WORLDS),
                f"SuperSuit in {len(shares)} processes": side_by_side(
                    [partial(_supersuit, env_id, share) for share in shares]
                ),
            }
            rates = rules.race(ways | (peers if has_peer else {}))
            for way in ways:
                work = f"{env_id}, {_WORLDS} worlds {way}"
                if has_peer:
                    yield from (compare(work, rates[way], peer, rates[peer]) for peer in peers)
                else:
                    yield Line(work, str(rates[way]), "needs supersuit and multi-agent-ale-py")


@contextlib.contextmanager
def _supersuit(env_id: str, worlds: int) -> Iterator[Lap]:
    """CleanRL's wrappers, without the planes that say which player an agent is."""
    import ale_py
    import pettingzoo
    import supersuit

    env = pettingzoo.make("parallel", env_id, auto_rom_install_path=Path(ale_py.__file__).parent)
    env = supersuit.frame_skip_v0(supersuit.max_observation_v0(env, 2), 4)
    env = supersuit.color_reduction_v0(supersuit.clip_reward_v0(env), mode="B")
    env = supersuit.frame_stack_v1(supersuit.resize_v1(env, 84, 84), 4)
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), worlds)
    with contextlib.closing(envs):
        envs.reset(seed=1)
        actions = random_actions(envs.action_space.n, envs.num_envs)
        yield laps_of(lambda: envs.step(next(actions)), envs.num_envs)
