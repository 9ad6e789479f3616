import assert from "node:assert/strict";
import { once } from "node:events";
import * as http from "node:http";
import * as http2 from "node:http2";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, ServerUnavailable } from "tickwire";
import { eventually, faultyRelay, PORTS } from "./servers.js";

const SETTINGS = { numAgents: 2, stack: 3, wire: "delta", autoreset: "next_step" };

async function started(t, address, options) {
  const client = connect(address, options);
  t.after(() => client.close());
  const session = await client.createSession("CartPole-v1", SETTINGS);
  await session.reset({ seed: 3 });
  return session;
}

for (const [port, address] of Object.entries(PORTS)) {
  test(`no step is lost or repeated when connections to the ${port} port are cut`, async (t) => {
    const relay = await faultyRelay(address);
    const [disturbed, calm] = [await started(t, relay.address), await started(t, address)];
    t.after(relay.close);
    for (let step = 0; step < 30; step++) {
      relay.lose = ["request", "reply", undefined][step % 3];
      const actions = [step % 2, 1];
      const take = (session) =>
        step % 5 ? session.step(actions) : session.rollout([actions, actions]);
      assert.deepEqual(await take(disturbed), await take(calm));
    }
    assert.equal(relay.cuts, 20);
  });

  test(`a step that timed out on the ${port} port is finished once by retry`, async (t) => {
    const relay = await faultyRelay(address);
    const calm = await started(t, address);
    const disturbed = await started(t, relay.address, { timeout: 2 });
    t.after(relay.close);
    relay.lose = "every reply";
    await assert.rejects(disturbed.step([0, 1]), { name: "ServerUnavailable", message: /retry/ });
    await assert.rejects(disturbed.step([0, 1]), { name: "InvalidRequest", message: /retry/ });
    relay.lose = undefined;
    relay.cut();
    assert.deepEqual(await disturbed.retry(), await calm.step([0, 1]));
    assert.deepEqual(await disturbed.step([1, 1]), await calm.step([1, 1]));
  });

  test(`a proxy's refusal on the ${port} port never hides a step that happened`, async (t) => {
    let status;
    const proxy = (port === "web" ? http : http2).createServer((_, response) =>
      response.writeHead(status).end(),
    );
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const relay = await faultyRelay(address);
    const calm = await started(t, address);
    const disturbed = await started(t, relay.address, { timeout: 2 });
    t.after(() => relay.close() || proxy.close());
    async function refused(httpStatus, name, { after }) {
      status = httpStatus;
      relay.divert(proxy.address().port);
      await after();
      await assert.rejects(disturbed.step([0, 1]), { name, message: new RegExp(`HTTP ${status}`) });
      relay.divert(undefined);
      relay.cut();
      await sleep(200);
    }
    const loseTheReply = () => Object.assign(relay, { lose: "reply" });

    await refused(401, "InvalidRequest", { after: () => relay.cut() || sleep(200) });
    assert.deepEqual(await disturbed.step([1, 1]), await calm.step([1, 1]));
    for (const httpStatus of [403, 502]) {
      await refused(httpStatus, "ServerUnavailable", { after: loseTheReply });
      assert.deepEqual(await disturbed.retry(), await calm.step([0, 1]));
    }
  });

  test(`a monitor hears when the ${port} port falls silent, and when it is back`, async (t) => {
    const relay = await faultyRelay(address);
    const client = connect(relay.address);
    t.after(() => client.close().then(relay.close));
    const heard = [];
    relay.lose = "every reply";
    client.monitor((isReachable) => heard.push(isReachable));
    await eventually(() => heard.length);
    relay.lose = undefined;
    relay.cut();
    await eventually(() => heard.length > 1);
    assert.deepEqual(heard, [false, true]);
  });

  test(`a ${port} port that is closed is named`, async (t) => {
    const relay = await faultyRelay(address);
    relay.close();
    const client = connect(relay.address);
    t.after(() => client.close());
    await assert.rejects(
      client.createSession("CartPole-v1"),
      (error) => error instanceof ServerUnavailable && error.message.includes(relay.address),
    );
  });
}

test("a step gets past a silently cut link to the web port", async (t) => {
  const relay = await faultyRelay(PORTS.web);
  const calm = await started(t, PORTS.web);
  const disturbed = await started(t, relay.address, { timeout: 4 });
  t.after(relay.close);
  relay.mute();
  assert.deepEqual(await disturbed.step([0, 1]), await calm.step([0, 1]));
});

test("a silently cut link is replaced, in a step and between steps", async (t) => {
  const relay = await faultyRelay(PORTS.gRPC);
  const calm = await started(t, PORTS.gRPC);
  const disturbed = await started(t, relay.address, { timeout: 4 });
  const watcher = connect(PORTS.gRPC);
  t.after(() => watcher.close().then(relay.close));
  relay.mute();
  assert.deepEqual(await disturbed.step([0, 1]), await calm.step([0, 1]));

  const isAttached = async () => (await watcher.listSessions()).at(-1).attached;
  relay.mute();
  await eventually(async () => !(await isAttached()));
  await eventually(isAttached);
});
