// Keeps one network in the browser's localStorage, in TensorFlow.js's own format.
import { loadLayersModel } from "@tensorflow/tfjs-layers";

/** @import { LayersModel } from "@tensorflow/tfjs-layers" */

const NAME = "tickwire-cartpole";
const PARTS = ["info", "model_topology", "weight_specs", "weight_data", "model_metadata"];
const keyOf = (/** @type {string} */ part) => `tensorflowjs_models/${NAME}/${part}`;

/** What is stored now, as text to compare, or "" if nothing is. Other tabs can change it. */
export function storedContent() {
  try {
    // "info" is left out because it holds the date of saving.
    return PARTS.slice(1)
      .map((part) => localStorage.getItem(keyOf(part)) ?? "")
      .join("");
  } catch {
    return ""; // The browser's settings forbid storage.
  }
}

export function loadNetwork() {
  return loadLayersModel(`localstorage://${NAME}`);
}

/** Replaces the stored network, or fails and leaves it as it was. @param {LayersModel} network */
export async function saveNetwork(network) {
  const before = PARTS.map((part) => [keyOf(part), localStorage.getItem(keyOf(part))]);
  try {
    await network.save(`localstorage://${NAME}`);
  } catch (cause) {
    // When a write fails, TensorFlow.js deletes the old network too.
    for (const [key, value] of before) if (key && value) localStorage.setItem(key, value);
    const message = "this browser's storage is full. What was saved before is unchanged.";
    throw new Error(message, { cause });
  }
}
