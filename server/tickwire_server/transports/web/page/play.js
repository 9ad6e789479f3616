/** @import { Client, Options, Session } from "/tickwire.js" */
/** @import { FreeSeat } from "./free-seats.js" */
import { ServerFull, ServerUnavailable, SessionLost } from "/tickwire.js";
import { Chooser } from "./chooser.js";
import { Controls } from "./controls.js";
import { byId, counted, inputById, setText, sleep } from "./elements.js";
import { FreeSeats } from "./free-seats.js";
import { Game, show } from "./game.js";
import { inWords } from "./problems.js";
import { Recordings } from "./recordings.js";

const CHECK_EVERY_MS = 2000;
const START_AGAIN_MS = 500;
const SLOW_START_MS = 700;
// A slow server slows the game down; it is not made up for by rushing afterwards.
const MOST_LAG_MS = 50;
const WAITING_FOR_ROOM = "The server is full. Your game starts as soon as it has room.";

/**
 * @typedef {object} Choice
 * @property {string} text The name of a game.
 * @property {number} since When it was chosen.
 * @property {FreeSeat} [seat] The seat in a world from which to play it.
 */

/** Lets a person be the agent, in real time. */
export class PlayView {
  #client;
  #chooser;
  #freeSeats;
  /** A seat whose reset waits for the other players. @type {Session | undefined} */
  #waitingSeat;
  /** When the step that is under way began. */
  #stepBegan = Infinity;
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

  /** @param {Client} client @param {Client} lister A client that does not wait long. */
  constructor(client, lister) {
    this.#client = client;
    this.#chooser = new Chooser(client, (text) => this.#start(text));
    this.#freeSeats = new FreeSeats(
      lister,
      (seat) => this.takeSeat(seat),
      () => this.#show(),
    );
    byId("leave").addEventListener("click", () => this.#leave());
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
    this.#isVisible = this.#freeSeats.isVisible = isVisible;
    if (!isVisible) this.#setRunning(false);
    else if (!this.#game && !this.#wanted) this.#start(this.#currentName());
  }

  /** @param {FreeSeat} seat */
  takeSeat(seat) {
    this.#start(seat.envId, seat);
  }

  /** Gives up the seat, and starts the same game for this keyboard alone. */
  #leave() {
    const game = this.#game;
    if (game?.session.world) {
      game.isLost = true;
      game.session.close().catch(() => {});
    }
    this.#start(this.#currentName(), undefined, true);
  }

  /** The seat that this page holds, if any. */
  #seat() {
    const session = this.#waitingSeat ?? (this.#game?.isLost ? undefined : this.#game?.session);
    const { envId = "", world, player = "" } = session ?? {};
    return world ? { envId, world, player } : undefined;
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

