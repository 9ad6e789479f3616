"""What `Env` and `VectorEnv` share: opening their sessions, describing them, and being copied."""

from functools import cache, partial
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

from tickwire._batch import credentials
from tickwire._batch.agents import Agents
from tickwire._batch.calls import Chosen
from tickwire._batch.catalogue import list_environments
from tickwire._batch.hosted import HostedForms
from tickwire._batch.opening import open_sessions
from tickwire._batch.session import PER_AGENT
from tickwire._compat import names, specs
from tickwire._compat.agent import AgentView, HostedView
from tickwire._compat.atari import AtariView
from tickwire._compat.cartpole import CartPoleView
from tickwire._remote.connection import DEFAULT_TIMEOUT
from tickwire_engine.errors import InvalidRequest
from tickwire_engine.spec import Autoreset

_CONNECTION_DEFAULTS: dict[str, Any] = {
    "timeout": DEFAULT_TIMEOUT,
    "tls": False,
    "wire": "auto",
    "num_threads": None,
}
_VIEWS = {"atari": AtariView, "cartpole": CartPoleView}


class EnvBase:
    """The base of `Env` and `VectorEnv`."""

    env_id: Any  # in a batch of several games, their list
    family: str  # the kind of game: "atari", "cartpole", or "gymnasium" for any other
    render_mode: str | None
    _agents: Agents
    _user_attributes: dict[int, dict[str, Any]]  # those that the caller has given each agent
    _hosted: HostedForms | None
    _view_class: type[AgentView] = AgentView
    _NOT_COPIED = ("_agents", "_pipeline", "_hosted", "ale")  # `_connect` makes these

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
        self._set_periods(periods, None)

    @property
    def spec(self) -> EnvSpec | None:
        """It makes the same environment, with the current period. It holds no token."""
        return self._current_spec()

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._take_gymnasiums_spec(spec)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "render_mode" and value not in (None, "rgb_array"):
            raise InvalidRequest(
                f"render_mode={value!r} is not offered here; use 'rgb_array', or give 'human' or "
                "'rgb_array_list' to tickwire.make, which adds Gymnasium's wrapper for it"
            )
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle goes on exactly, in a session of its own."""
        agents, cache = self._agents, self._agents.cache
        agents.check_usable()
        started = np.flatnonzero(agents.started)
        return {
            "attributes": {k: v for k, v in vars(self).items() if k not in self._NOT_COPIED},
            "periods": [agents.per_agent(name) for name in PER_AGENT[:2]],
            "started": started,
            "snapshots": agents.snapshot(started) if len(started) else [],
            "seeds": agents.seeds,
            "cache": (cache.arrays, cache.generators),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        self._connect(self._arguments)
        agents = self._agents
        try:
            # Snapshots bring their own periods, but an agent that was never reset has none.
            now = [agents.per_agent(name) for name in PER_AGENT[:2]]
            changed = np.setdiff1d(
                np.nonzero(np.not_equal(now, state["periods"]))[1], state["started"]
            )
            if len(changed):
                agents.set_periods(state["periods"][0][changed], changed)
            if state["snapshots"]:
                agents.restore(state["snapshots"], state["started"], lambda _: None)
        except BaseException:
            agents.close()
            raise
        agents.seeds[:] = state["seeds"]
        agents.cache.arrays, agents.cache.generators = (each.copy() for each in state["cache"])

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
            raise names.InvalidMake("env_id is missing; name the game, as in env_id='CartPole-v1'")
        self.render_mode, self._autoreset = render_mode, autoreset
        self._user_attributes = {}
        own["num_threads"] = own["num_threads"] or None  # 0 is EnvPool's and ale-py's default
        seed = names.pool_seed(keywords.pop("seed", None), keywords.pop("env_seed", None))
        threshold = keywords.pop("reward_threshold", None)  # EnvPool's, which only its spec shows
        catalogue = cache(partial(list_environments, **_connection(own)))
        self.env_id, options = names.translate(env_id, keywords, catalogue)
        arguments = {"env_id": self.env_id, "render_mode": render_mode, **own, **options}
        self._option_names = list(options)
        self._connect(arguments)
        try:
            self._agents.set_first_seeds(seed)
        except InvalidRequest:
            self._agents.close()
            raise
        usual = [name for name, value in _CONNECTION_DEFAULTS.items() if own[name] == value]
        kept = {name: value for name, value in arguments.items() if name not in usual}
        self._arguments = specs.storable(kept | ({} if seed is None else {"seed": seed}))
        self._keep_spec(specs.new_spec(self._arguments, threshold))

    def _connect(self, arguments: dict[str, Any]) -> None:
        given = _CONNECTION_DEFAULTS | arguments
        options, fixed = _with_one_longest_period({key: given[key] for key in self._option_names})
        is_batch = "num_envs" in given
        sessions = open_sessions(
            self.env_id if is_batch and isinstance(self.env_id, list) else [self.env_id],
            given.get("num_envs", 1),
            options,
            self._autoreset,
            **_connection(given),
            wire=given["wire"],
            num_threads=given["num_threads"],
            name=given.get("name"),
            draws=self.render_mode is not None,
        )
        autoresets = self._autoreset != "disabled"
        self._agents = Agents(sessions, is_batch and not autoresets, autoresets)
        if fixed:
            self._agents.set_periods(list(fixed.values()), np.array(list(fixed)))
        self.family = sessions[0].family
        self._hosted = HostedForms(sessions[0]) if self.family == "gymnasium" else None
        self._view_class = _VIEWS.get(self.family, HostedView)

    def _view(self, agent: int) -> AgentView:
        return self._view_class(self, agent)

    def _assign(self, name: str, values: dict[int, Any]) -> None:
        """Set an attribute of the game for these agents: for all of them, or for none."""
        converted = {
            agent: self._view_class.for_engine(name, each) for agent, each in values.items()
        }
        self._check_received(np.array(list(values)))
        own_name = next(iter(converted.values()))[0]
        self._agents.cache.assign(own_name, {agent: each for agent, (_, each) in converted.items()})

    @staticmethod
    def _check_received(chosen: Chosen) -> None:
        """A batch refuses agents that have been sent a step, and have not been received."""

    def _current_spec(self) -> EnvSpec | None:
        if self._spec is not None and self._timing() != self._timing_in_spec:
            self._keep_spec(specs.with_arguments(self._spec, self._current_arguments()))
        return self._spec

    def _current_arguments(self) -> dict[str, Any]:
        return {k: v for k, v in self._arguments.items() if k not in PER_AGENT} | self._timing()

    def _take_gymnasiums_spec(self, spec: EnvSpec | None) -> None:
        """Gymnasium's `make` sets one that has every keyword that it was given."""
        self._keep_spec(spec)

    def _keep_spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and specs.completed(spec, self.env_id, self.family, self.options)
        self._timing_in_spec = self._timing()

    def _spec_of(self, agent: int) -> EnvSpec:
        settings = self._agents.settings_of(agent)
        kept = ("address", "token", *_CONNECTION_DEFAULTS)
        reach = {name: value for name, value in self._arguments.items() if name in kept}
        spec = specs.new_spec(reach | {"render_mode": self.render_mode} | settings)
        return specs.completed(spec, settings["env_id"], self.family, settings)

    def _actions_meant(self, actions: Any, refusal: InvalidRequest) -> np.ndarray:
        """Bools and the like are converted only once refused, so that other steps pay nothing."""
        if isinstance(space := self._agents.action_space, Discrete):
            meant = names.whole_actions(
                actions, int(space.n + abs(space.start)), from_the_end=self.family == "atari"
            )
            if meant is not None:
                return meant
        raise refusal

    def _set_periods(self, periods: Any, chosen: Chosen) -> None:
        self._agents.set_periods(periods, chosen)

    def _timing(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name in PER_AGENT}

    def _frame_rates(self) -> dict[str, Any]:
        """Metadata that makes a video of the decisions play at the game's own speed."""
        rate = self._agents.sessions[0].ticks_per_second
        period = self._agents.settings_of(0)["decision_period"]
        return {"ticks_per_second": rate, "render_fps": max(1, round(rate / period))}


