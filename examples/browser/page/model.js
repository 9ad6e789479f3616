import { Policy } from "./policy.js";
import { loadNetwork, saveNetwork, storedContent } from "./storage.js";

/** @import { Game } from "./games.js" */
/** @import { Moments, Progress } from "./policy.js" */
/** @import { Settings } from "./settings.js" */
/**
 * @typedef {object} History
 * @property {number[]} means Mean ticks in each iteration.
 * @property {number} games How many games it has learnt from.
 * @property {number} draws How many times actions were drawn in them.
 * @property {Settings} [settings] Those of its last iteration.
 */

// Version 1 is the network alone, with no metadata.
const VERSION = 2;

/**
 * A policy and the history of its training: all that decides how training goes on. Only a whole
 * iteration changes it, so tests, stops and lost connections leave the learning curve alone.
 */
export class Model {
  /** What storage held when this model was last saved or loaded, unless it has learnt since. */
  #savedAs = "";

  /** @param {Policy} policy @param {History} history */
  constructor(policy, history = { means: [], games: 0, draws: 0 }) {
    this.policy = policy;
    this.history = history;
  }

  static async load() {
    const content = storedContent();
    if (!content) throw new Error("this browser has no saved model.");
    const network = await loadNetwork();
    const metadata = /** @type {{ version?: number, moments?: Moments, history?: History }} */ (
      network.getUserDefinedMetadata() ?? {}
    );
    if ((metadata.version ?? 1) > VERSION) throw new Error("a newer page than this one saved it.");
    const model = new Model(new Policy(network, metadata.moments), metadata.history);
    model.#savedAs = content;
    return model;
  }

  /** Whether storage holds this model now. Another tab may have saved over it. */
  get isSaved() {
    return this.#savedAs !== "" && this.#savedAs === storedContent();
  }

  async save() {
    const { network, moments } = this.policy;
    network.setUserDefinedMetadata({ version: VERSION, moments, history: this.history });
    await saveNetwork(network);
    this.#savedAs = storedContent();
  }

  /** The seeds of the next iteration. No game's seed comes twice. @param {Settings} settings */
  nextSeeds({ seed }) {
    return { seed: seed * 2 ** 32 + this.history.games, drawSeed: seed + this.history.draws };
  }

  /**
   * @param {Game[]} games @param {number} meanTicks @param {Settings} settings
   * @param {Progress} progress
   */
  async learn(games, meanTicks, settings, progress) {
    const { learningRate, discount } = settings;
    await this.policy.learn(games, { learningRate, discount }, progress);
    this.history = {
      means: [...this.history.means, meanTicks],
      games: this.history.games + games.length,
      draws: this.history.draws + Math.max(...games.map((game) => game.length)),
      settings,
    };
    this.#savedAs = "";
  }
}
