"""A batch of agents as a `gymnasium.vector.VectorEnv`."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, create_empty_array

from tickwire._batch.arguments import seeds as checked_seeds
from tickwire._batch.calls import Chosen
from tickwire._batch.opening import count_players
from tickwire._batch.pipeline import Pipeline
from tickwire._batch.world_pipeline import WorldPipeline
from tickwire._compat import making, names, pettingzoo_keywords
from tickwire._compat.batch import EachAgent
from tickwire._keywords import EnvKeywords, MakeVecKeywords
from tickwire._remote.connection import DEFAULT_TIMEOUT, Address
from tickwire._remote.endpoint import Tls
from tickwire.env import make
from tickwire_engine import checks
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.outcome import Info, Outcome, gymnasium_info, join
from tickwire_engine.runner import Ticket
from tickwire_engine.spec import Autoreset

Seeds = int | Sequence[int | None] | None
Ticks = int | Sequence[int] | np.ndarray | None
Transition = tuple[Any, np.ndarray, np.ndarray, np.ndarray, Info]
_AUTORESET: dict[AutoresetMode, Autoreset] = {
    AutoresetMode.NEXT_STEP: "next_step",
    AutoresetMode.SAME_STEP: "same_step",
    AutoresetMode.DISABLED: "disabled",
}


class VectorEnv(EachAgent, gymnasium.vector.VectorEnv[Any, Any, np.ndarray]):
    """A batch of agents. It takes the arguments of `Env`, and these:

    Args:
        env_id: may be a list of games with equal spaces. World w plays `env_id[w % len(env_id)]`.
        num_envs: how many agents; by default, one world of each game. In a game for several
            players, agent i is player `i % num_players` of world `i // num_players`.
        autoreset_mode: one of Gymnasium's three, with the same default.
        batch_size: how many agents `recv` returns; all by default.
        address: may be a list, to spread the agents over those servers.

    A method that takes `env_ids` then deals with only those agents, in that order.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        env_id: str | Sequence[str] | None = None,
        num_envs: int | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        batch_size: int | None = None,
        render_mode: str | None = None,
        address: Address = None,
        timeout: float = DEFAULT_TIMEOUT,
        token: str | None = None,
        tls: Tls = False,
        wire: str = "auto",
        name: str | None = None,
        num_threads: int | None = None,
        **options: Unpack[EnvKeywords],
    ) -> None:
        self.autoreset_mode = mode = _autoreset_mode(autoreset_mode)
        games = len(env_id) if isinstance(env_id, list | tuple) else 1
        if not games:
            raise InvalidRequest("env_id is an empty list; name at least one game")
        count = num_envs
        if num_envs is None:
            first = env_id[0] if isinstance(env_id, list | tuple) else env_id
            first = pettingzoo_keywords.own_id(str(first))
            translated = pettingzoo_keywords.translate(first, {**options})
            count = games * count_players([first], translated)
        self.batch_size = _batch_size(batch_size, count)
        self._open(
            env_id,
            {**options},
            _AUTORESET[mode],
            render_mode=render_mode,
            address=address,
            timeout=timeout,
            token=token,
            tls=tls,
            wire=wire,
            name=name,
            num_threads=num_threads,
            num_envs=count,
            autoreset_mode=mode,
            **({"batch_size": batch_size} if batch_size else {}),
        )
        agents = self._agents
        self.num_envs, self.num_players = agents.count, agents.players
        self.single_observation_space = agents.sessions[0].observation_space
        self.single_action_space = copy.deepcopy(agents.action_space)
        vars(self).update(  # an assignment would be taken for one to the agents' own spaces
            observation_space=batch_space(self.single_observation_space, self.num_envs),
            action_space=batch_space(self.single_action_space, self.num_envs),
        )
        self.metadata = self.metadata | self._frame_rates() | {"autoreset_mode": mode}

    def settings_of(self, agent: int) -> dict[str, Any]:
        """One agent's `env_id` and effective options. `make(**settings)` makes an equal agent."""
        return self._agents.settings_of(self._agents.choose([agent])[0])  # type: ignore[index]

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None, env_ids: Any = None
    ) -> tuple[Any, Info]:
        """`seed=s` gives world w the seed s + w, and a list gives each agent its own.

        `options={"reset_mask": mask}` resets some, and returns every agent's observation.
        """
        seed, options = names.reset_seed(seed), dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is not None:
            if env_ids is not None:
                raise InvalidRequest("both env_ids and reset_mask name agents; use one of them")
            return self._reset_masked(seed, mask, options)
        if (chosen := self._agents.choose(env_ids)) is not None:
            self._pipeline.check_received(chosen)
        elif not self._pipeline.is_idle():
            self._agents.reset_parts(seed, None)  # a bad seed must not cost the pending steps
            self._pipeline.discard()
        return self._agents.reset(seed, chosen, partial(self._opening, env_ids=chosen), options)

    def step(
        self, actions: Any, periods: Ticks = None, delays: Ticks = None, *, env_ids: Any = None
    ) -> Transition:
        """Run every agent to its next decision.

        For this one step, `periods` sets its length, and `delays` the ticks until the actions take
        effect.
        """
        chosen = None if env_ids is None else self._agents.choose(env_ids)
        self._pipeline.check_received(chosen)
        if self._hosted:
            actions = self._hosted.actions(actions, 1)
        convert: Any = (
            self._transition if chosen is None else partial(self._transition, env_ids=chosen)
        )
        try:
            return self._agents.step(actions, periods, delays, chosen, convert)
        except InvalidRequest as refusal:
            meant = self._actions_meant(actions, refusal)
        return self._agents.step(meant, periods, delays, chosen, convert)

    def rollout(self, actions: Any, periods: Any = None, delays: Any = None) -> Transition:
        """Take several steps in one round trip. `actions` has the steps on its first axis.

        Returns what `step` returns, with the steps on a new first axis. `periods` and `delays`
        have one value, one for each step, or a row for each step with one for each agent.
        """
        if self.autoreset_mode == AutoresetMode.DISABLED:
            raise InvalidRequest(
                "a batch's rollout has to go on past an episode's end; "
                "make it with autoreset_mode='NextStep' or 'SameStep'"
            )
        self._pipeline.check_received(None)
        if self._hosted:
            actions = self._hosted.rollout_actions(actions, 1)
        try:
            return self._agents.rollout(actions, periods, delays, self._transition)
        except InvalidRequest as refusal:
            meant = self._actions_meant(actions, refusal).reshape(np.shape(actions))
        return self._agents.rollout(meant, periods, delays, self._transition)

    def async_reset(self, seed: Seeds = None) -> None:
        """Start resetting every agent. `recv` returns them as they are ready."""
        self._pipeline.async_reset(names.reset_seed(seed))

    def send(
        self, actions: Any, env_ids: Any = None, periods: Ticks = None, delays: Ticks = None
    ) -> None:
        """Start a step for agents that have been received; by default, for all."""
        chosen = self._agents.choose(env_ids)
        if self._hosted:
            actions = self._hosted.actions(actions, 1)
        try:
            return self._pipeline.send(actions, periods, delays, chosen)
        except InvalidRequest as refusal:
            meant = self._actions_meant(actions, refusal)
        return self._pipeline.send(meant, periods, delays, chosen)

    def recv(self, timeout: float | None = None) -> Transition:
        """Wait for `batch_size` agents, sorted by and named in `info["env_id"]`.

        Where players share worlds, it returns fewer if no more are due. After `timeout` seconds it
        raises `TimedOut`, and a later call gets the agents.
        """
        count = self._pipeline.wait_for_batch(timeout)
        ready = self._pipeline.ready
        try:
            return self._transition(self._pipeline.take(count))
        except BaseException:  # such as Ctrl-C; nothing may run between this block and the caller
            self._pipeline.ready = ready
            raise

    def drain(self) -> Transition:
        """Like `recv`, for all the agents that are on their way, which may be none.

        After it, a `snapshot` hides no result.
        """
        if not (count := self._pipeline.wait_for_all()):
            observations = create_empty_array(self.single_observation_space, 0)
            info = {"env_id": np.zeros(0, np.intp), "_env_id": np.zeros(0, bool)}
            return observations, np.zeros(0), np.zeros(0, bool), np.zeros(0, bool), info
        ready = self._pipeline.ready
        try:
            return self._transition(self._pipeline.take(count))
        except BaseException:  # as in recv
            self._pipeline.ready = ready
            raise

    def observe(self, *, env_ids: Any = None) -> Any:
        """The current observations. Nothing advances."""
        observations = self._agents.observe(self._agents.choose(env_ids))
        return self._hosted.observations(observations) if self._hosted else observations

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs render_mode='rgb_array' in tickwire.make_vec")
            return None
        return tuple(self._agents.render())

    def snapshot(self, *, env_ids: Any = None) -> list[bytes]:
        """Each agent's whole state, after any step that is on its way: see `drain`."""
        return self._agents.snapshot(self._agents.choose(env_ids))

    def restore(
        self, snapshots: bytes | Sequence[bytes], *, env_ids: Any = None
    ) -> tuple[Any, Info]:
        """Go on from a snapshot for each agent, or one for all.

        Restoring the whole batch drops the steps that have not been received.
        """
        if (chosen := self._agents.choose(env_ids)) is not None:
            self._pipeline.check_received(chosen)
            return self._agents.restore(snapshots, chosen, partial(self._opening, env_ids=chosen))
        self._pipeline.wait_for_all()
        opening = self._agents.restore(snapshots, None, self._opening)
        self._pipeline.discard()
        return opening

    def close_extras(self, **_: Any) -> None:
        self._agents.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        self._pipeline.wait_for_all()
        state = super().__getstate__()
        return state | {"ready": list(self._pipeline.ready.values()), "held": self._pipeline.held}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._pipeline.ready = {Ticket(None): each for each in state["ready"]}
        self._pipeline.held = dict(state.get("held", {}))

    def _connect(self, arguments: dict[str, Any]) -> None:
        super()._connect(arguments)
        self._pipeline = Pipeline(self._agents, self.batch_size)
        if self._agents.players > 1:
            autoresets = self.autoreset_mode != AutoresetMode.DISABLED
            self._pipeline = WorldPipeline(self._agents, self.batch_size, autoresets)

    def _check_received(self, chosen: Chosen) -> None:  # type: ignore[override]
        self._pipeline.check_received(chosen)

    def _set_periods(self, periods: Any, chosen: Chosen) -> None:
        self._pipeline.wait_for_all()
        super()._set_periods(periods, chosen)

    def _reset_masked(self, seed: Any, mask: Any, options: dict[str, Any]) -> tuple[Any, Info]:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InvalidRequest(
                f"reset_mask must be {self.num_envs} booleans, of which at least one is True"
            )
        if not (ready := mask | self._agents.started).all():
            raise InvalidRequest(f"{checks.not_reset(np.flatnonzero(~ready)[0])}, with no mask")
        chosen = np.flatnonzero(mask)
        self._pipeline.check_received(chosen)
        seeds = checked_seeds(seed, self.num_envs)
        seeds = seeds[chosen] if isinstance(seeds, np.ndarray) else seeds
        outcome = self._agents.reset(
            seeds, chosen, lambda part: join([(chosen, part)], self.num_envs), options
        )
        info = self._hosted.batch_info if self._hosted else gymnasium_info
        return self.observe(), info(outcome, mask)

    def _opening(self, outcome: Outcome, env_ids: Chosen = None) -> tuple[Any, Info]:
        observations, _, _, _, info = self._transition(outcome, env_ids)
        return observations, info

    def _transition(self, outcome: Outcome, env_ids: Chosen = None) -> Transition:
        if env_ids is not None:
            outcome = outcome.with_env_ids(env_ids)
        observations, rewards, terminated, truncated, _, _ = outcome
        if hosted := self._hosted:
            observations, info = hosted.observations(observations), hosted.batch_info(outcome)
            return observations, rewards, terminated, truncated, info
        return observations, rewards, terminated, truncated, gymnasium_info(outcome)


