"""Atari and CartPole over gRPC, as Gymnasium environments with a decision period."""

import importlib as _importlib
import typing as _typing

from tickwire._registration import register_with_gymnasium as _register_with_gymnasium

# Each public name is imported when it is first used, so that a process that needs only the
# protocol, as the server's workers do, loads neither Gymnasium nor the client's transport.
_MODULES = {
    "Env": "_env",
    "InvalidRequest": "_errors",
    "LocalServer": "_local",
    "PartlyApplied": "_errors",
    "RealTime": "_real_time",
    "ServerFull": "_errors",
    "ServerUnavailable": "_errors",
    "SessionLost": "_errors",
    "TickwireError": "_errors",
    "VectorEnv": "_vector",
    "list_environments": "_catalogue",
    "make": "_env",
    "make_vec": "_vector",
    "record_game_statistics": "_statistics",
}

if _typing.TYPE_CHECKING:
    from tickwire._catalogue import list_environments as list_environments
    from tickwire._env import Env as Env
    from tickwire._env import make as make
    from tickwire._errors import InvalidRequest as InvalidRequest
    from tickwire._errors import PartlyApplied as PartlyApplied
    from tickwire._errors import ServerFull as ServerFull
    from tickwire._errors import ServerUnavailable as ServerUnavailable
    from tickwire._errors import SessionLost as SessionLost
    from tickwire._errors import TickwireError as TickwireError
    from tickwire._local import LocalServer as LocalServer
    from tickwire._real_time import RealTime as RealTime
    from tickwire._statistics import record_game_statistics as record_game_statistics
    from tickwire._vector import VectorEnv as VectorEnv
    from tickwire._vector import make_vec as make_vec
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tickwire' has no attribute {name!r}")
        module = _importlib.import_module(f"tickwire.{_MODULES[name]}")
        globals()[name] = value = getattr(module, name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


_register_with_gymnasium()
