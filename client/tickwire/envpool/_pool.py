"""What EnvPool's two interfaces share: sending, receiving, and the arrays that it calls a state."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

import tickwire
from tickwire.envpool._spec import SCREEN_SIZE, PoolSpec, channels_first, open_batch

State = dict[str, Any]
"""An array for each entry of the spec's `state_array_spec`, with the agents on its first axis."""

_FIRST, _MID, _LAST = range(3)  # dm_env's step types


class PoolBase(ABC):
    """A pool. `vector_env` is the `tickwire.VectorEnv` that plays it."""

    def __init__(
        self, task_id: str, num_envs: int = 1, *, render_env_id: int = 0, **arguments: Any
    ) -> None:
        arguments["num_envs"] = num_envs
        self.vector_env = envs = open_batch(task_id, arguments)
        self.spec: Any = PoolSpec(envs, arguments)
        self.config: dict[str, Any] = self.spec.config._asdict()
        self.num_envs, self.render_mode = envs.num_envs, envs.render_mode
        self.all_env_ids = np.arange(envs.num_envs, dtype=np.int32)
        self.is_async = envs.batch_size != envs.num_envs
        self._render_env_id = render_env_id
        self._elapsed_steps, self._lives = np.zeros((2, envs.num_envs), np.int32)
        self._started, self._game_goes_on = np.zeros((2, envs.num_envs), bool)
        # The agents that have been sent and not returned, in order, and the states that have come.
        self._sent = np.zeros(0, np.intp)
        self._arrived: list[State] = []
        self._has_xla = False

    def __len__(self) -> int:
        return self.num_envs

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.spec.config})"

    __str__ = __repr__

    @abstractmethod
    def convert(self, state: State) -> Any:
        """A state as this interface's `step` gives it. The arrays may also be JAX's."""

    def step(self, action: Any, env_id: Any = None) -> Any:
        """`send`, and then `recv`."""
        self._wait_for_compiled_code()
        return self.convert(self.step_state(*split_action(action, env_id)))

    def async_reset(self) -> None:
        """Start a new game for every agent. `recv` returns them as they are ready."""
        self._wait_for_compiled_code()
        self._reset_in_background(None)

    def send(self, action: Any, env_id: Any = None) -> None:
        """Start a step for these agents; by default, for all. An agent's first step resets it."""
        self._wait_for_compiled_code()
        self.send_actions(*split_action(action, env_id))

    def recv(self) -> Any:
        """The next `batch_size` agents. A synchronous pool gives just those that were sent."""
        self._wait_for_compiled_code()
        return self.convert(self.recv_state())

    # Compiled code calls these three.

    def send_actions(self, action: Any, env_id: Any = None) -> None:
        self._check_returned(agents := self._checked(env_id))
        if self._started.all() or (is_running := self._started[agents]).all():
            self.vector_env.send(action, None if env_id is None else agents)
        else:
            if np.shape(action) != agents.shape:
                raise tickwire.InvalidRequest(
                    f"got actions of shape {np.shape(action)} for {len(agents)} agent(s); "
                    "send one action for each"
                )
            if is_running.any():
                self.vector_env.send(np.asarray(action)[is_running], agents[is_running])
            self._arrived.append(self._reset_now(agents[~is_running]))
        self._sent = np.concatenate([self._sent, agents])

    def step_state(self, action: Any, env_id: Any = None) -> State:
        if self.is_async or len(self._sent) or not self._started.all():
            self.send_actions(action, env_id)
            return self.recv_state()
        agents = self._checked(env_id)
        transition = self.vector_env.step(action, env_ids=None if env_id is None else agents)
        return self._state(agents, *transition)

    def recv_state(self) -> State:
        envs = self.vector_env
        count = envs.batch_size if self.is_async else max(len(self._sent), 1)
        if len(self._sent) < count:
            raise tickwire.InvalidRequest(
                f"recv() waits for {count} agent(s), but only {len(self._sent)} are on their way; "
                "call async_reset() first, and send() for those that you received"
            )
        if (arrived := sum(len(each["done"]) for each in self._arrived)) < count:
            has_batch = len(self._sent) - arrived >= envs.batch_size
            transition = envs.recv() if has_batch else envs.drain()
            self._arrived.append(self._state(transition[4]["env_id"], *transition))
        state = self._arrived[0]
        if len(self._arrived) > 1:
            state = {key: np.concatenate([each[key] for each in self._arrived]) for key in state}
        agents, rest = state["info:env_id"], []
        if len(agents) > count:
            state, *rest = _take(state, slice(count)), _take(state, slice(count, None))
        elif not (self.is_async or np.array_equal(agents, self._sent)):
            state = _take(state, agents.argsort()[self._sent.argsort().argsort()])
        is_out = np.ones(self.num_envs, bool)
        is_out[state["info:env_id"]] = False
        self._arrived, self._sent = rest, self._sent[is_out[self._sent]]
        return state

    def render(self, env_ids: Any = None, camera_id: int | None = None) -> Any:
        """A picture for each of these agents; by default, for `render_env_id`."""
        if self.render_mode is None:
            raise tickwire.InvalidRequest("render needs render_mode='rgb_array' at make")
        if camera_id not in (None, -1):
            raise tickwire.InvalidRequest(f"camera_id={camera_id!r}: these games have one view")
        self._wait_for_compiled_code()
        agents = self._checked(self._render_env_id if env_ids is None else env_ids)
        views: list[Any] = self.vector_env.envs
        pictures = np.stack([views[agent].render() for agent in agents])
        return pictures[:, : SCREEN_SIZE[1]] if "task" in self.config else pictures

    def seed(self, seed: Any = None) -> None:
        warnings.warn("seed() has no effect, as in EnvPool; pass seed to make", stacklevel=2)

    def xla(self) -> tuple[Any, Callable[..., Any], Callable[..., Any], Callable[..., Any]]:
        """`handle, recv, send, step`, for use under `jax.jit`. It needs the extra `jax`."""
        from tickwire.envpool._xla import HANDLE, XlaFunctions

        functions, self._has_xla = XlaFunctions(self), True
        return HANDLE, functions.recv, functions.send, functions.step

    def _close(self) -> None:
        self._wait_for_compiled_code()
        self.vector_env.close()

    def _wait_for_compiled_code(self) -> None:
        """A JAX function may return before it has run, and its steps come first."""
        if self._has_xla:
            from tickwire.envpool._xla import wait_for_callbacks

            wait_for_callbacks()

    def _reset(self, env_id: Any, seed: Any = None, options: Any = None) -> State:
        self._wait_for_compiled_code()
        if env_id is None and self.is_async and not options:
            self._reset_in_background(seed)
            return self.recv_state()
        agents = self._checked(env_id)
        if env_id is None:  # the results of steps that were sent are dropped
            opening = self.vector_env.reset(seed=seed, options=options)
            self._forget_what_was_sent()
            return self._opening_state(agents, *opening)
        self._check_returned(agents)
        return self._reset_now(agents, seed=seed, options=options)

    def _reset_now(self, agents: np.ndarray, **arguments: Any) -> State:
        return self._opening_state(agents, *self.vector_env.reset(env_ids=agents, **arguments))

    def _reset_in_background(self, seed: Any) -> None:
        self.vector_env.async_reset(seed)
        self._forget_what_was_sent()
        self._sent, self._started[:], self._game_goes_on[:] = np.arange(self.num_envs), True, False

    def _forget_what_was_sent(self) -> None:
        self._sent, self._arrived = self._sent[:0], []

    def _checked(self, env_id: Any) -> np.ndarray:
        agents = self.all_env_ids if env_id is None else np.atleast_1d(env_id)
        is_list = agents.ndim == 1 and len(agents) and agents.dtype.kind in "iu"
        if not (is_list and 0 <= agents.min() <= agents.max() < self.num_envs):
            raise tickwire.InvalidRequest(
                f"env_id={env_id!r} must name agents, by whole numbers from 0 to {len(self) - 1}"
            )
        return agents

    def _check_returned(self, agents: np.ndarray) -> None:
        """The batch checks those that it still has; this checks those that wait here."""
        for state in self._arrived:
            if len(early := np.intersect1d(agents, state["info:env_id"])):
                raise tickwire.InvalidRequest(
                    f"agent {early[0]} has not been received yet; call recv() until it has"
                )

    def _opening_state(self, agents: np.ndarray, observations: Any, info: dict[str, Any]) -> State:
        self._started[agents], self._game_goes_on[agents] = True, False
        flags = np.zeros(len(agents), bool)
        return self._state(agents, observations, np.zeros(len(agents)), flags, flags, info)

    def _state(
        self,
        agents: np.ndarray,
        observations: np.ndarray,
        rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        info: dict[str, Any],
    ) -> State:
        first, done = info["first"], terminated | truncated
        # EnvPool counts the steps of a game, across its lives.
        steps = np.where(
            first & ~self._game_goes_on[agents], 0, self._elapsed_steps[agents] + ~first
        )
        self._elapsed_steps[agents] = steps
        state = {
            "info:env_id": agents.astype(np.int32),
            "info:players.env_id": agents.astype(np.int32),
            "elapsed_step": steps,
            "done": done,
            "reward": rewards.astype(np.float32),
            "discount": (~done).astype(np.float32),
            "step_type": np.where(first, _FIRST, np.where(done, _LAST, _MID)).astype(np.int32),
            "trunc": truncated.copy(),
            "obs": channels_first(observations),
        }
        if "task" not in self.config:
            return state
        if self.config["zero_discount_on_life_loss"]:
            state["discount"] *= first | (info["lives"] == self._lives[agents])
        self._lives[agents] = info["lives"]
        self._game_goes_on[agents] = ~(info["game_over"] | truncated)
        return state | {
            "info:lives": info["lives"],
            "info:reward": info["raw_reward"].astype(np.float32),
            "info:terminated": info["game_over"].astype(np.int32),
            "info:ram": info["ram"],
        }


def split_action(action: Any, env_id: Any) -> tuple[Any, Any]:
    """EnvPool also takes the actions and their agents in one dictionary."""
    if not isinstance(action, dict):
        return action, env_id
    if "action" not in action:
        raise tickwire.InvalidRequest(f"the actions' dictionary has {list(action)}; add 'action'")
    return action["action"], action.get("env_id") if env_id is None else env_id


def _take(state: State, positions: Any) -> State:
    return {key: values[positions] for key, values in state.items()}
