"""What Gymnasium's `CartPoleEnv` offers, for an agent on a server."""

import math
from typing import Any, ClassVar

import numpy as np

from tickwire._compat.agent import AgentView
from tickwire_engine.errors import InvalidRequest


class CartPoleView(AgentView):
    """One agent as Gymnasium's `CartPoleEnv`. Its environment owns it, in the client's process."""

    gravity = 9.8
    masscart = 1.0
    masspole = 0.1
    total_mass = masspole + masscart
    length = 0.5
    polemass_length = masspole * length
    force_mag = 10.0
    tau = 0.02
    kinematics_integrator = "euler"
    theta_threshold_radians = 12 * 2 * math.pi / 360
    x_threshold = 2.4
    screen_width = 600
    screen_height = 400
    FIXED = (
        "Tickwire's CartPole has Gymnasium's defaults; register a CartPole of your own, "
        "and host it with LocalServer(allow=[...]) or `tickwire serve --allow`"
    )
    WAYS_OUT: ClassVar = AgentView.WAYS_OUT | {
        "steps_beyond_terminated": "an episode that has ended cannot be stepped; reset it",
        "_sutton_barto_reward": "pass sutton_barto_reward to tickwire.make",
        **dict.fromkeys(("screen", "clock", "isopen"), "pictures are drawn by render()"),
    }

    @property
    def state(self) -> np.ndarray | None:
        """Position, speed, angle and spin in full precision. Changes in place take effect too."""
        if not self._values.has_started(self._agent):
            return None
        return self._values.lend_array("state", self._agent)

    @state.setter
    def state(self, value: Any) -> None:
        try:
            state = np.array(value, np.float64).reshape(4)
        except (TypeError, ValueError):
            raise InvalidRequest(f"state={value!r} must be four numbers") from None
        self._values.assign("state", state, self._agent)
