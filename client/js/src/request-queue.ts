import { Code } from "@connectrpc/connect";
import {
  InvalidRequest,
  PartlyApplied,
  ServerUnavailable,
  SessionLost,
  TickwireError,
} from "./errors.js";
import type { Request, Response, Rpc, SessionChannel } from "./transport.js";

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;
const KEEP_ALIVE_EVERY_MS = 500;

type Change = "reset" | "step" | "rollout" | "setPeriods" | "restore";

/**
 * Sends one session's requests in order, numbered, and again if the connection fails. Between
 * requests it keeps the session alive. The Session owns it.
 */
export class RequestQueue {
  readonly #channel: SessionChannel;
  readonly #sessionId: string;
  readonly #timeoutMs: number;
  readonly #explainWait?: () => Promise<string>;
  readonly #keepAlive: ReturnType<typeof setInterval>;
  #sequence = 1n;
  #last: Promise<unknown> = Promise.resolve();
  #queued = 0;
  #unanswered?: () => Promise<unknown>;
  #closed = false;
  /** Once agents have moved with no outcome to show for it, stacks must come whole. */
  #replaceStacks = false;

  /** `explainWait` is for a seat, whose requests may wait long for other players. */
  constructor(
    channel: SessionChannel,
    sessionId: string,
    timeoutMs: number,
    explainWait?: () => Promise<string>,
  ) {
    this.#explainWait = explainWait;
    this.#channel = channel;
    this.#sessionId = sessionId;
    this.#timeoutMs = timeoutMs;
    this.#keepAlive = setInterval(
      // A seat's waiting request does not keep its session alive.
      () => channel.keepAlive(sessionId, this.#queued === 0 || Boolean(explainWait), timeoutMs),
      Math.min(KEEP_ALIVE_EVERY_MS, timeoutMs / 8),
    );
    // An open session must not keep Node running. A browser's timers have no such method.
    Object(this.#keepAlive).unref?.();
  }

  /** Sends a request that changes nothing. */
  read<Name extends Rpc>(name: Name, request: Request<Name>): Promise<Response<Name>> {
    return this.#inTurn(() => this.#send(name, request));
  }

  /** Sends a request that changes agents. `receive` sees each reply once, in order. */
  change<Name extends Change, T>(
    name: Name,
    request: Request<Name>,
    receive: (reply: Response<Name>) => T,
  ): Promise<T> {
    let mayHaveRun = false;
    const attempt = async () => {
      this.#unanswered = undefined;
      const numbered = { ...request, sequence: this.#sequence, replaceStacks: this.#replaceStacks };
      const reply = await this.#send(name, numbered, (error) => {
        mayHaveRun ||= error.delivery === "unknown";
      }).catch(async (error) => {
        if (error instanceof PartlyApplied) {
          this.#sequence++;
          this.#replaceStacks = true;
        }
        if (!mayHaveRun || error.delivery === "answered") throw error;
        this.#unanswered = attempt;
        const cause = (await this.#explainWait?.()) || error.message;
        const message = `${cause}. The ${name} may have happened: retry() finishes it exactly once`;
        throw new ServerUnavailable(message, error.code);
      });
      this.#sequence++;
      if (name !== "setPeriods" && !request.agents?.length) this.#replaceStacks = false;
      return receive(reply);
    };
    return this.#inTurn(() => {
      if (!this.#unanswered || this.#closed) return attempt();
      throw new InvalidRequest(
        "an earlier request got no answer; call retry() to finish it, or close()",
        Code.FailedPrecondition,
      );
    });
  }

  retry(): Promise<unknown> {
    return this.#inTurn(() => {
      if (this.#unanswered) return this.#unanswered();
      throw new InvalidRequest("there is no unanswered request to retry", Code.FailedPrecondition);
    });
  }

  /** Bypasses the queue, because a page that is unloading cannot wait for earlier requests. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#keepAlive);
    try {
      await this.#channel.call("closeSession", { sessionId: this.#sessionId }, this.#timeoutMs);
    } catch (error) {
      // A session that cannot be reached expires by itself.
      if (!(error instanceof SessionLost || error instanceof ServerUnavailable)) throw error;
    } finally {
      this.#channel.close();
    }
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    this.#queued++;
    const result = this.#last.then(task);
    const leave = () => this.#queued--;
    this.#last = result.then(leave, leave);
    return result;
  }

  async #send<Name extends Rpc>(
    name: Name,
    fields: Request<Name>,
    onFailure?: (error: TickwireError) => void,
  ): Promise<Response<Name>> {
    const request = { ...fields, sessionId: this.#sessionId };
    const deadline = performance.now() + this.#timeoutMs;
    let cause: TickwireError | undefined;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      if (this.#closed) throw new SessionLost("the session is closed; create another");
      try {
        const leftMs = Math.max(1, Math.ceil(deadline - performance.now()));
        return await this.#channel.call(name, request, leftMs);
      } catch (error) {
        if (error instanceof TickwireError) onFailure?.(error);
        if (!(error instanceof ServerUnavailable) || error.delivery === "blocked") throw error;
        // An earlier attempt's error explains more than the last attempt's timeout does.
        if (!cause || error.code !== Code.DeadlineExceeded) cause = error;
        if (performance.now() + pause >= deadline) throw cause;
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
