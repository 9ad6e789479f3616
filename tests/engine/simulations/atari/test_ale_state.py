"""ale-py writes its generators in one form on Linux, and in another on Windows and macOS."""

from dataclasses import replace

import numpy as np
import pytest

from tests.core.twins import game_info_of
from tickwire_engine.simulations.atari.ale_console import AleConsole
from tickwire_engine.simulations.atari.ale_state import SerializedState


def text_of(numbers):
    return " ".join(map(str, numbers)).encode()


@pytest.mark.parametrize("position", [1, 2, 227, 228, 397, 623, 624])
def test_gnus_form_becomes_the_last_words_that_the_generator_made(position):
    twister, words = np.random.MT19937(0), []
    for _ in range(2):
        twister.random_raw(624)
        words += twister.state["state"]["key"].tolist()
    state = SerializedState(b"", b"", text_of([*words[624:], position]), b"")
    converted = state.in_form(gnu=False)
    assert converted.generator == text_of(words[position : position + 624])
    draws = converted.in_form(gnu=True).twister().random_raw(700)
    assert (draws == state.twister().random_raw(700)).all()


def test_ale_py_goes_on_exactly_from_a_state_that_another_system_saved():
    console = AleConsole(game_info_of("seaquest"), 0.5)
    console.reset()
    console.run(3, 20)
    saved = console.save()

    def foreign(data):
        state = SerializedState.parse(data)
        converted = state.in_form(gnu=not state.has_gnu_form)
        assert converted.console != state.console
        return bytes(converted)

    def play():
        for tick in range(100):
            console.run(tick % 18, 1)
        memory = console.ale.getRAM().tolist()
        console.reset()  # which draws from the console's own generator
        return memory, console.ale.getRAM().tolist()

    expected = play()
    replay = replace(saved.replay, start=foreign(saved.replay.start))
    list(console.load(type(saved)(replay, foreign(saved.end)), 100))
    assert play() == expected
