/** @import { Client, Options } from "/tickwire.js" */
import { byId, inputById, make } from "./elements.js";

const MOST_MATCHES = 6;

/** The box in which a game is named, and the matches that it offers. */
export class Chooser {
  box = inputById("game");
  #client;
  #onChoose;
  /** @type {Map<string, Options> | undefined} */
  #catalogue;

  /** @param {Client} client @param {(text: string) => void} onChoose */
  constructor(client, onChoose) {
    this.#client = client;
    this.#onChoose = onChoose;
    byId("chooser").addEventListener("submit", (event) => {
      event.preventDefault();
      onChoose(this.box.value);
    });
    this.box.addEventListener("focus", () => this.box.select());
    this.box.addEventListener("input", (event) => {
      const wasPicked = (event.inputType ?? "insertReplacementText") === "insertReplacementText";
      if (wasPicked) onChoose(this.box.value);
    });
  }

  /**
   * The game that `text` names: by its id, by its name alone, or as the only match. Other matches
   * are offered as buttons, and without a clear choice there are only those.
   * @param {string} text
   */
  async find(text) {
    const catalogue = await this.#load();
    const wanted = plain(text);
    const isId = catalogue.has(text.trim());
    const matches = isId
      ? [text.trim()]
      : [...catalogue.keys()].filter((id) => wanted && plain(id).includes(wanted));
    matches.sort((a, b) => version(b) - version(a) || a.length - b.length);
    const named = matches.find((id) =>
      [id, id.replace(/^ALE\/|-v\d+$/g, "")].map(plain).includes(wanted),
    );
    const envId = matches.length === 1 ? matches[0] : named;
    const others = matches.filter((id) => id !== envId);
    this.#offer(envId ? "Other matches:" : "Choose one:", others);
    if (matches.length === 0) {
      throw new Error("No game has that name. Try part of a name, such as Pong.");
    }
    return envId && { envId, defaults: catalogue.get(envId) ?? {} };
  }

  async #load() {
    if (!this.#catalogue) {
      this.#catalogue = await this.#client.listEnvironments();
      byId("games").replaceChildren(...[...this.#catalogue.keys()].map((id) => make("option", id)));
    }
    return this.#catalogue;
  }

  /** @param {string} heading @param {string[]} ids */
  #offer(heading, ids) {
    const buttons = ids.slice(0, MOST_MATCHES).map((id) => {
      const button = Object.assign(make("button", id), { type: "button" });
      button.addEventListener("click", () => this.#onChoose(id));
      return button;
    });
    const more = ids.length > MOST_MATCHES ? [`and ${ids.length - MOST_MATCHES} more`] : [];
    byId("matches").replaceChildren(heading, ...buttons, ...more);
    byId("matches").hidden = ids.length === 0;
  }
}

/** Without case, spaces or punctuation, so that "ms. pac-man" finds MsPacman. @param {string} text */
const plain = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** @param {string} id */
const version = (id) => Number(id.match(/-v(\d+)$/)?.[1] ?? 0);
