import { ServerFull, TickwireError } from "tickwire";
import { drawCart, drawCurve } from "./drawing.js";
import { meanTicks, playGames } from "./games.js";
import { Model } from "./model.js";
import { Policy } from "./policy.js";
import { client, withSession } from "./sessions.js";
import { checkSettings, readSettings, showSettings } from "./settings.js";
import { storedContent } from "./storage.js";

/** @import { Session } from "tickwire" */
/** @import { Settings } from "./settings.js" */

const DRAW_EVERY_MS = 35;
// Tests take their seeds from far above those that training reaches.
const FIRST_TEST_SEED = 2 ** 31;

const byId = (/** @type {string} */ id) =>
  /** @type {HTMLInputElement} */ (document.getElementById(id));
const form = document.forms[0];
const [cart, curve] = document.querySelectorAll("canvas");

/** A model that has learnt or was loaded; never a blank one. @type {Model | undefined} */
let model;
/** @type {AbortController | undefined} */
let running;
let tests = 0;
let shown = [0, 0, 0, 0];

/** @param {Settings} settings @param {AbortSignal} signal */
async function train(settings, signal) {
  const learner = model ?? new Model(Policy.create(settings.hiddenSize, settings.seed));
  const onLearnt = showProgress.bind(null, "learnt");
  const goal = learner.history.means.length + settings.iterations;
  await withSession(sessionOptions(settings.games, settings), signal, async (session) => {
    while (learner.history.means.length < goal) {
      const seeds = learner.nextSeeds(settings);
      const games = await play(session, learner.policy, seeds, settings.steps, signal, 0);
      await learner.learn(games, meanTicks(games), settings, { signal, onLearnt });
      model = learner;
      showCurve();
    }
  }).finally(() => learner === model || learner.policy.dispose());
  return "Training has finished. Train goes on from here.";
}

/** Plays one game in real time, without learning. @param {Settings} settings @param {AbortSignal} signal */
async function test(settings, signal) {
  const { policy } = /** @type {Model} */ (model);
  const offset = FIRST_TEST_SEED + tests++;
  const seeds = { seed: settings.seed * 2 ** 32 + offset, drawSeed: offset };
  return withSession(sessionOptions(1, settings), signal, async (session) => {
    const stepMs = (1000 * settings.decisionPeriod) / session.ticksPerSecond;
    const games = await play(session, policy, seeds, settings.steps, signal, stepMs);
    return `The test lasted ${meanTicks(games)} ticks.`;
  });
}

async function save() {
  const question = "This browser already has a saved model. Replace it with this one?";
  if (storedContent() && !model?.isSaved && !confirm(question)) return "Nothing was saved.";
  await model?.save();
  return "The model is saved in this browser.";
}

async function load() {
  if (!mayDiscard()) return "Nothing was loaded.";
  const loaded = await Model.load();
  replaceModel(loaded);
  showSettings({ ...loaded.history.settings, hiddenSize: loaded.policy.hiddenSize });
  return loaded.history.settings
    ? "The saved model is loaded, with its settings."
    : "The saved model is loaded. It has no settings, so check the decision period.";
}

async function startOver() {
  if (!mayDiscard()) return "The model is kept.";
  replaceModel(undefined);
  return "Train starts a new model.";
}

function hasUnsavedTraining() {
  return model !== undefined && !model.isSaved;
}

function mayDiscard() {
  return !hasUnsavedTraining() || confirm("This model's training is not saved. Discard it?");
}

/** @param {Model | undefined} next */
function replaceModel(next) {
  model?.policy.dispose();
  model = next;
  clearProgress();
  showCurve();
}

/** @param {number} numAgents @param {Settings} settings */
function sessionOptions(numAgents, { decisionPeriod, steps }) {
  return { numAgents, decisionPeriod, maxEpisodeTicks: steps * decisionPeriod, tickRewards: true };
}

