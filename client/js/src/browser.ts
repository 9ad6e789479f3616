import { Client } from "./client.js";
import { InvalidRequest } from "./errors.js";
import type { ConnectOptions } from "./transport.js";
import { isWebAddress, webTransport } from "./web-transport.js";

export * from "./exports.js";

/** Makes a client of the web port at `url`. The first call connects. */
export function connect(url: string, { token, timeout }: ConnectOptions = {}): Client {
  if (!isWebAddress(url)) {
    throw new InvalidRequest(
      `a browser needs the URL of the web port, such as http://127.0.0.1:8080, not ${url}; ` +
        "`tickwire serve --web-port 8080` opens one",
    );
  }
  return new Client(webTransport(url, token), timeout);
}
