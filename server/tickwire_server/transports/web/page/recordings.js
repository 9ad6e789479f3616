/** @import { Outcome, Session } from "/tickwire.js" */
import { addToDigest, recordingFile } from "/tickwire.js";
import { byId, counted, make, numberText, setText } from "./elements.js";

const MOST_SCORES = 10;

/** One game as it is played: enough to replay it alone. */
export class Episode {
  /** @type {number[]} */ actions = [];
  /** @type {number[]} */ periods = [];
  /** @type {number[]} */ delays = [];
  /** @type {number[]} */ rewards = [];
  terminated = false;
  truncated = false;
  score = 0;

  /** @param {bigint} seed @param {Outcome} opening */
  constructor(seed, opening) {
    this.seed = seed;
    this.observationDigest = addToDigest(0, opening.observations);
  }

  get ended() {
    return this.terminated || this.truncated;
  }

  /** @param {number} action @param {number} delay @param {Outcome} outcome */
  add(action, delay, { observations, info, rewards, terminated, truncated }) {
    this.observationDigest = addToDigest(this.observationDigest, observations);
    this.actions.push(action);
    this.periods.push(info.ticks[0]);
    this.delays.push(delay);
    this.rewards.push(rewards[0]);
    this.score += rewards[0];
    this.terminated = terminated[0];
    this.truncated = truncated[0];
  }
}

/** @typedef {{ episodes: Episode[], label: HTMLElement, scores: HTMLElement, isSaved: boolean }} Recording */

/**
 * The episodes played so far. A file holds one game with one set of options, so each combination
 * has a row of its own. The browser asks before it leaves a page with unsaved episodes.
 */
export class Recordings {
  /** @type {Map<string, Recording>} */
  #byTitle = new Map();

  constructor() {
    addEventListener("beforeunload", (event) => {
      if ([...this.#byTitle.values()].some(({ isSaved }) => !isSaved)) event.preventDefault();
    });
  }

  /**
   * Call this after each step of an episode.
   * @param {Session} session
   * @param {Episode} episode
   */
  noteStep(session, episode) {
    const { envId, options } = session;
    const title = envId + (options.actBetweenDecisions ? "" : ", idle between decisions");
    const recording = this.#byTitle.get(title) ?? this.#addRow(title, session);
    if (!recording.episodes.includes(episode)) recording.episodes.push(episode);
    mark(title, recording, false);
  }

  /** @param {string} title @param {Session} session */
  #addRow(title, { envId, options }) {
    const name = envId.replace(/\W+/g, "-") + (options.actBetweenDecisions ? "" : "-idle");
    /** @type {Recording} */
    const recording = { episodes: [], label: make("div"), scores: make("small"), isSaved: false };
    const save = make("button", "Save");
    save.addEventListener("click", () => {
      const episodes = recording.episodes.map((episode) => ({
        ...episode,
        delays: episode.delays.some(Boolean) ? episode.delays : [],
      }));
      download(`${name}.tickwire`, recordingFile(envId, options, episodes));
      mark(title, recording, true);
    });
    byId("recordings").append(make("li", make("div", recording.label, recording.scores), save));
    this.#byTitle.set(title, recording);
    return recording;
  }
}

/** @param {string} title @param {Recording} recording @param {boolean} isSaved */
function mark(title, recording, isSaved) {
  recording.isSaved = isSaved;
  const episodes = counted(recording.episodes.length, "episode");
  setText(recording.label, `${title}: ${episodes}, ${isSaved ? "saved" : "not saved"}`);
  setText(recording.scores, scoresText(recording.episodes));
}

/** @param {Episode[]} episodes */
function scoresText(episodes) {
  const latest = episodes
    .slice(-MOST_SCORES)
    .map(({ score, ended }) => numberText(score) + (ended ? "" : " (unfinished)"));
  if (episodes.length <= MOST_SCORES) return `Scores: ${latest.join(", ")}`;
  const best = episodes.reduce((most, { score }) => Math.max(most, score), -Infinity);
  return `Scores: …, ${latest.join(", ")}. Best: ${numberText(best)}`;
}

/** @param {string} name @param {Uint8Array<ArrayBuffer>} bytes */
function download(name, bytes) {
  const link = make("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.click();
  URL.revokeObjectURL(link.href);
}
