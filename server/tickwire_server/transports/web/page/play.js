/** @import { Client, Options } from "/tickwire.js" */
import { ServerFull, ServerUnavailable, SessionLost } from "/tickwire.js";
import { Chooser } from "./chooser.js";
import { Controls } from "./controls.js";
import { byId, counted, inputById, numberText, setText, sleep } from "./elements.js";
import { Game, show } from "./game.js";
import { inWords } from "./problems.js";
import { Recordings } from "./recordings.js";

const CHECK_EVERY_MS = 2000;
const START_AGAIN_MS = 500;
const SLOW_START_MS = 700;
// A slow server slows the game down; it is not made up for by rushing afterwards.
const MOST_LAG_MS = 50;
const WAITING_FOR_ROOM = "The server is full. Your game starts as soon as it has room.";

/** @typedef {{ text: string, since: number }} Choice The name of a game, and when it was chosen. */

/** Lets a person be the agent, in real time. */
export class PlayView {
  #client;
  #chooser;
  #controls = new Controls(
    (event) => this.#takesKeys(event),
    () => this.#onPress(),
  );
  #recordings = new Recordings();
  #period = inputById("period");
  #delay = inputById("delay");
  #actBetween = inputById("act-between");
  /** @type {Game | undefined} */
  #game;
  /** The game to start, until it has started or been refused. @type {Choice | undefined} */
  #wanted;
  /** The game whose steps are being taken. @type {Game | undefined} */
  #stepping;
  #isRunning = false;
  #isVisible = false;
  #isReachable = true;
  /** Someone who reached a control with Tab wants Space and the arrows for that control. */
  #hasTabbed = false;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    this.#chooser = new Chooser(client, (text) => this.#start(text));
    this.#chooser.box.addEventListener("focus", () => this.#setRunning(false));
    this.#actBetween.addEventListener("change", () => this.#start(this.#currentName()));
    this.#period.addEventListener("input", () => this.#sendPeriod());
    this.#delay.addEventListener("input", () => this.#show());
    byId("run").addEventListener("click", () => this.#toggle());
    addEventListener("pointerdown", () => {
      this.#hasTabbed = false;
    });
    addEventListener("keydown", (event) => {
      this.#hasTabbed ||= event.key === "Tab";
      if (event.key?.toLowerCase() === "p" && !event.repeat && this.#isPlainKey(event)) {
        this.#toggle();
      }
    });
    this.#checkWhilePaused();
  }

  /** @param {boolean} isVisible */
  setVisible(isVisible) {
    this.#isVisible = isVisible;
    if (!isVisible) this.#setRunning(false);
    else if (!this.#game && !this.#wanted) this.#start(this.#currentName());
  }

  /** @param {boolean} isReachable */
  setReachable(isReachable) {
    this.#isReachable = isReachable;
    this.#show();
  }

  /** The game that every way of starting one starts: the one that the box names. */
  #currentName() {
    return this.#chooser.box.value.trim() || (this.#game?.session.envId ?? "");
  }

  #isOtherGameTyped() {
    return this.#currentName() !== (this.#wanted?.text.trim() ?? this.#game?.session.envId);
  }

  /** @param {KeyboardEvent} event */
  #isPlainKey({ ctrlKey, metaKey, altKey, target }) {
    return this.#isVisible && !(ctrlKey || metaKey || altKey) && target !== this.#chooser.box;
  }

  /** @param {KeyboardEvent} event */
  #takesKeys(event) {
    const isForControl = this.#hasTabbed && event.target !== byId("play-picture");
    return this.#isPlainKey(event) && (this.#isRunning || !isForControl);
  }

  #onPress() {
    const game = this.#game;
    if (game && !game.hasBegun && !game.isOver && !this.#wanted) this.#run();
  }

  #toggle() {
    this.#controls.forgetTaps();
    if (this.#isRunning) this.#setRunning(false);
    else this.#run();
  }

  #run() {
    const needsNewGame = !this.#wanted && (this.#game?.isOver ?? true);
    if (needsNewGame || this.#isOtherGameTyped()) this.#start(this.#currentName());
    if (!this.#wanted) {
      this.#chooser.box.value = this.#currentName();
      setText(byId("play-error"), "");
    }
    this.#setRunning(true);
    byId("pad").scrollIntoView({ block: "nearest" });
  }

  /** @param {boolean} isRunning */
  #setRunning(isRunning) {
    this.#isRunning = isRunning;
    if (isRunning) byId("play-picture").focus({ preventScroll: true });
    if (this.#game) this.#play(this.#game);
    this.#show();
  }

  /** Games start one at a time, and a later choice replaces one that still waits. @param {string} text */
  async #start(text) {
    const isStarting = Boolean(this.#wanted);
    this.#wanted = { text, since: performance.now() };
    this.#chooser.box.value = text;
    setTimeout(() => this.#show(), SLOW_START_MS + 10);
    byId("play-picture").focus({ preventScroll: true });
    setText(byId("play-error"), "");
    this.#setRunning(false);
    while (this.#wanted && !isStarting) {
      /** @type {Choice} */
      const wanted = this.#wanted;
      try {
        const environment = await this.#chooser.find(wanted.text);
        if (environment) await this.#open(environment);
        else this.#isRunning = false;
        setText(byId("play-error"), "");
      } catch (error) {
        const waitsForRoom = error instanceof ServerFull && (this.#game?.isLost ?? true);
        if (waitsForRoom || error instanceof ServerUnavailable) {
          setText(byId("play-error"), waitsForRoom ? WAITING_FOR_ROOM : "");
          do await sleep(START_AGAIN_MS);
          while (!this.#isVisible);
          continue;
        }
        this.#isRunning = false;
        setText(byId("play-error"), `“${wanted.text.trim()}” did not start. ${inWords(error)}`);
      }
      if (wanted === this.#wanted) this.#finishStart();
    }
  }

  /** Whether or not the start succeeded, sets the controls to the game that is on the screen. */
  #finishStart() {
    this.#wanted = undefined;
    const { box } = this.#chooser;
    if (this.#game) {
      const { envId, options } = this.#game.session;
      if (document.activeElement !== box) box.value = envId;
      this.#actBetween.checked = Boolean(options.actBetweenDecisions);
      this.#sendPeriod();
    }
    this.#setRunning(this.#isRunning);
  }

  /** @param {{ envId: string, defaults: Options }} environment @returns {Promise<void>} */
  async #open(environment) {
    const old = this.#game?.session;
    const session = await this.#sessionFor(environment);
    try {
      this.#game = await Game.start(session);
    } catch (error) {
      session.close().catch(() => {});
      if (session !== old || !this.#game) throw error;
      this.#game.isLost = true;
      if (!(error instanceof SessionLost)) throw error;
      return this.#open(environment);
    }
    if (old !== session) old?.close().catch(() => {});
    this.#controls.useActions(session.envId, session.actionNames);
  }

  /**
   * Reuses the current session if its options match, which works on a full server too.
   * @param {{ envId: string, defaults: Options }} environment
   */
  async #sessionFor(environment) {
    const game = this.#game?.isLost ? undefined : this.#game;
    const actBetweenDecisions = this.#actBetween.checked;
    const isSameGame = game?.session.envId === environment.envId;
    if (isSameGame && game.session.options.actBetweenDecisions === actBetweenDecisions) {
      return game.session;
    }
    const options = { decisionPeriod: this.#period.valueAsNumber, actBetweenDecisions };
    try {
      return await Game.createSession(this.#client, environment, options);
    } catch (error) {
      // Closing the old session makes room on a full server, but a game in progress is kept.
      const canGiveWay = game && (game.isOver || !game.hasBegun);
      if (!(error instanceof ServerFull && canGiveWay)) throw error;
      game.isLost = true;
      await game.session.close();
      return Game.createSession(this.#client, environment, options);
    }
  }

  /** Takes steps for as long as the game should run. @param {Game} game */
  async #play(game) {
    const isShown = () => game === this.#game;
    const runs = () => this.#isRunning && isShown() && !this.#wanted;
    if (this.#stepping === game || this.#waitsForKey()) return;
    this.#stepping = game;
    try {
      let due = performance.now();
      while (runs() && !game.isOver) {
        const outcome = await game.step(this.#controls.decide(), this.#delay.valueAsNumber);
        this.#recordings.noteStep(game.session, game.episode);
        const picture = await game.session.render();
        game.fireHint.noteStep(game.action, outcome, picture);
        if (isShown()) show(outcome, picture);
        this.#show();
        for (let tick = 0; tick < outcome.info.ticks[0] && isShown(); tick++) {
          game.strip.addTick();
          if (!runs()) continue;
          const tickMs = 1000 / (game.session.ticksPerSecond * Number(inputById("speed").value));
          due = Math.max(due + tickMs, performance.now() - MOST_LAG_MS);
          await sleep(due - performance.now());
        }
      }
    } catch (error) {
      this.#lose(game, error);
    }
    if (this.#stepping === game) this.#stepping = undefined;
    if (runs()) this.#isRunning = false;
    this.#show();
  }

  /** A game with no way to do nothing would be lost before its player had found the keys. */
  #waitsForKey() {
    return !(this.#game?.hasBegun || this.#controls.canRest() || this.#controls.isAnyPressed());
  }

  /** @param {Game} game @param {unknown} error */
  #lose(game, error) {
    const isNews = game === this.#game && !game.isOver && !this.#wanted;
    game.isLost = true;
    game.session.close().catch(() => {});
    if (!isNews) return;
    const kept = game.hasBegun ? " What you played can still be saved." : "";
    setText(byId("play-error"), `This game has ended. ${inWords(error)}${kept}`);
    this.#setRunning(false);
  }

  #sendPeriod() {
    const game = this.#game;
    const period = this.#period.valueAsNumber;
    game?.session.setPeriods(period).catch((error) => this.#lose(game, error));
    this.#show();
  }

  /** A paused game makes no other request, and so would not hear that its session is gone. */
  async #checkWhilePaused() {
    for (;;) {
      await sleep(CHECK_EVERY_MS);
      const game = this.#game;
      if (!game || game.isLost || this.#stepping || !this.#isVisible) continue;
      await game.session.observe().catch((error) => this.#lose(game, error));
    }
  }

  /** The state in a word, and the sentence to show over the picture. */
  #state() {
    const game = this.#game;
    if (!this.#isReachable) return ["Reconnecting", "Reconnecting…"];
    if (this.#wanted) return ["Starting", `Starting ${this.#wanted.text}…`];
    if (!game) return ["No game", "Choose a game above."];
    if (game.episode.ended) return ["Game over", "Game over. Press P or Play again."];
    if (game.isLost) return ["Ended", "This game has ended. Press P or Play again."];
    if (!game.hasBegun && !this.#stepping)
      return ["Ready", `Press a key below to start. ${game.fireHint.text}`.trim()];
    return this.#isRunning
      ? [game.action || "Playing", game.fireHint.text]
      : ["Paused", "Paused. Press P or Play."];
  }

  #show() {
    const game = this.#game;
    const [state, prompt] = this.#state();
    const score =
      game && `Score ${numberText(game.episode.score)} · ${counted(game.episode.ticks, "tick")} · `;
    setText(byId("play-caption"), game?.session.envId ?? "");
    setText(byId("play-status"), (score ?? "") + state);
    setText(byId("play-prompt"), prompt);
    // On a phone the picture may be out of sight.
    const isSlow = this.#wanted && performance.now() - this.#wanted.since > SLOW_START_MS;
    const isExplained = !this.#isReachable || byId("play-error").textContent;
    setText(byId("play-wait"), isSlow && this.#isVisible && !isExplained ? prompt : "");
    const isOver = game?.isOver && !this.#wanted;
    setText(byId("run"), this.#isRunning ? "Pause" : isOver ? "Play again" : "Play");
    byId("sticky").hidden = game?.session.options.repeatActionProbability !== 0;

    for (const { id, valueAsNumber: ticks } of [this.#period, this.#delay]) {
      const ms = game && ticks && Math.round((1000 * ticks) / game.session.ticksPerSecond);
      setText(byId(`${id}-text`), counted(ticks, "tick") + (ms ? `, ${ms} ms` : ""));
    }
  }
}