def _batch_size(given: Any, count: Any) -> Any:
    """EnvPool and ale-py write 0 for all. A bad `count` is refused later, by its own name."""
    if given is None or not isinstance(count, int | np.integer):
        return count
    if not (isinstance(given, int | np.integer) and 0 <= given <= count):
        raise InvalidRequest(f"batch_size={given!r} must be from 1 to num_envs={count}")
    return given or count


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value, known.name, known.name.lower()):
            return known
    names = ", ".join(repr(known.value) for known in AutoresetMode)
    raise InvalidRequest(f"autoreset_mode={mode!r} is not known; use one of {names}")


def make_vec(
    env_id: str | Sequence[str] | EnvSpec | None = None,
    num_envs: int | None = None,
    vectorization_mode: Any = None,
    **arguments: Unpack[MakeVecKeywords],
) -> VectorEnv:
    """A batch of agents as a `gymnasium.vector.VectorEnv`. See `VectorEnv` for the arguments.

    It also takes those of `gymnasium.make_vec`. With `wrappers`, or a `render_mode` that needs
    one, the result is Gymnasium's own batch or wrapper.
    """
    keywords = {**arguments, "vectorization_mode": vectorization_mode}
    envs: VectorEnv = making.batch(VectorEnv, make, env_id, num_envs, keywords)
    return envs
