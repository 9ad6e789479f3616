import type { DescMethodUnary } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { errorFor, ServerUnavailable } from "./errors.js";
import { SimulationService } from "./gen/tickwire/v1/simulation_service_pb.js";
import { type Request, type Response, type Rpc, serialize, type Transport } from "./transport.js";

/**
 * Talks to the web port. It uses gRPC-Web, not Connect, whose refusals are HTTP errors that
 * browsers log even when the page handles them.
 */
export function webTransport(baseUrl: string, token: string | undefined): Transport {
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const connection = createGrpcWebTransport({
    baseUrl,
    // `keepalive` lets a page that is going away still free its session.
    fetch: (url, init) => fetch(url, { ...init, keepalive: `${url}`.endsWith("/CloseSession") }),
  });

  async function call<Name extends Rpc>(name: Name, request: Request<Name>, timeoutMs: number) {
    const method: DescMethodUnary = SimulationService.method[name];
    serialize(method.input, request);
    try {
      const reply = await connection.unary(method, undefined, timeoutMs, headers, request);
      return reply.message as Response<Name>;
    } catch (reason) {
      const { code, rawMessage } = ConnectError.from(reason);
      // A failed fetch has no status, and a browser hides whether CORS was the cause.
      if (code !== Code.Unknown && code !== Code.Canceled) throw errorFor(code, rawMessage);
      const allow = globalThis.location ? ` --web-origin ${location.origin}` : "";
      throw new ServerUnavailable(
        `no answer from ${baseUrl} (${rawMessage}); ` +
          `check that it runs \`tickwire serve --web-port PORT${allow}\``,
      );
    }
  }

  const channel = { call, close() {} };
  return { ...channel, forSession: () => channel };
}

export function isWebAddress(address: string): boolean {
  return /^https?:\/\//i.test(address);
}
