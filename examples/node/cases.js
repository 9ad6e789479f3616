// Plays the conformance cases, in Node or in a browser, and returns a line for each call.

/** The cases spell options as the protocol's JSON does: PRESET_DQN for "dqn". */
function withWords(options = {}) {
  const word = (name, value) => value.slice(name.replace(/[A-Z]/g, "_$&").length + 1).toLowerCase();
  return Object.fromEntries(
    Object.entries(options).map(([name, value]) => [
      name,
      typeof value === "string" ? word(name, value) : value,
    ]),
  );
}

async function line({ observations, rewards, terminated, truncated, info }) {
  const digest = new DataView(await crypto.subtle.digest("SHA-256", observations.data));
  const hex = digest.getBigUint64(0).toString(16).padStart(16, "0");
  return [hex, rewards, terminated, truncated, info.ticks].join(" ");
}

export async function playCases(client, cases, wire) {
  const lines = [];
  for (const { create, calls } of cases) {
    const settings = { ...withWords(create.options), numAgents: create.numAgents, wire };
    const session = await client.createSession(create.envId, settings);
    for (const { reset, step } of calls) {
      const outcome = reset
        ? await session.reset({ agents: reset.agents, seed: reset.seed && BigInt(reset.seed) })
        : await session.step(step.actions, { agents: step.agents, periods: step.periods });
      lines.push(await line(outcome));
    }
    await session.close();
  }
  return lines;
}
