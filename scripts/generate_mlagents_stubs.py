"""Generate the ML-Agents bridge's stubs: `generate_mlagents_stubs.py [OUTPUT_ROOT]`."""

import sys
from pathlib import Path

from grpc_tools import protoc

CLIENT = Path(__file__).resolve().parent.parent / "client"

if __name__ == "__main__":
    output = sys.argv[1] if len(sys.argv) > 1 else CLIENT
    flags = [f"-I{CLIENT}", f"--python_out={output}", f"--pyi_out={output}"]
    sys.exit(protoc.main(["protoc", *flags, str(CLIENT / "tickwire/mlagents/_protocol.proto")]))
