import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import TICKWIRE
from tickwire.v1.options import FIELDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def python_in(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


def marked(page):
    is_heavy = re.search(
        "torch|stable_baselines3|sb3|envpool|minari|pettingzoo|\\bray\\b", python_in(page)
    )
    return pytest.param(page, id=page.name, marks=[pytest.mark.system] if is_heavy else [])


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if python_in(page)])
def test_the_python_on_a_page_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(python_in(page))
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=activated, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_table_of_options_has_those_of_the_protocol():
    options, _ = (ROOT / "docs/options.md").read_text().split("| key |")
    listed = re.findall(r"^\| `(\w+)` \|", options, re.M)
    assert sorted(listed) == sorted(FIELDS)


def test_the_page_on_servers_has_every_flag_of_serve():
    help_text = subprocess.check_output([*TICKWIRE, "serve", "--help"], text=True)
    flags = set(re.findall(r"^  (--[\w-]+)", help_text, re.M))
    assert len(flags) > 10
    assert flags <= set(re.findall(r"--[\w-]+", (ROOT / "docs/server.md").read_text()))
