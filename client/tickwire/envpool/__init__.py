"""EnvPool's interface over Tickwire: `import tickwire.envpool as envpool`.

Each function takes EnvPool's keywords, and those of `tickwire.make_vec`, such as `address`.
"""

from typing import TYPE_CHECKING, Any, NoReturn

import tickwire
from tickwire.envpool._gymnasium import Pool
from tickwire.envpool._spec import PoolSpec, list_all_envs, make_spec

if TYPE_CHECKING:
    from tickwire.envpool._dm import DmPool

__all__ = [
    "Pool",
    "PoolSpec",
    "list_all_envs",
    "make",
    "make_dm",
    "make_gym",
    "make_gymnasium",
    "make_spec",
]


def make(task_id: str, env_type: str = "gymnasium", **arguments: Any) -> Any:
    """A pool with the interface of "gymnasium" (also called "gym"), or of "dm"."""
    if env_type not in ("gym", "gymnasium", "dm"):
        raise tickwire.InvalidRequest(
            f"env_type={env_type!r} is not known; use 'gymnasium', 'gym' or 'dm'"
        )
    return (make_dm if env_type == "dm" else make_gymnasium)(task_id, **arguments)


def make_gymnasium(task_id: str, **arguments: Any) -> Pool:
    """A pool whose steps give Gymnasium's five values."""
    return Pool(task_id, **arguments)


make_gym = make_gymnasium


def make_dm(task_id: str, **arguments: Any) -> "DmPool":
    """A pool whose steps give a `dm_env.TimeStep`. It needs the extra `dm-env`."""
    from tickwire.envpool._dm import DmPool

    return DmPool(task_id, **arguments)


def __getattr__(name: str) -> NoReturn:
    way_out = f"it has {', '.join(__all__)}"
    if name == "register":
        way_out = "use tickwire.make_vec, which takes any id in Gymnasium's registry"
    raise AttributeError(f"tickwire.envpool has no {name}: {way_out}")
