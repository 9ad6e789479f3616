import shutil
import subprocess

from tests.languages.programs import SETUP


def test_setup_names_what_it_cannot_install(tmp_path):
    """In a checkout of its own, with no program on the PATH but `dirname`."""
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(SETUP, tmp_path / "scripts")
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    result = subprocess.run(
        [shutil.which("bash"), script], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert result.returncode == 1
    for missing in ("Node.js 20", "apt-get install chromium", "golang-go", "grpcurl"):
        assert missing in result.stderr
