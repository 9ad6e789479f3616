"""One remote agent as a `gymnasium.Env`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire._batch import Batch
from tickwire._connection import DEFAULT_TIMEOUT, Address, endpoints
from tickwire._errors import InvalidRequest
from tickwire._fleet import Fleet, session_request
from tickwire._registration import GYMNASIUM_ID
from tickwire._remote import Remote, checked_render_mode, refuse_reset_options
from tickwire._wire.endpoint import Tls
from tickwire._wire.outcome import Info, Outcome
from tickwire.v1 import spaces
from tickwire.v1.simulation_service_pb2 import AUTORESET_DISABLED


class Env(Remote, gymnasium.Env[np.ndarray, Any]):
    """One agent on a server. With no `address`, a private local server is started.

    Args:
        env_id: an id that `tickwire envs` lists.
        render_mode: None or "rgb_array".
        address: "HOST:PORT".
        timeout: seconds to wait for each answer, reconnecting included.
        token: the server's token; TICKWIRE_TOKEN by default.
        tls: True, the path of a certificate to trust, or an `ssl.SSLContext`.
        wire: "auto", "full", "newest" or "delta". It changes speed and traffic, never results.
        **options: `decision_period`, `stack`, `preset` and the others in docs/options.md.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        env_id: str,
        *,
        render_mode: str | None = None,
        address: Address = None,
        timeout: float = DEFAULT_TIMEOUT,
        token: str | None = None,
        tls: Tls = False,
        wire: str = "auto",
        **options: Any,
    ) -> None:
        self.env_id, self.render_mode = env_id, checked_render_mode(render_mode)
        request = session_request(env_id, 1, options, AUTORESET_DISABLED, tensors=False)
        fleet = Fleet(endpoints(address, timeout, token, tls), request, wire)
        self._batch = Batch(fleet, autoresets=False)
        self.observation_space = spaces.from_message(fleet.offer.observation_space)  # type: ignore[assignment]
        self.action_space = spaces.from_message(fleet.offer.action_space)
        self.metadata = self.metadata | self._timing()
        self._has_tick_rewards = fleet.options["tick_rewards"]
        # Specs get logged, so this one leaves out the token.
        arguments = {"env_id": env_id, "address": address, "render_mode": render_mode, **options}
        self.spec = EnvSpec(GYMNASIUM_ID, "tickwire:Env", kwargs=arguments)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """If the first reset has no seed, the server draws one: see `np_random_seed`."""
        refuse_reset_options(options)
        if isinstance(seed, list | tuple):
            raise InvalidRequest(f"seed={seed!r} must be a whole number, or None")
        is_first = not self._batch.started[0]
        observation, info = self._batch.reset(seed, None, self._opening)
        if seed is not None or is_first:
            super().reset(seed=self._batch.seeds[0])
        if seed is not None and "lives" in info:  # ale-py reports the two seeds that it derives
            info["seeds"] = tuple(np.random.SeedSequence(seed).generate_state(2))
        return observation, info

    def step(
        self, action: Any, period: int | None = None
    ) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Run to the next decision. `period` sets the length of this one step, in ticks."""
        return self._batch.step((action,), period, self._transition)

    def observe(self) -> np.ndarray:
        """The current observation. Nothing advances."""
        observation: np.ndarray = self._batch.observe()[0]
        return observation

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' in tickwire.make")
            return None
        return self._batch.render()[0]

    def snapshot(self) -> bytes:
        """The agent's whole state, which any session of the same game and options can restore."""
        return self._batch.snapshot()[0]

    def restore(self, snapshot: bytes) -> tuple[np.ndarray, Info]:
        """Go on from a snapshot. Returns the observation and info of that moment."""
        return self._batch.restore(snapshot, self._opening)

    def close(self) -> None:
        self._batch.fleet.close()

    def _opening(self, outcome: Outcome) -> tuple[np.ndarray, Info]:
        info = {key: values[0] for key, values in outcome.info.items()}
        if self._has_tick_rewards:
            info["tick_rewards"] = np.array(outcome.info.get("tick_rewards", ()), float)
        return outcome.observations[0], info

    def _transition(self, outcome: Outcome) -> tuple[np.ndarray, float, bool, bool, Info]:
        observation, info = self._opening(outcome)
        return observation, outcome.rewards[0], outcome.terminated[0], outcome.truncated[0], info


def make(env_id: str, **arguments: Any) -> Env:
    """One agent as a `gymnasium.Env`. See `Env` for the arguments."""
    return Env(env_id, **arguments)
