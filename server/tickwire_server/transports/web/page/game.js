/** @import { Client, Options, Outcome, Session, Tensor } from "/tickwire.js" */
/** @import { FreeSeat } from "./free-seats.js" */
import { byId, canvasById, numberText } from "./elements.js";
import { FireHint } from "./fire-hint.js";
import { drawPicture, drawStack } from "./pictures.js";
import { Episode } from "./recordings.js";
import { Strip } from "./strip.js";

const STACK = 4;

/** @type {Set<string>} */
const ownNames = new Set();

/** Whether this page created the session of that name. @param {string} name */
export const isOwnSession = (name) => ownNames.has(name);

/** One episode that a person plays, and its place on the page. */
export class Game {
  /** The name of the latest action, once there is one. */
  action = "";
  /** The server has dropped its session, or failed in it. */
  isLost = false;

  /** Use `Game.start`. @param {Session} session @param {number} seed @param {Outcome} opening */
  constructor(session, seed, opening) {
    this.session = session;
    this.outcome = opening;
    /** Those who share the keyboard, if there are several. */
    this.players = session.numAgents > 1 ? session.players : [];
    this.episode = new Episode(BigInt(seed), opening);
    this.fireHint = new FireHint(session);
    this.strip = new Strip(Boolean(session.options.actBetweenDecisions));
  }

  /**
   * A session in which a person can play `envId`.
   * @param {Client} client
   * @param {{ envId: string, defaults: Options }} environment
   * @param {Options} options
   * @param {FreeSeat} [seat] Without one, the page holds all of the game's players.
   */
  static async createSession(client, { envId, defaults }, options, seat) {
    /** @type {Options} */
    const screens = { observation: "grayscale", screenSize: 84, maxPool: true };
    // A session replaces another of the same name, so each name must be unique.
    const name = `play-${randomUint32().toString(36)}`;
    ownNames.add(name);
    const settings = {
      name,
      ...(defaults.observation === "rgb" && screens),
      // Atari's sticky actions would drop a quarter of the presses that last one tick.
      ...(defaults.observation && !seat && { repeatActionProbability: 0 }),
      ...(seat
        ? { world: seat.world, player: seat.player }
        : { numAgents: (await client.playersOf(envId)).length || 1 }),
      stack: STACK,
      ...options,
    };
    const session = await client.createSession(envId, settings);
    if (typeof session.actionSpace === "number") return session;
    await session.close();
    throw new Error("It has continuous actions, which keys cannot give.");
  }

  /** Opens an episode, and shows it in place of the last. @param {Session} session */
  static async start(session) {
    const seed = randomUint32();
    // In someone else's world, the seed is theirs to choose.
    const opening = await session.reset(session.world ? {} : { seed });
    show(opening, await session.render({ agents: [0] }));
    return new Game(session, seed, opening);
  }

  /** Whether the episode is over for every player on this page. */
  get hasEnded() {
    const { terminated, truncated } = this.outcome;
    return terminated.every((isOut, i) => isOut || truncated[i]);
  }

  get isOver() {
    return this.isLost || this.hasEnded;
  }

  get ticks() {
    return Math.max(...this.outcome.info.episodeTicks);
  }

  get scoreText() {
    if (!this.players.length) return `Score ${numberText(this.episode.score)}`;
    const { gameScore } = this.outcome.info;
    return this.players.map((player, i) => `${player}: ${numberText(gameScore[i])}`).join(" · ");
  }

  get hasBegun() {
    return this.episode.actions.length > 0;
  }

  /**
   * Takes a step, and keeps it in the episode.
   * @param {{ actions: number[], signs: string }} choice @param {number} delay
   */
  async step({ actions, signs }, delay) {
    const { numAgents, actionNames } = this.session;
    const rest = Math.max(0, actionNames.indexOf("NOOP"));
    const everyones = Array.from({ length: numAgents }, (_, i) => actions[i] ?? rest);
    const outcome = await this.session.step(everyones, delay ? { delays: delay } : {});
    this.outcome = outcome;
    this.episode.add(actions[0], delay, outcome);
    this.action = actions.map((action) => actionNames[action]).join(", ");
    this.strip.decide(delay, signs);
    return outcome;
  }
}

const randomUint32 = () => crypto.getRandomValues(new Uint32Array(1))[0];

/** @param {Outcome} outcome @param {Tensor} picture */
export function show({ observations }, picture) {
  drawPicture(canvasById("play-picture"), picture);
  drawStack(byId("play-stack"), observations, STACK);
}
