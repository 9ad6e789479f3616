"""The rows that measure speed. Each yields lines of the report."""

import contextlib
import importlib.util
import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tickwire._bench import contenders, echo
from tickwire._bench.contenders import remote, side_by_side
from tickwire._bench.race import Contender, Rate, Rules
from tickwire._bench.relay import relay
from tickwire._bench.server import measured_server

_PIPELINE_BATCHES = (16, 32)
_LINK_BATCHES = (8, 16)


class Line(NamedTuple):
    work: str
    ours: str
    other: str = ""
    theirs: str = ""
    ratio: str = ""


def compare(work: str, ours: Rate, other: str, theirs: Rate) -> Line:
    return Line(work, str(ours), other, str(theirs), f"{ours.median / theirs.median:.2f}")


def _best(rates: dict[str, Rate], prefix: str) -> tuple[str, Rate]:
    fitting = [(name, rate) for name, rate in rates.items() if name.startswith(prefix)]
    return max(fitting, key=lambda entry: entry[1].median)


def _named(engine: str, batch: int | None) -> str:
    return engine if batch is None else f"{engine}, batches of {batch}"


def _peers(rules: Rules, game: str, agents: int, batch: int | None = None) -> dict[str, Contender]:
    peers: dict[str, Contender] = {
        _named("ale-py", batch): contenders.ale_vector(game, agents, batch, rules.cores)
    }
    if importlib.util.find_spec("envpool"):
        peers[_named("EnvPool", batch)] = contenders.envpool_vector(
            game, agents, batch, rules.cores
        )
    return peers


def _bare(rules: Rules, game: str, agents: int) -> Contender:
    cores = min(rules.cores, agents)
    return side_by_side([partial(contenders.bare_emulators, game, agents // cores)] * cores)


def _against_all(work: str, rates: dict[str, Rate]) -> Iterator[Line]:
    ours = rates.pop("Tickwire")
    for name, rate in rates.items():
        yield compare(work, ours, name, rate)


def one_agent(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    for game in games:
        rates = rules.race({"Tickwire": remote(f"ALE/{game}-v5", 1), **_peers(rules, game, 1)})
        yield from _against_all(f"{game}, one agent", rates)


def sixteen_agents(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    for game in games:
        field = {"Tickwire": remote(f"ALE/{game}-v5", 16), **_peers(rules, game, 16)}
        field["AsyncVectorEnv"] = contenders.async_vector(game, 16)
        field["bare emulators"] = _bare(rules, game, 16)
        yield from _against_all(f"{game}, 16 in lock-step", rules.race(field))


def sixty_four_agents(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    for game in games:
        field = {"bare emulators": _bare(rules, game, 64)}
        for batch in (None, *_PIPELINE_BATCHES):
            field[_named("Tickwire", batch)] = remote(f"ALE/{game}-v5", 64, batch)
            field |= _peers(rules, game, 64, batch)
        rates = rules.race(field)
        peers: list[str] = [name for name in ("ale-py", "EnvPool") if name in rates]
        for name in peers:
            yield compare(f"{game}, 64 in lock-step", rates["Tickwire"], name, rates[name])
        mode, ours = _best(rates, "Tickwire, ")
        work = f"{game}, 64 pipelined{mode.removeprefix('Tickwire')}"
        for name in (*peers, "bare emulators"):
            yield compare(work, ours, *_best(rates, name))


def actors(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    with measured_server(rules.cores) as server:
        for game in games:
            agents = partial(remote, f"ALE/{game}-v5", address=server.address)
            shares: list[list[float]] = []
            field = {"many": side_by_side([partial(agents, 8)] * 8, shares), "one": agents(64)}
            rates, work = rules.race(field), f"{game}, 8 actors with 8 each"
            yield compare(work, rates["many"], "one client with 64", rates["one"])
            each = sorted(zip(*shares[1:], strict=True), key=statistics.median)
            yield compare(f"{work}: the slowest", Rate(each[0]), "the fastest", Rate(each[-1]))


def slow_link(rules: Rules, games: Sequence[str]) -> Iterator[Line]:
    with measured_server(rules.cores) as server, relay(server.address, 0.01, 100e6) as (far, _):
        for game in games:
            agents = partial(remote, f"ALE/{game}-v5", 64)
            field = {_named("link", size): agents(size, address=far) for size in _LINK_BATCHES}
            for size in _PIPELINE_BATCHES:
                field[_named("loopback", size)] = agents(size, address=server.address)
            rates = rules.race(field)
            mode, ours = _best(rates, "link")
            work = f"{game}, 64 pipelined over 100 Mbit/s and 10 ms{mode.removeprefix('link')}"
            yield compare(work, ours, *_best(rates, "loopback"))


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
