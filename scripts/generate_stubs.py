"""Generate the Python stubs from proto/tickwire/v1: `generate_stubs.py [OUTPUT_ROOT]`."""

import sys
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent.parent
PROTO = ROOT / "proto"


def generate(output: Path) -> None:
    files = sorted(PROTO.glob("tickwire/v1/*.proto"))
    services = [file for file in files if file.stem.endswith("_service")]
    for outputs, inputs in ((["python", "pyi"], files), (["grpc_python"], services)):
        flags = [f"--{kind}_out={output}" for kind in outputs]
        if protoc.main(["protoc", f"-I{PROTO}", *flags, *map(str, inputs)]):
            sys.exit("protoc failed")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "client")
