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

/** Turns the keyboard and the on-screen pad into actions. */
export class Controls {
  #takesKeys;
  #onPress;
  /** The control that each key or pointer holds. @type {Map<string | number, string>} */
  #held = new Map();
  /** Pressed since the last decision, so that a short tap still counts. @type {Set<string>} */
  #tapped = new Set();
  /** When each control was last pressed, as a count of presses. @type {Map<string, number>} */
  #pressedAt = new Map();
  #presses = 0;
  /** @type {Map<string, HTMLElement>} */
  #buttons = new Map();
  /** The sets of controls that choose each action. @type {{ action: number, needs: string[] }[]} */
  #bindings = [];
  /** @type {{ action: number, needs: string[] }} */
  #last = { action: 0, needs: [] };
  #isPong = false;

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
      for (const source of this.#held.keys()) this.#hold(source, undefined);
    });
    this.#listenToPad(byId("pad"));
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
    this.#isPong = isPong;
    this.#last = { action: 0, needs: [] };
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
    this.#buttons = new Map(shown.map((entry) => [entry.control, makeButton(entry)]));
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
    return [...this.#held.values(), ...this.#tapped].some((control) => this.#uses(control));
  }

  forgetTaps() {
    this.#tapped.clear();
  }

  /**
   * The action that uses most of the pressed controls, and the signs on their buttons. Between
   * equals, such as Left and Right, the later press wins. If none fits, the last action repeats.
   */
  decide() {
    const pressed = new Set([...this.#held.values(), ...this.#tapped]);
    const recency = (/** @type {string[]} */ needs) =>
      needs.reduce((sum, control) => sum + (this.#pressedAt.get(control) ?? 0), 0);
    const [best] = this.#bindings
      .filter(({ needs }) => needs.every((control) => pressed.has(control)))
      .sort((a, b) => b.needs.length - a.needs.length || recency(b.needs) - recency(a.needs));
    this.#last = best ?? this.#last;
    this.forgetTaps();
    const signs = this.#last.needs.map(
      (control) => this.#buttons.get((this.#isPong && PONG[control]) || control)?.textContent,
    );
    return { action: this.#last.action, signs: signs.join("") };
  }

  /** @param {string} control */
  #uses(control) {
    return this.#bindings.some(({ needs }) => needs.includes(control));
  }

  /** A finger holds whichever button is under it, so it can slide between them. @param {HTMLElement} pad */
  #listenToPad(pad) {
    const follow = (/** @type {PointerEvent} */ { pointerId, clientX, clientY }) => {
      const under = document.elementFromPoint(clientX, clientY);
      if (under === pad) return; // It is in the gap between two buttons.
      const [control] = [...this.#buttons].find(([, button]) => button === under) ?? [];
      const before = this.#held.get(pointerId);
      // A button that the finger only crossed was not tapped.
      if (before && before !== control) this.#tapped.delete(before);
      this.#hold(pointerId, control);
    };
    pad.addEventListener("pointerdown", (event) => {
      pad.setPointerCapture(event.pointerId);
      follow(event);
    });
    pad.addEventListener("pointermove", (event) => {
      if (pad.hasPointerCapture(event.pointerId)) follow(event);
    });
    const release = (/** @type {PointerEvent} */ event) => this.#hold(event.pointerId, undefined);
    pad.addEventListener("pointerup", release);
    pad.addEventListener("pointercancel", release);
    // A long press would otherwise open a menu.
    pad.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  /** @param {KeyboardEvent} event @param {boolean} down */
  #onKey(event, down) {
    const control = event.code?.startsWith("Digit") ? event.code : KEYS[event.code];
    if (!control) return;
    const isOurs = this.#takesKeys(event);
    if (isOurs) event.preventDefault();
    this.#hold(event.code, down && isOurs ? control : undefined);
  }

  /**
   * @param {string | number} source A key's code or a pointer's id.
   * @param {string | undefined} control What it holds from now on, if anything.
   */
  #hold(source, control) {
    if (this.#held.get(source) === control) return;
    if (control) {
      this.#held.set(source, control);
      this.#tapped.add(control);
      this.#pressedAt.set(control, ++this.#presses);
    } else this.#held.delete(source);
    const held = new Set(this.#held.values());
    for (const [each, button] of this.#buttons) button.classList.toggle("held", held.has(each));
    if (control && this.#uses(control)) this.#onPress();
  }
}

/** @param {{ sign: string, name: string }} entry */
function makeButton({ sign, name }) {
  return Object.assign(make("button", sign), { ariaLabel: name, tabIndex: -1 });
}
