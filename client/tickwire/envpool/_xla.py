"""A pool's `recv`, `send` and `step` as JAX functions, which compiled code calls back into."""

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

_HANDLE_BYTES = 8  # EnvPool's handle is a pointer. Ours only has its shape, for the caller's carry.


def functions_of(
    pool: PoolBase,
) -> tuple[np.ndarray, Callable[..., Any], Callable[..., Any], Callable[..., Any]]:
    """The callbacks are ordered, so they run once each and in the order of the program."""
    size = pool.config["batch_size"]
    layout = _Layout(pool, size)

    def whole_batch(state: State) -> tuple[np.ndarray, ...]:
        if (count := len(state["done"])) != size:
            raise tickwire.InvalidRequest(
                f"xla()'s recv gives {size} agent(s), but {count} were sent; use the pool's own recv"
            )
        return layout.pack(state)

    def arguments(action: Any, env_id: Any) -> tuple[Any, Any]:
        action, env_id = split_action(action, env_id)
        shapes = np.shape(action), np.shape(pool.all_env_ids if env_id is None else env_id)
        if shapes != ((size,), (size,)):
            raise tickwire.InvalidRequest(
                f"got actions of shape {shapes[0]} for agents of shape {shapes[1]}; compiled code "
                f'has fixed shapes, so give {size} actions, with the info["env_id"] of a recv'
            )
        return jax.numpy.asarray(action), env_id if env_id is None else jax.numpy.asarray(env_id)

    def on_recv() -> tuple[np.ndarray, ...]:
        return whole_batch(pool.recv_state())

    def on_step(action: Any, env_id: Any) -> tuple[np.ndarray, ...]:
        return whole_batch(pool.step_state(action, env_id))

    def recv(handle: Any) -> tuple[Any, Any]:
        packed = io_callback(on_recv, layout.shapes, ordered=True)
        return handle, pool.convert(layout.unpack(*packed))

    def send(handle: Any, action: Any, env_id: Any = None) -> Any:
        io_callback(pool.send, None, *arguments(action, env_id), ordered=True)
        return handle

    def step(handle: Any, action: Any, env_id: Any = None) -> tuple[Any, Any]:
        packed = io_callback(on_step, layout.shapes, *arguments(action, env_id), ordered=True)
        return handle, pool.convert(layout.unpack(*packed))

    return np.zeros(_HANDLE_BYTES, np.uint8), recv, send, step


class _Layout:
    def __init__(self, pool: PoolBase, size: int) -> None:
        self._specs = pool.spec.state_array_spec
        self.shapes = tuple(
            jax.ShapeDtypeStruct((size, *spec.shape_for_one_player), spec.dtype)
            for spec in self._specs.values()
        )

    def pack(self, state: State) -> tuple[np.ndarray, ...]:
        return tuple(state[key] for key in self._specs)

    def unpack(self, *arrays: Any) -> State:
        return dict(zip(self._specs, arrays, strict=True))
