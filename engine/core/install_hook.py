"""Has Hatchling compile the core whenever the package is built or installed."""

import importlib.util
import runpy
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_COMPILE = runpy.run_path(str(Path(__file__).with_name("compile.py")))
# Windows gets only the client, which has no compiled part.
_HAS_SERVER = sys.platform != "win32"


class CompileCore(BuildHookInterface[Any]):
    """Hatchling makes one in the process that builds a wheel."""

    def dependencies(self) -> list[str]:
        # It unpacks to 400 MB, so it is asked for only where there is no other compiler.
        return ["ziglang"] if _HAS_SERVER and _COMPILE["system_compiler"]() is None else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if _HAS_SERVER:
            if self.dependencies() and not importlib.util.find_spec("ziglang"):
                raise RuntimeError("Tickwire needs a C compiler; install one, or `ziglang`")
            libraries = _COMPILE["compile_core"]()
            build_data["artifacts"] += [str(path.relative_to(self.root)) for path in libraries]
        system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{system}")
