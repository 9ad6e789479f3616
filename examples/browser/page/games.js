/** @import { Session } from "tickwire" */
/** @import { Policy } from "./policy.js" */
import { OBSERVATION_SIZE } from "./policy.js";

/** @typedef {{ observation: number[], action: number, tickRewards: number[] }[]} Game */

/**
 * Plays one game with each of the session's agents, all at once.
 * @param {Session} session
 * @param {Policy} policy
 * @param {object} how
 * @param {number} how.seed Agent i gets this seed plus i.
 * @param {number} how.drawSeed Step i draws its actions with this seed plus i.
 * @param {AbortSignal} how.signal
 * @param {(step: number, playing: number, observation: number[]) => unknown} how.onStep
 */
export async function playGames(session, policy, { seed, drawSeed, signal, onStep }) {
  const start = await session.reset({ seed });
  const games = start.agents.map(() => /** @type {Game} */ ([]));
  let agents = start.agents;
  let observations = rows(start.observations.data, OBSERVATION_SIZE);

  for (let step = 1; agents.length > 0; step++) {
    signal.throwIfAborted();
    const actions = policy.act(Float32Array.from(observations.flat()), drawSeed + step);
    const outcome = await session.step(actions, { agents });
    signal.throwIfAborted();
    const { ticks, tickRewards } = outcome.info;
    const rewards = rows(tickRewards, tickRewards.length / agents.length);
    agents.forEach((agent, i) => {
      const tickRewards = rewards[i].slice(0, ticks[i]);
      games[agent].push({ observation: observations[i], action: actions[i], tickRewards });
    });

    // Only the agents whose games go on are named in the next step.
    const goesOn = (/** @type {unknown} */ _, /** @type {number} */ i) =>
      !outcome.terminated[i] && !outcome.truncated[i];
    const next = rows(outcome.observations.data, OBSERVATION_SIZE);
    agents = agents.filter(goesOn);
    observations = next.filter(goesOn);
    await onStep(step, agents.length, next[0]);
  }
  return games;
}

/** @param {Game[]} games */
export function meanTicks(games) {
  return games.flat().reduce((sum, step) => sum + step.tickRewards.length, 0) / games.length;
}

/** @param {Iterable<number | bigint>} values @param {number} width */
function rows(values, width) {
  const flat = Array.from(values, Number);
  return Array.from({ length: flat.length / width }, (_, i) =>
    flat.slice(i * width, (i + 1) * width),
  );
}
