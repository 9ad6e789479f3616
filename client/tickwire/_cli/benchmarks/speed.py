"""The rows that measure speed. Each yields lines of the report."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from tickwire._cli.benchmarks import contenders
from tickwire._cli.benchmarks.contenders import playing, side_by_side
from tickwire._cli.benchmarks.race import Contender, Rate, Rules
from tickwire._cli.benchmarks.relay import relay
from tickwire._cli.benchmarks.report import Comparison, Line, compare
from tickwire._cli.benchmarks.server import measured_server

_PIPELINE_BATCHES = (16, 32)
_LINK_BATCHES = (8, 16)
_LINK_SECONDS, _LINK_BITS = 0.01, 100e6
_ROLLOUT_STEPS = 16
_PEERS = ("ale-py", "EnvPool")


def _best(rates: dict[str, Rate], prefix: str | tuple[str, ...]) -> tuple[str, Rate]:
    fitting = [(name, rate) for name, rate in rates.items() if name.startswith(prefix)]
    return max(fitting, key=lambda entry: entry[1].median)


def _named(engine: str, batch: int | None) -> str:
    return f"{engine}, lock-step" if batch is None else f"{engine}, batches of {batch}"


def _engines() -> dict[str, Callable[..., Contender]]:
    has_envpool = importlib.util.find_spec("envpool")
    return {"ale-py": contenders.ale_vector} | (
        {"EnvPool": contenders.envpool_vector} if has_envpool else {}
    )


def _peers(rules: Rules, game: str, agents: int, batch: int | None = None) -> dict[str, Contender]:
    engines = _engines().items()
    return {_named(name, batch): run(game, agents, batch, rules.cores) for name, run in engines}


def _both_ways(rules: Rules, games: Sequence[str]) -> Iterator[tuple[str, dict[str, str | None]]]:
    """Each game, with the address for each of the two ways to reach it."""
    with measured_server(rules.cores) as server:
        for game in games:
            yield game, {"in process": None, "over gRPC": server.address}


def one_agent(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game, ways in _both_ways(rules, games):
        field = {way: playing(f"ALE/{game}-v5", 1, address=at) for way, at in ways.items()}
        rolled_out = f"in rollouts of {_ROLLOUT_STEPS} over gRPC"
        field[rolled_out] = contenders.rollouts(game, _ROLLOUT_STEPS, address=ways["over gRPC"])
        rates = rules.race(field | _peers(rules, game, 1))
        for way in field:
            yield Comparison(game, f"one agent {way}", rates[way], *_best(rates, _PEERS))


def lock_step(agents: int, rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game, ways in _both_ways(rules, games):
        field = {way: playing(f"ALE/{game}-v5", agents, address=at) for way, at in ways.items()}
        rates = rules.race(field | _peers(rules, game, agents))
        for way in field:
            yield Comparison(
                game, f"{agents} in lock-step {way}", rates[way], *_best(rates, _PEERS)
            )


def pipelined(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    """Each engine counts with its best size of batch, and the peers also with lock-step."""
    for game, ways in _both_ways(rules, games):
        field = _peers(rules, game, 64)
        for batch in _PIPELINE_BATCHES:
            field |= _peers(rules, game, 64, batch)
            for way, at in ways.items():
                field[_named(way, batch)] = playing(f"ALE/{game}-v5", 64, batch, address=at)
        rates = rules.race(field)
        for way in ways:
            yield Comparison(
                game, f"64 pipelined {way}", _best(rates, way)[1], *_best(rates, _PEERS)
            )


def making(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        ours = contenders.rate_of_making(playing(f"ALE/{game}-v5", 64), 64)
        theirs = contenders.rate_of_making(contenders.ale_vector(game, 64, None, rules.cores), 64)
        yield Comparison(game, "agents made and seeded a second", ours, "ale-py", theirs)


def restoring(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        rates = rules.race({"ours": contenders.restores(game), "ale": contenders.ten_ticks(game)})
        yield Comparison(
            game, "restores a second", rates["ours"], "10 ticks of ale-py", rates["ale"]
        )


def actors(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    """Eight processes with eight agents each. A peer gets an eighth of the cores in each."""
    threads = max(1, rules.cores // 8)
    for game, ways in _both_ways(rules, games):
        makers: dict[str, Callable[[], Contender]] = {
            way: partial(playing, f"ALE/{game}-v5", 8, address=at) for way, at in ways.items()
        }
        makers |= {name: partial(run, game, 8, None, threads) for name, run in _engines().items()}
        rates = rules.race({name: side_by_side([make] * 8) for name, make in makers.items()})
        for way in ways:
            yield Comparison(game, f"8 actors with 8 each {way}", rates[way], *_best(rates, _PEERS))


def slow_link(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    with (
        measured_server(rules.cores) as server,
        relay(server.address, _LINK_SECONDS, _LINK_BITS) as (far, _),
    ):
        for game in games:
            agents = partial(playing, f"ALE/{game}-v5", 64)
            field = {_named("link", size): agents(size, address=far) for size in _LINK_BATCHES}
            for size in _PIPELINE_BATCHES:
                field[_named("loopback", size)] = agents(size, address=server.address)
            field["single steps"] = playing(f"ALE/{game}-v5", 1, address=far)
            field["rollouts"] = contenders.rollouts(game, _ROLLOUT_STEPS, address=far)
            rates, link = rules.race(field), "over 100 Mbit/s and 10 ms"
            pipelined = _best(rates, "link")[1]
            yield Comparison(game, f"64 pipelined {link}", pipelined, *_best(rates, "loopback"))
            work = f"rollouts of {_ROLLOUT_STEPS} {link}"
            yield Comparison(game, work, rates["rollouts"], *_best(rates, "single steps"))


def recovery(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    with contextlib.ExitStack() as stack:
        field = {}
        for name, flags in (("with", ()), ("without", ("--no-recovery",))):
            server = stack.enter_context(measured_server(rules.cores, *flags))
            field[name] = playing(f"ALE/{games[0]}-v5", 16, address=server.address)
        # The difference is small, so it takes many more laps to see.
        rates = Rules(rules.rounds * 6, rules.seconds / 2, rules.cores).race(field)
    yield compare(f"{games[0]}, 16, recoverable", rates["with"], "--no-recovery", rates["without"])


def cartpole(rules: Rules, _: Sequence[str]) -> Iterator[Line]:
    with measured_server(rules.cores) as server:
        for agents in (1, 4096, 65_536):
            ways = {"in process": None, "over gRPC": server.address}
            field = {way: playing("CartPole-v1", agents, address=at) for way, at in ways.items()}
            peer = "gym.make" if agents == 1 else "Gymnasium's numpy batch"
            rates = rules.race(field | {peer: contenders.gymnasium_cartpole(agents)})
            for way in ways:
                yield compare(f"CartPole, {agents:,} {way}", rates[way], peer, rates[peer])
