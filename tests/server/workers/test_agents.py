"""A shard's agents by themselves, without a process or a wire around them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.decision.test_requester import seeds, timings
from tests.reference import digest
from tickwire.v1.outcome_pb2 import WIRE_NEWEST
from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_server.workers.agents import Agents
from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import Table

CATALOGUE = Catalogue()


def finish(work):
    while True:
        try:
            next(work)
        except StopIteration as finished:
            return finished.value


class Shard:
    def __init__(self, env_id, count, table=None, **given):
        entry = CATALOGUE.find(env_id)
        options = entry.resolve(env_id, given, count)
        description = entry.game.simulation.describe(entry.game, options)
        spec = SessionSpec(entry.game, options, description, count, "same_step")
        self.table, self.rows = table or Table(spec), slice(0, count)
        self.agents = Agents(spec, range(count), self.table)
        self.simulation = self.agents._simulation
        finish(self.agents.open())

    def reset(self, seed=0):
        own = np.array([seed + agent for agent in range(self.rows.stop)], object)
        return self.agents.reset(self.rows, own, WIRE_NEWEST)

    def step(self, number):
        actions = np.random.default_rng(number).integers(2, size=self.rows.stop)
        return self.agents.step(self.rows, actions, None, None, WIRE_NEWEST, False)

    def outcome(self):
        table = self.table
        stacks = table.stacks.last(self.rows, table.stacks.depth)
        return digest(stacks, table.counts, table.rewards, table.ended, table.info)

    def ticks_in_each_slice(self, work):
        advance, ticks = self.simulation.advance, [0]

        def counting(rows, actions, wanted, stop_on):
            ticks[-1] += int(wanted.sum())
            return advance(rows, actions, wanted, stop_on)

        self.simulation.advance = counting
        for _ in work:
            ticks.append(0)
        del self.simulation.advance
        return ticks


@settings(max_examples=25)
@given(timings(), seeds, st.booleans(), st.integers(1, 12), st.integers(1, 3))
def test_the_size_of_slices_changes_nothing(timing, seed, is_atari, ticks, resets):
    aids = {"noop_max": 5, "fire_reset": True, "max_pool": True, "screen_size": (20, 30)}
    if is_atari:
        timing |= aids | {"max_episode_ticks": timing["max_episode_ticks"] + 30}
    whole, sliced = (Shard("Pong-v0" if is_atari else "CartPole-v1", 3, **timing) for _ in range(2))
    sliced.simulation.ticks_per_slice, sliced.simulation.resets_per_slice = ticks, resets
    for number in range(15):
        for shard in (whole, sliced):
            finish(shard.step(number) if number else shard.reset(seed))
        assert sliced.outcome() == whole.outcome()


@pytest.mark.parametrize(
    "options",
    [
        {"decision_step": 999},
        {"noop_max": 1000, "fire_reset": True, "act_between_decisions": False},
        {"action_delay": 1000, "decide_on": ("life",), "episodic_life": True},
        {"stack": 2, "stack_over": "ticks", "decision_step": 500, "max_episode_ticks": 1100},
    ],
)
def test_long_resets_and_steps_are_cut_into_slices(options):
    shard = Shard("Pong-ram-v4", 2, decision_period=1000, **options)
    shard.simulation.ticks_per_slice = 50
    ticks = shard.ticks_in_each_slice(shard.reset()) + shard.ticks_in_each_slice(shard.step(0))
    assert sum(ticks) >= 2000
    assert max(ticks) <= 50


def test_a_usual_step_is_one_slice():
    shard = Shard("ALE/Pong-v5", 8, preset="dqn")
    finish(shard.reset())
    assert shard.ticks_in_each_slice(shard.step(0)) == [32]


def test_an_offset_beyond_the_tick_limit_is_reported_after_one_episode():
    shard = Shard("Pong-ram-v4", 1, decision_period=100, decision_step=99, max_episode_ticks=90)
    assert sum(shard.ticks_in_each_slice(shard.reset())) < 200


@pytest.mark.parametrize("slices", [0, 1, 4])
def test_a_rebuild_repairs_a_half_written_step_and_leaves_a_finished_one_readable(slices):
    options = {"decision_period": 5, "stack": 3, "stack_over": "ticks", "action_delay": 7}
    sound, dying = (Shard("CartPole-v1", 20, **options) for _ in range(2))
    for shard in (sound, dying):
        finish(shard.reset())
        finish(shard.step(1))
        checkpoint = finish(shard.agents.checkpoint())
        finish(shard.step(2))
    interrupted = dying.step(3)
    for _ in range(slices):
        next(interrupted)

    heir = Shard("CartPole-v1", 20, dying.table, **options)
    for _ in heir.agents.rebuild(checkpoint, [heir.step(2)]):
        assert slices or heir.outcome() == sound.outcome()
    for number in range(3, 12):
        for shard in (sound, heir):
            finish(shard.step(number))
        assert heir.outcome() == sound.outcome()
