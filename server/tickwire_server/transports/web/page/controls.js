import { byId, make, setText } from "./elements.js";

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
const JOYSTICK = [
  { control: "LEFT", sign: "←", name: "Left", hint: "← or A: left" },
  { control: "UP", sign: "↑", name: "Up", hint: "↑ or W: up" },
  { control: "DOWN", sign: "↓", name: "Down", hint: "↓ or S: down" },
  { control: "RIGHT", sign: "→", name: "Right", hint: "→ or D: right" },
  { control: "FIRE", sign: "Fire", name: "Fire", hint: "Space: fire" },
];
const DIGITS = 10;
/** Pong's paddle moves up for RIGHT and down for LEFT. @type {Record<string, string>} */
const PONG = { RIGHT: "UP", LEFT: "DOWN" };

/** Turns the keyboard and the on-screen pad into actions. The PlayView owns it. */
export class Controls {
  #takesKeys;
  #onPress;
  /** @type {Set<string>} */
  #held = new Set();
  /** A tap between two decisions counts at the second. @type {Set<string>} */
  #tapped = new Set();
  /** @type {Map<string, HTMLElement>} */
  #buttons = new Map();
  /** The sets of controls that choose each action. @type {{ action: number, needs: string[] }[]} */
  #bindings = [];
  #last = 0;

  /**
   * @param {(event: KeyboardEvent) => boolean} takesKeys Whether a key is the game's or the page's.
   * @param {() => void} onPress Hears each press of a control that this game uses.
   */
  constructor(takesKeys, onPress) {
    this.#takesKeys = takesKeys;
    this.#onPress = onPress;
    addEventListener("keydown", (event) => this.#onKey(event, true));
    addEventListener("keyup", (event) => this.#onKey(event, false));
    addEventListener("blur", () => {
      for (const control of this.#held) this.#set(control, false);
    });
  }

  /**
   * Actions are named by their controls, as in "UPFIRE". Others are on the digit keys.
   * @param {string} envId @param {string[]} actionNames
   */
  useActions(envId, actionNames) {
    const isPong = /\bPong(-|NoFrameskip|Deterministic)/.test(envId);
    this.#bindings = actionNames.flatMap((name, action) => {
      const needs =
        name === "NOOP" ? [] : (name.match(/UP|DOWN|LEFT|RIGHT|FIRE/g) ?? [`Digit${action}`]);
      const others = isPong ? [needs.map((control) => PONG[control] ?? control)] : [];
      return [needs, ...others].map((needs) => ({ action, needs }));
    });
    this.#last = 0;
    this.forgetTaps();

    const digits = actionNames.slice(0, DIGITS).map((name, digit) => ({
      control: `Digit${digit}`,
      sign: `${digit}`,
      name: `Action ${digit}`,
      hint: `${digit}: ${name === `${digit}` ? `action ${digit}` : name}`,
    }));
    const shown = [...JOYSTICK, ...digits].filter(
      ({ control }) => this.#uses(control) && !(isPong && control in PONG),
    );
    this.#buttons = new Map(shown.map((entry) => [entry.control, this.#makeButton(entry)]));
    byId("pad").replaceChildren(...this.#buttons.values());
    const hints = [...shown.map(({ hint }) => hint), "P: pause"];
    const keys = hints.map((hint) => hint.replaceAll(" ", "\u00a0")).join(" · ");
    const holds =
      ". The last key holds until you press another. If it is too quick, lower the speed.";
    setText(byId("keys"), keys + (this.canRest() ? "" : holds));
  }

  /** Whether the game has an action for when nothing is pressed. CartPole has none. */
  canRest() {
    return this.#bindings.some(({ needs }) => needs.length === 0);
  }

  isAnyPressed() {
    return [...this.#held, ...this.#tapped].some((control) => this.#uses(control));
  }

  forgetTaps() {
    this.#tapped.clear();
  }

  /** The action that uses most of what is pressed. If none fits, as in CartPole, the last one. */
  decide() {
    const isPressed = (/** @type {string} */ control) =>
      this.#held.has(control) || this.#tapped.has(control);
    let most = -1;
    for (const { action, needs } of this.#bindings) {
      if (needs.length > most && needs.every(isPressed)) {
        most = needs.length;
        this.#last = action;
      }
    }
    this.forgetTaps();
    return this.#last;
  }

  /** @param {string} control */
  #uses(control) {
    return this.#bindings.some(({ needs }) => needs.includes(control));
  }

  /** @param {{ control: string, sign: string, name: string }} entry */
  #makeButton({ control, sign, name }) {
    const button = Object.assign(make("button", sign), { ariaLabel: name, tabIndex: -1 });
    button.addEventListener("pointerdown", () => this.#set(control, true));
    for (const type of ["pointerup", "pointerleave", "pointercancel"]) {
      button.addEventListener(type, () => this.#set(control, false));
    }
    return button;
  }

  /** @param {KeyboardEvent} event @param {boolean} down */
  #onKey(event, down) {
    const control = event.code?.startsWith("Digit") ? event.code : KEYS[event.code];
    if (!control) return;
    const isOurs = this.#takesKeys(event);
    if (isOurs) event.preventDefault();
    this.#set(control, down && isOurs);
  }

  /** @param {string} control @param {boolean} down */
  #set(control, down) {
    if (down && !this.#held.has(control)) this.#tapped.add(control);
    if (down) this.#held.add(control);
    else this.#held.delete(control);
    this.#buttons.get(control)?.classList.toggle("held", down);
    if (down && this.#uses(control)) this.#onPress();
  }
}
