/** @import { SessionSummary } from "/tickwire.js" */
/** @import { FreeSeat } from "./free-seats.js" */
import { byId, make, numberText, setText } from "./elements.js";
import { delayText, periodText } from "./option-text.js";

/** The players of the watched agent's world: the seats of a named world, or agents of one batch. */
export class PlayerTable {
  #onWatch;
  #onTake;
  /** What a click on each row does. @type {(() => void)[]} */
  #clicks = [];

  /**
   * @param {(summary: SessionSummary, agent: number) => void} onWatch
   * @param {(seat: FreeSeat) => void} onTake
   */
  constructor(onWatch, onTake) {
    this.#onWatch = onWatch;
    this.#onTake = onTake;
  }

  /** @param {SessionSummary} watched @param {number} agent @param {SessionSummary[]} listed */
  show(watched, agent, listed) {
    const { players, seat } = watched;
    byId("watched-world").hidden = players.length === 0;
    byId("watched-world").classList.toggle("named", Boolean(seat));
    const number = Math.floor(agent / (players.length || 1));
    setText(byId("world-title"), `The players of world ${seat ? `“${seat.world}”` : number}`);
    const body = /** @type {HTMLTableSectionElement} */ (byId("players"));
    if (body.rows.length !== players.length) {
      body.replaceChildren(...players.map((_, i) => this.#newRow(i)));
    }
    players.forEach((player, i) => {
      const own = number * players.length + i;
      const { name, cells, isWatched, click } = seat
        ? this.#seat(watched, player, listed)
        : this.#agent(watched, own, own === agent);
      const [first, ...others] = body.rows[i].cells;
      const texts = [player, name, ...cells];
      for (const [at, element] of [...first.children, ...others].entries()) {
        setText(/** @type {HTMLElement} */ (element), texts[at] ?? "");
      }
      body.rows[i].ariaCurrent = String(isWatched);
      this.#clicks[i] = click;
    });
  }

  /** @param {SessionSummary} watched @param {string} player @param {SessionSummary[]} listed */
  #seat({ envId, watchId, seat: watchedSeat }, player, listed) {
    const world = watchedSeat?.world ?? "";
    const summary = listed.find(({ seat }) => seat?.world === world && seat.player === player);
    if (!summary?.seat) {
      const click = () => this.#onTake({ envId, world, player });
      return { name: "click to play", cells: ["–", "–", "–", "free"], isWatched: false, click };
    }
    const { awaited, score } = summary.seat;
    const now = awaited.includes(player) ? "awaited" : "ready";
    return {
      name: summary.name,
      cells: [periodText(summary), delayText(summary), numberText(score), now],
      isWatched: summary.watchId === watchId,
      click: () => this.#onWatch(summary, 0),
    };
  }

  /** @param {SessionSummary} summary @param {number} agent @param {boolean} isWatched */
  #agent(summary, agent, isWatched) {
    const cells = [periodText(summary, agent), delayText(summary, agent)];
    return { name: `agent ${agent}`, cells, isWatched, click: () => this.#onWatch(summary, agent) };
  }

  /** @param {number} index */
  #newRow(index) {
    const cells = Array.from({ length: 4 }, () => make("td"));
    for (const cell of cells.slice(-2)) cell.className = "of-seat";
    const row = make("tr", make("td", make("button"), make("small")), ...cells);
    row.addEventListener("click", () => this.#clicks[index]());
    return row;
  }
}