  /**
   * Games start one at a time, and a later choice replaces one that still waits. A new game of the
   * kind that the page has a seat in is played from that seat.
   * @param {string} text @param {FreeSeat} [seat]
   */
  async #start(text, seat, leavesSeat = false) {
    const isStarting = Boolean(this.#wanted);
    const staysSeated = !seat && !leavesSeat && this.#seat()?.envId === text.trim();
    if (staysSeated && this.#waitingSeat) return;
    this.#wanted = { text, since: performance.now(), seat: staysSeated ? this.#seat() : seat };
    // Only this ends its wait, which may otherwise last for ever.
    this.#waitingSeat?.close().catch(() => {});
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
        if (environment) await this.#open(environment, wanted);
        else this.#isRunning = false;
        setText(byId("play-error"), "");
      } catch (error) {
        if (wanted !== this.#wanted && wanted.seat) continue;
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

  /**
   * @param {{ envId: string, defaults: Options }} environment @param {Choice} wanted
   * @returns {Promise<void>}
   */
  async #open(environment, wanted) {
    const old = this.#game?.session;
    const session = await this.#sessionFor(environment, wanted.seat);
    this.#waitingSeat = wanted.seat && session;
    try {
      if (wanted.seat && wanted !== this.#wanted) throw new Error("Another game was chosen.");
      this.#game = await Game.start(session);
    } catch (error) {
      session.close().catch(() => {});
      if (session !== old || !this.#game) throw error;
      this.#game.isLost = true;
      if (!(error instanceof SessionLost) || wanted.seat) throw error;
      return this.#open(environment, wanted);
    } finally {
      this.#waitingSeat = undefined;
    }
    if (old !== session) old?.close().catch(() => {});
    this.#controls.useActions(session.envId, session.actionNames, this.#game.players);
  }

  /**
   * Reuses the current session if its options match, which works on a full server too.
   * @param {{ envId: string, defaults: Options }} environment @param {FreeSeat} [seat]
   */
  async #sessionFor(environment, seat) {
    const game = this.#game?.isLost ? undefined : this.#game;
    const actBetweenDecisions = this.#actBetween.checked;
    const isSameGame = game?.session.envId === environment.envId;
    const isSameSeat = game?.session.world === seat?.world && game?.session.player === seat?.player;
    if (
      isSameGame &&
      isSameSeat &&
      game.session.options.actBetweenDecisions === actBetweenDecisions
    ) {
      return game.session;
    }
    const options = { decisionPeriod: this.#period.valueAsNumber, actBetweenDecisions };
    try {
      return await Game.createSession(this.#client, environment, options, seat);
    } catch (error) {
      // Closing the old session makes room on a full server, but a game in progress is kept.
      const canGiveWay = game && (game.isOver || !game.hasBegun);
      if (!(error instanceof ServerFull && canGiveWay)) throw error;
      game.isLost = true;
      await game.session.close();
      return Game.createSession(this.#client, environment, options, seat);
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
        this.#stepBegan = performance.now();
        const outcome = await game.step(this.#controls.decide(), this.#delay.valueAsNumber);
        this.#stepBegan = Infinity;
        if (!game.session.players.length) this.#recordings.noteStep(game.session, game.episode);
        const picture = await game.session.render({ agents: [0] });
        game.fireHint.noteStep(game.action, outcome, picture);
        if (isShown()) show(outcome, picture);
        this.#show();
        // The periods that a seat missed have passed already, and are not played out again.
        const longest = outcome.info.missed[0] ? this.#period.valueAsNumber : Infinity;
        const ticks = Math.min(longest, Math.max(...outcome.info.ticks));
        for (let tick = 0; tick < ticks && isShown(); tick++) {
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
    const isRecorded = game.hasBegun && !game.session.players.length;
    const kept = isRecorded ? " What you played can still be saved." : "";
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
    const isHeldUp = this.#waitingSeat || performance.now() - this.#stepBegan > SLOW_START_MS;
    const awaited = isHeldUp && this.#freeSeats.awaitedBy(this.#seat());
    if (awaited) return ["Waiting", `Waiting for ${awaited}…`];
    if (this.#wanted) return ["Starting", `Starting ${this.#wanted.text}…`];
    if (!game) return ["No game", "Choose a game above."];
    if (game.outcome.info.left[0]) return ["Ended", "Another player left. Press P or Play again."];
    if (game.hasEnded) return ["Game over", "Game over. Press P or Play again."];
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
    const score = game && `${game.scoreText} · ${counted(game.ticks, "tick")} · `;
    const seat = this.#seat();
    const caption = seat
      ? `${seat.envId} · ${seat.player} in “${seat.world}”`
      : game?.session.envId;
    setText(byId("play-caption"), caption ?? "");
    byId("leave").hidden = !seat;
    byId("play-view").classList.toggle("joining", Boolean(this.#waitingSeat));
    byId("play-view").classList.toggle("two-people", Boolean(game?.players.length));
    byId("not-recorded").hidden = !game?.session.players.length;
    // It cannot change without giving up the seat.
    this.#actBetween.disabled = Boolean(seat);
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
