import contextlib

import gymnasium
import pytest

import tests.reference  # noqa: F401  (registers ale-py's ids)
import tickwire


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield lambda env: stack.enter_context(contextlib.closing(env))


@pytest.fixture
def make(address, closing):
    return lambda *given, **named: closing(tickwire.make(*given, address=address, **named))


@pytest.fixture
def make_vec(address, closing):
    return lambda *given, **named: closing(tickwire.make_vec(*given, address=address, **named))


@pytest.fixture
def pair(make):
    def pair(env_id, **keywords):
        envs = make(env_id, **keywords), gymnasium.make(env_id, **keywords)
        for env in envs:
            env.reset(seed=3)
        return envs

    return pair
