"""What Gymnasium's `CartPoleEnv` offers, for one agent."""

import math
from typing import Any, ClassVar

import numpy as np

from tickwire._compat.agent import AgentView
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.simulations.cartpole import CONSTANTS

_NUMBERS = frozenset(CONSTANTS) - {"is_semi_implicit"}


class CartPoleView(AgentView):
    """One agent as Gymnasium's `CartPoleEnv`."""

    screen_width = 600
    screen_height = 400
    IN_ENGINE = _NUMBERS | {"state", "kinematics_integrator"}
    FIXED = "pictures have one size; resize what render() returns"
    WAYS_OUT: ClassVar = AgentView.WAYS_OUT | {
        "steps_beyond_terminated": "an episode that has ended cannot be stepped; reset it",
        "_sutton_barto_reward": "pass sutton_barto_reward to tickwire.make",
        **dict.fromkeys(("screen", "clock", "isopen"), "pictures are drawn by render()"),
    }

    def __getattr__(self, name: str) -> Any:
        if name in _NUMBERS:
            return self._agents.cache.array(name, self._agent).item()
        return super().__getattr__(name)

    @property
    def state(self) -> Any:
        """Position, speed, angle and spin in full precision. Changes in place take effect too."""
        if not self._agents.started[self._agent]:
            return None
        return self._agents.cache.array("state", self._agent)

    @property
    def kinematics_integrator(self) -> str:
        is_semi_implicit = self._agents.cache.array("is_semi_implicit", self._agent)
        return "semi-implicit euler" if is_semi_implicit else "euler"

    @classmethod
    def for_engine(cls, name: str, value: Any) -> tuple[str, np.ndarray]:
        if name == "kinematics_integrator":  # Gymnasium takes any other value to be the other kind
            return "is_semi_implicit", np.array(float(value != "euler"))
        shape, rule = ((4,), "four finite numbers") if name == "state" else ((), "a finite number")
        try:
            numbers = np.array(value, np.float64).reshape(shape)
        except (TypeError, ValueError):
            numbers = np.array(math.nan)
        if not np.isfinite(numbers).all():
            raise InvalidRequest(f"{name}={value!r} must be {rule}")
        return name, numbers
