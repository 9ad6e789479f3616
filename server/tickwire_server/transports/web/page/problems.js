import { ServerFull, SessionLost, TickwireError } from "/tickwire.js";

const [PERMISSION_DENIED, RESOURCE_EXHAUSTED, UNAUTHENTICATED] = [7, 8, 16];

/**
 * An error in words for the person at the page, who has no flags, headers or functions.
 * @param {unknown} error
 */
export function inWords(error) {
  if (error instanceof ServerFull) return "The server is full. Try again in a while.";
  if (error instanceof SessionLost) return "The server no longer has it.";
  if (!(error instanceof TickwireError)) return /** @type {Error} */ (error).message;
  switch (error.code) {
    case RESOURCE_EXHAUSTED:
      return "It would pass one of the server's limits.";
    case UNAUTHENTICATED:
      return "The server asks you to sign in again: save what you played, then reload the page.";
    case PERMISSION_DENIED:
      return "The server does not allow this page. Ask whoever runs it.";
    default:
      return `The server says: ${error.message.replace(/\. The \w+ may have happened.*/, "")}.`;
  }
}
