"""Opens the policy files that the built-in learners leave."""

import io
import zipfile

import gymnasium
import numpy as np

import tickwire
from tickwire.sweep._learners import ppo
from tickwire.sweep._learners.arrays import FORMAT_VERSION, ArrayPolicy
from tickwire.sweep._learners.reinforce import NetworkPolicy
from tickwire.sweep._learners.sarsa import TilePolicy
from tickwire.sweep._learners.spaces import spaces
from tickwire.sweep._training import Policy

SUFFIXES = (ArrayPolicy.suffix, ppo.ModelPolicy.suffix)
_KINDS = {policy.kind: policy for policy in (NetworkPolicy, TilePolicy)}


def load(
    path: str, data: bytes, env: tickwire.Env | tickwire.VectorEnv, rng: np.random.Generator
) -> Policy:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise tickwire.InvalidRequest(f"{path} is not a saved policy, or is damaged")
    policy = _open_arrays(path, data) if path.endswith(".npz") else ppo.load(path, data, env, rng)
    observations, actions = map(gymnasium.spaces.flatdim, spaces(env))
    if policy.sizes() != (observations, actions):
        raise tickwire.InvalidRequest(
            "{} was trained on observations of {} numbers and actions of size {}, ".format(
                path, *policy.sizes()
            )
            + f"not {observations} and {actions}; use its environment, observation and stack"
        )
    return policy.fitted_to(env) if isinstance(policy, ArrayPolicy) else policy


def _open_arrays(path: str, data: bytes) -> ArrayPolicy:
    try:
        arrays = dict(np.load(io.BytesIO(data)))
        version, kind = int(arrays.pop("version")), str(arrays.pop("kind"))
        if version <= FORMAT_VERSION:
            return _KINDS[kind](**arrays)
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise tickwire.InvalidRequest(f"{path} is not a policy that a sweep saved") from error
    raise tickwire.InvalidRequest(
        f"{path} has format version {version}, and this Tickwire reads up to {FORMAT_VERSION}; "
        "upgrade Tickwire"
    )
