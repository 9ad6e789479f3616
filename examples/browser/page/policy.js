import "@tensorflow/tfjs-backend-cpu";
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops.js";
import { initializers, layers, sequential } from "@tensorflow/tfjs-layers";

/** @import { LayersModel } from "@tensorflow/tfjs-layers" */
/** @import { Game } from "./games.js" */

/** @typedef {{ name: string, values: number[], shape: number[] }[]} Moments */
/** @typedef {{ signal: AbortSignal, onLearnt: (steps: number, total: number) => void }} Progress */

// Roughly how far position, velocity, angle and angular velocity range in a game.
const RANGES = [1.2, 1, 0.1, 0.5];
export const OBSERVATION_SIZE = RANGES.length;
// The most hidden activations computed at once. It bounds memory, and how long the page is busy.
const SLICE_ACTIVATIONS = 2 ** 18;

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
   * Makes actions likelier in proportion to their normalised return. If it is aborted, the policy
   * is unchanged.
   * @param {Game[]} games
   * @param {{ learningRate: number, discount: number }} settings
   * @param {Progress} progress
   */
  async learn(games, { learningRate, discount }, progress) {
    const gradients = await this.#gradients(games, discount, progress);
    // Every update starts from the plain numbers, so a loaded policy learns exactly as it would have.
    const optimizer = tf.train.adam(learningRate);
    const before = this.moments.map(({ name, values, shape }) => ({
      name,
      tensor: tf.tensor(values, shape),
    }));
    if (before.length) await optimizer.setWeights(before);
    optimizer.applyGradients(gradients);
    tf.dispose(gradients.map(({ tensor }) => tensor));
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

  /**
   * The gradient of the loss, summed over slices of the steps. Between slices the page can draw and
   * hear Stop.
   * @param {Game[]} games @param {number} discount @param {Progress} progress
   */
  async #gradients(games, discount, { signal, onLearnt }) {
    signal.throwIfAborted();
    const steps = games.flat();
    const advantages = normalised(games.flatMap((game) => discountedReturns(game, discount)));
    const variables = this.network.trainableWeights.map(
      (weight) => /** @type {tf.Variable} */ (weight.read()),
    );
    const sums = variables.map(({ size }) => new Float32Array(size));
    const sliceSteps = Math.ceil(SLICE_ACTIVATIONS / this.hiddenSize);
    for (let start = 0; start < steps.length; start += sliceSteps) {
      const end = Math.min(start + sliceSteps, steps.length);
      tf.tidy(() => {
        const loss = () => this.#loss(steps.slice(start, end), advantages.subarray(start, end));
        const { grads } = tf.variableGrads(loss, variables);
        variables.forEach(({ name }, i) => {
          sums[i] = /** @type {Float32Array<ArrayBuffer>} */ (
            tf.add(sums[i], tf.mul(grads[name].flatten(), (end - start) / steps.length)).dataSync()
          );
        });
      });
      onLearnt(end, steps.length);
      await yieldToPage();
      signal.throwIfAborted();
    }
    return variables.map(({ name, shape }, i) => ({ name, tensor: tf.tensor(sums[i], shape) }));
  }

  /** @param {Game} steps @param {Float32Array} advantages */
  #loss(steps, advantages) {
    const observations = Float32Array.from(steps.flatMap((step) => step.observation));
    const signs = steps.map((step) => 2 * step.action - 1);
    // Minus the log of the chance of the action taken.
    const surprises = tf.softplus(tf.neg(tf.mul(this.#logits(observations), signs)));
    return /** @type {tf.Scalar} */ (tf.mean(tf.mul(surprises, advantages)));
  }

  /** @param {Float32Array} observations */
  #logits(observations) {
    const batch = tf.div(tf.reshape(observations, [-1, OBSERVATION_SIZE]), RANGES);
    return tf.reshape(/** @type {tf.Tensor} */ (this.network.apply(batch)), [-1]);
  }
}

/** Unlike a timer, a message is not delayed while the tab is in the background. */
function yieldToPage() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Shifts and scales the values to a mean of 0 and a deviation of 1. @param {number[]} values */
function normalised(values) {
  return tf.tidy(() => {
    const { mean, variance } = tf.moments(values);
    const scaled = tf.div(tf.sub(values, mean), tf.add(tf.sqrt(variance), 1e-8));
    return /** @type {Float32Array} */ (scaled.dataSync());
  });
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
