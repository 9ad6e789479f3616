import { Client } from "./client.js";
import { InvalidRequest } from "./errors.js";
import { parseAddress } from "./grpc-address.js";
import { GrpcTransport } from "./grpc-transport.js";
import { type ConnectOptions, checkedAddress, checkedToken } from "./transport.js";
import { isWebAddress, WebPortTransport } from "./web-transport.js";

export * from "./exports.js";

export interface NodeConnectOptions extends ConnectOptions {
  /** For the gRPC port: true to trust the system's certificates, or a PEM file's bytes. */
  tls?: boolean | Uint8Array;
}

/** Makes a client of the gRPC port at HOST:PORT, or of a web port's URL. The first call connects. */
export function connect(address = "127.0.0.1:50051", options: NodeConnectOptions = {}): Client {
  const { timeout, tls = false } = options;
  const label = checkedAddress(address);
  const token = checkedToken(options.token ?? process.env.TICKWIRE_TOKEN);
  if (!isWebAddress(label)) {
    const endpoint = { address: parseAddress(label), label, token, tls };
    return new Client(new GrpcTransport(endpoint), timeout);
  }
  if (tls) {
    throw new InvalidRequest(
      "tls is for the gRPC port; for the web port use an https URL, " +
        "with NODE_EXTRA_CA_CERTS if its certificate is private",
    );
  }
  return new Client(new WebPortTransport(label, token), timeout);
}
