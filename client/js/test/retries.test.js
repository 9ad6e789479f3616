import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, ServerUnavailable } from "tickwire";
import { faultyRelay, PORTS } from "./servers.js";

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
      assert.deepEqual(await disturbed.step(actions), await calm.step(actions));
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
