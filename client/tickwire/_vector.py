"""A batch of remote agents as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Sequence
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from tickwire._batch import Batch, Seeds
from tickwire._connection import DEFAULT_TIMEOUT, Address, endpoints
from tickwire._errors import InvalidRequest
from tickwire._fleet import Fleet, session_request
from tickwire._pipeline import Pipeline
from tickwire._remote import Remote, checked_render_mode, refuse_reset_options
from tickwire._shared import checks
from tickwire._wire.endpoint import Tls
from tickwire._wire.outcome import Info, Outcome, gymnasium_info, join
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1 import spaces

Transition = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]
_AUTORESET = {
    AutoresetMode.NEXT_STEP: pb.AUTORESET_NEXT_STEP,
    AutoresetMode.SAME_STEP: pb.AUTORESET_SAME_STEP,
    AutoresetMode.DISABLED: pb.AUTORESET_DISABLED,
}


class VectorEnv(Remote, gymnasium.vector.VectorEnv[np.ndarray, Any, np.ndarray]):
    """A batch of agents. It takes the arguments of `Env`, and these:

    Args:
        num_envs: how many agents.
        autoreset_mode: one of Gymnasium's three, with the same default.
        batch_size: how many agents `recv` returns; all by default.
        address: may be a list, to spread the agents over those servers.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        batch_size: int | None = None,
        render_mode: str | None = None,
        address: Address = None,
        timeout: float = DEFAULT_TIMEOUT,
        token: str | None = None,
        tls: Tls = False,
        wire: str = "auto",
        **options: Any,
    ) -> None:
        self.env_id, self.render_mode = env_id, checked_render_mode(render_mode)
        mode = _autoreset_mode(autoreset_mode)
        request = session_request(env_id, num_envs, options, _AUTORESET[mode], tensors=True)
        self.num_envs = request.num_agents
        self.batch_size = self.num_envs if batch_size is None else batch_size
        if not isinstance(self.batch_size, int | np.integer) or not 0 < self.batch_size <= num_envs:
            raise InvalidRequest(f"batch_size={batch_size!r} must be from 1 to num_envs={num_envs}")
        fleet = Fleet(endpoints(address, timeout, token, tls), request, wire)
        self._batch = Batch(fleet, autoresets=mode != AutoresetMode.DISABLED)
        self._pipeline = Pipeline(self._batch, self.batch_size)
        self.single_observation_space = spaces.from_message(fleet.offer.observation_space)
        self.single_action_space = spaces.from_message(fleet.offer.action_space)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = self.metadata | self._timing() | {"autoreset_mode": mode}

    @property
    def np_random_seed(self) -> tuple[int | None, ...]:  # type: ignore[override]
        """Each agent's last seed, whether it was given or the server drew it."""
        return tuple(self._batch.seeds.tolist())

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """`seed=s` gives agent i the seed s + i. `options={"reset_mask": mask}` resets some."""
        refuse_reset_options(options, known=("reset_mask",))
        if options:
            return self._reset_some(seed, options["reset_mask"])
        self._clear_the_way(seed)
        return self._batch.reset(seed, None, _opening)

    def step(
        self, actions: Any, periods: int | Sequence[int] | np.ndarray | None = None
    ) -> Transition:
        """Run every agent to its next decision. `periods` sets the length of this one step."""
        if not self._pipeline.is_idle():
            self._pipeline.check_received(np.arange(self.num_envs))
        return self._batch.step(actions, periods, _transition)

    def async_reset(self, seed: Seeds = None) -> None:
        """Start resetting every agent. `recv` returns them as they are ready."""
        self._pipeline.async_reset(seed)

    def send(self, actions: Any, env_ids: Any = None, periods: Any = None) -> None:
        """Start a step for agents that have been received; by default, for all."""
        self._pipeline.send(actions, range(self.num_envs) if env_ids is None else env_ids, periods)

    def recv(self) -> Transition:
        """Wait for `batch_size` agents, sorted by and named in `info["env_id"]`."""
        env_ids, outcome = self._pipeline.recv()
        return _transition(outcome._replace(info=outcome.info | {"env_id": env_ids}))

    def observe(self) -> np.ndarray:
        """The current observations. Nothing advances."""
        return self._batch.observe()

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' in tickwire.make_vec")
            return None
        return tuple(self._batch.render())

    def snapshot(self) -> list[bytes]:
        """Each agent's whole state."""
        return self._batch.snapshot()

    def restore(self, snapshots: bytes | Sequence[bytes]) -> tuple[np.ndarray, Info]:
        """Go on from a snapshot for each agent, or one for all. Unreceived steps are dropped."""
        self._batch.fleet.check_usable()
        self._pipeline.wait_until_answered()
        opening = self._batch.restore(snapshots, _opening)
        self._pipeline.discard()
        return opening

    def close_extras(self, **_: Any) -> None:
        self._batch.fleet.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _set_periods(self, periods: Any) -> None:
        self._batch.fleet.check_usable()
        self._pipeline.wait_until_answered()
        super()._set_periods(periods)

    def _clear_the_way(self, seed: Seeds) -> None:
        if not self._pipeline.is_idle():
            self._batch.reset_errands(seed, None)  # a bad seed must not cost the pending steps
            self._pipeline.discard()

    def _reset_some(self, seed: Seeds, mask: Any) -> tuple[np.ndarray, Info]:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InvalidRequest(
                f"reset_mask must be {self.num_envs} booleans, of which at least one is True"
            )
        if not (ready := mask | self._batch.started).all():
            raise InvalidRequest(checks.not_reset(np.flatnonzero(~ready)[0]) + ", with no mask")
        agents = np.flatnonzero(mask)
        self._pipeline.check_received(agents)
        outcome = self._batch.reset(
            seed, agents, lambda part: join([(agents, part)], self.num_envs)
        )
        return self.observe(), gymnasium_info(outcome, mask)


def _opening(outcome: Outcome) -> tuple[np.ndarray, Info]:
    return outcome.observations, gymnasium_info(outcome)


def _transition(outcome: Outcome) -> Transition:
    observations, rewards, terminated, truncated, _, _ = outcome
    return observations, rewards, terminated, truncated, gymnasium_info(outcome)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value, known.name, known.name.lower()):
            return known
    names = ", ".join(repr(known.value) for known in AutoresetMode)
    raise InvalidRequest(f"autoreset_mode={mode!r} is not known; use one of {names}")


def make_vec(env_id: str, num_envs: int = 1, **arguments: Any) -> VectorEnv:
    """A batch of agents as a `gymnasium.vector.VectorEnv`. See `VectorEnv` for the arguments."""
    return VectorEnv(env_id, num_envs, **arguments)
