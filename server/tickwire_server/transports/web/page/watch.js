/** @import { Client, SessionSummary, Tensor } from "/tickwire.js" */
/** @import { FreeSeat } from "./free-seats.js" */
import { ServerUnavailable, SessionLost } from "/tickwire.js";
import { byId, canvasById, inputById, make, setText, sleep } from "./elements.js";
import { optionRows } from "./option-text.js";
import { drawPicture, drawStack } from "./pictures.js";
import { PlayerTable } from "./player-table.js";
import { inWords } from "./problems.js";
import { SessionTable, seatText } from "./session-table.js";

const LIST_EVERY_MS = 1000;
// Watching takes time from the agents, so it has a budget of pictures and of bytes.
const PICTURE_EVERY_MS = 125;
const PICTURES_PER_STACK = 4;
const BYTES_PER_MS = 8000;
const FAILED_PRECONDITION = 9;

/**
 * @typedef {object} Watched One agent of one session.
 * @property {SessionSummary} summary
 * @property {number} agent
 * @property {number} pictures How many have been asked for.
 * @property {boolean} hasEnded
 * @property {string} problem Why there is no current picture, if there is none.
 */

/** Lists the server's sessions, and follows one agent. */
export class WatchView {
  #client;
  #isVisible = false;
  #isReachable = true;
  #table;
  #players;
  /** @type {SessionSummary[]} */
  #listed = [];
  #agent = inputById("agent");
  #listProblem = "";
  #optionsShown = "";
  /** @type {Watched | undefined} */
  #watched;

  /**
   * @param {Client} client
   * @param {(name: string) => boolean} isOwnGame Whether this page plays the session of that name.
   * @param {(seat: FreeSeat) => void} takeSeat
   */
  constructor(client, isOwnGame, takeSeat) {
    this.#client = client;
    this.#players = new PlayerTable((summary, agent) => this.#choose(summary, agent), takeSeat);
    this.#table = new SessionTable((summary) => this.#choose(summary), isOwnGame);
    this.#agent.addEventListener("input", () => this.#chooseAgent());
    this.#repeat(() => this.#list());
    this.#repeat(() => this.#look());
  }

  /** @param {boolean} isVisible */
  setVisible(isVisible) {
    this.#isVisible = isVisible;
  }

  /** @param {boolean} isReachable */
  setReachable(isReachable) {
    this.#isReachable = isReachable;
    this.#show();
  }

  /** @param {() => Promise<number>} task Returns how long to wait before its next run. */
  async #repeat(task) {
    for (;;) {
      const wait = this.#isVisible ? await task() : PICTURE_EVERY_MS;
      this.#show();
      await sleep(wait);
    }
  }

  async #list() {
    try {
      const summaries = await this.#client.listSessions();
      this.#listProblem = "";
      this.#listed = summaries;
      this.#table.update(summaries);
      const watched = this.#watched;
      if (watched) {
        // The page never switches to another session by itself, so the viewer sees this one end.
        const summary = summaries.find(({ watchId }) => watchId === watched.summary.watchId);
        watched.summary = summary ?? watched.summary;
        watched.hasEnded = !summary;
      } else if (summaries.length) this.#choose(summaries[0]);
    } catch (error) {
      this.#listProblem = error instanceof ServerUnavailable ? "" : inWords(error);
    }
    return LIST_EVERY_MS;
  }

  /** @param {SessionSummary} summary */
  #choose(summary, agent = 0) {
    this.#agent.value = String(agent);
    this.#agent.max = String(summary.numAgents - 1);
    this.#watch(summary, agent);
  }

  #chooseAgent() {
    const agent = this.#agent.valueAsNumber;
    if (this.#watched && this.#isAgentValid()) this.#watch(this.#watched.summary, agent);
    this.#show();
  }

  #isAgentValid() {
    return this.#agent.value !== "" && this.#agent.validity.valid;
  }

  /** @param {SessionSummary} summary @param {number} agent */
  #watch(summary, agent) {
    this.#watched = { summary, agent, pictures: 0, hasEnded: false, problem: "Loading…" };
    canvasById("watch-picture").getContext("2d")?.reset();
    byId("watch-stack").replaceChildren();
    this.#show();
  }

  async #look() {
    const watched = this.#watched;
    if (!watched || watched.hasEnded) return PICTURE_EVERY_MS;
    const { watchId, options } = watched.summary;
    const subset = { agents: [watched.agent] };
    let bytes = 0;
    /** @param {Tensor} tensor @param {(tensor: Tensor) => void} draw */
    const receive = (tensor, draw) => {
      bytes += tensor.data.byteLength;
      if (watched === this.#watched) draw(tensor);
    };
    try {
      // The stack comes first, as an environment may have no picture.
      if (watched.pictures % PICTURES_PER_STACK === 0) {
        receive(await this.#client.observe(watchId, subset), (stack) =>
          drawStack(byId("watch-stack"), stack, options.stack),
        );
      }
      receive(await this.#client.render(watchId, subset), (picture) =>
        drawPicture(canvasById("watch-picture"), picture),
      );
      watched.pictures++;
      watched.problem = "";
      return Math.max(PICTURE_EVERY_MS, bytes / BYTES_PER_MS);
    } catch (error) {
      watched.pictures = 0;
      watched.hasEnded = error instanceof SessionLost;
      watched.problem = pictureProblem(error, bytes > 0);
      return LIST_EVERY_MS;
    }
  }

  #show() {
    const watched = this.#watched;
    const hasOthers = this.#listed.length > 0;
    const ended = `The session that you were watching has ended.${hasOthers ? " Choose another." : ""}`;
    setText(byId("watch-error"), this.#listProblem || (watched?.hasEnded ? ended : ""));
    byId("watched-screen").hidden = byId("watched-details").hidden = !watched;
    if (!watched) return;

    const { envId, name, numAgents, watchId, seat } = watched.summary;
    const who = seatText(watched.summary) || `agent ${watched.agent}`;
    const caption = [envId, name, who, this.#table.remark(watchId)];
    const status = this.#isReachable ? watched.problem : "Reconnecting…";
    const rule =
      numAgents > 1
        ? `Choose a whole number from 0 to ${numAgents - 1}.`
        : "This session has only agent 0.";
    setText(byId("watch-caption"), caption.filter(Boolean).join(" · "));
    setText(byId("watch-status"), watched.hasEnded ? "This session has ended." : status);
    setText(byId("agent-problem"), watched.hasEnded || this.#isAgentValid() ? "" : rule);
    this.#agent.disabled = watched.hasEnded;
    this.#table.highlight(watchId);
    byId("agent-choice").hidden = Boolean(seat);
    this.#players.show(watched.summary, watched.agent, this.#listed);
    // A world ends with its last player, and then has no seats to offer.
    byId("watched-world").hidden ||= watched.hasEnded;
    this.#showOptions(optionRows(watched.summary, watched.agent));
  }

  /** @param {string[][]} rows */
  #showOptions(rows) {
    const text = JSON.stringify(rows);
    if (text === this.#optionsShown) return;
    this.#optionsShown = text;
    const terms = rows.flatMap(([name, value]) => [make("dt", name), make("dd", value)]);
    byId("watch-options").replaceChildren(...terms);
  }
}

/** @param {unknown} error @param {boolean} hasStack */
function pictureProblem(error, hasStack) {
  if (error instanceof ServerUnavailable || error instanceof SessionLost) return "Waiting…";
  if (!hasStack && Object(error).code === FAILED_PRECONDITION) return "This agent has not started.";
  return `There is no picture. ${inWords(error)}`;
}
