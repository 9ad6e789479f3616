import { byId } from "./elements.js";

/** By position on the keyboard, so that WASD works in any layout. @type {Record<string, string>} */
const KEYS = {
  ArrowUp: "UP",
  ArrowDown: "DOWN",
  ArrowLeft: "LEFT",
  ArrowRight: "RIGHT",
  KeyW: "UP",
  KeyS: "DOWN",
  KeyA: "LEFT",
  KeyD: "RIGHT",
  Space: "FIRE",
};

/** Turns the keyboard and the on-screen pad into actions. */
export class Controls {
  /** Keys are left to the page while this is off. */
  enabled = false;
  /** @type {Set<string>} */
  #held = new Set();
  /** A tap between two decisions counts at the second. @type {Set<string>} */
  #tapped = new Set();
  #buttons = [...byId("pad").querySelectorAll("button")];
  /** The controls that each action needs. @type {string[][]} */
  #needs = [];
  #last = 0;

  constructor() {
    addEventListener("keydown", (event) => this.#onKey(event, true));
    addEventListener("keyup", (event) => this.#onKey(event, false));
    addEventListener("blur", () => {
      for (const control of this.#held) this.#set(control, false);
    });
    for (const button of this.#buttons) {
      const control = button.dataset.control ?? "";
      button.addEventListener("pointerdown", () => this.#set(control, this.enabled));
      for (const type of ["pointerup", "pointerleave", "pointercancel"]) {
        button.addEventListener(type, () => this.#set(control, false));
      }
    }
  }

  /**
   * Actions are named by their controls, as in "UPFIRE". Others are on the digit keys.
   * @param {string[]} actionNames
   */
  useActions(actionNames) {
    this.#needs = actionNames.map((name, action) =>
      name === "NOOP" ? [] : (name.match(/UP|DOWN|LEFT|RIGHT|FIRE/g) ?? [`Digit${action}`]),
    );
    this.#last = 0;
    this.#tapped.clear();
    for (const button of this.#buttons) {
      button.disabled = !this.#needs.flat().includes(button.dataset.control ?? "");
    }
  }

  /** The action that uses most of what is pressed. If none fits, as in CartPole, the last one. */
  decide() {
    const isPressed = (/** @type {string} */ control) =>
      this.#held.has(control) || this.#tapped.has(control);
    let most = -1;
    this.#needs.forEach((controls, action) => {
      if (controls.length > most && controls.every(isPressed)) {
        most = controls.length;
        this.#last = action;
      }
    });
    this.#tapped.clear();
    return this.#last;
  }

  /** @param {KeyboardEvent} event @param {boolean} down */
  #onKey(event, down) {
    const control = event.code.startsWith("Digit") ? event.code : KEYS[event.code];
    if (!control) return;
    const isOurs = this.enabled && !(event.ctrlKey || event.metaKey || event.altKey);
    if (isOurs) event.preventDefault();
    this.#set(control, down && isOurs);
  }

  /** @param {string} control @param {boolean} down */
  #set(control, down) {
    if (down && !this.#held.has(control)) this.#tapped.add(control);
    if (down) this.#held.add(control);
    else this.#held.delete(control);
    this.#buttons
      .find((button) => button.dataset.control === control)
      ?.classList.toggle("held", down);
  }
}
