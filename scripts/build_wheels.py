"""Build wheels into dist/, for every platform or for those named: `build_wheels.py [PLATFORM...]`.

Zig compiles the core for all of them on one machine. `make wheels` installs it, and runs this.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"


class Platform(NamedTuple):
    """A platform as three tools name it. Zig's target and the tag name the same oldest system."""

    zig_target: str
    wheel_tag: str
    uv: str  # for installing its dependencies from another machine


PLATFORMS = {
    "linux-x86-64": Platform(
        "x86_64-linux-gnu.2.17", "manylinux_2_17_x86_64", "x86_64-manylinux_2_28"
    ),
    "linux-arm64": Platform(
        "aarch64-linux-gnu.2.17", "manylinux_2_17_aarch64", "aarch64-manylinux_2_28"
    ),
    "linux-x86-64-musl": Platform(
        "x86_64-linux-musl", "musllinux_1_2_x86_64", "x86_64-unknown-linux-musl"
    ),
    "macos-arm64": Platform("aarch64-macos.13.0", "macosx_13_0_arm64", "aarch64-apple-darwin"),
    "windows-x86-64": Platform("x86_64-windows-gnu", "win_amd64", "x86_64-pc-windows-msvc"),
}


def build_wheel(name: str) -> Path:
    target, tag, _ = PLATFORMS[name]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", DIST],
        cwd=ROOT,
        env=os.environ | {"TICKWIRE_ZIG_TARGET": target, "TICKWIRE_WHEEL_TAG": tag},
        check=True,
    )
    return max(DIST.glob(f"*-{tag}.whl"), key=os.path.getmtime)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PLATFORMS):
        sys.exit(f"{unknown.pop()!r} is not a platform; use any of {', '.join(PLATFORMS)}")
    for name in sys.argv[1:] or PLATFORMS:
        build_wheel(name)
