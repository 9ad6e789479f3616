/** @import { Client, Options, Outcome, Session, Tensor } from "/tickwire.js" */
import { ServerUnavailable, SessionLost } from "/tickwire.js";
import { Controls } from "./controls.js";
import { byId, canvasById, counted, inputById, make, messageOf } from "./elements.js";
import { drawPicture, drawStack } from "./pictures.js";
import { Episode, Recordings } from "./recordings.js";

const STRIP_TICKS = 60;
const STACK = 4;
// A session with no stream expires unless it is used.
const KEEP_ALIVE_MS = 30_000;
// A slow server slows the game down; it is not made up for by rushing afterwards.
const MOST_LAG_MS = 50;
const LOST =
  "The server has stopped answering, or has lost this game. Your recordings can still be saved.";

/** @typedef {{ session: Session, episode: Episode, lost?: boolean }} Game */

/** Lets a person be the agent, in real time. */
export class PlayView {
  #client;
  #controls = new Controls();
  #recordings = new Recordings();
  #name = inputById("game");
  #period = inputById("period");
  #actBetween = inputById("act-between");
  #runButton = inputById("run");
  /** @type {Promise<Map<string, Options>> | undefined} */
  #catalogue;
  /** @type {Game | undefined} */
  #game;
  #running = false;
  /** Playing and starting a new game take turns. */
  #work = Promise.resolve();

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    byId("chooser").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#startGame(this.#name.value.trim());
    });
    this.#name.addEventListener("focus", () => {
      this.#setRunning(false);
      this.#name.select();
    });
    this.#name.addEventListener("input", (event) => {
      const wasPicked = (event.inputType ?? "insertReplacementText") === "insertReplacementText";
      if (wasPicked) this.#startGame(this.#name.value);
    });
    this.#actBetween.addEventListener("change", () =>
      this.#startGame(this.#game?.session.envId ?? this.#name.value.trim()),
    );
    this.#period.addEventListener("input", () => this.#showPeriod());
    this.#runButton.addEventListener("click", () => this.#toggle());
    addEventListener("keydown", (event) => {
      const isPlain = !(event.repeat || event.ctrlKey || event.metaKey);
      const isOurs = !byId("play-view").hidden && event.target !== this.#name;
      if (event.key.toLowerCase() === "p" && isPlain && isOurs) this.#toggle();
    });
    // If this fails, the next step will too, and says why.
    setInterval(() => this.#game?.session.observe().catch(() => {}), KEEP_ALIVE_MS);
  }

  /** @param {boolean} visible */
  setVisible(visible) {
    if (!visible) this.#setRunning(false);
    else if (!this.#game) this.#startGame(this.#name.value.trim());
  }

  #toggle() {
    if (!this.#game) return;
    if (this.#isOver()) this.#startGame(this.#game.session.envId);
    this.#setRunning(!this.#running);
    if (!this.#running) return;
    byId("play-picture").focus({ preventScroll: true });
    this.#inTurn(() => this.#play());
  }

  /** @param {boolean} running */
  #setRunning(running) {
    this.#running = this.#controls.enabled = running;
    this.#runButton.textContent = running ? "Pause" : this.#isOver() ? "Play again" : "Play";
  }

  #isOver() {
    return this.#game?.lost || this.#game?.episode.ended;
  }

  /** @param {() => Promise<void>} task */
  #inTurn(task) {
    this.#work = this.#work.then(task).catch((error) => {
      const isLost = error instanceof ServerUnavailable || error instanceof SessionLost;
      if (isLost && this.#game) this.#game.lost = true;
      this.#setRunning(false);
      byId("play-error").textContent = isLost ? LOST : messageOf(error);
    });
  }

  /** @param {string} envId */
  #startGame(envId) {
    this.#setRunning(false);
    this.#inTurn(async () => {
      const game = await this.#open(envId);
      await this.#game?.session.close();
      this.#game = game;
      this.#controls.useActions(game.session.actionNames);
      this.#runButton.disabled = false;
      this.#setRunning(this.#running);
      this.#showPeriod();
      byId("strip").replaceChildren();
      byId("play-error").textContent = "";
    });
  }

  /** @param {string} envId @returns {Promise<Game>} */
  async #open(envId) {
    const { observation } = (await this.#environments()).get(envId) ?? {};
    const session = await this.#client.createSession(envId, {
      ...(observation === "rgb" && { observation: "grayscale", screenSize: 84, maxPool: true }),
      stack: STACK,
      decisionPeriod: this.#period.valueAsNumber,
      actBetweenDecisions: this.#actBetween.checked,
    });
    try {
      if (typeof session.actionSpace !== "number") {
        throw new Error(`${envId} has continuous actions, which keys cannot give; choose another`);
      }
      const [seed] = crypto.getRandomValues(new Uint32Array(1));
      const episode = new Episode(BigInt(seed));
      show(episode, await session.reset({ seed }), await session.render(), "");
      return { session, episode };
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  async #environments() {
    this.#catalogue ??= this.#client.listEnvironments().then(
      (catalogue) => {
        byId("games").replaceChildren(...[...catalogue.keys()].map((id) => make("option", id)));
        return catalogue;
      },
      (error) => {
        this.#catalogue = undefined;
        throw error;
      },
    );
    return this.#catalogue;
  }

  async #play() {
    if (!this.#game) return;
    const { session, episode } = this.#game;
    const between = session.options.actBetweenDecisions ? "repeat" : "idle";
    let due = performance.now();
    while (this.#running && !episode.ended) {
      const action = this.#controls.decide();
      const outcome = await session.step([action], { periods: this.#period.valueAsNumber });
      episode.add(action, outcome);
      if (episode.actions.length === 1) this.#recordings.add(session, episode);
      show(episode, outcome, await session.render(), session.actionNames[action]);

      for (let tick = 0; tick < outcome.info.ticks[0]; tick++) {
        addToStrip(tick === 0 ? "decide" : between);
        if (!this.#running) continue;
        const tickMs = 1000 / (session.ticksPerSecond * Number(inputById("speed").value));
        due = Math.max(due + tickMs, performance.now() - MOST_LAG_MS);
        await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      }
    }
    if (episode.ended) this.#setRunning(false);
  }

  #showPeriod() {
    const ticks = this.#period.valueAsNumber;
    const perSecond = (this.#game?.session.ticksPerSecond ?? 0) / ticks;
    const rate = perSecond ? `, ${Number(perSecond.toFixed(1))} decisions a second` : "";
    byId("period-text").textContent = counted(ticks, "tick") + rate;
  }
}

/** @param {Episode} episode @param {Outcome} outcome @param {Tensor} picture @param {string} action */
function show(episode, { observations, info }, picture, action) {
  drawPicture(canvasById("play-picture"), picture);
  drawStack(byId("play-stack"), observations, STACK);
  const state = episode.ended ? "Game over" : action || "Ready";
  const ticks = counted(info.episodeTicks[0], "tick");
  byId("play-status").textContent = `Score ${episode.score} · ${ticks} · ${state}`;
}

/** @param {"decide" | "repeat" | "idle"} kind */
function addToStrip(kind) {
  const strip = byId("strip");
  strip.appendChild(make("i")).className = kind;
  if (strip.childElementCount > STRIP_TICKS) strip.firstElementChild?.remove();
}
