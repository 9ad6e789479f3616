import subprocess
import sys

from tests.client.mlagents.tools import ROOT


def test_the_stubs_match_the_proto_file(tmp_path):
    script = ROOT / "scripts/generate_mlagents_stubs.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)
    for name in ("_protocol_pb2.py", "_protocol_pb2.pyi"):
        path = f"tickwire/mlagents/{name}"
        assert (tmp_path / path).read_text() == (ROOT / "client" / path).read_text()
