import { connect } from "tickwire";
import address from "./address.js";
import { drawCart, drawCurve } from "./drawing.js";
import { meanTicks, playGames } from "./games.js";
import { Policy } from "./policy.js";

/** @import { Session } from "tickwire" */
/** @typedef {Record<string, number>} Settings */

const DRAW_EVERY_MS = 35;

const client = connect(address, { timeout: 30 });
const byId = (/** @type {string} */ id) =>
  /** @type {HTMLInputElement} */ (document.getElementById(id));
const form = document.forms[0];
const [cart, curve] = document.querySelectorAll("canvas");

/** @type {Policy | undefined} */
let policy;
/** @type {AbortController | undefined} */
let running;
/** Mean ticks in each iteration so far. @type {number[]} */
let means = [];
let gamesPlayed = 0;
let shown = [0, 0, 0, 0];

/** @param {Settings} settings @param {AbortSignal} signal */
async function train(settings, signal) {
  policy ??= Policy.create(settings.hiddenSize, settings.seed);
  const learner = policy;
  await withSession(settings.games, settings, async (session) => {
    for (let done = 0; done < settings.iterations; done++) {
      const games = await play(session, learner, settings, signal, 0);
      learner.learn(games, { learningRate: settings.learningRate, discount: settings.discount });
      means.push(meanTicks(games));
      drawCurve(curve, means);
      const [first, latest] = [means[0], meanTicks(games)].map((mean) => mean.toFixed(1));
      byId("score").textContent = `Iteration ${means.length}: ${latest} ticks (at first ${first})`;
    }
  });
  return "Training has finished. Train goes on from here.";
}

/** Plays one game in real time, without learning. @param {Settings} settings @param {AbortSignal} signal */
async function test(settings, signal) {
  const player = /** @type {Policy} */ (policy);
  return withSession(1, settings, async (session) => {
    const stepMs = (1000 * settings.decisionPeriod) / session.ticksPerSecond;
    return `The test lasted ${meanTicks(await play(session, player, settings, signal, stepMs))} ticks.`;
  });
}

/**
 * @template T
 * @param {number} numAgents @param {Settings} settings @param {(session: Session) => Promise<T>} use
 */
async function withSession(numAgents, { decisionPeriod, steps }, use) {
  const session = await client.createSession("CartPole-v1", {
    numAgents,
    decisionPeriod,
    maxEpisodeTicks: steps * decisionPeriod,
    tickRewards: true,
  });
  try {
    return await use(session);
  } finally {
    await session.close();
  }
}

/**
 * @param {Session} session @param {Policy} player @param {Settings} settings
 * @param {AbortSignal} signal @param {number} stepMs The least time that a step takes.
 */
function play(session, player, { seed, steps }, signal, stepMs) {
  const began = performance.now();
  let drawnAt = began;
  // Agent i gets this seed plus i, and no game's seed comes twice.
  const firstSeed = seed * 2 ** 32 + gamesPlayed;
  gamesPlayed += session.numAgents;
  return playGames(session, player, {
    seed: firstSeed,
    signal,
    onStep(step, playing, observation) {
      // Drawing every step would take longer than playing it.
      if (playing === 0 || performance.now() - drawnAt >= DRAW_EVERY_MS) {
        drawnAt = performance.now();
        shown = observation;
        drawCart(cart, shown);
        showProgress("games", session.numAgents - playing, session.numAgents);
        showProgress("steps", step, steps);
      }
      const wait = began + step * stepMs - performance.now();
      return wait > 0 && new Promise((resolve) => setTimeout(resolve, wait));
    },
  });
}

/** @param {string} name @param {number} value @param {number} max */
function showProgress(name, value, max) {
  Object.assign(byId(`${name}-bar`), { max, value });
  byId(`${name}-count`).textContent = `${value} of ${max}`;
}

/** @param {Policy | undefined} next */
function replacePolicy(next) {
  policy?.dispose();
  policy = next;
  if (next) form.hiddenSize.value = next.hiddenSize;
  means = [];
  gamesPlayed = 0;
  byId("score").textContent = "";
  drawCurve(curve, means);
}

async function enableButtons() {
  const busy = Boolean(running);
  byId("settings").disabled = byId("train").disabled = busy;
  byId("stop").disabled = !busy;
  for (const id of ["test", "save", "forget"]) byId(id).disabled = busy || !policy;
  form.hiddenSize.disabled = Boolean(policy);
  byId("load").disabled = busy || !(await Policy.isSaved());
}

/**
 * @param {string} id @param {string} doing
 * @param {(settings: Settings, signal: AbortSignal) => Promise<string>} task
 */
function onClick(id, doing, task) {
  byId(id).addEventListener("click", async () => {
    if (!form.reportValidity()) return;
    const inputs = [...form.querySelectorAll("input")];
    const settings = Object.fromEntries(inputs.map((input) => [input.name, input.valueAsNumber]));
    running = new AbortController();
    byId("status").textContent = doing;
    await enableButtons();
    const status = await task(settings, running.signal).catch((error) =>
      error.name === "AbortError" ? "Stopped." : error.message,
    );
    running = undefined;
    await enableButtons();
    byId("status").textContent = status;
  });
}

onClick("train", "Training…", train);
onClick("test", "Testing…", test);
onClick("save", "Saving…", async () => {
  await policy?.save();
  return "The model is saved in this browser.";
});
onClick("load", "Loading…", async ({ seed }) => {
  replacePolicy(await Policy.load(seed));
  return "The saved model is loaded.";
});
onClick("forget", "", async () => {
  replacePolicy(undefined);
  return "Train starts a new model.";
});
byId("stop").addEventListener("click", () => running?.abort());
addEventListener("pagehide", () => client.close());
addEventListener("resize", () => {
  drawCart(cart, shown);
  drawCurve(curve, means);
});

drawCart(cart, shown);
drawCurve(curve, means);
await enableButtons();
