"""What `Env` and `VectorEnv` share: opening their sessions, describing them, and being copied."""

import dataclasses
from functools import cache, partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from tickwire._batch.agents import Agents
from tickwire._batch.catalogue import list_environments
from tickwire._batch.opening import open_sessions
from tickwire._batch.session import PER_AGENT
from tickwire._compat import names, specs
from tickwire._compat.agent import AgentView, HostedView
from tickwire._compat.atari import AtariView
from tickwire._compat.cartpole import CartPoleView
from tickwire._compat.values import AgentValues
from tickwire._remote.connection import DEFAULT_TIMEOUT
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.spec import Autoreset

_CONNECTION_DEFAULTS: dict[str, Any] = {
    "timeout": DEFAULT_TIMEOUT,
    "tls": False,
    "wire": "auto",
    "num_threads": None,
}


class NoEnvId(InvalidRequest, gymnasium.error.Error):
    """As a Gymnasium error, it is what RLlib expects when it tries an id with no keywords."""


class EnvBase:
    """The base of `Env` and `VectorEnv`."""

    env_id: Any  # in a batch of several games, their list
    render_mode: str | None
    _agents: Agents
    _values: AgentValues
    _view_class: type[AgentView] = AgentView

    @property
    def options(self) -> dict[str, Any]:
        """Every effective option. `make(env_id, **options)` accepts them."""
        return self._agents.options()

    @property
    def action_names(self) -> tuple[str, ...]:
        """What each discrete action means. Where a batch's games differ, as in "UP/FIRE"."""
        each_game = (session.action_names for session in self._agents.sessions)
        return tuple("/".join(dict.fromkeys(each)) for each in zip(*each_game, strict=False))

    @property
    def decision_period(self) -> Any:
        """Ticks between decisions: a list if agents differ, and the shortest if they are drawn.

        Setting it fixes the period of all later steps.
        """
        return self.options["decision_period"]

    @decision_period.setter
    def decision_period(self, periods: Any) -> None:
        self._set_periods(periods)

    @property
    def spec(self) -> EnvSpec | None:
        """It makes the same environment, with the present period. It holds no token."""
        if self._spec is not None and (timing := self._timing()) != self._timing_in_spec:
            own = {k: v for k, v in self._arguments.items() if k not in PER_AGENT}
            self.spec = dataclasses.replace(self._spec, kwargs=own | timing)
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Gymnasium's `make` sets one that has every keyword that it was given."""
        self._spec = spec and specs.completed(spec, self.env_id, self.options)
        self._timing_in_spec = self._timing()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "render_mode" and value not in (None, "rgb_array"):
            raise InvalidRequest(
                f"render_mode={value!r} is not offered here; use 'rgb_array', or give 'human' or "
                "'rgb_array_list' to tickwire.make, which adds Gymnasium's wrapper for it"
            )
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle goes on exactly, in a session of its own."""
        agents, values = self._agents, self._values
        agents.check_usable()
        started = np.flatnonzero(agents.started)
        return {
            "attributes": {k: v for k, v in vars(self).items() if k not in ("_agents", "_values")},
            "timing": self._timing(),
            "started": started,
            "snapshots": agents.snapshot(started) if len(started) else [],
            "seeds": agents.seeds,
            "values": (values.loans, values.notes),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        self._connect(self._arguments)
        timing = state["timing"]
        try:
            # Snapshots bring their own periods, but an agent that was never reset has none.
            if len(state["started"]) < self._agents.count and timing != self._timing():
                self._agents.set_periods(timing["decision_period"])
            if state["snapshots"]:
                self._agents.restore(state["snapshots"], state["started"], lambda _: None)
        except BaseException:
            self._agents.close()
            raise
        self._agents.seeds[:] = state["seeds"]
        self._values.loans, self._values.notes = (each.copy() for each in state["values"])

    def _open(
        self,
        env_id: Any,
        keywords: dict[str, Any],
        autoreset: Autoreset,
        *,
        render_mode: str | None,
        **own: Any,
    ) -> None:
        """`own` has the arguments that are not options: the connection's, and a batch's."""
        if env_id is None:
            raise NoEnvId("env_id is missing; name the game, as in env_id='CartPole-v1'")
        self.render_mode, self._autoreset = render_mode, autoreset
        own["tls"] = specs.tls_of(own["address"], own["tls"])
        reach = {name: own[name] for name in ("address", "timeout", "token", "tls")}
        seed = names.pool_seed(keywords.pop("seed", None), keywords.pop("env_seed", None))
        threshold = keywords.pop("reward_threshold", None)  # EnvPool's, which only its spec shows
        catalogue = cache(partial(list_environments, **reach))
        self.env_id, options = names.translate(env_id, keywords, catalogue)
        arguments = {"env_id": self.env_id, "render_mode": render_mode, **own, **options}
        self._option_names = list(options)
        self._connect(arguments)
        try:
            self._values.set_first_seeds(seed)
        except InvalidRequest:
            self._agents.close()
            raise
        usual = [name for name, value in _CONNECTION_DEFAULTS.items() if own[name] == value]
        kept = {name: value for name, value in arguments.items() if name not in usual}
        self._arguments = specs.storable(kept | ({} if seed is None else {"seed": seed}))
        self.spec = specs.new_spec(self._arguments, threshold)

    def _connect(self, arguments: dict[str, Any]) -> None:
        given = _CONNECTION_DEFAULTS | arguments
        options = {name: given[name] for name in self._option_names}
        is_batch = "num_envs" in given
        sessions = open_sessions(
            self.env_id if is_batch and isinstance(self.env_id, list) else [self.env_id],
            given.get("num_envs", 1),
            options,
            self._autoreset,
            tls=specs.tls_of(given["address"], given["tls"]),
            **{name: given[name] for name in ("address", "timeout", "wire", "num_threads")},
            token=given.get("token"),
            name=given.get("name"),
        )
        self._agents = Agents(sessions, is_batch and self._autoreset == "disabled")
        if "observation" in sessions[0].options:
            self._view_class = AtariView
        else:
            is_cartpole = sessions[0].env_id in ("CartPole-v0", "CartPole-v1")
            self._view_class = CartPoleView if is_cartpole else HostedView
        self._values = AgentValues(self._agents, is_hosted=self._view_class is HostedView)

    def _view(self, agent: int) -> AgentView:
        return self._view_class(self, self._values, agent)

    def _spec_of(self, agent: int) -> EnvSpec:
        settings = self._agents.settings_of(agent)
        reach = {
            k: v for k, v in self._arguments.items() if k in ("address", *_CONNECTION_DEFAULTS)
        }
        spec = specs.new_spec(reach | {"render_mode": self.render_mode} | settings)
        return specs.completed(spec, settings["env_id"], settings)

    def _actions_meant(self, actions: Any, refusal: InvalidRequest) -> np.ndarray:
        """Bools and the like are converted only once refused, so that other steps pay nothing."""
        choices = int(getattr(self._agents.action_space, "n", 0))
        if choices:
            meant = names.whole_actions(
                actions, choices, from_the_end=self._view_class is AtariView
            )
            if meant is not None:
                return meant
        raise refusal

    def _set_periods(self, periods: Any) -> None:
        self._agents.set_periods(periods)

    def _timing(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name in PER_AGENT}

    def _frame_rates(self) -> dict[str, Any]:
        """Metadata that makes a video of the decisions play at the game's own speed."""
        rate = self._agents.sessions[0].ticks_per_second
        period = self._agents.settings_of(0)["decision_period"]
        return {"ticks_per_second": rate, "render_fps": max(1, round(rate / period))}
