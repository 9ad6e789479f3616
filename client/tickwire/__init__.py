"""Gymnasium environments with a decision period, in your process or on a gRPC server."""

import importlib as _importlib
import typing as _typing

import gymnasium as _gymnasium

GYMNASIUM_ID = "Tickwire/Env-v0"

# Each public name is imported when it is first used, so that the server, which needs only the
# protocol in `tickwire.v1`, loads none of the client.
_MODULES = {
    "Env": "tickwire.env",
    "InvalidRequest": "tickwire_engine.errors",
    "LocalServer": "tickwire._remote.local_server",
    "PartlyApplied": "tickwire_engine.errors",
    "RealTime": "tickwire._wrappers.real_time",
    "ServerFull": "tickwire_engine.errors",
    "ServerUnavailable": "tickwire_engine.errors",
    "SessionLost": "tickwire_engine.errors",
    "TickwireError": "tickwire_engine.errors",
    "TimedOut": "tickwire_engine.errors",
    "VectorEnv": "tickwire.vector",
    "list_environments": "tickwire._batch.catalogue",
    "make": "tickwire.env",
    "make_vec": "tickwire.vector",
    "record_game_statistics": "tickwire._wrappers.statistics",
}

if _typing.TYPE_CHECKING:
    from tickwire._batch.catalogue import list_environments as list_environments
    from tickwire._remote.local_server import LocalServer as LocalServer
    from tickwire._wrappers.real_time import RealTime as RealTime
    from tickwire._wrappers.statistics import record_game_statistics as record_game_statistics
    from tickwire.env import Env as Env
    from tickwire.env import make as make
    from tickwire.vector import VectorEnv as VectorEnv
    from tickwire.vector import make_vec as make_vec
    from tickwire_engine.errors import InvalidRequest as InvalidRequest
    from tickwire_engine.errors import PartlyApplied as PartlyApplied
    from tickwire_engine.errors import ServerFull as ServerFull
    from tickwire_engine.errors import ServerUnavailable as ServerUnavailable
    from tickwire_engine.errors import SessionLost as SessionLost
    from tickwire_engine.errors import TickwireError as TickwireError
    from tickwire_engine.errors import TimedOut as TimedOut
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tickwire' has no attribute {name!r}")
        module = _importlib.import_module(_MODULES[name])
        globals()[name] = value = getattr(module, name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


_gymnasium.register(
    GYMNASIUM_ID,
    "tickwire:Env",
    vector_entry_point="tickwire:make_vec",
    kwargs={"disable_env_checker": None},  # `_compat.specs.check_keeps_token` says why
)
