import json
import shutil

import pytest
import trustme

from tests.languages.conformance import ROOT
from tests.languages.programs import JS_CLIENT, attempt, build, run

pytestmark = pytest.mark.system

PAGE_BUNDLE = ROOT / "server/tickwire_server/transports/web/page/tickwire.js"

CONSUMER = """
import { connect, InvalidRequest, type Outcome } from "tickwire";

const client = connect(ADDRESS);
const session = await client.createSession("CartPole-v1", { decisionPeriod: 3, clock: "episode" });
await session.reset({ seed: 0 });
const outcome: Outcome = await session.step([1]);
// @ts-expect-error The types know the options.
const refusal = await client.createSession("CartPole-v1", { clock: "wall" }).catch((e) => e);
console.log(outcome.info.ticks[0], refusal instanceof InvalidRequest);
await client.close();
"""


@pytest.fixture(autouse=True)
def built():
    build("js")


@pytest.mark.parametrize("name", sorted(path.name for path in JS_CLIENT.glob("test/*.test.js")))
def test_the_clients_own_tests_pass(web_server, name):
    ports = {"GRPC_ADDRESS": web_server.address, "WEB_URL": web_server.web_url}
    report = run("node", "--test", "--test-reporter=tap", JS_CLIENT / "test" / name, env=ports)
    assert "# fail 0\n" in report
    assert "# pass 0\n" not in report


def test_the_client_uses_tls_and_a_token_on_both_ports_and_a_unix_socket(start_server, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("localhost")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    flags = ["--tls-cert", str(tmp_path / "cert.pem"), "--tls-key", str(tmp_path / "key.pem")]
    secret = {"TICKWIRE_TOKEN": "open-sesame"}
    server = start_server("--workers", "1", "--web-port", "0", *flags, env=secret)
    local = start_server("--workers", "1", "--host", f"unix:{tmp_path}/socket", *flags, env=secret)
    script = """
        import { readFileSync } from "node:fs";
        import { connect } from "tickwire";
        const [grpc, web, unix] = process.argv.slice(1);
        const tls = readFileSync(process.env.NODE_EXTRA_CA_CERTS);
        for (const token of [undefined, "open-sesame\\r\\n", "wrong"]) {
          for (const address of [grpc, web, unix]) {
            const client = connect(address, { token, tls: address !== web && tls });
            const session = client.createSession("CartPole-v1");
            console.log(await session.then((s) => s.actionSpace, (error) => `code ${error.code}`));
            await client.close();
          }
        }
    """
    addresses = [at.replace("127.0.0.1", "localhost") for at in (server.address, server.web_url)]
    addresses.append(local.address)
    env = {"NODE_EXTRA_CA_CERTS": str(tmp_path / "ca.pem"), **secret}
    printed = run("node", "--input-type=module", "-e", script, *addresses, cwd=JS_CLIENT, env=env)
    assert printed.splitlines() == ["2"] * 6 + ["code 16"] * 3


def test_a_full_server_says_so_and_a_name_takes_its_room_back(start_server):
    server = start_server("--workers", "1", "--web-port", "0", "--max-sessions", "1")
    script = """
        import { connect } from "tickwire";
        const [grpc, web] = process.argv.slice(1).map((address) => connect(address));
        const create = (client, name) => client.createSession("CartPole-v1", { name });
        const orphan = await create(web, "actor-3");
        for (const client of [grpc, web]) console.log((await create(client).catch((e) => e)).name);
        await create(grpc, "actor-3");
        console.log((await orphan.reset().catch((e) => e)).name);
        console.log((await web.listSessions()).map(({ name }) => name).join());
    """
    addresses = server.address, server.web_url
    printed = run("node", "--input-type=module", "-e", script, *addresses, cwd=JS_CLIENT)
    assert printed.split() == ["ServerFull", "ServerFull", "SessionLost", "actor-3"]


def test_a_packed_client_works_with_its_types_outside_the_checkout(address, tmp_path):
    # Packing builds afresh, so it is done in a copy that the other tests do not use.
    source = tmp_path / "checkout/client/js"
    shutil.copytree(JS_CLIENT, source, ignore=shutil.ignore_patterns("node_modules", "dist", "gen"))
    shutil.copytree(ROOT / "proto", tmp_path / "checkout/proto")
    (source / "node_modules").symlink_to(JS_CLIENT / "node_modules")
    project = tmp_path / "project"
    project.mkdir()
    run("npm", "pack", "--pack-destination", project, cwd=source)
    shutil.rmtree(tmp_path / "checkout")

    (project / "package.json").write_text('{"type": "module"}')
    (project / "main.ts").write_text(CONSUMER.replace("ADDRESS", json.dumps(address)))
    flags = ["--prefer-offline", "--ignore-scripts", "--no-audit"]
    run("npm", "install", *flags, *project.glob("*.tgz"), cwd=project)
    run("tsc", "--strict", "--module", "nodenext", "main.ts", cwd=project)
    assert run("node", "main.js", cwd=project) == "3 true\n"


def test_the_pages_bundle_is_built_from_todays_source(tmp_path):
    run("node", "page/bundle.js", tmp_path / "tickwire.js", cwd=JS_CLIENT)
    is_current = (tmp_path / "tickwire.js").read_bytes() == PAGE_BUNDLE.read_bytes()
    assert is_current, "run: npm run bundle --prefix client/js"


def test_the_baseline_catches_a_renumbered_field(tmp_path):
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    command = ["buf", "breaking", tmp_path / "proto", "--against", ROOT / "proto/baseline.binpb"]
    run(*command)
    options = tmp_path / "proto/tickwire/v1/options.proto"
    options.write_text(options.read_text().replace(" stack = 18;", " stack = 99;"))
    result = attempt(*command)
    assert result.returncode != 0
    assert '"stack"' in result.stdout
