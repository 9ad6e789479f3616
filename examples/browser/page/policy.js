import "@tensorflow/tfjs-backend-cpu";
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops.js";
import { initializers, layers, loadLayersModel, sequential } from "@tensorflow/tfjs-layers";

/** @import { LayersModel } from "@tensorflow/tfjs-layers" */
/** @import { Game } from "./games.js" */

const SAVED = "localstorage://tickwire-cartpole";
// Roughly how far position, velocity, angle and angular velocity range in a game.
const RANGES = [1.2, 1, 0.1, 0.5];
export const OBSERVATION_SIZE = RANGES.length;

/** A small network that gives the log-odds of pushing right, and learns by REINFORCE. */
export class Policy {
  /** @param {LayersModel} network @param {number} seed */
  constructor(network, seed) {
    this.network = network;
    this.nextSeed = seed;
  }

  /** @param {number} hiddenSize @param {number} seed */
  static create(hiddenSize, seed) {
    const hidden = layers.dense({
      inputShape: [OBSERVATION_SIZE],
      units: hiddenSize,
      activation: "tanh",
      kernelInitializer: initializers.glorotNormal({ seed }),
    });
    // Zeros make the first policy a coin toss.
    const output = layers.dense({ units: 1, kernelInitializer: "zeros" });
    return new Policy(sequential({ layers: [hidden, output] }), seed);
  }

  static async isSaved() {
    return SAVED in (await tf.io.listModels());
  }

  /** @param {number} seed */
  static async load(seed) {
    return new Policy(await loadLayersModel(SAVED), seed);
  }

  async save() {
    await this.network.save(SAVED);
  }

  get hiddenSize() {
    return Number(this.network.layers[0].getConfig().units);
  }

  /** Draws an action for each observation. @param {Float32Array} observations */
  act(observations) {
    return tf.tidy(() => {
      const chances = tf.sigmoid(this.#logits(observations));
      const draws = tf.randomUniform(chances.shape, 0, 1, "float32", ++this.nextSeed);
      return Array.from(tf.less(draws, chances).dataSync());
    });
  }

  /**
   * Makes actions likelier in proportion to their normalised return.
   * @param {Game[]} games
   * @param {{ learningRate: number, discount: number }} settings
   */
  learn(games, { learningRate, discount }) {
    if (!this.optimizer || learningRate !== this.learningRate) {
      this.optimizer?.dispose();
      this.optimizer = tf.train.adam(learningRate);
      this.learningRate = learningRate;
    }
    const steps = games.flat();
    const observations = Float32Array.from(steps.flatMap((step) => step.observation));
    const actions = steps.map((step) => step.action);
    const returns = games.flatMap((game) => discountedReturns(game, discount));
    this.optimizer.minimize(() => {
      const { mean, variance } = tf.moments(returns);
      const advantages = tf.div(tf.sub(returns, mean), tf.add(tf.sqrt(variance), 1e-8));
      const signs = tf.sub(tf.mul(actions, 2), 1);
      // Minus the log of the chance of the action taken.
      const surprises = tf.softplus(tf.neg(tf.mul(this.#logits(observations), signs)));
      return tf.mean(tf.mul(surprises, advantages));
    });
  }

  dispose() {
    this.network.dispose();
    this.optimizer?.dispose();
  }

  /** @param {Float32Array} observations */
  #logits(observations) {
    const batch = tf.div(tf.reshape(observations, [-1, OBSERVATION_SIZE]), RANGES);
    return tf.reshape(/** @type {tf.Tensor} */ (this.network.apply(batch)), [-1]);
  }
}

/**
 * The discount is per tick, so that it means the same at every decision period.
 * @param {Game} game
 * @param {number} discount
 */
function discountedReturns(game, discount) {
  const returns = new Array(game.length);
  let later = 0;
  for (let i = game.length - 1; i >= 0; i--) {
    later = game[i].tickRewards.reduceRight((sum, reward) => reward + discount * sum, later);
    returns[i] = later;
  }
  return returns;
}
