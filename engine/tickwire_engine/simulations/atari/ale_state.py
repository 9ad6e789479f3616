"""The sticky-action generator inside ale-py's serialized state.

ale-py has no call that reads or sets that generator. Its state, though, holds it as the text that
C++ prints for a `std::mt19937`, last but for two numbers. That text has two forms. GNU's library,
on Linux, prints a block of words and a position in it. Those of Windows and macOS print the last
words that the generator made. ale-py misreads the form that is not its own, without an error.
"""

import re
import struct
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_INT = struct.Struct("<i")
_HEAD_BYTES = 24  # paddles, frame numbers, mode, difficulty
_MODE_AND_DIFFICULTY = slice(16, 24)
_TAIL_BYTES = 8  # paddle limits
_WORDS = 624
_ROM_HASH_BYTES = 36  # with its length
_GENERATOR = re.compile(rb"[0-9 ]{1000,}")
_GENERATOR_WITH_LENGTH = re.compile(rb"..\0\0([0-9 ]{1000,})", re.DOTALL)
# The parameters of the Mersenne Twister.
_MIDDLE_WORD, _TWIST, _TOP_BIT = 397, 0x9908B0DF, 0x80000000


@dataclass(frozen=True, slots=True)
class SerializedState:
    """A state of ale-py, cut around its generator. Whoever parses one owns it."""

    head: bytes
    console: bytes
    generator: bytes
    tail: bytes

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Split what `ALEState.serialize` gave. Raises ValueError for anything else."""
        start = _HEAD_BYTES + _INT.size
        body = data[start:-_TAIL_BYTES]
        if data[_HEAD_BYTES:start] != _INT.pack(len(body)):
            raise ValueError("its length is wrong")
        # The text's length ends in zero bytes, so the run of digits stops exactly there.
        front = body.rstrip(b"0123456789 ")
        generator = body[len(front) :]
        if not generator or not front.endswith(_INT.pack(len(generator))):
            raise ValueError("it holds no random generator")
        return cls(data[:_HEAD_BYTES], front[: -_INT.size], generator, data[-_TAIL_BYTES:])

    def __bytes__(self) -> bytes:
        body = self.console + _INT.pack(len(self.generator)) + self.generator
        return self.head + _INT.pack(len(body)) + body + self.tail

    def check_against(self, sound: Self) -> None:
        """Raises ValueError unless this has the ROM and the mode of a sound state."""
        if self.console[:_ROM_HASH_BYTES] != sound.console[:_ROM_HASH_BYTES]:
            raise ValueError("its emulator state is malformed")
        if self.head[_MODE_AND_DIFFICULTY] != sound.head[_MODE_AND_DIFFICULTY]:
            raise ValueError("its emulator is in another mode")
        for generator in _GENERATOR.findall(self.console):
            replace(self, generator=generator).twister()
        self.twister()

    @property
    def has_gnu_form(self) -> bool:
        return self.generator.count(b" ") == _WORDS

    def in_form(self, *, gnu: bool) -> Self:
        """This state with the console's generator and the sticky one in the given form."""

        def converted(text: bytes) -> bytes:
            if (text.count(b" ") == _WORDS) == gnu:
                return text
            if gnu:
                return text + b" %d" % _WORDS
            *block, position = map(int, text.split())
            return " ".join(map(str, _last_words(block, position))).encode()

        def with_length(found: re.Match[bytes]) -> bytes:
            return _INT.pack(len(text := converted(found[1]))) + text

        console = _GENERATOR_WITH_LENGTH.sub(with_length, self.console)
        return replace(self, console=console, generator=converted(self.generator))

    def twister(self) -> np.random.MT19937:
        """A numpy generator that gives the draws that the emulator will make next."""
        numbers = [int(number) for number in self.generator.split()]
        position = numbers.pop() if len(numbers) == _WORDS + 1 else _WORDS
        if len(numbers) != _WORDS or position > _WORDS or max(numbers) >= 2**32:
            raise ValueError("its random generator is malformed")
        twister = np.random.MT19937(0)
        key = np.array(numbers, np.uint32)
        twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": position}}
        return twister

    def seeded(self, seed: int) -> Self:
        """This state with its generator freshly seeded."""
        words = np.random.RandomState(seed).get_state(legacy=False)["state"]["key"].tolist()
        return self._with_generator(words, _WORDS)

    def after_draws(self, draws: int) -> Self:
        """This state with its generator so much further on."""
        twister = self.twister()
        if self.has_gnu_form:
            twister.random_raw(draws)
            state = twister.state["state"]
            return self._with_generator(state["key"].tolist(), state["pos"])
        words = twister.state["state"]["key"].tolist()
        for _ in range(0, draws, _WORDS):
            twister.random_raw(_WORDS)
            words += twister.state["state"]["key"].tolist()
        return self._with_generator(words[draws : draws + _WORDS], _WORDS)

    def _with_generator(self, words: list[int], position: int) -> Self:
        numbers = [*words, position] if self.has_gnu_form else words
        return replace(self, generator=" ".join(map(str, numbers)).encode())


def _last_words(block: list[int], position: int) -> list[int]:
    """The words before a position in a block. Some are of the block before, found by untwisting."""
    words = [0] * _WORDS + block
    for at in range(_WORDS - 1, max(position, 1) - 2, -1):
        twisted = words[at + _WORDS] ^ words[at + _MIDDLE_WORD]
        was_odd = twisted >> 31
        joined = (twisted ^ was_odd * _TWIST) << 1 | was_odd
        words[at] = joined & _TOP_BIT
        if at + 1 < _WORDS:
            words[at + 1] |= joined & ~_TOP_BIT
    return words[position : position + _WORDS]
