/** @import { Client, Options, Outcome, Session, Tensor } from "/tickwire.js" */
import { byId, canvasById } from "./elements.js";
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

  /** Use `Game.start`. @param {Session} session @param {number} seed */
  constructor(session, seed) {
    this.session = session;
    this.episode = new Episode(BigInt(seed));
    this.fireHint = new FireHint(session);
    this.strip = new Strip(Boolean(session.options.actBetweenDecisions));
  }

  /**
   * A session in which a person can play `envId`.
   * @param {Client} client
   * @param {{ envId: string, defaults: Options }} environment
   * @param {Options} options
   */
  static async createSession(client, { envId, defaults }, options) {
    /** @type {Options} */
    const screens = { observation: "grayscale", screenSize: 84, maxPool: true };
    // A session replaces another of the same name, so each name must be unique.
    const name = `play-${randomUint32().toString(36)}`;
    ownNames.add(name);
    const settings = {
      name,
      ...(defaults.observation === "rgb" && screens),
      // Atari's sticky actions would drop a quarter of the presses that last one tick.
      ...(defaults.observation && { repeatActionProbability: 0 }),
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
    show(await session.reset({ seed }), await session.render());
    return new Game(session, seed);
  }

  get isOver() {
    return this.isLost || this.episode.ended;
  }

  get hasBegun() {
    return this.episode.actions.length > 0;
  }

  /**
   * Takes a step, and keeps it in the episode.
   * @param {{ action: number, signs: string }} choice @param {number} delay
   */
  async step({ action, signs }, delay) {
    const outcome = await this.session.step([action], delay ? { delays: delay } : {});
    this.episode.add(action, delay, outcome);
    this.action = this.session.actionNames[action];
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
