"""numpy's PCG64 generator as plain numbers: saved, restored, and run for a whole batch at once."""

import numpy as np

from tickwire._shared.rows import all_true

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_LOW_64 = 2**64 - 1
_LOW_32 = np.uint64(2**32 - 1)
_HIGH_WORD, _LOW_WORD = (np.uint64(word) for word in divmod(_MULTIPLIER, 2**64))
_LOW_WORD_TOP, _LOW_WORD_BOTTOM = _LOW_WORD >> np.uint64(32), _LOW_WORD & _LOW_32
_FEW = 6


def to_words(generator: np.random.BitGenerator) -> list[int]:
    """Six 64-bit words: state and increment, high word first, then the spare 32-bit draw."""
    saved = generator.state
    state, increment = saved["state"]["state"], saved["state"]["inc"]
    spare = saved["has_uint32"], saved["uinteger"]
    return [*divmod(state, 2**64), *divmod(increment, 2**64), *spare]


def from_words(words: list[int]) -> np.random.Generator:
    generator = np.random.PCG64(0)
    generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": words[0] << 64 | words[1], "inc": words[2] << 64 | words[3]},
        "has_uint32": words[4] & 1,
        "uinteger": words[5] & 0xFFFFFFFF,
    }
    return np.random.Generator(generator)


class Generators:
    """A generator for each agent, whose draws equal `numpy.random.default_rng(seed).random()`."""

    def __init__(self, agents: int) -> None:
        self.words = np.zeros((agents, 4), np.uint64)

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        words = [to_words(np.random.PCG64(seed))[:4] for seed in seeds]
        self.set_words(agents, np.array(words, np.uint64))

    def set_words(self, agents: np.ndarray, words: np.ndarray) -> None:
        self.words[agents] = words

    def fork(self, agents: np.ndarray, parent: "Generators") -> None:
        """Start streams that are unrelated to the parent's, and cost it no draw."""
        # The increment picks PCG's stream, and must stay odd.
        scrambled = parent.words[agents][:, ::-1] * np.uint64(0x9E3779B97F4A7C15)
        self.words[agents] = scrambled | np.array([0, 0, 0, 1], np.uint64)

    def random(self, agents: np.ndarray, count: int) -> np.ndarray:
        """Floats in [0, 1) of shape (count, agents)."""
        if len(agents) <= _FEW:
            return np.array([self._random_one(agent, count) for agent in agents.tolist()]).T
        high, low, increment_high, increment_low = self.words.take(agents, axis=0).T.copy()
        highs, lows = np.empty((2, count, len(agents)), np.uint64)
        for draw in range(count):
            product = low * _LOW_WORD
            high = high * _LOW_WORD + low * _HIGH_WORD + _overflow(low) + increment_high
            lows[draw] = low = product + increment_low
            highs[draw] = high = high + (low < product)
        self.words[agents, 0], self.words[agents, 1] = high, low
        mixed, turn = highs ^ lows, highs >> 58
        return (((mixed >> turn) | (mixed << (-turn & 63))) >> 11) * 2.0**-53

    def _random_one(self, agent: int, count: int) -> list[float]:
        high, low, increment_high, increment_low = self.words[agent].tolist()
        increment = increment_high << 64 | increment_low
        draws = []
        for _ in range(count):
            state = (high << 64 | low) * _MULTIPLIER + increment
            high, low = state >> 64 & _LOW_64, state & _LOW_64
            mixed, turn = high ^ low, high >> 58
            draws.append((((mixed >> turn | mixed << (64 - turn)) & _LOW_64) >> 11) * 2.0**-53)
        self.words[agent, :2] = high, low
        return draws


class DrawnAhead(Generators):
    """Generators whose next `count` draws are made in bulk, before they are needed.

    A draw takes about 20 numpy calls whatever the number of agents, and in a large batch a few
    need one at every step. `words` stays where it would be without drawing ahead.
    """

    def __init__(self, agents: int, count: int) -> None:
        super().__init__(agents)
        self._count = count
        self._ahead = Generators(agents)
        self._draws = np.zeros((agents, count))
        self._drawn = np.zeros(agents, bool)

    def set_words(self, agents: np.ndarray, words: np.ndarray) -> None:
        super().set_words(agents, words)
        self._drawn[agents] = False

    def take(self, agents: np.ndarray) -> np.ndarray:
        """The same as `random(agents, count)`."""
        if not all_true(self._drawn[agents]):
            lacking = np.flatnonzero(~self._drawn)
            self._ahead.set_words(lacking, self.words.take(lacking, axis=0))
            self._draws[lacking] = self._ahead.random(lacking, self._count).T
            self._drawn[lacking] = True
        self.set_words(agents, self._ahead.words.take(agents, axis=0))
        return self._draws.take(agents, axis=0).T


def _overflow(value: np.ndarray) -> np.ndarray:
    """The upper 64 bits of `value * _LOW_WORD`."""
    top, bottom = value >> 32, value & _LOW_32
    first = top * _LOW_WORD_BOTTOM + (bottom * _LOW_WORD_BOTTOM >> 32)
    second = bottom * _LOW_WORD_TOP + (first & _LOW_32)
    return top * _LOW_WORD_TOP + (first >> 32) + (second >> 32)


def whole_numbers(
    generators: Generators, agents: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """One uniform draw for each agent, from `low` to `high` inclusive."""
    return low + (generators.random(agents, 1)[0] * (high - low + 1)).astype(np.int32)
