"""The rules of the project's shape."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LINE = ["journal", "processes", "batches", "sessions", "transports"]


def imports_in(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


def test_no_part_of_the_server_imports_one_to_its_right():
    for place, part in enumerate(LINE):
        later = tuple(f"tickwire_server.{name}" for name in LINE[place + 1 :])
        assert not [
            f for f in imports_in(f"server/tickwire_server/{part}") if f[1].startswith(later)
        ]


def test_the_servers_imports_make_no_circle():
    def module_of(file):
        return ".".join(file.relative_to(ROOT / "server").with_suffix("").parts)

    graph = {module_of(file): set() for file in (ROOT / "server").rglob("*.py")}
    for file, name in imports_in("server"):  # those for type checkers and inside functions too
        graph[module_of(file)] |= {name, name.rpartition(".")[0]} & graph.keys()
    order = list(graphlib.TopologicalSorter(graph).static_order())
    session, service = (f"tickwire_server.sessions.{name}" for name in ("session", "service"))
    assert order.index(session) < order.index(service)


def test_sessions_know_no_transport():
    for part in LINE[:-1]:
        assert not [
            f
            for f in imports_in(f"server/tickwire_server/{part}")
            if f[1].startswith(("grpc", "h2"))
        ]


def test_the_server_takes_only_the_protocol_from_the_client():
    taken = {name for _, name in imports_in("server") if name.split(".")[0] == "tickwire"}
    assert {".".join(name.split(".")[:2]) for name in taken} == {"tickwire.v1"}


def test_the_client_never_imports_the_server():
    assert not [f for f in imports_in("client/tickwire") if f[1].startswith("tickwire_server")]


def test_the_engine_knows_no_client_server_or_wire():
    imported = {
        name.split(".")[0]
        for file, name in imports_in("engine/tickwire_engine")
        if not file.stem.startswith("version_2")  # older snapshots are protobuf messages
    }
    assert "numpy" in imported
    assert not imported & {"tickwire", "tickwire_server", "grpc", "google", "h2", "socket"}


def test_what_is_built_on_the_client_uses_only_its_public_names():
    private = re.compile(r"tickwire\._(?!cli)")
    built_on = [f"client/tickwire/{name}" for name in ("sweep", "mlagents", "envpool")]
    found = [each for folder in (*built_on, "examples") for each in imports_in(folder)]
    found += [each for each in imports_in("client/tickwire") if each[0].stem in ("sb3", "demo")]
    assert not [each for each in found if private.match(each[1])]


def test_importing_tickwire_loads_nothing_heavy():
    code = "import sys; from tickwire import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "gymnasium" in loaded
    assert not loaded & {"ale_py", "cv2", "torch", "ray", "grpc", "jax", "tickwire_server"}


@pytest.mark.system  # on a Python after 3.12, the generator needs a C++ compiler
def test_the_stubs_match_the_proto_files(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate_stubs.py", tmp_path], check=True)
    fresh, committed = (
        {file.name: file.read_text() for file in root.glob("[ce]*/tickwire*/*/*_pb2*")}
        for root in (tmp_path, ROOT)
    )
    assert fresh
    assert fresh == committed, "run `make stubs`"
