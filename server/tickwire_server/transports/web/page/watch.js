/** @import { Client, Options, SessionSummary } from "/tickwire.js" */
import { byId, canvasById, inputById, make, messageOf } from "./elements.js";
import { drawPicture, drawStack } from "./pictures.js";

const LIST_EVERY_MS = 1000;
// Watching takes time from the agents, so it has a budget of pictures and of bytes.
const PICTURE_EVERY_MS = 125;
const PICTURES_PER_STACK = 4;
const BYTES_PER_MS = 8000;

/** Lists the server's sessions, and follows one agent of the chosen one. */
export class WatchView {
  #client;
  #visible = false;
  /** @type {Map<string, { summary: SessionSummary, row: HTMLTableRowElement }>} */
  #sessions = new Map();
  /** @type {SessionSummary | undefined} */
  #chosen;
  #agent = inputById("agent");
  #pictures = 0;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    this.#repeat(() => this.#list(), byId("watch-error"));
    this.#repeat(() => this.#look(), byId("watch-status"));
  }

  /** @param {boolean} visible */
  setVisible(visible) {
    this.#visible = visible;
  }

  /**
   * @param {() => Promise<number>} task Returns how long to wait before its next run.
   * @param {HTMLElement} errorLine
   */
  async #repeat(task, errorLine) {
    for (;;) {
      let wait = PICTURE_EVERY_MS;
      try {
        if (this.#visible) wait = await task();
        errorLine.textContent = "";
      } catch (error) {
        errorLine.textContent = messageOf(error);
        wait = LIST_EVERY_MS;
      }
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }

  async #list() {
    const summaries = await this.#client.listSessions();
    const alive = new Set(summaries.map((summary) => summary.watchId));
    for (const [watchId, { row }] of this.#sessions) {
      if (alive.has(watchId)) continue;
      row.remove();
      this.#sessions.delete(watchId);
    }
    for (const summary of summaries) {
      const before = this.#sessions.get(summary.watchId);
      const row = before?.row ?? this.#addRow(summary);
      const [decisions, ticks, age] = [...row.cells].slice(-3);
      decisions.textContent = rate("decisions", summary, before?.summary);
      ticks.textContent = rate("ticks", summary, before?.summary);
      age.textContent = duration(summary.ageSeconds);
      this.#sessions.set(summary.watchId, { summary, row });
    }
    byId("no-sessions").hidden = summaries.length > 0;
    byId("session-list").hidden = summaries.length === 0;
    if (!alive.has(this.#chosen?.watchId ?? "")) this.#choose(summaries[0]);
    return LIST_EVERY_MS;
  }

  /** @param {SessionSummary} summary */
  #addRow(summary) {
    const cells = [
      make("button", summary.envId),
      summary.numAgents.toLocaleString("en"),
      periodText(summary.options),
      ...["", "", ""],
    ].map((content) => make("td", content));
    for (const cell of cells.slice(-2)) cell.className = "optional";
    const row = make("tr", ...cells);
    row.addEventListener("click", () => this.#choose(summary));
    return byId("sessions").appendChild(row);
  }

  /** @param {SessionSummary | undefined} summary */
  #choose(summary) {
    this.#chosen = summary;
    byId("watched-screen").hidden = byId("watched-details").hidden = !summary;
    if (!summary) return;
    for (const [watchId, { row }] of this.#sessions) {
      row.ariaCurrent = String(watchId === summary.watchId);
    }
    this.#pictures = 0;
    this.#agent.value = "0";
    this.#agent.max = String(summary.numAgents - 1);
    canvasById("watch-picture").getContext("2d")?.reset();
    byId("watch-stack").replaceChildren();
    const terms = Object.entries(summary.options).flatMap(([name, value]) => [
      make(
        "dt",
        name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      ),
      make("dd", Array.isArray(value) ? listText(value) : String(value)),
    ]);
    byId("watch-options").replaceChildren(...terms);
  }

  async #look() {
    const chosen = this.#chosen;
    if (!chosen) return PICTURE_EVERY_MS;
    const subset = { agents: [Number(this.#agent.value)] };
    const wantsStack = this.#pictures++ % PICTURES_PER_STACK === 0;
    const picture = await this.#client.render(chosen.watchId, subset);
    const stack = wantsStack ? await this.#client.observe(chosen.watchId, subset) : undefined;
    if (chosen === this.#chosen) {
      drawPicture(canvasById("watch-picture"), picture);
      if (stack) drawStack(byId("watch-stack"), stack, chosen.options.stack);
    }
    const bytes = picture.data.byteLength + (stack?.data.byteLength ?? 0);
    return Math.max(PICTURE_EVERY_MS, bytes / BYTES_PER_MS);
  }
}

/**
 * @param {"decisions" | "ticks"} count
 * @param {SessionSummary} now
 * @param {SessionSummary | undefined} before
 */
function rate(count, now, before) {
  if (!before || now.ageSeconds <= before.ageSeconds) return "…";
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

/** @param {number[]} values */
function listText(values) {
  return values.slice(0, 8).join(", ") + (values.length > 8 ? ", …" : "");
}
