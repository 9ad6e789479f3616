"""numpy's PCG64 generator as plain numbers: saved, restored, and run for a whole batch at once."""

from ctypes import c_int, c_void_p

import numpy as np

from tickwire_engine.library import declare, writable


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
        self._address = self.words.ctypes.data
        signature = None, c_void_p, c_void_p, c_int, c_int, c_void_p
        self._draw = declare({"tw_draw_uniform": signature}).tw_draw_uniform

    def seed(self, agents: np.ndarray, seeds: list[int]) -> None:
        words = [to_words(np.random.PCG64(seed))[:4] for seed in seeds]
        self.words[agents] = np.array(words, np.uint64)

    def fork(self, agents: np.ndarray, parent: "Generators") -> None:
        """Start streams that are unrelated to the parent's, and cost it no draw."""
        # The increment picks PCG's stream, and must stay odd.
        scrambled = parent.words[agents][:, ::-1] * np.uint64(0x9E3779B97F4A7C15)
        self.words[agents] = scrambled | np.array([0, 0, 0, 1], np.uint64)

    def random(self, agents: np.ndarray, count: int) -> np.ndarray:
        """Floats in [0, 1) of shape (agents, count)."""
        draws = np.empty((len(agents), count))
        self._draw(self._address, agents.tobytes(), len(agents), count, writable(draws))
        return draws

    def whole_numbers(self, agents: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """One uniform draw for each agent, from `low` to `high` inclusive."""
        numbers: np.ndarray = (self.random(agents, 1)[:, 0] * (high - low + 1)).astype(np.int32)
        return low + numbers
