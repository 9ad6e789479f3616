const [INK, GRID, CART, POLE] = ["#9ba8bd", "#323c4e", "#5aa9e6", "#ffb84d"];
const TRACK_METRES = 4.8;
const POLE_METRES = 1;

/** @param {HTMLCanvasElement} canvas @param {number[]} observation */
export function drawCart(canvas, [position, , angle]) {
  const { pen, width, height } = cleared(canvas);
  const scale = width / (TRACK_METRES + 0.6);
  const [x, y] = [width / 2 + position * scale, height - 0.35 * scale];
  line(pen, GRID, 2, [
    [0, y],
    [width, y],
  ]);
  pen.fillStyle = CART;
  pen.fillRect(x - 0.25 * scale, y - 0.12 * scale, 0.5 * scale, 0.24 * scale);
  const pole = POLE_METRES * scale;
  line(pen, POLE, 0.07 * scale, [
    [x, y],
    [x + pole * Math.sin(angle), y - pole * Math.cos(angle)],
  ]);
}

/** @param {HTMLCanvasElement} canvas @param {number[]} means Mean ticks in each iteration. */
export function drawCurve(canvas, means) {
  const { pen, width, height } = cleared(canvas);
  const top = Math.ceil(Math.max(1, ...means) / 100) * 100;
  const last = Math.max(10, means.length);
  const x = (/** @type {number} */ iteration) => 40 + ((iteration - 1) / (last - 1)) * (width - 54);
  const y = (/** @type {number} */ ticks) => height - 24 - (ticks / top) * (height - 34);
  pen.fillStyle = INK;
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "right";
  for (const ticks of [0, top / 2, top]) {
    line(pen, GRID, 1, [
      [x(1), y(ticks)],
      [x(last), y(ticks)],
    ]);
    pen.fillText(`${ticks}`, x(1) - 8, y(ticks) + 4);
  }
  pen.textAlign = "center";
  pen.fillText("1", x(1), height - 6);
  pen.fillText("iteration", x((1 + last) / 2), height - 6);
  pen.fillText(`${last}`, x(last), height - 6);

  const points = means.map((ticks, i) => [x(i + 1), y(ticks)]);
  line(pen, POLE, 2, points);
  pen.fillStyle = POLE;
  for (const [x, y] of points) pen.fillRect(x - 2, y - 2, 4, 4);
}

/** Clears a canvas, and fits its pixels to the screen's. @param {HTMLCanvasElement} canvas */
function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

/** @param {CanvasRenderingContext2D} pen @param {string} colour @param {number} width @param {number[][]} points */
function line(pen, colour, width, points) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}
