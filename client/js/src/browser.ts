import { Client } from "./client.js";
import { InvalidRequest } from "./errors.js";
import { type ConnectOptions, checkedAddress, checkedToken } from "./transport.js";
import { isWebAddress, WebPortTransport } from "./web-transport.js";

export * from "./exports.js";

/** Makes a client of the web port at this URL. The first call connects. */
export function connect(address: string, { token, timeout }: ConnectOptions = {}): Client {
  const url = checkedAddress(address);
  if (!isWebAddress(url)) {
    throw new InvalidRequest(
      `a browser needs the URL of the web port, such as http://127.0.0.1:8080, not ${url}; ` +
        "`tickwire serve --web-port 8080` opens one",
    );
  }
  return new Client(new WebPortTransport(url, checkedToken(token)), timeout);
}
