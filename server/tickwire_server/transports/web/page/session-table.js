/** @import { SessionSummary } from "/tickwire.js" */
import { byId, make, setText } from "./elements.js";
import { delayText, periodText } from "./option-text.js";
import { Rates } from "./rates.js";

// A client of the web port has no stream. When idle it sends a request every 10 seconds, so this
// allows for one that is lost or late.
const QUIET_SECONDS = 25;
const ENDED_SHOWN_MS = 60_000;
const MOST_ENDED_SHOWN = 10;

/**
 * @typedef {object} Entry
 * @property {SessionSummary} summary The latest that the server listed.
 * @property {HTMLTableRowElement} row
 * @property {Rates} rates
 * @property {boolean} usesStream Whether its client was last seen on a stream.
 * @property {number} [endedAt] When the server stopped listing it.
 */

/** The table of the server's sessions. One that ends stays in it for a minute, marked. */
export class SessionTable {
  #onChoose;
  #isOwnGame;
  /** @type {Map<string, Entry>} */
  #entries = new Map();

  /**
   * @param {(summary: SessionSummary) => void} onChoose
   * @param {(name: string) => boolean} isOwnGame Whether this page plays the session of that name.
   */
  constructor(onChoose, isOwnGame) {
    this.#onChoose = onChoose;
    this.#isOwnGame = isOwnGame;
  }

  /** @param {SessionSummary[]} summaries */
  update(summaries) {
    const listed = new Set(summaries.map((summary) => summary.watchId));
    for (const [watchId, entry] of this.#entries) {
      entry.endedAt = listed.has(watchId) ? undefined : (entry.endedAt ?? performance.now());
    }
    for (const summary of summaries) {
      const entry = this.#entries.get(summary.watchId) ?? this.#add(summary);
      const before = entry.summary;
      if (summary.attached) entry.usesStream = true;
      else if (!before.attached && summary.decisions > before.decisions) entry.usesStream = false;
      entry.summary = summary;
      entry.rates.add(summary);
    }
    this.#removeLongEnded();
    for (const entry of this.#entries.values()) this.#show(entry);
    byId("no-sessions").hidden = summaries.length > 0;
    byId("session-list").hidden = this.#entries.size === 0;
  }

  /** @param {string} watchId */
  highlight(watchId) {
    for (const [id, { row }] of this.#entries) row.ariaCurrent = String(id === watchId);
  }

  /** Why a listed session may be standing still, if that is known. @param {string} watchId */
  remark(watchId) {
    const entry = this.#entries.get(watchId);
    if (!entry || entry.endedAt || entry.summary.attached) return "";
    const { name, idleSeconds } = entry.summary;
    if (this.#isOwnGame(name)) return "your game";
    if (entry.usesStream) return "client disconnected";
    return idleSeconds < QUIET_SECONDS ? "" : `no request for ${duration(idleSeconds)}`;
  }

  /** @param {SessionSummary} summary */
  #add(summary) {
    const label = [summary.name, seatText(summary)].filter(Boolean).join(" · ");
    const row = make(
      "tr",
      make("td", make("button", summary.envId), make("small", label), " ", make("mark")),
      make("td", summary.numAgents.toLocaleString("en")),
      ...Array.from({ length: 5 }, () => make("td")),
    );
    for (const cell of [...row.cells].slice(-2)) cell.className = "optional";
    /** @type {Entry} */
    const entry = { summary, row, rates: new Rates(summary), usesStream: false };
    row.addEventListener("click", () => this.#onChoose(entry.summary));
    byId("sessions").append(row);
    this.#entries.set(summary.watchId, entry);
    return entry;
  }

  /** @param {Entry} entry */
  #show({ summary, row, rates, endedAt }) {
    const [first, , period, delay, decisions, ticks, age] = row.cells;
    row.classList.toggle("ended", Boolean(endedAt));
    const mark = /** @type {HTMLElement} */ (first.lastChild);
    setText(mark, endedAt ? "ended" : this.remark(summary.watchId));
    setText(period, periodText(summary));
    setText(delay, delayText(summary));
    setText(decisions, endedAt ? "–" : rates.text("decisions"));
    setText(ticks, endedAt ? "–" : rates.text("ticks"));
    setText(age, duration(summary.ageSeconds));
  }

  #removeLongEnded() {
    const newestFirst = [...this.#entries.values()]
      .filter(({ endedAt }) => endedAt)
      .sort((a, b) => Number(b.endedAt) - Number(a.endedAt));
    newestFirst.forEach(({ summary, row, endedAt }, i) => {
      if (i < MOST_ENDED_SHOWN && performance.now() - Number(endedAt) < ENDED_SHOWN_MS) return;
      row.remove();
      this.#entries.delete(summary.watchId);
    });
  }
}

/** Which seat a session holds, if any. @param {SessionSummary} summary */
export const seatText = ({ seat }) => (seat ? `${seat.player} in “${seat.world}”` : "");

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
