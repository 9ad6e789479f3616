import * as tf from "@tensorflow/tfjs-core";
import { loadLayersModel } from "@tensorflow/tfjs-layers";
import { Policy } from "./policy.js";

/** @import { Game } from "./games.js" */
/** @import { Moments } from "./policy.js" */
/** @typedef {Record<string, number>} Settings */
/**
 * @typedef {object} History
 * @property {number[]} means Mean ticks in each iteration.
 * @property {number} games How many games it has learnt from.
 * @property {number} draws How many times actions were drawn in them.
 * @property {Settings} [settings] Those of its last iteration.
 */

const SAVED = "localstorage://tickwire-cartpole";
// Version 1 is the network alone, with no metadata.
const VERSION = 2;

/**
 * A policy and the history of its training: all that decides how training goes on. Only a whole
 * iteration changes it, so tests, stops and lost connections leave the learning curve alone.
 */
export class Model {
  isSaved = false;

  /** @param {Policy} policy @param {History} history */
  constructor(policy, history = { means: [], games: 0, draws: 0 }) {
    this.policy = policy;
    this.history = history;
  }

  static async isAnySaved() {
    return SAVED in (await tf.io.listModels());
  }

  static async load() {
    const network = await loadLayersModel(SAVED);
    const metadata = /** @type {{ version?: number, moments?: Moments, history?: History }} */ (
      network.getUserDefinedMetadata() ?? {}
    );
    if ((metadata.version ?? 1) > VERSION) throw new Error("a newer page than this one saved it");
    const model = new Model(new Policy(network, metadata.moments), metadata.history);
    model.isSaved = true;
    return model;
  }

  get hasUnsavedTraining() {
    return !this.isSaved && this.history.means.length > 0;
  }

  async save() {
    const { network, moments } = this.policy;
    network.setUserDefinedMetadata({ version: VERSION, moments, history: this.history });
    await network.save(SAVED);
    this.isSaved = true;
  }

  /** The seeds of the next iteration. No game's seed comes twice. @param {Settings} settings */
  nextSeeds({ seed }) {
    return { seed: seed * 2 ** 32 + this.history.games, drawSeed: seed + this.history.draws };
  }

  /** @param {Game[]} games @param {number} meanTicks @param {Settings} settings */
  async learn(games, meanTicks, settings) {
    const { learningRate, discount } = settings;
    await this.policy.learn(games, { learningRate, discount });
    this.history = {
      means: [...this.history.means, meanTicks],
      games: this.history.games + games.length,
      draws: this.history.draws + Math.max(...games.map((game) => game.length)),
      settings,
    };
    this.isSaved = false;
  }
}
