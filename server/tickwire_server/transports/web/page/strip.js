import { byId, make } from "./elements.js";

const SHOWN_TICKS = 60;

/**
 * Shows, tick by tick, when a game's player decides and when each action takes effect. It follows
 * the server's rule for delays. Each Game owns one.
 */
export class Strip {
  #repeats;
  #now = 0;
  #decides = false;
  #hasActed = false;
  /** The ticks on which waiting actions take effect. @type {number[]} */
  #due = [];

  /** @param {boolean} actsBetweenDecisions */
  constructor(actsBetweenDecisions) {
    this.#repeats = actsBetweenDecisions;
    byId("strip").replaceChildren();
  }

  /** Marks the next tick as a decision. @param {number} delay */
  decide(delay) {
    const start = this.#now + delay;
    // An action cancels those that would take effect with it or after it.
    this.#due = [...this.#due.filter((tick) => tick >= this.#now && tick < start), start];
    this.#decides = true;
  }

  addTick() {
    const takesEffect = this.#due.includes(this.#now++);
    const between = this.#repeats && this.#hasActed ? "repeat" : "idle";
    const strip = byId("strip");
    const tick = strip.appendChild(make("i"));
    tick.className = (this.#decides ? "decide " : "") + (takesEffect ? "effect" : between);
    if (strip.childElementCount > SHOWN_TICKS) strip.firstElementChild?.remove();
    this.#hasActed ||= takesEffect;
    this.#decides = false;
  }
}
