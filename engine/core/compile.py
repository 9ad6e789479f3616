"""Compiles the core into the engine's package: `python engine/core/compile.py [--strict]`.

On x86-64 it makes two libraries, one for any processor and one for those with AVX2. The engine
chooses between them when it runs.
"""

import functools
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
PACKAGE = SOURCES.parent / "tickwire_engine"
PORTABLE, WITH_AVX2 = "core.so", "core-avx2.so"
ZIG = (sys.executable, "-m", "ziglang", "cc")

# Clocks wrap as ale-py's do, and a fused multiply and add would round pixels differently.
EXACT = ["-std=gnu11", "-fwrapv", "-ffp-contract=off"]
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wno-missing-field-initializers", "-Werror"]
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
_LIBRARY = ["-O2", "-fPIC", "-fvisibility=hidden", "-pthread", f"-I{SOURCES}"]
# Each group keeps one kind of compiler from merging the jumps that end the processor's handlers.
_SEPARATE_JUMPS = (
    ["-fno-gcse", "-fno-crossjumping", "-fno-tree-vectorize", "-fcf-protection=none"],
    ["-mllvm", "-tail-dup-pred-size=5000", "-mllvm", "-tail-dup-succ-size=5000"],
)


def _accepts(compiler: Sequence[str], flags: Sequence[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "trial.c")).write_text("#include <stdlib.h>\nint trial;\n")
        files = [str(source), "-o", f"{source}.so"]
        command = [*compiler, *_LIBRARY, "-shared", "-Werror", *flags, *files]
        try:
            return subprocess.run(command, capture_output=True).returncode == 0
        except OSError:
            return False


@functools.cache
def system_compiler() -> tuple[str, ...] | None:
    """The first that works. A Mac without its developer tools has a `cc` that does not."""
    if sys.platform == "win32":  # Its compilers differ too much, so it always gets Zig.
        return None
    names = [os.environ.get("CC", ""), "cc", "gcc", "clang"]
    compilers = (tuple(shlex.split(name)) for name in names if name)
    return next((compiler for compiler in compilers if _accepts(compiler, [])), None)


def compile_library(compiler: Sequence[str], flags: Sequence[str], output: Path) -> None:
    sources = sorted(map(str, SOURCES.rglob("*.c")))
    # A running server may have the old file mapped, so it is replaced and not overwritten.
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        fresh = Path(folder, output.name)
        command = [*compiler, *_LIBRARY, *EXACT, *flags]
        objects = [Path(folder, f"{number}.o") for number in range(len(sources))]
        for source, compiled in zip(sources, objects, strict=True):
            subprocess.run([*command, "-c", source, "-o", compiled], check=True)
        # Zig would otherwise build its C runtime a second time, for AVX2.
        command = [word for word in command if word not in AVX2]
        subprocess.run([*command, "-shared", "-w", *objects, "-o", fresh], check=True)
        fresh.replace(output)


def compile_core(folder: Path = PACKAGE, flags: Sequence[str] = (), target: str = "") -> list[Path]:
    """For this machine, or for a `target` as Zig names it, such as aarch64-macos.13.0."""
    compiler = ZIG if target else system_compiler() or ZIG
    is_x86 = (target or platform.machine()).lower().startswith(("x86_64", "amd64"))
    # A wheel for others needs no debugging information.
    flags = [*(["-target", target, "-s"] if target else []), *flags]
    # Some compilers, Zig's among them, would otherwise assume more of the processor.
    baseline = ["-mcpu=baseline"] if compiler == ZIG else ["-march=x86-64"] * is_x86
    tuning = next((group for group in _SEPARATE_JUMPS if _accepts(compiler, group)), [])
    builds = {folder / PORTABLE: [*baseline, *tuning, *flags]}
    if is_x86:
        builds[folder / WITH_AVX2] = [*baseline, *AVX2, *tuning, *flags]
    with ThreadPoolExecutor() as threads:
        list(threads.map(functools.partial(compile_library, compiler), builds.values(), builds))
    return list(builds)


if __name__ == "__main__":
    compile_core(flags=STRICT if "--strict" in sys.argv else ())
