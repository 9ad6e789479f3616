"""A pool's `recv`, `send` and `step` as JAX functions, which compiled code calls back into."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

import tickwire
from tickwire.envpool._pool import PoolBase, State, split_action

try:
    import jax
except ModuleNotFoundError as error:
    raise tickwire.TickwireError("xla() needs the extra `jax`: install Tickwire with it") from error
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback

# EnvPool's handle is a pointer. Ours has its shape, and only puts the calls in order.
HANDLE = np.zeros(8, np.uint8)
HANDLE.flags.writeable = False


def wait_for_callbacks() -> None:
    # The error of a computation that failed is raised again where its results are used.
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        jax.effects_barrier()


class XlaFunctions:
    """Each takes the handle that the call before it gave, and gives the next."""

    def __init__(self, pool: PoolBase) -> None:
        self._pool, self._size = pool, pool.config["batch_size"]
        self._shapes = {
            key: jax.ShapeDtypeStruct((self._size, *spec.shape_for_one_player), spec.dtype)
            for key, spec in pool.spec.state_array_spec.items()
        }
        self._lock = threading.Lock()  # XLA may run calls that got the same handle at once

    def recv(self, handle: Any) -> tuple[Any, Any]:
        handle, state = self._call(self._pool.recv_state, self._shapes, handle)
        return handle, self._pool.convert(state)

    def send(self, handle: Any, action: Any, env_id: Any = None) -> Any:
        return self._call(self._pool.send_actions, {}, handle, *self._arrays(action, env_id))[0]

    def step(self, handle: Any, action: Any, env_id: Any = None) -> tuple[Any, Any]:
        arrays = self._arrays(action, env_id)
        handle, state = self._call(self._pool.step_state, self._shapes, handle, *arrays)
        return handle, self._pool.convert(state)

    def _arrays(self, action: Any, env_id: Any) -> list[Any]:
        action, env_id = split_action(action, env_id)
        shapes = np.shape(action), np.shape(self._pool.all_env_ids if env_id is None else env_id)
        if shapes != ((self._size,), (self._size,)):
            raise tickwire.InvalidRequest(
                f"got actions of shape {shapes[0]} for agents of shape {shapes[1]}; compiled code "
                f'has fixed shapes, so give {self._size} actions, and a recv\'s info["env_id"]'
            )
        return [jax.numpy.asarray(each) for each in (action, env_id) if each is not None]

    def _call(
        self, method: Callable[..., Any], shapes: dict[str, Any], handle: Any, *arrays: Any
    ) -> tuple[Any, State]:
        def call(*arrays: Any) -> State:
            with self._lock:
                state: State = method(*(np.asarray(each).copy() for each in arrays)) or {}
            if state and len(state["done"]) != self._size:
                raise tickwire.InvalidRequest(
                    f"xla()'s recv gives {self._size} agent(s), but {len(state['done'])} were "
                    "sent; use the pool's own recv"
                )
            return state

        def call_into_buffers(_: Any, results: Any, _handle: Any, *arrays: Any) -> None:
            np.asarray(results[0])[...] = HANDLE
            for key, values in call(*arrays).items():
                np.asarray(results[1][key])[...] = values

        if jax.default_backend() != "cpu":  # numpy cannot write an accelerator's buffers
            return handle, io_callback(call, shapes, *arrays, ordered=True)
        # This goes through XLA's FFI. On one thread it adds 9 % to a step of 64 Pong agents, where
        # io_callback adds 27 %.
        results = jax.ShapeDtypeStruct(HANDLE.shape, HANDLE.dtype), shapes
        handle, state = buffer_callback(call_into_buffers, results, has_side_effect=True)(
            handle, *arrays
        )
        return handle, state
