"""The manual's shell and JavaScript snippets, and its table of messages."""

import re

import pytest

from tests.languages.conformance import FILE, ROOT
from tests.languages.programs import EXAMPLES, build, run
from tickwire.v1 import outcome_pb2, simulation_service_pb2, tensor_pb2

PROTOCOL = (ROOT / "docs/protocol.md").read_text()


def snippets(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def assert_prints_its_comments(snippet, printed, marker):
    for promised in re.findall(rf"(?:jq|console\.log).* {marker} (.+)", snippet):
        assert promised in printed.splitlines()


@pytest.mark.system
def test_the_shell_snippets_run(web_server, tmp_path):
    for folder in ("proto", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for snippet in snippets(PROTOCOL, "sh"):
        script = snippet.replace("127.0.0.1:50051", web_server.address)
        script = script.replace("http://127.0.0.1:8080", web_server.web_url)
        printed = run("bash", "-euo", "pipefail", "-c", script, cwd=tmp_path)
        assert_prints_its_comments(snippet, printed, "#")
    assert (tmp_path / "stubs/tickwire/v1/simulation_service_grpc.pb.go").exists()


@pytest.mark.system
def test_the_javascript_snippets_run(address):
    build("js")
    for page in ("docs/browser.md", "client/js/README.md"):
        (snippet,) = snippets((ROOT / page).read_text(), "js")
        script = snippet.replace("127.0.0.1:50051", address)
        printed = run("node", "--input-type=module", "-e", script, cwd=EXAMPLES / "node")
        assert_prints_its_comments(snippet, printed, "//")


def test_the_manual_names_every_field_of_every_message():
    for module in (simulation_service_pb2, outcome_pb2, tensor_pb2):
        for name, message in module.DESCRIPTOR.message_types_by_name.items():
            row_name = re.sub("(Request|Response)$", "", name)
            pattern = rf"^\| `{row_name}` \|.*|^.*`{row_name}Request`.*"
            text = " ".join(re.findall(pattern, PROTOCOL, re.MULTILINE))
            assert text, name
            if "the fields of `Step`" in text:
                text += re.search(r"^\| `Step` \|.*", PROTOCOL, re.MULTILINE)[0]
            assert [f.name for f in message.fields if f"`{f.name}`" not in text] == [], name


def test_the_manuals_errors_are_those_of_the_conformance_file():
    rows = re.findall(r"^\| (\d+) (?:with )?`(\w+)` \|.*`(\w+)` \|$", PROTOCOL, re.MULTILINE)
    table = {(str(e["code"]), e.get("reason", e["status"]), e["error"]) for e in FILE["errors"]}
    assert len(rows) > 10
    assert set(rows) <= table
