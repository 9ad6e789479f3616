"""The wheels that `make wheels` left in dist/. `make test-platforms` runs this."""

import json
import runpy
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

BUILD = runpy.run_path(str(Path(__file__).parents[2] / "scripts/build_wheels.py"))
PLATFORMS = BUILD["PLATFORMS"]


def wheel_for(name):
    return max(BUILD["DIST"].glob(f"*-py3-none-{PLATFORMS[name].wheel_tag}.whl"))


def libraries_in(name):
    with zipfile.ZipFile(wheel_for(name)) as wheel:
        return {Path(file).name: wheel.read(file) for file in wheel.namelist() if ".so" in file}


def output_of(*command):
    done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("name", PLATFORMS)
def test_only_a_wheel_for_x86_64_has_the_build_with_avx2(name):
    assert libraries_in(name).keys() == {"core.so", *["core-avx2.so"] * ("x86-64" in name)}


@pytest.mark.parametrize("name", ["linux-x86-64", "linux-arm64"])
def test_auditwheel_agrees_with_a_manylinux_wheels_tag(name):
    report = json.loads(output_of("auditwheel", "show", "--json", wheel_for(name)).stdout)
    assert (report["overall_tag"], report["external_libs"]) == (PLATFORMS[name].wheel_tag, {})


def test_the_libraries_for_musl_need_nothing_of_glibc():
    """auditwheel can judge these only on a system that has musl itself."""
    for library in libraries_in("linux-x86-64-musl").values():
        assert b"libc.so\0" in library
        assert b"GLIBC" not in library


def test_the_macos_library_is_for_arm64_and_macos_13_and_is_signed():
    """macOS on arm64 loads no code that lacks a signature."""
    mach_o_64, arm64, build_version, code_signature = 0xFEEDFACF, 0x0100000C, 0x32, 0x1D
    library = libraries_in("macos-arm64")["core.so"]
    magic, processor, _, _, count = struct.unpack_from("<5I", library)
    commands, position = {}, 32
    for _ in range(count):
        kind, size = struct.unpack_from("<2I", library, position)
        commands[kind], position = position, position + size
    (oldest_system,) = struct.unpack_from("<I", library, commands[build_version] + 12)
    assert (magic, processor, oldest_system) == (mach_o_64, arm64, 13 << 16)
    assert code_signature in commands


@pytest.mark.parametrize("name", PLATFORMS)
def test_the_dependencies_resolve_and_only_musl_goes_without_ale_py(name, tmp_path):
    install = ["uv", "pip", "install", "--dry-run", "--only-binary", ":all:", "--target", tmp_path]
    platform = ["--python-platform", PLATFORMS[name].uv]
    if "musl" in name:
        platform += ["--no-binary", "lz4"]  # the one dependency that has no wheel there
    plan = output_of(*install, *platform, f"{wheel_for(name)}[sweep]").stderr
    assert "+ grpcio==" in plan
    assert ("+ ale-py==" in plan) == ("musl" not in name)
