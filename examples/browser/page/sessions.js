/** @import { Session, SessionOptions } from "tickwire" */
import { connect, ServerUnavailable, SessionLost } from "tickwire";

const PAUSE_MS = 500;

// start.js passes the page's calls on to its server. To use another, give its web port's URL here.
export const client = connect(location.origin, { timeout: 30 });

/**
 * Runs `use` with a CartPole session. The client waits out a short break by itself; after a long
 * one, or on a server that has lost the session, this runs `use` again with a new session.
 * @template T
 * @param {SessionOptions} options
 * @param {AbortSignal} signal Ends the wait at once, even for a server that does not answer.
 * @param {(session: Session) => Promise<T>} use
 */
export async function withSession(options, signal, use) {
  const aborted = new Promise((_, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
  });
  for (;;) {
    signal.throwIfAborted();
    const created = client.createSession("CartPole-v1", options);
    try {
      return /** @type {T} */ (await Promise.race([created.then(use), aborted]));
    } catch (error) {
      if (!(error instanceof ServerUnavailable || error instanceof SessionLost)) throw error;
    } finally {
      created.then((session) => session.close()).catch(() => {});
    }
    await Promise.race([new Promise((resolve) => setTimeout(resolve, PAUSE_MS)), aborted]);
  }
}