/**
 * @param {Session} session @param {Policy} policy @param {{ seed: number, drawSeed: number }} seeds
 * @param {number} steps @param {AbortSignal} signal @param {number} stepMs The least time that a step takes.
 */
function play(session, policy, seeds, steps, signal, stepMs) {
  showProgress("games", 0, session.numAgents);
  showProgress("steps", 0, steps);
  showProgress("learnt", 0, 0);
  let drawnAt = performance.now();
  let due = drawnAt;
  return playGames(session, policy, {
    ...seeds,
    signal,
    async onStep(step, playing, observation) {
      // Drawing every step would take longer than playing it.
      if (playing === 0 || performance.now() - drawnAt >= DRAW_EVERY_MS) {
        drawnAt = performance.now();
        shown = observation;
        drawCart(cart, shown);
        showProgress("games", session.numAgents - playing, session.numAgents);
        showProgress("steps", step, steps);
      }
      // A late step is not made up for by rushing afterwards.
      due = Math.max(due + stepMs, performance.now());
      if (stepMs) await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
    },
  });
}

/** @param {string} name @param {number} value @param {number} max */
function showProgress(name, value, max) {
  Object.assign(byId(`${name}-bar`), { max: max || 1, value });
  byId(`${name}-count`).textContent = max ? `${value} of ${max}` : "";
}

function clearProgress() {
  for (const name of ["games", "steps", "learnt"]) showProgress(name, 0, 0);
  shown = [0, 0, 0, 0];
  drawCart(cart, shown);
}

function showCurve() {
  const means = model?.history.means ?? [];
  const [first, latest] = [means[0], means.at(-1)].map((mean) => mean?.toFixed(1));
  byId("score").textContent = first
    ? `Iteration ${means.length}: ${latest} ticks (at first ${first})`
    : "";
  drawCurve(curve, means);
}

function enableButtons() {
  const busy = Boolean(running);
  byId("settings").disabled = byId("train").disabled = busy;
  byId("stop").disabled = !busy;
  for (const id of ["test", "save", "forget"]) byId(id).disabled = busy || !model;
  form.hiddenSize.disabled = Boolean(model);
  form.seed.disabled = Boolean(model?.history.settings);
  byId("locked").hidden = !model;
  byId("load").disabled = busy || !storedContent();
}

/** An error in words for the person at the page. @param {Error} error */
function inWords(error) {
  if (error.name === "AbortError") return "Stopped.";
  if (error instanceof ServerFull) return "The server is full. Try later, or with fewer games.";
  if (error instanceof TickwireError) return `The server refused these games (${error.message}).`;
  return `That did not work: ${error.message}`;
}

/**
 * @param {string} id @param {string} doing
 * @param {(settings: Settings, signal: AbortSignal) => Promise<string>} task
 */
function onClick(id, doing, task) {
  byId(id).addEventListener("click", async () => {
    const problem = ["train", "test"].includes(id) && checkSettings();
    byId("status").textContent = problem || doing;
    if (problem) return;
    running = new AbortController();
    enableButtons();
    const status = await task(readSettings(), running.signal).catch(inWords);
    running = undefined;
    enableButtons();
    byId("status").textContent = status;
  });
}

onClick("train", "Training…", train);
onClick("test", "Testing…", test);
onClick("save", "Saving…", save);
onClick("load", "Loading…", load);
onClick("forget", "", startOver);
byId("stop").addEventListener("click", () => running?.abort());
addEventListener("beforeunload", (event) => hasUnsavedTraining() && event.preventDefault());
addEventListener("storage", enableButtons);
addEventListener("pagehide", () => client.close());
addEventListener("pageshow", () =>
  client.monitor((isReachable) => {
    byId("connection").hidden = isReachable;
  }),
);
addEventListener("resize", () => {
  drawCart(cart, shown);
  showCurve();
});

clearProgress();
showCurve();
enableButtons();
