"""Atari and CartPole over gRPC, as Gymnasium environments with a decision period."""

import gymnasium as _gymnasium

from tickwire._catalogue import list_environments
from tickwire._env import GYMNASIUM_ID as _GYMNASIUM_ID
from tickwire._env import Env, make
from tickwire._errors import InvalidRequest, ServerUnavailable, SessionLost, TickwireError
from tickwire._local import LocalServer
from tickwire._vector import VectorEnv, make_vec

__all__ = [
    "Env",
    "InvalidRequest",
    "LocalServer",
    "ServerUnavailable",
    "SessionLost",
    "TickwireError",
    "VectorEnv",
    "list_environments",
    "make",
    "make_vec",
]

_gymnasium.register(_GYMNASIUM_ID, "tickwire:Env", vector_entry_point="tickwire:VectorEnv")
