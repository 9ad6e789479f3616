"""The option `envpool_rules`: how EnvPool opens and ends Atari episodes, where Gymnasium differs.

- A reset that the caller asks for always starts a new game. Only an autoreset goes on to the next
  life, and that keeps the stack.
- Every life opens with no-ops, not only a game's first. FIRE is pressed for one tick, which takes
  the place of the last no-op.
- An episode's last frame is pooled like any other, unless the game itself has ended.
- A game is over only when the console says so, and not at a limit on its length.
"""

import numpy as np

from tickwire_engine.decision.episodes import Episodes
from tickwire_engine.decision.opening import Opening, ResetOptions
from tickwire_engine.decision.requester import DecisionRequester
from tickwire_engine.options import EffectiveOptions
from tickwire_engine.sensor.sensor import Sensor
from tickwire_engine.simulations.simulation import IDLE, Description, Simulation
from tickwire_engine.threads import Work


class EnvPoolOpening(Opening):
    """Starts games and lives with EnvPool's no-ops and FIRE press."""

    def __init__(
        self,
        simulation: Simulation,
        requester: DecisionRequester,
        options: EffectiveOptions,
        action_names: tuple[str, ...],
    ) -> None:
        super().__init__(simulation, requester, options)
        self._fire = action_names.index("FIRE") if options.fire_reset else None
        # Both matter only within one reset, so no snapshot holds them.
        self.is_abandoned = np.zeros(len(simulation.agents), bool)
        self.goes_on = np.zeros(len(simulation.agents), bool)  # with the same game

    def open(
        self, agents: np.ndarray, seeds: list[int] | None, options: ResetOptions
    ) -> Work[None]:
        simulation, most = self._simulation, self._options.noop_max
        over = self.is_abandoned[agents] | simulation.ended[agents] | self.out_of_steps(agents)
        self.goes_on[agents], self.is_abandoned[agents] = ~over, False
        yield from self._reset(agents[over], seeds, options)
        ones = np.ones(len(agents), np.int32)
        if most:
            noops = simulation.draw(agents, ones, ones * most) - (self._fire is not None)
            yield from self._wait(agents, noops)
        if self._fire is not None:
            self._requester.actions.hold(agents, self._fire)
            yield from self._requester.play(agents, ones)
        self._requester.actions.hold(agents, IDLE)
        self.lost_a_life(agents)

    def _wait(self, agents: np.ndarray, ticks: np.ndarray) -> Work[None]:
        """A game that ends among its no-ops starts again, and the rest of them go on."""
        self._requester.actions.hold(agents, IDLE)
        while len(agents):
            _, ran = yield from self._requester.play(agents, ticks)
            again = self._simulation.ended[agents] & (ran > 0)
            agents, ticks = agents[again], (ticks - ran)[again]
            self.goes_on[agents] = False
            yield from self._reset(agents, None, None)


class EnvPoolEpisodes(Episodes):
    """Episodes of one player, under EnvPool's rules."""

    _opening: EnvPoolOpening

    def __init__(
        self,
        simulation: Simulation,
        description: Description,
        options: EffectiveOptions,
        sensor: Sensor,
    ) -> None:
        super().__init__(simulation, description, options, sensor)
        self._opening = EnvPoolOpening(
            simulation, self._requester, options, description.action_names
        )
        self._ends_unpooled = simulation.ended

    def abandon(self, agents: np.ndarray) -> None:
        self._opening.is_abandoned[agents] = True

    def game_over(self, agents: np.ndarray) -> np.ndarray:
        over: np.ndarray = self._simulation.terminated[agents]
        return over

    def _look_at_opening(self, agents: np.ndarray) -> Work[None]:
        goes_on = self._opening.goes_on[agents]
        yield from self._sensor.at_opening(agents[~goes_on])
        yield from self._sensor.after_tick(agents[goes_on])
