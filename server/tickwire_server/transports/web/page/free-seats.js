/** @import { Client, SessionSummary } from "/tickwire.js" */

import { byId, make, sleep } from "./elements.js";
import { isOwnSession } from "./game.js";

const LIST_EVERY_MS = 1000;
const MOST_SHOWN = 6;

/** @typedef {{ envId: string, world: string, player: string }} FreeSeat */

/** Offers the free seats of the server's named worlds, and knows whom each world waits for. */
export class FreeSeats {
  isVisible = false;
  #onChoose;
  /** One seat of each world, by the world's name. @type {Map<string, SessionSummary>} */
  #worlds = new Map();
  #shown = "";

  /**
   * @param {Client} client @param {(seat: FreeSeat) => void} onChoose
   * @param {() => void} onNews Hears of each new listing.
   */
  constructor(client, onChoose, onNews) {
    this.#onChoose = onChoose;
    this.#follow(client, onNews);
  }

  /** The other players for whom a seat's world waits, in words. @param {FreeSeat} [own] */
  awaitedBy(own) {
    const awaited = (own && this.#worlds.get(own.world)?.seat?.awaited) ?? [];
    return awaited.filter((player) => player !== own?.player).join(" and ");
  }

  /** @param {Client} client @param {() => void} onNews */
  async #follow(client, onNews) {
    for (;;) {
      await sleep(LIST_EVERY_MS);
      if (!this.isVisible) continue;
      // The page reports a server's trouble elsewhere.
      const summaries = await client.listSessions().catch(() => []);
      this.#worlds = new Map(summaries.flatMap((s) => (s.seat ? [[s.seat.world, s]] : [])));
      const joined = summaries.find(({ name, seat }) => seat && isOwnSession(name))?.seat?.world;
      const free = [...this.#worlds].flatMap(([world, { envId, seat }]) =>
        world === joined ? [] : (seat?.free ?? []).map((player) => ({ envId, world, player })),
      );
      this.#offer(free.slice(0, MOST_SHOWN));
      onNews();
    }
  }

  /** @param {FreeSeat[]} seats */
  #offer(seats) {
    // Replacing a button in mid-click would lose the click.
    if (JSON.stringify(seats) === this.#shown) return;
    this.#shown = JSON.stringify(seats);
    const buttons = seats.map((seat) => {
      const text = `Join “${seat.world}” as ${seat.player} (${seat.envId})`;
      const button = Object.assign(make("button", text), { type: "button" });
      button.addEventListener("click", () => this.#onChoose(seat));
      return button;
    });
    byId("free-seats").replaceChildren("Waiting for a player:", ...buttons);
    byId("free-seats").hidden = seats.length === 0;
  }
}
