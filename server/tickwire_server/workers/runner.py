"""Carries out commands on a shard, in slices, so that a large one cannot hold up a worker."""

import traceback
from typing import Any

from tickwire_server.refusal import Code, Refusal
from tickwire_server.workers import commands
from tickwire_server.workers.agents import Agents, Work
from tickwire_server.workers.table import Table


def advance(work: Work) -> tuple[Any, Refusal | None] | None:
    """Run one slice. Returns the result and the refusal, if that finished the work."""
    try:
        next(work)
    except StopIteration as finished:
        return finished.value, None
    except Refusal as refusal:
        return None, refusal
    except Exception as error:
        traceback.print_exc()
        return None, Refusal(Code.INTERNAL, f"{type(error).__name__}: {error}")
    return None


class CommandRunner:
    """Turns commands into calls of `Agents`, in the process that holds them."""

    def __init__(self, command: commands.Open, table: Table) -> None:
        self._agents = Agents(*command, table)

    def run(self, command: commands.Command) -> Work:
        agents = self._agents
        match command:
            case commands.Step(rows, actions, periods, wire, replace_stacks, delays):
                return agents.step(rows, actions, periods, delays, wire, replace_stacks)
            case commands.Open():
                return agents.open()
            case commands.Reset():
                return agents.reset(*command)
            case commands.SetPeriods():
                return agents.set_periods(*command)
            case commands.Restore():
                return agents.restore(*command)
            case commands.CheckSnapshots():
                return agents.check_snapshots(command.snapshots)
            case commands.Snapshot():
                return agents.snapshot(*command)
            case commands.ReadAttributes():
                return agents.read(*command)
            case commands.Observe():
                return agents.observe(command.rows)
            case commands.Render():
                return agents.render(command.rows)
            case commands.Checkpoint():
                return agents.checkpoint()
            case commands.Rebuild():
                return agents.rebuild(command.checkpoint, map(self.run, command.changes))
        raise TypeError(f"a shard cannot run {command}")

    def close(self) -> None:
        self._agents.close()
