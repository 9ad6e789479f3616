import { Code } from "@connectrpc/connect";
import { InvalidRequest, ServerUnavailable, SessionLost, TickwireError } from "./errors.js";
import type { Channel, Request, Response, Rpc } from "./transport.js";

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;

type Change = "reset" | "step" | "setPeriods" | "restore";

/** Sends one session's requests in order, numbered, and again if the connection fails. */
export class Requests {
  #sequence = 1n;
  #last: Promise<unknown> = Promise.resolve();
  #unanswered?: () => Promise<unknown>;
  #closed = false;
  /** Once agents have moved with no outcome to show for it, stacks must come whole. */
  #replaceStacks = false;

  constructor(
    private readonly channel: Channel,
    private readonly sessionId: string,
    private readonly timeoutMs: number,
  ) {}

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
    const attempt = async () => {
      this.#unanswered = undefined;
      try {
        const numbered = {
          ...request,
          sequence: this.#sequence,
          replaceStacks: this.#replaceStacks,
        };
        const reply = await this.#send(name, numbered);
        this.#sequence++;
        return receive(reply);
      } catch (error) {
        // ABORTED is the one failure that takes effect.
        if (error instanceof TickwireError && error.code === Code.Aborted) {
          this.#sequence++;
          this.#replaceStacks = true;
        }
        if (error instanceof ServerUnavailable) {
          this.#unanswered = attempt;
          error.message += `. The ${name} may have happened: retry() finishes it exactly once`;
        }
        throw error;
      }
    };
    return this.#inTurn(() => {
      if (!this.#unanswered) return attempt();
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

  /** Does not wait its turn, as a page that is going away gets no second chance. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    try {
      await this.channel.call("closeSession", { sessionId: this.sessionId }, this.timeoutMs);
    } catch (error) {
      // A session that cannot be reached expires by itself.
      if (!(error instanceof SessionLost || error instanceof ServerUnavailable)) throw error;
    } finally {
      this.channel.close();
    }
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }

  async #send<Name extends Rpc>(name: Name, fields: Request<Name>): Promise<Response<Name>> {
    const request = { ...fields, sessionId: this.sessionId };
    const deadline = performance.now() + this.timeoutMs;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      if (this.#closed) throw new SessionLost("the session is closed; create another");
      try {
        const leftMs = Math.max(1, Math.ceil(deadline - performance.now()));
        return await this.channel.call(name, request, leftMs);
      } catch (error) {
        const mayRetry = error instanceof ServerUnavailable && performance.now() + pause < deadline;
        if (!mayRetry) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
