import { byId, counted, make, setText } from "./elements.js";

const SHOWN_TICKS = 60;
const SVG = "http://www.w3.org/2000/svg";

/**
 * @typedef {object} Decision
 * @property {number} tick When it was made.
 * @property {number} effectTick When its action takes effect, or would have.
 * @property {string} press The signs of its keys, if they differ from the last decision's.
 * @property {boolean} isCancelled
 * @property {SVGLineElement} line
 */

/**
 * Shows a game's latest ticks, with a line from each decision to the tick on which its action takes
 * effect. It follows the server's rule for delays.
 */
export class Strip {
  #repeats;
  #now = 0;
  #hasActed = false;
  #lastSigns = "";
  /** @type {Decision[]} */
  #decisions = [];

  /** @param {boolean} actsBetweenDecisions */
  constructor(actsBetweenDecisions) {
    this.#repeats = actsBetweenDecisions;
    for (const id of ["strip", "strip-lines", "last-press"]) byId(id).replaceChildren();
  }

  /** Marks the next tick as a decision. @param {number} delay @param {string} signs Of its keys. */
  decide(delay, signs) {
    const [tick, effectTick] = [this.#now, this.#now + delay];
    // An action cancels those that would take effect on its tick or later.
    for (const earlier of this.#decisions) {
      if (earlier.effectTick < effectTick) continue;
      earlier.isCancelled = true;
      earlier.line.remove();
    }
    const press = signs === this.#lastSigns ? "" : signs;
    this.#lastSigns = signs;

    const line = byId("strip-lines").appendChild(document.createElementNS(SVG, "line"));
    const ends = { x1: tick + 0.5, y1: 0, x2: effectTick + 0.5, y2: 1 };
    for (const [name, value] of Object.entries(ends)) line.setAttribute(name, `${value}`);
    line.classList.toggle("press", Boolean(press));
    this.#decisions.push({ tick, effectTick, press, isCancelled: false, line });
    if (press) {
      const when = delay ? `${counted(delay, "tick")} later` : "at once";
      setText(byId("last-press"), `${press} on tick ${tick.toLocaleString("en")} acts ${when}`);
    }
  }

  addTick() {
    const now = this.#now++;
    const made = this.#decisions.find(({ tick }) => tick === now);
    const acting = this.#decisions.find((each) => each.effectTick === now && !each.isCancelled);
    const between = this.#repeats && this.#hasActed ? "repeat" : "idle";
    this.#hasActed ||= Boolean(acting);

    const strip = byId("strip");
    const mark = strip.appendChild(make("i"));
    mark.className = (made ? "decide " : "") + (acting ? "effect" : between);
    if (made?.press) mark.append(Object.assign(make("b", made.press), { className: "pressed" }));
    if (acting?.press) mark.append(Object.assign(make("b", acting.press), { className: "acted" }));
    if (strip.childElementCount > SHOWN_TICKS) strip.firstElementChild?.remove();

    const oldest = this.#now - SHOWN_TICKS;
    byId("strip-lines").setAttribute("viewBox", `${oldest} 0 ${SHOWN_TICKS} 1`);
    while (this.#decisions[0]?.effectTick < oldest) this.#decisions.shift()?.line.remove();
  }
}
