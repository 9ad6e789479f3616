"""Generate the Python stubs of the protocol, the ML-Agents bridge and older snapshots.

python scripts/generate_stubs.py [OUTPUT_ROOT]
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROTO, CLIENT, ENGINE = ROOT / "proto", ROOT / "client", ROOT / "engine"
# Stubs need a grpcio and a protobuf as new as their generator, so this sets the floors of both
# in pyproject.toml. It has wheels up to Python 3.12; pip compiles it for a later one.
GENERATOR = "1.62.3"


def install_generator() -> Path:
    """Into a folder of its own, since it would hold the environment's protobuf down."""
    folder = ROOT / ".tools" / f"grpcio-tools-{GENERATOR}-{sys.implementation.cache_tag}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", folder, f"grpcio-tools=={GENERATOR}"], check=True)
    return folder


def generate(output: Path) -> None:
    generator = install_generator()
    protocol = sorted(PROTO.glob("tickwire/v1/*.proto"))
    services = [file for file in protocol if file.stem.endswith("_service")]
    for root, kinds, files in (
        (PROTO, ["python", "pyi"], protocol),
        (PROTO, ["grpc_python"], services),
        (CLIENT, ["python", "pyi"], [CLIENT / "tickwire/mlagents/_protocol.proto"]),
        (ENGINE, ["python", "pyi"], [ENGINE / "tickwire_engine/snapshots/version_2.proto"]),
    ):
        folder = output.resolve() / ("engine" if root == ENGINE else "client")
        folder.mkdir(exist_ok=True)
        flags = [f"--{kind}_out={folder}" for kind in kinds]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{root}", *flags]
        subprocess.run([*protoc, *map(str, files)], cwd=generator, check=True)


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)
