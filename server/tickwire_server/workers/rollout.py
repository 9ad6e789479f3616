"""Several steps as one command. Each step's outcome is copied into a table of the rollout's own."""

from typing import NamedTuple

from tickwire.v1.outcome_pb2 import WIRE_DELTA, WIRE_NEWEST
from tickwire_engine.rows import Rows, any_true
from tickwire_server.workers.agents import Agents, Work
from tickwire_server.workers.commands import Rollout
from tickwire_server.workers.table import Table


class RolledOut(NamedTuple):
    """What a shard tells the front process about a rollout: as for a step, and how many it took."""

    ticks: int
    undecided: dict[int, str]
    steps: int


def roll_out(agents: Agents, autoreset: str, command: Rollout, own: Table, joined: Table) -> Work:
    """`own` is the shard's table, and `joined` has a row for each step of each agent named."""
    rows, wire = command.rows, command.wire
    names = ["rewards", "terminated", "truncated", "counts", "replace", "sizes"]
    columns = [(getattr(joined, name), getattr(own, name)) for name in names]
    columns += [(joined.info[key], column) for key, column in own.info.items()]
    finals = [(joined.final_stacks, own.final_stacks)]
    finals += [(joined.final_info[key], column) for key, column in own.final_info.items()]
    undecided: dict[int, str] = {}
    ticks = taken = 0
    for step in command.steps():
        if taken:
            yield
        changed = yield from agents.step(*step)
        undecided |= changed.undecided
        ticks += changed.ticks
        at = _moved(command.positions, taken * command.width, command.width)
        taken += 1
        for target, source in columns:
            target[at] = source[rows]
        if wire == WIRE_DELTA:
            longest = own.sizes[rows].max()
            joined.blocks[at, :longest] = own.blocks[rows, :longest]
        else:
            fresh = max(own.counts[rows].tolist()) if wire == WIRE_NEWEST else own.stacks.depth
            joined.stacks.copy_last(at, own.stacks, rows, fresh)
        if own.tick_rewards.size:
            longest = max(own.info["ticks"][rows].max(), own.final_info["ticks"][rows].max())
            joined.tick_rewards[at, :longest] = own.tick_rewards[rows, :longest]
        if autoreset == "disabled" and any_true(own.ended[rows]):
            break
        if autoreset == "same_step" and any_true(own.terminated[rows] | own.truncated[rows]):
            for target, source in finals:
                target[at] = source[rows]
    return RolledOut(ticks, undecided, taken)


def _moved(positions: Rows, offset: int, width: int) -> Rows:
    if isinstance(positions, slice):
        start, stop, stride = positions.indices(width)
        return slice(start + offset, stop + offset, stride)
    return positions + offset
