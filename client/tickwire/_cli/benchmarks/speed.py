"""The rows that measure speed. Each yields lines of the report."""

import contextlib
import importlib.util
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial

from tickwire._cli.benchmarks import contenders, echo
from tickwire._cli.benchmarks.contenders import remote, side_by_side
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


def _peers(rules: Rules, game: str, agents: int, batch: int | None = None) -> dict[str, Contender]:
    engines = {"ale-py": contenders.ale_vector}
    if importlib.util.find_spec("envpool"):
        engines["EnvPool"] = contenders.envpool_vector
    return {
        _named(name, batch): run(game, agents, batch, rules.cores) for name, run in engines.items()
    }


def _against_all(work: str, rates: dict[str, Rate]) -> Iterator[Line]:
    ours = rates.pop("Tickwire")
    for name, rate in rates.items():
        yield compare(work, ours, name, rate)


def core_alone(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    """In a process of its own, since the client never imports the server."""
    program = [sys.executable, "-P", "-m", "tickwire_engine.simulations.atari.benchmark"]
    arguments = [str(rules.seconds), *map(contenders.rom_name, games)]
    output = subprocess.check_output([*program, *arguments], text=True)
    for game, line in zip(games, output.splitlines(), strict=True):
        ours, theirs = (Rate((float(rate),)) for rate in line.split())
        yield Comparison(game, "ticks a second in the core alone", ours, "ale.act", theirs)


def one_agent(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        field = {
            "steps": remote(f"ALE/{game}-v5", 1),
            "rollouts": contenders.rollouts(game, _ROLLOUT_STEPS),
        }
        rates = rules.race(field | _peers(rules, game, 1))
        yield Comparison(game, "one agent", rates["steps"], *_best(rates, _PEERS))
        work = f"one agent in rollouts of {_ROLLOUT_STEPS}"
        yield Comparison(game, work, rates["rollouts"], *_best(rates, _PEERS))


def sixteen_agents(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        rates = rules.race({"Tickwire": remote(f"ALE/{game}-v5", 16), **_peers(rules, game, 16)})
        yield Comparison(game, "16 in lock-step", rates["Tickwire"], *_best(rates, _PEERS))


def sixty_four_agents(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        field: dict[str, Contender] = {
            "RAM": remote(f"ALE/{game}-v5", 64, preset=None, observation="ram")
        }
        for batch in (None, *_PIPELINE_BATCHES):
            field[_named("Tickwire", batch)] = remote(f"ALE/{game}-v5", 64, batch)
            field |= _peers(rules, game, 64, batch)
        rates = rules.race(field)
        in_lock_step = _best(rates, tuple(_named(peer, None) for peer in _PEERS))
        yield Comparison(game, "64 in lock-step", rates[_named("Tickwire", None)], *in_lock_step)
        yield Comparison(game, "64 observing RAM", rates["RAM"], *in_lock_step)
        pipelined = _best(rates, "Tickwire, batches")[1]
        yield Comparison(game, "64 pipelined", pipelined, *_best(rates, _PEERS))


def making(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    with measured_server(rules.cores) as server:
        with remote(f"ALE/{games[0]}-v5", 64, address=server.address):  # starts the workers
            pass
        for game in games:
            ours = contenders.rate_of_making(
                remote(f"ALE/{game}-v5", 64, address=server.address), 64
            )
            theirs = contenders.rate_of_making(
                contenders.ale_vector(game, 64, None, rules.cores), 64
            )
            yield Comparison(game, "agents made and seeded a second", ours, "ale-py", theirs)


def restoring(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    for game in games:
        rates = rules.race({"ours": contenders.restores(game), "ale": contenders.ten_ticks(game)})
        yield Comparison(
            game, "restores a second", rates["ours"], "10 ticks of ale-py", rates["ale"]
        )


def actors(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    with measured_server(rules.cores) as server:
        for game in games:
            agents = partial(remote, f"ALE/{game}-v5", address=server.address)
            shares: list[list[float]] = []
            field = {"many": side_by_side([partial(agents, 8)] * 8, shares), "one": agents(64)}
            rates, work = rules.race(field), "8 actors with 8 each"
            yield Comparison(game, work, rates["many"], "one client with 64", rates["one"])
            each = sorted(zip(*shares[1:], strict=True), key=statistics.median)
            yield Comparison(
                game, f"{work}: the slowest", Rate(each[0]), "the fastest", Rate(each[-1])
            )


def slow_link(rules: Rules, games: Sequence[str]) -> Iterator[Comparison]:
    with (
        measured_server(rules.cores) as server,
        relay(server.address, _LINK_SECONDS, _LINK_BITS) as (far, _),
    ):
        for game in games:
            agents = partial(remote, f"ALE/{game}-v5", 64)
            field = {_named("link", size): agents(size, address=far) for size in _LINK_BATCHES}
            for size in _PIPELINE_BATCHES:
                field[_named("loopback", size)] = agents(size, address=server.address)
            field["single steps"] = remote(f"ALE/{game}-v5", 1, address=far)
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
            field[name] = remote(f"ALE/{games[0]}-v5", 16, address=server.address)
        # The difference is small, so it takes many more laps to see.
        rates = Rules(rules.rounds * 6, rules.seconds / 2, rules.cores).race(field)
    yield compare(f"{games[0]}, 16, recoverable", rates["with"], "--no-recovery", rates["without"])


def cartpole(rules: Rules, _: Sequence[str]) -> Iterator[Line]:
    with echo.echo_server() as address:
        field: dict[str, Contender] = {
            "Tickwire": remote("CartPole-v1", 1),
            "empty round trips, grpcio's client": echo.with_grpcio(address),
            "empty round trips, our client's transport": echo.with_our_transport(address),
        }
        yield from _against_all("CartPole, one agent", rules.race(field))
    for agents in (4096, 65_536):
        field = {
            "Tickwire": remote("CartPole-v1", agents),
            "Gymnasium's numpy CartPole": contenders.numpy_cartpole(agents),
        }
        yield from _against_all(f"CartPole, {agents:,} agents", rules.race(field))
