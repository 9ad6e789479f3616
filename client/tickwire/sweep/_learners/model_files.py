"""Opens a Stable-Baselines3 model without running code from its file.

The file holds pickles, and unpickling can call any function. Only those that describe the network
are opened here, by an unpickler that knows spaces, arrays and the library's own layers alone.
"""

import base64
import importlib
import io
import json
import pickle
import zipfile
from typing import Any

from stable_baselines3 import PPO

_NETWORK = ("policy_class", "policy_kwargs", "observation_space", "action_space")
# The other pickles matter only in training. These must be numbers for a model to be built.
_SCHEDULES = ("learning_rate", "clip_range")
_CLASS_MODULES = (
    "gymnasium.spaces.",
    "stable_baselines3.common.policies",
    "stable_baselines3.common.torch_layers",
    "torch.nn.modules.activation",
    "torch.optim.",
)
_DATA = {
    "collections": ("OrderedDict",),
    "numpy": (
        *("dtype", "ndarray", "scalar", "_frombuffer", "_reconstruct", "PCG64", "SeedSequence"),
        *("__generator_ctor", "__bit_generator_ctor", "__pyx_unpickle_SeedSequence"),
    ),
}


class _NetworkUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_data = name in _DATA.get(module.partition(".")[0], ())
        if not module.endswith("__main__") and (is_data or module.startswith(_CLASS_MODULES)):
            found = getattr(importlib.import_module(module), name, None)
            # A module's own classes count, and not whatever else it has imported.
            if found and (is_data or (isinstance(found, type) and found.__module__ == module)):
                return found
        raise pickle.UnpicklingError(
            f"opening it would run {module}.{name}; if you trust the file, load it in a function "
            "of your own, and name that as FILE.py:FUNCTION"
        )


def open_model(data: bytes) -> PPO:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = json.loads(archive.read("data"))
    # Stable-Baselines3 leaves a pickle unopened if it is given a replacement.
    replacements: dict[str, Any] = {}
    for name, entry in entries.items():
        if isinstance(entry, dict) and ":serialized:" in entry:
            replacements[name] = 0.0 if name in _SCHEDULES else None
            if name in _NETWORK:
                pickled = io.BytesIO(base64.b64decode(entry[":serialized:"]))
                replacements[name] = _NetworkUnpickler(pickled).load()
    return PPO.load(io.BytesIO(data), device="cpu", custom_objects=replacements)
