/** @import { SessionSummary } from "/tickwire.js" */

const CHANGES_KEPT = 8;
const FIRST_ESTIMATE_SECONDS = 5;
// A gap this many times longer or shorter than usual means that the pace has changed.
const NEW_PACE = 3;

/**
 * A session's decisions and ticks a second. They are measured between listings in which the counts
 * rose, so that a client that steps less often than the page lists still has a steady figure.
 */
export class Rates {
  #first;
  #latest;
  /** The latest listings in which the counts had risen. @type {SessionSummary[]} */
  #changes = [];

  /** @param {SessionSummary} summary */
  constructor(summary) {
    this.#first = this.#latest = summary;
  }

  /** @param {SessionSummary} summary */
  add(summary) {
    const before = this.#latest;
    this.#latest = summary;
    if (summary.ageSeconds < before.ageSeconds || summary.decisions < before.decisions) {
      // A restarted server counts from zero again.
      this.#first = summary;
      this.#changes = [];
    } else if (summary.decisions > before.decisions) {
      const ratio = this.#gapRatio();
      const isNewPace = ratio > NEW_PACE || ratio < 1 / NEW_PACE;
      this.#changes = [...this.#changes.slice(isNewPace ? -1 : 1 - CHANGES_KEPT), summary];
    }
  }

  /** @param {"decisions" | "ticks"} count */
  text(count) {
    const isMeasured = this.#changes.length >= 2;
    const [from, to] = isMeasured ? this.#ends() : [this.#first, this.#latest];
    const seconds = to.ageSeconds - from.ageSeconds;
    if (!isMeasured && seconds < FIRST_ESTIMATE_SECONDS) return "…";
    const hasStopped = this.#gapRatio() > NEW_PACE;
    const rate = hasStopped ? 0 : Number(to[count] - from[count]) / seconds;
    const digits = { maximumFractionDigits: rate < 10 ? 1 : 0 };
    return rate.toLocaleString("en", rate < 1 ? { maximumSignificantDigits: 1 } : digits);
  }

  #ends() {
    return [this.#changes[0], this.#changes[this.#changes.length - 1]];
  }

  /** The time since the last change, divided by the mean time between changes. */
  #gapRatio() {
    if (this.#changes.length < 2) return 1;
    const [from, to] = this.#ends();
    const meanGap = (to.ageSeconds - from.ageSeconds) / (this.#changes.length - 1);
    return (this.#latest.ageSeconds - to.ageSeconds) / meanGap;
  }
}
