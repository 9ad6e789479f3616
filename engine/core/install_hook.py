"""Has Hatchling compile the core whenever the package is built or installed.

The core is compiled for this machine, unless scripts/build_wheels.py names another platform in
TICKWIRE_ZIG_TARGET and TICKWIRE_WHEEL_TAG.
"""

import importlib.util
import os
import runpy
import shutil
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_COMPILE = runpy.run_path(str(Path(__file__).with_name("compile.py")))
_TARGET = os.environ.get("TICKWIRE_ZIG_TARGET", "")


class CompileCore(BuildHookInterface[Any]):
    """Hatchling makes one in the process that builds a wheel."""

    def dependencies(self) -> list[str]:
        # It unpacks to 400 MB, so it is asked for only where no other compiler will do.
        return ["ziglang"] if _TARGET or _COMPILE["system_compiler"]() is None else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.dependencies() and not importlib.util.find_spec("ziglang"):
            raise RuntimeError("Tickwire needs a C compiler; install one, or `ziglang`")
        if _TARGET:
            # Another platform's libraries must not replace those that this checkout runs on.
            self._folder = tempfile.mkdtemp()
            for path in _COMPILE["compile_core"](Path(self._folder), target=_TARGET):
                build_data["force_include"][str(path)] = f"tickwire_engine/{path.name}"
            tag = os.environ["TICKWIRE_WHEEL_TAG"]
        else:
            libraries = _COMPILE["compile_core"]()
            build_data["artifacts"] += [p.relative_to(self.root).as_posix() for p in libraries]
            tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")

        # ale-py has no wheel for musl, and no marker in pyproject.toml can tell musl from glibc.
        if "musl" in (_TARGET or sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
            required = self.metadata.core.dependencies
            required[:] = [each for each in required if not each.startswith("ale-py")]

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if _TARGET:
            shutil.rmtree(self._folder)
