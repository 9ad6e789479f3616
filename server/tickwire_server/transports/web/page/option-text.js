// Puts a session's options into words for the watch page.

/** @import { SessionSummary } from "/tickwire.js" */

/**
 * The period of the latest step, for one agent or over all.
 * @param {SessionSummary} summary @param {number} [agent]
 */
export function periodText({ timing, stepPeriodRange }, agent) {
  if (stepPeriodRange.length) return rangeText(stepPeriodRange);
  const ends = [timing?.decisionPeriod, timing?.decisionPeriodMax];
  return rangeText(ends.flatMap((values) => valuesFor(agent, values)));
}

/**
 * The delay of the latest step, for one agent or over all.
 * @param {SessionSummary} summary @param {number} [agent]
 */
export function delayText({ timing, stepDelayRange }, agent) {
  return rangeText(stepDelayRange.length ? stepDelayRange : valuesFor(agent, timing?.actionDelay));
}

/** One value may stand for all agents. @param {number | undefined} agent @param {number[]} values */
function valuesFor(agent, values = []) {
  return agent === undefined ? values : [values[agent] ?? values[0]];
}

/**
 * Each option's name, as Python spells it, and its value for one agent.
 * @param {SessionSummary} summary @param {number} agent
 */
export function optionRows({ options, timing, stepPeriodRange, stepDelayRange }, agent) {
  const own = (/** @type {number[]} */ values = []) => values[agent] ?? values[0];
  const orStep = (/** @type {number[]} */ range, /** @type {string} */ option) =>
    range.length ? `${rangeText(range)}, set by each step` : option;
  const period = rangeText([own(timing?.decisionPeriod), own(timing?.decisionPeriodMax)]);
  const { decisionPeriodMax, ...values } = {
    ...options,
    decisionPeriod: orStep(stepPeriodRange, period),
    decisionStep: own(timing?.decisionStep),
    actionDelay: orStep(stepDelayRange, `${own(timing?.actionDelay)}`),
    stack: options.stack || null,
    ...(options.screenSize && { screenSize: [options.screenSize].flat().join(" × ") }),
  };
  const unused = options.stack ? [] : ["stackOver", "stackPadding"];
  return Object.entries(values)
    .filter(([name]) => !unused.includes(name))
    .map(([name, value]) => [
      name.replace(/[A-Z]/g, "_$&").toLowerCase(),
      [value ?? "none"].flat().join(", "),
    ]);
}

/** @param {number[]} values */
function rangeText(values) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  return least === most ? `${least}` : `${least}–${most}`;
}
