import { InvalidRequest } from "./errors.js";

// gRPC's default for a dns: address with no port.
const DNS_PORT = "443";

/** Where a gRPC port listens. `authority` is the HOST:PORT that requests name. */
export interface GrpcAddress {
  authority: string;
  host: string;
  socket: { host: string; port: number } | { path: string };
}

/** Reads HOST:PORT, and the dns: and unix: forms of gRPC's document "gRPC Name Resolution". */
export function parseAddress(address: string): GrpcAddress {
  const path = address.match(/^unix:(?:\/\/(?=\/))?(.+)/)?.[1];
  if (path) return { authority: "localhost", host: "localhost", socket: { path } };

  const [, scheme, name, digits] =
    address.match(/^(dns:(?:\/\/\/|(?!\d+$)))?(\[[^\]]+\]|[^/:?#\s]+)(?::(\d+))?$/) ?? [];
  const port = digits ?? (scheme && DNS_PORT);
  if (!Number(port) || !URL.canParse(`http://${name}:${port}`)) {
    throw new InvalidRequest(
      `the address ${JSON.stringify(address)} must be HOST:PORT, dns:///HOST:PORT, unix:PATH ` +
        "or the web port's URL",
    );
  }
  const host = name.replace(/^\[|\]$/g, "");
  return { authority: `${name}:${port}`, host, socket: { host, port: Number(port) } };
}
