/** @import { Options, SessionSummary } from "/tickwire.js" */
import { byId, make, setText } from "./elements.js";

// A client with no stream shows itself only by its requests.
const SILENT_SECONDS = 5;

/** @typedef {{ summary: SessionSummary, row: HTMLTableRowElement, wasAttached: boolean }} Entry */

/** The table of the server's sessions. The WatchView owns it. */
export class SessionTable {
  #onChoose;
  /** @type {Map<string, Entry>} */
  #entries = new Map();

  /** @param {(summary: SessionSummary) => void} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /** @param {SessionSummary[]} summaries */
  update(summaries) {
    const listed = new Set(summaries.map((summary) => summary.watchId));
    for (const [watchId, { row }] of this.#entries) {
      if (listed.has(watchId)) continue;
      row.remove();
      this.#entries.delete(watchId);
    }
    for (const summary of summaries) {
      const entry = this.#entries.get(summary.watchId) ?? this.#add(summary);
      const before = entry.summary;
      entry.summary = summary;
      entry.wasAttached ||= summary.attached;
      const [first, , period, decisions, ticks, age] = entry.row.cells;
      setText(/** @type {HTMLElement} */ (first.lastChild), this.absence(summary.watchId));
      setText(period, periodText(summary.options));
      setText(decisions, rate("decisions", summary, before));
      setText(ticks, rate("ticks", summary, before));
      setText(age, duration(summary.ageSeconds));
    }
    byId("no-sessions").hidden = summaries.length > 0;
    byId("session-list").hidden = summaries.length === 0;
  }

  /** @param {string} watchId */
  highlight(watchId) {
    for (const [id, { row }] of this.#entries) row.ariaCurrent = String(id === watchId);
  }

  /** What is known of a client that seems to have vanished, or nothing. @param {string} watchId */
  absence(watchId) {
    const entry = this.#entries.get(watchId);
    if (!entry || entry.summary.attached) return "";
    if (entry.wasAttached) return "client disconnected";
    const { idleSeconds } = entry.summary;
    return idleSeconds < SILENT_SECONDS ? "" : `client silent for ${duration(idleSeconds)}`;
  }

  /** @param {SessionSummary} summary */
  #add(summary) {
    const row = make(
      "tr",
      make("td", make("button", summary.envId), make("small", summary.name), " ", make("mark")),
      ...[summary.numAgents.toLocaleString("en"), "", "", "", ""].map((text) => make("td", text)),
    );
    for (const cell of [...row.cells].slice(-2)) cell.className = "optional";
    const entry = { summary, row, wasAttached: false };
    row.addEventListener("click", () => this.#onChoose(entry.summary));
    byId("sessions").append(row);
    this.#entries.set(summary.watchId, entry);
    return entry;
  }
}

/**
 * @param {"decisions" | "ticks"} count
 * @param {SessionSummary} now
 * @param {SessionSummary} before
 */
function rate(count, now, before) {
  // A restarted server counts the age from the start again.
  if (now.ageSeconds <= before.ageSeconds || now[count] < before[count]) return "…";
  const perSecond = Number(now[count] - before[count]) / (now.ageSeconds - before.ageSeconds);
  return Math.round(perSecond).toLocaleString("en");
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** @param {Options} options */
function periodText({ decisionPeriod = 1, decisionPeriodMax }) {
  const periods = [decisionPeriod].flat();
  const least = periods.reduce((a, b) => Math.min(a, b));
  const most = periods.reduce((a, b) => Math.max(a, b), decisionPeriodMax ?? least);
  return least === most ? `${least}` : `${least}–${most}`;
}
