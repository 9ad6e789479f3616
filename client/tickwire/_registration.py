"""Registering Tickwire's id with Gymnasium, without being the one to import Gymnasium.

The server's workers import this package for the protocol alone, and should not pay for Gymnasium.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

GYMNASIUM_ID = "Tickwire/Env-v0"


def register_with_gymnasium() -> None:
    """Now if Gymnasium is loaded, and otherwise as soon as something imports it."""
    if "gymnasium" in sys.modules:
        import gymnasium

        gymnasium.register(GYMNASIUM_ID, "tickwire:Env", vector_entry_point="tickwire:make_vec")
    else:
        sys.meta_path.insert(0, _ImportHook())


class _ImportHook:
    """Sits in `sys.meta_path` until Gymnasium is imported, and wraps the loader that does it."""

    _loader: Any

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        module: ModuleType | None = self._loader.create_module(spec)
        return module

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        sys.meta_path.remove(self)
        register_with_gymnasium()
