"""One remote agent as a `gymnasium.Env`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire._agents import RemoteAgents
from tickwire._connection import DEFAULT_TIMEOUT, Address, endpoints
from tickwire._errors import InvalidRequest, refusing
from tickwire._opening import open_sessions, session_request
from tickwire._outcome import Info, Outcome
from tickwire._registration import GYMNASIUM_ID
from tickwire._remote import Remote, checked_render_mode, refuse_reset_options
from tickwire._wire.endpoint import Tls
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
        name: a label for the session. It replaces an abandoned session of that name.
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
        name: str | None = None,
        **options: Any,
    ) -> None:
        self.env_id, self.render_mode = env_id, checked_render_mode(render_mode)
        request = session_request(1, options, AUTORESET_DISABLED, name)
        sessions = open_sessions([env_id], request, endpoints(address, timeout, token, tls), wire)
        self._agents = RemoteAgents(sessions, autoresets=False)
        self.observation_space = spaces.from_message(self._agents.description.observation_space)  # type: ignore[assignment]
        self.action_space = spaces.from_message(self._agents.description.action_space)
        self.metadata = self.metadata | self._timing()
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
        is_first = not self._agents.started[0]
        observation, info = self._agents.reset(seed, None, _opening)
        if seed is not None or is_first:
            super().reset(seed=self._agents.seeds[0])
        if seed is not None and "lives" in info:  # ale-py reports the two seeds that it derives
            info["seeds"] = tuple(np.random.SeedSequence(seed).generate_state(2))
        return observation, info

    def step(
        self, action: Any, period: int | None = None, delay: int | None = None
    ) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Run to the next decision.

        For this one step, `period` sets its length, and `delay` the ticks until the action takes
        effect.
        """
        return self._agents.step((action,), period, delay, None, _transition)

    def rollout(
        self, actions: Any, periods: Any = None, delays: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Take a step for each action, in one round trip, and stop early if the episode ends.

        Returns what `step` returns, with the steps on a new first axis. `periods` and `delays`
        have one value, or one for each step.
        """
        with refusing:
            actions = np.asarray(actions)
        if not actions.ndim:
            raise InvalidRequest("a rollout takes a list of actions, one for each step")
        return self._agents.rollout(actions[:, None], periods, delays, _transitions)

    def observe(self) -> np.ndarray:
        """The current observation. Nothing advances."""
        observation: np.ndarray = self._agents.observe()[0]
        return observation

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' in tickwire.make")
            return None
        return self._agents.render()[0]

    def snapshot(self) -> bytes:
        """The agent's whole state, which any session of the same game and options can restore."""
        return self._agents.snapshot()[0]

    def restore(self, snapshot: bytes) -> tuple[np.ndarray, Info]:
        """Go on from a snapshot. Returns the observation and info of that moment."""
        return self._agents.restore(snapshot, None, _opening)

    def close(self) -> None:
        self._agents.close()


def _opening(outcome: Outcome) -> tuple[np.ndarray, Info]:
    info = {key: row.item() if row.ndim == 1 else row[0] for key, row in outcome.info.items()}
    return outcome.observations[0], info


def _transition(outcome: Outcome) -> tuple[np.ndarray, float, bool, bool, Info]:
    observation, info = _opening(outcome)
    _, reward, terminated, truncated, _, _ = outcome
    return observation, reward.item(), terminated.item(), truncated.item(), info


def _transitions(outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
    return outcome.take(np.s_[:, 0])[:5]


def make(env_id: str, **arguments: Any) -> Env:
    """One agent as a `gymnasium.Env`. See `Env` for the arguments."""
    return Env(env_id, **arguments)
