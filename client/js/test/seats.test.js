import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, InvalidRequest, ServerUnavailable } from "tickwire";
import { faultyRelay, PORTS } from "./servers.js";

const PONG = "atari/pong_v3";

function sit(t, address, settings, options) {
  const client = connect(address, options);
  t.after(() => client.close());
  return client.createSession(PONG, { world: t.name, observation: "ram", ...settings });
}

const naming = (words) => (error) =>
  error instanceof ServerUnavailable && words.test(error.message);

for (const [port, address] of Object.entries(PORTS)) {
  test(`a timeout on the ${port} port names the awaited player`, async (t) => {
    const one = await sit(t, address, { player: "second_0" }, { timeout: 1.5 });
    assert.deepEqual([one.player, one.players], ["second_0", ["first_0", "second_0"]]);
    await assert.rejects(one.reset(), naming(/waits for first_0 \(whose seat is free\)/));
    await assert.rejects(sit(t, address, { player: "second_0" }), InvalidRequest);
    const other = await sit(t, address, {});
    await Promise.all([other.reset({ seed: 1 }), one.retry()]);

    await assert.rejects(one.step([2]), naming(/waits for first_0\. The step/));
    const outcomes = [await other.step([3]), await one.retry()];
    for (const { info } of outcomes) assert.deepEqual(info.episodeTicks, [1]);
  });

  test(`a late seat on the ${port} port is told what it missed`, async (t) => {
    const prompt = await sit(t, address, { patience: 0.5, decisionPeriod: 4 });
    const late = await sit(t, address, { decisionPeriod: 4 });
    await Promise.all([prompt.reset(), late.reset()]);
    await prompt.step([0]);
    const [, { info }] = await Promise.all([prompt.step([0]), late.step([0])]);
    assert.deepEqual([info.missed, info.ticks, info.left], [[1], [8], [false]]);
  });

  test(`a cut connection to the ${port} port is not leaving`, async (t) => {
    const relay = await faultyRelay(address);
    const seats = [await sit(t, relay.address, {}), await sit(t, address, {})];
    t.after(relay.close);
    await Promise.all(seats.map((seat) => seat.reset()));
    for (let tick = 1; tick <= 4; tick++) {
      relay.lose = tick % 2 ? "request" : "reply";
      for (const { info } of await Promise.all(seats.map((seat) => seat.step([2])))) {
        assert.deepEqual([info.episodeTicks, info.left], [[tick], [false]]);
      }
    }
    assert.equal(relay.cuts, 4);
  });
}
