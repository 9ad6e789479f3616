import "@tensorflow/tfjs-backend-cpu";
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops.js";
import { initializers, layers, sequential } from "@tensorflow/tfjs-layers";

/** @import { LayersModel } from "@tensorflow/tfjs-layers" */
/** @import { Game } from "./games.js" */

/** @typedef {{ name: string, values: number[], shape: number[] }[]} Moments */

// Roughly how far position, velocity, angle and angular velocity range in a game.
const RANGES = [1.2, 1, 0.1, 0.5];
export const OBSERVATION_SIZE = RANGES.length;

/** A small network that gives the log-odds of pushing right, and learns by REINFORCE. */
export class Policy {
  /**
   * @param {LayersModel} network
   * @param {Moments} moments Adam's state, as plain numbers so that it can be saved.
   */
  constructor(network, moments = []) {
    this.network = network;
    this.moments = moments;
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
    return new Policy(sequential({ layers: [hidden, output] }));
  }

  get hiddenSize() {
    return Number(this.network.layers[0].getConfig().units);
  }

  /** Draws an action for each observation. @param {Float32Array} observations @param {number} seed */
  act(observations, seed) {
    return tf.tidy(() => {
      const chances = tf.sigmoid(this.#logits(observations));
      const draws = tf.randomUniform(chances.shape, 0, 1, "float32", seed);
      return Array.from(tf.less(draws, chances).dataSync());
    });
  }

  /**
   * Makes actions likelier in proportion to their normalised return.
   * @param {Game[]} games
   * @param {{ learningRate: number, discount: number }} settings
   */
  async learn(games, { learningRate, discount }) {
    // Every update starts from the plain numbers, so a loaded policy learns exactly as it would have.
    const optimizer = tf.train.adam(learningRate);
    const before = this.moments.map(({ name, values, shape }) => ({
      name,
      tensor: tf.tensor(values, shape),
    }));
    if (before.length) await optimizer.setWeights(before);
    const steps = games.flat();
    const observations = Float32Array.from(steps.flatMap((step) => step.observation));
    const actions = steps.map((step) => step.action);
    const returns = games.flatMap((game) => discountedReturns(game, discount));
    const loss = () => {
      const { mean, variance } = tf.moments(returns);
      const advantages = tf.div(tf.sub(returns, mean), tf.add(tf.sqrt(variance), 1e-8));
      const signs = tf.sub(tf.mul(actions, 2), 1);
      // Minus the log of the chance of the action taken.
      const surprises = tf.softplus(tf.neg(tf.mul(this.#logits(observations), signs)));
      return /** @type {tf.Scalar} */ (tf.mean(tf.mul(surprises, advantages)));
    };
    const variables = this.network.trainableWeights.map((weight) => weight.read());
    optimizer.minimize(loss, false, /** @type {tf.Variable[]} */ (variables));
    const after = await optimizer.getWeights();
    this.moments = after.map(({ name, tensor }) => ({
      name,
      values: [...tensor.dataSync()],
      shape: tensor.shape,
    }));
    optimizer.dispose();
    tf.dispose([...before, after[0]].map(({ tensor }) => tensor));
  }

  dispose() {
    this.network.dispose();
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
