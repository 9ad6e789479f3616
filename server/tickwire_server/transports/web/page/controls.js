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
const SUFFIXES = ["", "2"];
/** With two people, the second has these keys. Its controls' names end in 2. @type {Record<string, string>} */
const SHARED_KEYS = {
  ...KEYS,
  Enter: "FIRE",
  KeyW: "UP2",
  KeyS: "DOWN2",
  KeyA: "LEFT2",
  KeyD: "RIGHT2",
  Space: "FIRE2",
};
const JOYSTICK = [
  { control: "LEFT", sign: "←", name: "Left", hint: "← or A: left" },
  { control: "UP", sign: "↑", name: "Up", hint: "↑ or W: up" },
  { control: "DOWN", sign: "↓", name: "Down", hint: "↓ or S: down" },
  { control: "RIGHT", sign: "→", name: "Right", hint: "→ or D: right" },
  { control: "FIRE", sign: "Fire", name: "Fire", hint: "Space: fire" },
];
const TWO_JOYSTICKS = [
  ["←", "↑", "↓", "→", "Enter"],
  ["A", "W", "S", "D", "Space"],
].map((signs, person) =>
  JOYSTICK.map(({ control, name }, i) => ({
    control: control + SUFFIXES[person],
    sign: signs[i],
    name: `${name}, ${person ? "second" : "first"} player`,
    hint: `${signs[i]}: ${name.toLowerCase()}`,
  })),
);
const DIGITS = 10;
/** Pong's paddle moves up for RIGHT and down for LEFT. @type {Record<string, string>} */
const PONG = { RIGHT: "UP", LEFT: "DOWN", RIGHT2: "UP2", LEFT2: "DOWN2" };
const PONGS = /\bPong(-|NoFrameskip|Deterministic)|^atari\/(fooz)?pong_/;

/** @typedef {{ action: number, needs: string[] }} Binding */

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
  /** For each person, the sets of controls that choose each action. @type {Binding[][]} */
  #bindings = [];
  /** Each person's latest choice. @type {Binding[]} */
  #last = [];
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
   * @param {string[]} players Those who share the keyboard, if there are several.
   */
  useActions(envId, actionNames, players) {
    const isPong = PONGS.test(envId);
    this.#bindings = SUFFIXES.slice(0, players.length || 1).map((suffix) =>
      actionNames.flatMap((name, action) => {
        const named = name.match(/UP|DOWN|LEFT|RIGHT|FIRE/g)?.map((control) => control + suffix);
        const needs = name === "NOOP" ? [] : (named ?? [`Digit${action}`]);
        const others = isPong ? [needs.map((control) => PONG[control] ?? control)] : [];
        return [needs, ...others].map((needs) => ({ action, needs }));
      }),
    );
    this.#isPong = isPong;
    this.#last = this.#bindings.map(() => ({ action: 0, needs: [] }));
    this.forgetTaps();

    const digits = actionNames.slice(0, DIGITS).map((name, digit) => ({
      control: `Digit${digit}`,
      sign: `${digit}`,
      name: `Action ${digit}`,
      hint: `${digit}: ${name === `${digit}` ? `action ${digit}` : name}`,
    }));
    const rows = (players.length ? TWO_JOYSTICKS : [[...JOYSTICK, ...digits]]).map((row) =>
      row.filter(({ control }) => this.#uses(control) && !(isPong && control in PONG)),
    );
    this.#buttons = new Map(rows.flat().map((entry) => [entry.control, makeButton(entry)]));
    byId("pad").replaceChildren(...this.#buttons.values());
    if (rows[1]) this.#buttons.get(rows[1][0].control)?.before(make("hr"));
    const lines = rows.map((row, i) => [
      ...players.slice(i, i + 1),
      ...row.map(({ hint }) => hint),
    ]);
    if (players.length > rows.length) lines.push(["The other players stand still"]);
    lines.at(-1)?.push("P: pause");
    const keys = lines
      .map((hints) => hints.map((hint) => hint.replaceAll(" ", "\u00a0")).join(" · "))
      .join("\n");
    const holds =
      ". The last key holds until you press another. If it is too quick, lower the speed.";
    setText(byId("keys"), keys + (this.canRest() ? "" : holds));
  }

  /** Whether the game has an action for when nothing is pressed. CartPole has none. */
  canRest() {
    return this.#bindings.flat().some(({ needs }) => needs.length === 0);
  }

  isAnyPressed() {
    return [...this.#held.values(), ...this.#tapped].some((control) => this.#uses(control));
  }

  forgetTaps() {
    this.#tapped.clear();
  }

  /**
   * Each person's action that uses most of the pressed controls, and the signs on their buttons.
   * Between equals, such as Left and Right, the later press wins. If none fits, the last repeats.
   */
  decide() {
    const pressed = new Set([...this.#held.values(), ...this.#tapped]);
    const recency = (/** @type {string[]} */ needs) =>
      needs.reduce((sum, control) => sum + (this.#pressedAt.get(control) ?? 0), 0);
    this.#last = this.#bindings.map((bindings, person) => {
      const [best] = bindings
        .filter(({ needs }) => needs.every((control) => pressed.has(control)))
        .sort((a, b) => b.needs.length - a.needs.length || recency(b.needs) - recency(a.needs));
      return best ?? this.#last[person];
    });
    this.forgetTaps();
    const signs = this.#last
      .flatMap(({ needs }) => needs)
      .map((control) => this.#buttons.get((this.#isPong && PONG[control]) || control)?.textContent);
    return { actions: this.#last.map(({ action }) => action), signs: signs.join("") };
  }

  /** @param {string} control */
  #uses(control) {
    return this.#bindings.flat().some(({ needs }) => needs.includes(control));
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
    const keys = this.#bindings.length > 1 ? SHARED_KEYS : KEYS;
    const control = event.code?.startsWith("Digit") ? event.code : keys[event.code];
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