def _with_one_longest_period(options: dict[str, Any]) -> tuple[dict[str, Any], dict[int, int]]:
    """The options to open a batch with, and the period to fix for some agents afterwards.

    A session takes one `decision_period_max`, but `options` and `spec` list one for each agent once
    some agents' periods have been fixed. Any other list is left for the engine to refuse.
    """
    shortest, longest = options.get("decision_period"), options.get("decision_period_max")
    if not isinstance(longest, list):
        return options, {}
    shortest = shortest if isinstance(shortest, list) else [shortest] * len(longest)
    if len(shortest) != len(longest) or any(type(n) is not int for n in shortest + longest):
        return options, {}
    fixed = {agent: n for agent, n in enumerate(longest) if n == shortest[agent]}
    if len(drawn := {n for agent, n in enumerate(longest) if agent not in fixed}) != 1:
        return options, {}
    most = drawn.pop()
    shortest = [min(n, most) if agent in fixed else n for agent, n in enumerate(shortest)]
    return options | {"decision_period": shortest, "decision_period_max": most}, fixed


def _connection(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that reach a server. Those of a spec or a copy have their secrets hidden."""
    return {
        "address": arguments["address"],
        "timeout": arguments["timeout"],
        "token": credentials.reveal(arguments.get("token"), None),
        "tls": credentials.reveal(arguments["tls"], True),
    }
