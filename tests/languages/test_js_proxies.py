"""The JavaScript client behind real proxies."""

import pytest

from tests.languages.programs import JS_CLIENT, build, run
from tests.proxies import Haproxy, Nginx

pytestmark = pytest.mark.system

OPENING = """
    import { setTimeout as sleep } from "node:timers/promises";
    import { connect } from "tickwire";
    const client = connect(process.argv[1], { timeout: 30 });
    const attempt = (call) => call.then(() => "ok", (e) => `${e.name} ${e.code} ${e.message}`);
    const started = async () => {
      const session = await client.createSession("CartPole-v1", { autoreset: "next_step" });
      await session.reset({ seed: 0 });
      return session;
    };
    const step = async (session) => (await session.step([1])).info.episodeTicks[0];
"""


def printed(proxy, script):
    build("js")
    program = OPENING + script + "; await client.close()"
    return run("node", "--input-type=module", "-e", program, proxy.address, cwd=JS_CLIENT)


@pytest.mark.parametrize(
    ("status", "error"), [(403, "InvalidRequest 7"), (502, "ServerUnavailable 14")]
)
def test_nginxs_own_answer_is_shown(web_server, status, error):
    with Nginx(web_server.address, f"return {status};") as proxy:
        message = printed(proxy, "console.log(await attempt(started()))")
    assert message.startswith(error)
    assert f"HTTP {status}" in message


def test_a_restore_too_large_for_nginx_is_refused_and_the_session_goes_on(web_server):
    script = """
        const session = await started();
        await step(session);
        console.log(await attempt(session.restore(new Uint8Array(2 << 20))));
        console.log(await step(session))"""
    with Nginx(web_server.address) as proxy:
        refusal, ticks = printed(proxy, script).splitlines()
    assert refusal.startswith("TickwireError 2 HTTP 413")
    assert ticks == "2"


@pytest.mark.parametrize("settings", ["keepalive_requests 1;", "client_max_body_size 1k;"])
def test_steps_go_on_when_nginx_ends_connections_or_streams(web_server, settings):
    script = """
        const session = await started();
        for (let i = 1; i <= 60; i++) console.log(await step(session))"""
    with Nginx(web_server.address, settings) as proxy:
        assert printed(proxy, script) == printed(web_server, script)


def test_an_idle_session_outlives_haproxys_patience_and_its_own_expiry(start_server):
    server = start_server("--workers", "1", "--session-ttl", "3")
    script = "const session = await started(); await sleep(6000); console.log(await step(session))"
    with Haproxy(server.address, idle="1s") as proxy:
        assert printed(proxy, script) == "1\n"
