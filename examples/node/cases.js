// Plays the conformance cases, in Node or in a browser, and returns a line for each call.

export async function playCases(client, cases, wire) {
  const lines = [];
  for (const { uses, create, calls } of cases) {
    // A session numbers its own requests, so a case that chooses the numbers is played without one.
    const open = uses === "sequence" ? plainPlayer : sessionPlayer;
    const player = await open(client, create, wire).catch(
      (error) => void lines.push(failed(error)),
    );
    if (!player) continue;
    for (const { expect, ...call } of calls) {
      const [[name, request]] = Object.entries(call);
      lines.push(await player[name](request).then(line, failed));
    }
    await player.closeSession({});
  }
  return lines;
}

/** A match's seats are taken one after another, and then all play at once. */
export async function playMatches(client, matches, wire) {
  const lines = [];
  for (const { seats } of matches) {
    const players = [];
    for (const { create } of seats) {
      players.push(await sessionPlayer(client, create, wire).catch(failed));
    }
    const play = async (player, i) => {
      if (typeof player === "string") return [player];
      const own = [];
      for (const { expect, ...call } of seats[i].calls) {
        const [[name, request]] = Object.entries(call);
        own.push(await player[name](request).then(line, failed));
      }
      return own;
    };
    lines.push(...(await Promise.all(players.map(play))).flat());
    for (const player of players) await player.closeSession?.({});
  }
  return lines;
}

async function sessionPlayer(client, create, wire) {
  const { envId, numAgents, autoreset, options, world, player, patience } = create;
  const seat = { world, player, patience };
  const settings = { ...withWords({ ...options, autoreset }), numAgents, wire, ...seat };
  const session = await client.createSession(envId, settings);
  // A list of one period stands for every step.
  const perStep = (list, steps) => (list?.length > 1 ? rows(list, steps) : list?.[0]);
  let snapshots;
  return {
    reset: ({ agents, seed }) => session.reset({ agents, seed: seed && BigInt(seed) }),
    step: ({ actions, agents, periods, delays }) =>
      session.step(actions, { agents, periods, delays }),
    rollout: ({ steps, actions, agents, periods, delays }) =>
      session.rollout(rows(actions, steps), {
        agents,
        periods: perStep(periods, steps),
        delays: perStep(delays, steps),
      }),
    snapshot: async (subset) => {
      snapshots = await session.snapshot(subset);
    },
    restore: (subset) => session.restore(snapshots, subset),
    closeSession: () => session.close(),
  };
}

async function plainPlayer(client, create) {
  const { sessionId } = await client.call("CreateSession", create);
  const calling = (rpc) => async (request) => {
    const { outcome } = await client.call(rpc, { ...request, sessionId });
    const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    return outcome && { ...outcome, observations: { data: bytes(outcome.observations.data) } };
  };
  return { reset: calling("Reset"), step: calling("Step"), closeSession: calling("CloseSession") };
}

/** The cases spell enums as the protocol's JSON does: PRESET_DQN for "dqn". */
function withWords(settings) {
  const word = (name, value) =>
    typeof value === "string"
      ? value.slice(name.replace(/[A-Z]/g, "_$&").length + 1).toLowerCase()
      : value;
  return Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [name, word(name, value)]),
  );
}

function rows(list, count) {
  const width = list.length / count;
  return Array.from({ length: count }, (_, i) => list.slice(i * width, (i + 1) * width));
}

/** The line for the server's refusal. Failing to reach it, or to get in, is no case's result. */
function failed(error) {
  if (![3, 5, 8, 9, 10, 11].includes(error.code)) throw error;
  return `error ${error.code}`;
}

/** The line for an outcome, or for a rollout's outcomes end to end. */
async function line(result) {
  if (!result) return "ok";
  const steps = [result].flat();
  const all = (name) => steps.flatMap((step) => step[name]);
  const ticks = (outcomes) => outcomes.flatMap(({ info }) => info.ticks);
  const parts = [await digest(steps), ...["rewards", "terminated", "truncated"].map(all)];
  parts.push(ticks(steps));
  if (steps[0].info.left?.length) parts.push(steps[0].info.left);
  const finals = all("final").filter(Boolean);
  if (finals.length) {
    const positions = steps.flatMap(
      ({ final, rewards }, i) => final?.positions.map((at) => i * rewards.length + at) ?? [],
    );
    parts.push(positions, await digest(finals), ticks(finals));
  }
  return parts.join(" ");
}

async function digest(outcomes) {
  const bytes = await new Blob(outcomes.map(({ observations }) => observations.data)).arrayBuffer();
  const hash = new DataView(await crypto.subtle.digest("SHA-256", bytes));
  return hash.getBigUint64(0).toString(16).padStart(16, "0");
}
