/** @import { Tensor } from "/tickwire.js" */
import { make } from "./elements.js";

const MOST_FRAMES = 8;
const MOST_NUMBERS = 12;
const RAM_BYTES = 128;

/**
 * Draws the first agent's picture.
 * @param {HTMLCanvasElement} canvas
 * @param {Tensor} images
 */
export function drawPicture(canvas, { data, shape }) {
  drawPixels(canvas, /** @type {Uint8Array} */ (data), shape.slice(1));
  // Sharp pixels suit a picture that is enlarged; in one that is shrunk they lose thin lines.
  canvas.style.imageRendering = canvas.width > canvas.clientWidth ? "auto" : "";
}

/**
 * Draws the frames of the first agent's observation, oldest first.
 * @param {HTMLElement} container
 * @param {Tensor} observations
 * @param {number | null | undefined} stack The option of that name.
 */
export function drawStack(container, { data, shape, dtype }, stack) {
  const depth = stack || 1;
  const size = data.length / shape[0] / depth;
  let frameShape = shape.slice(stack ? 2 : 1);
  if (dtype === "uint8" && size === RAM_BYTES && frameShape.length === 1) frameShape = [8, 16];
  const isPicture = dtype === "uint8" && frameShape.length > 1;

  const shown = Math.min(depth, MOST_FRAMES);
  const tag = isPicture ? "canvas" : "pre";
  if (container.querySelectorAll(tag).length !== shown) {
    const figures = Array.from({ length: shown }, (_, i) => {
      const age = shown - 1 - i;
      return make("figure", make(tag), make("figcaption", age ? `−${age}` : "newest"));
    });
    container.replaceChildren(...figures);
  }
  container.querySelectorAll(tag).forEach((element, i) => {
    const start = (depth - shown + i) * size;
    const frame = data.subarray(start, start + size);
    if (element instanceof HTMLCanvasElement) {
      drawPixels(element, /** @type {Uint8Array} */ (frame), frameShape);
    } else {
      const numbers = [...frame.subarray(0, MOST_NUMBERS)].map((x) => Number(x).toFixed(3));
      element.textContent = numbers.join("\n") + (size > MOST_NUMBERS ? "\n…" : "");
    }
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Uint8Array} pixels
 * @param {number[]} shape Rows, columns and, for colour, channels.
 */
function drawPixels(canvas, pixels, [rows, columns, channels = 1]) {
  const image = new ImageData(columns, rows);
  const rgba = image.data;
  const next = channels >= 3 ? 1 : 0;
  for (let from = 0, to = 0; to < rgba.length; from += channels, to += 4) {
    rgba[to] = pixels[from];
    rgba[to + 1] = pixels[from + next];
    rgba[to + 2] = pixels[from + 2 * next];
    rgba[to + 3] = 255;
  }
  if (canvas.width !== columns) canvas.width = columns;
  if (canvas.height !== rows) canvas.height = rows;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
