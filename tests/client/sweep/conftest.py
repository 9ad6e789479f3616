import pytest
from gymnasium.vector import AutoresetMode

import tickwire


@pytest.fixture
def batch(address):
    """Makes batches of the kind that a trial uses, and closes them."""
    made = []

    def make(env_id="CartPole-v1", agents=4, server=address, **options):
        made.append(
            tickwire.make_vec(
                env_id,
                agents,
                address=server,
                autoreset_mode=AutoresetMode.SAME_STEP,
                tick_rewards=True,
                **options,
            )
        )
        return made[-1]

    yield make
    for envs in made:
        envs.close()


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of a small sweep's time."""
    from tickwire.sweep._plots import Drawings

    monkeypatch.setattr("tickwire.sweep._plots.draw", lambda comparisons: Drawings())
