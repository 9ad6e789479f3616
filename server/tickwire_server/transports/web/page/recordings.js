/** @import { Outcome, Session } from "/tickwire.js" */
import { recordingFile } from "/tickwire.js";
import { byId, counted, make } from "./elements.js";

/** One game as it is played: enough to replay it alone. */
export class Episode {
  /** @type {number[]} */ actions = [];
  /** @type {number[]} */ periods = [];
  /** @type {number[]} */ rewards = [];
  terminated = false;
  truncated = false;
  score = 0;

  /** @param {bigint} seed */
  constructor(seed) {
    this.seed = seed;
  }

  get ended() {
    return this.terminated || this.truncated;
  }

  /** @param {number} action @param {Outcome} outcome */
  add(action, { info, rewards, terminated, truncated }) {
    this.actions.push(action);
    this.periods.push(info.ticks[0]);
    this.rewards.push(rewards[0]);
    this.score += rewards[0];
    this.terminated = terminated[0];
    this.truncated = truncated[0];
  }
}

/** The episodes played so far. A file has one set of options, so each setting gets its own. */
export class Recordings {
  /** @type {Map<string, { episodes: Episode[], label: HTMLElement }>} */
  #byName = new Map();

  /**
   * Keeps an episode once it has a step. Later steps are kept with it.
   * @param {Session} session
   * @param {Episode} episode
   */
  add({ envId, options }, episode) {
    const name = envId.replace(/\W+/g, "-") + (options.actBetweenDecisions ? "" : "-idle");
    let recording = this.#byName.get(name);
    if (!recording) {
      const episodes = /** @type {Episode[]} */ ([]);
      recording = { episodes, label: make("span") };
      const save = make("button", "Save");
      save.addEventListener("click", () =>
        download(`${name}.tickwire`, recordingFile(envId, options, episodes)),
      );
      byId("recordings").append(make("li", recording.label, save));
      this.#byName.set(name, recording);
    }
    recording.episodes.push(episode);
    const setting = options.actBetweenDecisions ? "" : ", idle between decisions";
    recording.label.textContent = `${envId}${setting}: ${counted(recording.episodes.length, "episode")}`;
  }
}

/** @param {string} name @param {Uint8Array<ArrayBuffer>} bytes */
function download(name, bytes) {
  const link = make("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.click();
  URL.revokeObjectURL(link.href);
}
