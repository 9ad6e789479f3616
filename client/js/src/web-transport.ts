import type { DescMethodUnary } from "@bufbuild/protobuf";
import { Code, ConnectError, type Transport as ConnectTransport } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { ServerUnavailable, TickwireError } from "./errors.js";
import { SimulationService } from "./gen/tickwire/v1/simulation_service_pb.js";
import { errorFor, OK, reasonFrom, statusFromHeaders } from "./status.js";
import {
  LONGEST_PATIENCE_MS,
  type Request,
  type Response,
  type Rpc,
  type SessionChannel,
  serialize,
  type Transport,
} from "./transport.js";

const RENEW_EVERY_MS = 10_000;

/**
 * A Client's way to the web port. It uses gRPC-Web, not Connect, whose refusals are HTTP errors
 * that browsers log even when the page handles them.
 */
export class WebPortTransport implements Transport {
  readonly #url: string;
  readonly #headers?: HeadersInit;
  readonly #connection: ConnectTransport;

  constructor(url: string, token: string | undefined) {
    this.#url = url;
    this.#headers = token ? { authorization: `Bearer ${token}` } : undefined;
    this.#connection = createGrpcWebTransport({ baseUrl: url, fetch: checkedFetch });
  }

  async call<Name extends Rpc>(name: Name, request: Request<Name>, timeoutMs: number) {
    const method: DescMethodUnary = SimulationService.method[name];
    serialize(method.input, request);
    try {
      const headers = this.#headers;
      const reply = await this.#connection.unary(method, undefined, timeoutMs, headers, request);
      return reply.message as Response<Name>;
    } catch (reason) {
      const error = toError(ConnectError.from(reason));
      if (error instanceof ServerUnavailable) {
        // A browser hides whether a fetch failed because of the page's origin.
        const allow = globalThis.location ? ` --web-origin ${location.origin}` : "";
        error.message =
          `no answer from ${this.#url} (${error.message}); ` +
          `check that it runs \`tickwire serve --web-port PORT${allow}\``;
      }
      throw error;
    }
  }

  /** The web port has no stream to hold a session, but any request renews it. */
  forSession(): SessionChannel {
    let usedAt = performance.now();
    let timeouts = 0;
    const call: SessionChannel["call"] = async (name, request, timeoutMs) => {
      usedAt = performance.now();
      // HTTP/1.1 has no ping, so only another attempt gets past a link that was cut without a
      // word. Each waits twice as long as the last. A second CreateSession would not be harmless.
      const patienceMs = Math.min(LONGEST_PATIENCE_MS, Math.ceil(timeoutMs / 2)) * 2 ** timeouts;
      const limitMs = name === "createSession" ? timeoutMs : Math.min(timeoutMs, patienceMs);
      try {
        const reply = await this.call(name, request, limitMs);
        timeouts = 0;
        return reply;
      } catch (error) {
        if ((error as TickwireError).code === Code.DeadlineExceeded) timeouts++;
        throw error;
      }
    };
    const keepAlive = (sessionId: string, isIdle: boolean) => {
      if (!isIdle || performance.now() - usedAt < RENEW_EVERY_MS) return;
      // If this fails, the next call will too, and says why.
      call("observe", { sessionId, agents: [0] }, RENEW_EVERY_MS / 2).catch(() => {});
    };
    return { call, keepAlive, close() {} };
  }

  close(): void {}
}

export function isWebAddress(address: string): boolean {
  return /^https?:\/\//i.test(address);
}

/** Fails as the gRPC port does if the reply's headers already end the call. */
async function checkedFetch(url: RequestInfo | URL, init?: RequestInit) {
  // `keepalive` lets a page that is going away still free its session.
  const reply = await fetch(url, { ...init, keepalive: `${url}`.endsWith("/CloseSession") });
  const status = statusFromHeaders(reply.status, (name) => reply.headers.get(name) ?? undefined);
  if (!status || status.code === OK) return reply;
  await reply.body?.cancel();
  throw errorFor(status);
}

function toError({ code, rawMessage, metadata, cause }: ConnectError): TickwireError {
  if (cause instanceof TickwireError) return cause;
  if (metadata.has("grpc-status")) {
    const reason = reasonFrom((name) => metadata.get(name) ?? undefined);
    return errorFor({ code, message: rawMessage, ...reason });
  }
  // The fetch failed or timed out, or the reply stopped short.
  return new ServerUnavailable(rawMessage, code === Code.DeadlineExceeded ? code : undefined);
}
