// The Node half of node_client.py. For each line of input it times a round and prints the seconds.
import { createInterface } from "node:readline";
import { connect } from "../client/js/dist/node.js";

const [address, envId, numAgents, arrays] = process.argv.slice(2);
const client = connect(address);
const session = await client.createSession(envId, {
  numAgents: Number(numAgents),
  preset: "dqn",
  autoreset: "next_step",
});
const { observations } = await session.reset({ seed: 0 });
const options = arrays === "reused" ? { into: observations.data } : {};

for await (const line of createInterface(process.stdin)) {
  const steps = JSON.parse(line);
  const start = performance.now();
  for (const actions of steps) await session.step(actions, options);
  console.log((performance.now() - start) / 1000);
}
await client.close();
