import assert from "node:assert/strict";
import { after, test } from "node:test";
import { connect, InvalidRequest, PartlyApplied } from "tickwire";
import { unpackBlock } from "../dist/lz4.js";
import { PORTS } from "./servers.js";

const client = connect(PORTS.gRPC);
after(() => client.close());

for (const [envId, options] of [
  ["CartPole-v1", { stack: 5, stackOver: "ticks", decisionPeriod: [1, 3, 7] }],
  ["CartPole-v1", { stack: 2, stackPadding: "zero", decisionPeriod: 4 }],
  ["ALE/Breakout-v5", { preset: "dqn", maxEpisodeTicks: 90 }],
  ["Pong-v4", { screenSize: [33, 21], stack: 3, stackOver: "ticks", maxEpisodeTicks: 70 }],
]) {
  test(`every wire gives the same outcomes: ${envId} ${JSON.stringify(options)}`, async () => {
    const runs = [];
    for (const wire of ["full", "newest", "delta"]) {
      const settings = { ...options, numAgents: 3, autoreset: "same_step", wire };
      const session = await client.createSession(envId, settings);
      const outcomes = [await session.reset({ seed: 5 })];
      for (let step = 0; step < 45; step++) {
        const agents = [[0, 1, 2], [2, 0], [1]][step % 3];
        outcomes.push(
          await session.step(
            agents.map((agent) => (agent + (step >> 2)) % 2),
            { agents },
          ),
        );
      }
      runs.push(outcomes);
    }
    assert.ok(runs[0].some((outcome) => outcome.final));
    assert.deepEqual(runs[1], runs[0]);
    assert.deepEqual(runs[2], runs[0]);
  });
}

test("stacks stay exact after a failure that took effect", async () => {
  // The second agent's pole always falls before its first decision.
  const settings = { numAgents: 2, decisionPeriod: [1, 1000], decisionStep: [0, 999] };
  const session = await client.createSession("CartPole-v1", {
    ...settings,
    stack: 3,
    wire: "delta",
  });
  const error = await session.reset({ seed: 0 }).catch((error) => error);
  assert.ok(error instanceof PartlyApplied && !(error instanceof InvalidRequest));
  assert.equal(error.code, 10);
  const { observations } = await session.step([1], { agents: [0] });
  assert.deepEqual(observations, await session.observe({ agents: [0] }));
});

test("a malformed LZ4 block is an error", () => {
  for (const block of [
    [0x40, 1, 2], // Literals past the block's end.
    [0x10, 1, 0, 0], // A match at distance 0.
    [0x10, 1, 2, 0], // A match before the output's start.
    [0x1f, 1, 1, 0, 200], // A match past the output's end.
    [0xf0, 255], // A length that never ends.
    [0x10, 1], // Too little output.
  ]) {
    assert.throws(() => unpackBlock(new Uint8Array(block), new Uint8Array(8)), /malformed/);
  }
});
