import contextlib

import pytest

import tickwire.envpool


@pytest.fixture
def make(address):
    """`tickwire.envpool.make`, at the test's address. Its pools are closed after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *given, **named: stack.enter_context(
            contextlib.closing(tickwire.envpool.make(*given, address=address, **named))
        )
