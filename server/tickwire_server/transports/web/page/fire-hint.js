/** @import { Outcome, Session, Tensor } from "/tickwire.js" */

const SERVED_BY_FIRE = /\b(Breakout|Tennis)(-|NoFrameskip|Deterministic)/;
// Two seconds: longer than the pauses that games make by themselves, such as after a point.
const STILL_TICKS = 120;

/** Tells a newcomer when a game is waiting for the Fire button. */
export class FireHint {
  #hasFire;
  #isServedByFire;
  #needsServe = true;
  #lives = 0;
  #stillTicks = 0;
  /** @type {Tensor["data"] | undefined} */
  #pixels;

  /** @param {Session} session */
  constructor({ envId, actionNames }) {
    this.#hasFire = actionNames.includes("FIRE");
    this.#isServedByFire = SERVED_BY_FIRE.test(envId);
  }

  get text() {
    if (!this.#hasFire) return "";
    if (this.#isServedByFire) return this.#needsServe ? "Fire (Space) serves the ball." : "";
    return this.#stillTicks >= STILL_TICKS ? "Nothing is moving. Try Fire (Space)." : "";
  }

  /** @param {string} actionName @param {Outcome} outcome @param {Tensor} picture */
  noteStep(actionName, { info }, { data }) {
    if (!this.#hasFire) return;
    const fired = actionName.includes("FIRE");
    this.#needsServe = info.lives[0] < this.#lives || (this.#needsServe && !fired);
    this.#lives = info.lives[0];
    const isStill = !fired && this.#pixels?.every((value, i) => value === data[i]);
    this.#stillTicks = isStill ? this.#stillTicks + info.ticks[0] : 0;
    this.#pixels = data;
  }
}
