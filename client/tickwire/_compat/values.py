"""Reading and setting values inside agents, such as CartPole's state or a random generator."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tickwire._batch import arguments
from tickwire._batch.agents import Agents, Chosen
from tickwire._compat import names
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.outcome import Outcome

T = TypeVar("T")
_GENERATOR = "generator"
_SPARE = slice(4, 6)
_UNKNOWN_SEED = -1  # Gymnasium's np_random_seed once a generator has been assigned


@dataclass
class Loan:
    """An array or a generator in the caller's hands, and what the server last had for it."""

    held: np.ndarray | np.random.Generator
    on_server: np.ndarray | None

    def now(self) -> np.ndarray:
        return self.held.copy() if isinstance(self.held, np.ndarray) else _to_words(self.held)

    def has_changed(self) -> bool:
        return self.on_server is None or not np.array_equal(self.now(), self.on_server)


class AgentValues:
    """The values of an `Env`'s or a `VectorEnv`'s agents. That owns it, in the client's process.

    Gymnasium's `state` and `np_random` can also be changed in place. So they are lent: before an
    agent is used, `give_back` sends what has changed, and after it moves, `following` catches up.
    """

    def __init__(self, agents: Agents, *, is_hosted: bool) -> None:
        self.count = agents.count
        self.loans: dict[tuple[str, int], Loan] = {}  # by attribute and agent
        self.notes: defaultdict[int, dict[str, Any]] = defaultdict(dict)  # the caller's attributes
        self.last_info: dict[str, Any] | None = None  # kept by an `Env`, to spare a round trip
        self.check_received: Callable[[Chosen], None] = lambda _: None
        self._agents = agents
        # An allowed environment shows no values. Its generator here is only seeded alike.
        self._is_hosted = is_hosted
        self._staged: dict[str, dict[int, np.ndarray]] | None = None

    def has_started(self, agent: int) -> bool:
        return bool(self._agents.started[agent])

    def read(self, name: str, agent: int) -> np.ndarray:
        value: np.ndarray = self._agents.get(name, self._settled(agent))[0]
        return value

    def assign(self, name: str, value: np.ndarray, agent: int) -> None:
        with self.together() as staged:
            staged[name][agent] = value

    @contextlib.contextmanager
    def together(self) -> Iterator[dict[str, dict[int, np.ndarray]]]:
        """The assignments made within this all take effect at its end, or none does."""
        if self._staged is not None:
            yield self._staged
            return
        staged: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
        self._staged = staged
        try:
            yield staged
        finally:
            self._staged = None
        for name, values in staged.items():
            self._send(name, values)
            self._catch_up(np.array(list(values)), only=name)

    def picture(self, agent: int) -> np.ndarray:
        return self._agents.render(self._settled(agent))[0]

    def snapshot(self, agent: int) -> bytes:
        return self._agents.snapshot(self._settled(agent))[0]

    def restore(self, snapshot: bytes, agent: int) -> dict[str, Any]:
        """Returns the info of the snapshot's moment."""
        self.check_received(chosen := np.array([agent]))
        info = self._agents.restore(snapshot, chosen, self.following(lambda o: o.info, chosen))
        self.last_info = None
        return {key: values[0] for key, values in info.items()}

    def info(self, agent: int) -> dict[str, Any]:
        return self.last_info or self.restore(self.snapshot(agent), agent)

    def seed(self, agent: int) -> int:
        """As in Gymnasium, asking before the first reset draws the seed that it will use."""
        if self._agents.seeds[agent] is None and not self.has_started(agent):
            self._agents.seeds[agent] = int(np.random.default_rng().integers(2**63))
        seed: int | None = self._agents.seeds[agent]
        return _UNKNOWN_SEED if seed is None else seed

    def set_first_seeds(self, seed: Any) -> None:
        seeds = arguments.seeds(seed, self.count)
        if seeds is not None:
            counted = isinstance(seeds, int)
            self._agents.seeds[:] = (
                (np.arange(self.count) // self._agents.players).astype(object) + seeds
                if counted
                else seeds
            )

    def lend_array(self, name: str, agent: int) -> Any:
        if (name, agent) not in self.loans:
            value = self.read(name, agent)
            self.loans[name, agent] = Loan(value.copy(), value)
        return self.loans[name, agent].held

    def lend_generators(self, agents: Sequence[int]) -> list[Any]:
        missing = [agent for agent in agents if (_GENERATOR, agent) not in self.loans]
        if started := [each for each in missing if self.has_started(each) and not self._is_hosted]:
            each = self._agents.get(_GENERATOR, np.array(started))
            for agent, words in zip(started, each, strict=True):
                generator = np.random.default_rng(0)
                _load_words(generator, words)
                self.loans[_GENERATOR, agent] = Loan(generator, words)
        for agent in set(missing) - set(started):
            generator = np.random.default_rng(self.seed(agent))
            self.loans[_GENERATOR, agent] = Loan(generator, _to_words(generator))
        return [self.loans[_GENERATOR, agent].held for agent in agents]

    def set_generator(self, generator: Any, agent: int) -> None:
        if self._is_hosted:
            raise InvalidRequest("np_random cannot be set in an allowed environment; use a seed")
        if not isinstance(getattr(generator, "bit_generator", None), np.random.PCG64):
            raise InvalidRequest(
                f"np_random={generator!r} is not the kind that the server draws from; "
                "use numpy.random.default_rng(seed)"
            )
        self.loans[_GENERATOR, agent] = Loan(generator, None)
        self._agents.seeds[agent] = _UNKNOWN_SEED

    def give_back(self, chosen: Chosen = None) -> None:
        changed: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
        for (name, agent), loan in self._loans_of(chosen):
            if self.has_started(agent) and loan.has_changed():
                changed[name][agent] = loan.now()
        for name, values in changed.items():
            try:
                self._send(name, values)
            except InvalidRequest:
                for agent in values:  # or every later call would be refused too
                    del self.loans[name, agent]
                raise
            for agent, value in values.items():
                self.loans[name, agent].on_server = value

    def before_reset(self, seed: Any, chosen: Chosen) -> Any:
        """The seeds for a reset: those given, or else those that wait for an agent's first."""
        agents, seed = self._agents, names.reset_seed(seed)
        named = np.arange(self.count) if chosen is None else chosen
        seed = arguments.seeds(seed, len(named))
        if isinstance(seed, int):
            for agent in named.tolist() if self.loans else ():
                self.loans.pop((_GENERATOR, agent), None)
            return seed
        if not self.loans and agents.started.all():
            return seed
        seeds = np.full(len(named), None) if seed is None else seed
        for position, agent in enumerate(named.tolist()):
            loan = self.loans.get((_GENERATOR, agent))
            if seeds[position] is not None:
                self.loans.pop((_GENERATOR, agent), None)
            elif not self.has_started(agent) and loan and loan.has_changed():
                # Only an agent that has been reset has a generator to replace.
                reported = agents.seeds[agent]
                agents.reset([0], np.array([agent]), lambda _: None)
                agents.seeds[agent] = reported
            elif not self.has_started(agent):
                seeds[position] = agents.seeds[agent]
        self.give_back(chosen)
        return seeds if any(each is not None for each in seeds) else None

    def following(
        self, convert: Callable[[Outcome], T], chosen: Chosen, *, is_step: bool = False
    ) -> Callable[[Outcome], T]:
        """`convert` for a call that moves agents, which also brings what is lent up to date."""
        if not self.loans:
            return convert

        def catch_up_and_convert(outcome: Outcome) -> T:
            self.moved(outcome, chosen, is_step=is_step)
            return convert(outcome)

        return catch_up_and_convert

    def moved(self, outcome: Outcome, chosen: Chosen, *, is_step: bool) -> None:
        draws_periods = any("decision_period_max" in s.options for s in self._agents.sessions)
        may_have_drawn = not is_step or draws_periods or outcome.info["first"].any()
        self._catch_up(chosen, only=None if may_have_drawn else "state")

    def _catch_up(self, chosen: Chosen, only: str | None) -> None:
        """As in Gymnasium, a generator stays the environment's own, and an array is replaced."""
        generators = {}
        for (name, agent), loan in self._loans_of(chosen):
            if only in (None, name) and name == _GENERATOR:
                generators[agent] = loan
            elif only in (None, name):
                del self.loans[name, agent]
        if generators:
            each = self._agents.get(_GENERATOR, np.array(list(generators)))
            for loan, words in zip(generators.values(), each, strict=True):
                if not words[_SPARE].any():  # CartPole draws only floats, and keeps no spare
                    words[_SPARE] = loan.now()[_SPARE]
                _load_words(loan.held, words)
                loan.on_server = words

    def _loans_of(self, chosen: Chosen) -> list[tuple[tuple[str, int], Loan]]:
        if self._is_hosted:
            return []
        if chosen is None or not self.loans:
            return list(self.loans.items())
        keys = ((name, agent) for agent in chosen.tolist() for name in ("state", _GENERATOR))
        return [(key, self.loans[key]) for key in keys if key in self.loans]

    def _settled(self, agent: int) -> np.ndarray:
        self.give_back(chosen := np.array([agent]))
        return chosen

    def _send(self, name: str, values: dict[int, np.ndarray]) -> None:
        self.check_received(chosen := np.array(list(values)))
        self._agents.set({name: np.stack(list(values.values()))}, chosen)


def _to_words(generator: Any) -> np.ndarray:
    """The protocol's form: state and increment, high word first, then the spare 32-bit draw."""
    saved = generator.bit_generator.state
    state, increment = (divmod(saved["state"][part], 2**64) for part in ("state", "inc"))
    return np.array([*state, *increment, saved["has_uint32"], saved["uinteger"]], np.uint64)


def _load_words(generator: Any, words: np.ndarray) -> None:
    high, low, increment_high, increment_low, has_spare, spare = words.tolist()
    generator.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": high << 64 | low, "inc": increment_high << 64 | increment_low},
        "has_uint32": has_spare,
        "uinteger": spare,
    }
