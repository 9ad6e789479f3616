// gRPC on Node's own HTTP/2. @grpc/grpc-js 1.14 is no use here: while a Play stream is open, it
// keeps a finished program from exiting. It also made a step 9% slower for one CartPole agent, and
// 21% slower for 16 Pong agents on the `newest` wire.
import * as http2 from "node:http2";
import { createConnection, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { Code } from "@connectrpc/connect";
import type { GrpcAddress } from "./grpc-address.js";
import { type Status, statusFromHeaders } from "./status.js";

// A message's prefix: a flag for compression, and its length.
const PREFIX_BYTES = 5;
// The default window of 64 KiB makes a reply of screens wait for round trips.
const WINDOW_BYTES = 16 << 20;
// Snapshots go out in requests as large as any reply.
const BUFFERED_MEGABYTES = 1024;

/** A gRPC port, and what it takes to use it. */
export interface Endpoint {
  address: GrpcAddress;
  /** The address as the user gave it, for messages. */
  label: string;
  token: string | undefined;
  tls: boolean | Uint8Array;
}

/** The sending half of a call. */
export interface Stream {
  write(message: Uint8Array): void;
  end(): void;
  cancel(): void;
}

/**
 * One HTTP/2 connection, which the next stream makes again if it has ended. A GrpcTransport owns
 * one, and so does each PlayChannel.
 */
export class GrpcConnection {
  readonly #endpoint: Endpoint;
  #session?: http2.ClientHttp2Session;
  #socket?: Socket;
  #heard = { bytes: 0, at: 0 };
  #pingedAt?: number;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  /** Calls `onEnd` once, after the last message, however the stream ends. */
  open(
    path: string,
    onMessage: (bytes: Uint8Array) => void,
    onEnd: (status: Status) => void,
  ): Stream {
    if (!this.#session || this.#session.closed || this.#session.destroyed) {
      this.#session = this.#connect();
    }
    const { token } = this.#endpoint;
    const stream = this.#session.request({
      ":method": "POST",
      ":path": path,
      "content-type": "application/grpc",
      "grpc-accept-encoding": "identity",
      te: "trailers",
      ...(token && { authorization: `Bearer ${token}` }),
    });

    let status: Status | undefined;
    let cause = "the connection ended";
    const fail = (failure: Status) => {
      status ??= failure;
      stream.destroy();
    };
    const readStatus = (headers: http2.IncomingHttpHeaders) =>
      statusFromHeaders(Number(headers[":status"] ?? 200), (name) => headers[name]?.toString());
    const read = messageReader(onMessage);
    stream
      .on("response", (headers) => {
        status = readStatus(headers);
        const type = headers["content-type"];
        if (status) fail(status);
        else if (!type?.startsWith("application/grpc")) {
          const message = `HTTP 200: the answer is ${type ?? "of no type"}, not gRPC`;
          fail({ code: Code.Unknown, message, httpStatus: 200 });
        }
      })
      .on("trailers", (trailers) => {
        status ??= readStatus(trailers);
      })
      .on("data", (chunk: Buffer) => {
        try {
          if (!stream.destroyed) read(chunk);
        } catch (error) {
          const message = `a reply cannot be read: ${(error as Error).message}`;
          status = { code: Code.Internal, message, isAnswerLost: true };
          fail(status);
        }
      })
      .on("error", (error) => {
        const { message, code } = (error.cause ?? error) as NodeJS.ErrnoException;
        cause = message || code || cause;
      })
      .on("end", () => stream.destroy())
      .on("close", () => onEnd(status ?? { code: Code.Unavailable, message: cause }));

    return {
      write(message) {
        const framed = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
        framed[0] = 0;
        framed.writeUInt32BE(message.length, 1);
        framed.set(message, PREFIX_BYTES);
        stream.write(framed);
      },
      end: () => void stream.end(),
      cancel: () => void stream.destroy(),
    };
  }

  /**
   * Call this now and then. After `patienceMs` of silence it pings, and after as much again it
   * reports the connection as dead: one that was cut without a word stays silent, even to a ping.
   */
  isDead(patienceMs: number): boolean {
    if (!this.#session || this.#session.destroyed) return false;
    const now = performance.now();
    const bytes = this.#socket?.bytesRead ?? 0;
    if (bytes !== this.#heard.bytes) {
      this.#heard = { bytes, at: now };
      this.#pingedAt = undefined;
    } else if (this.#pingedAt === undefined && now - this.#heard.at > patienceMs) {
      this.#pingedAt = now;
      this.#session.ping(() => {});
    }
    return now - (this.#pingedAt ?? now) > patienceMs;
  }

  /** Lets the open streams finish, and gives later ones a new connection. */
  retire(): void {
    this.#session?.close();
  }

  /** Ends the connection and its streams. */
  close(): void {
    this.#session?.destroy();
    this.#socket?.destroy();
  }

  #connect(): http2.ClientHttp2Session {
    const { address, tls } = this.#endpoint;
    const socket = tls
      ? connectTls({
          ...address.socket,
          ALPNProtocols: ["h2"],
          servername: isIP(address.host) ? undefined : address.host,
          ca: tls instanceof Uint8Array ? Buffer.from(tls) : undefined,
        })
      : createConnection(address.socket);
    const session = http2.connect(`${tls ? "https" : "http"}://${address.authority}`, {
      settings: { initialWindowSize: WINDOW_BYTES, maxFrameSize: WINDOW_BYTES - 1 },
      maxSessionMemory: BUFFERED_MEGABYTES,
      createConnection: () => socket,
    });
    session.on("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
    session.on("error", () => {}); // Each stream hears of it too.
    // A call's timer keeps Node running; a connection that is merely open should not.
    session.unref();
    this.#socket = socket;
    this.#heard = { bytes: 0, at: performance.now() };
    this.#pingedAt = undefined;
    return session;
  }
}

/** Splits a stream's chunks into messages. */
function messageReader(onMessage: (bytes: Uint8Array) => void): (chunk: Buffer) => void {
  let chunks: Buffer[] = [];
  let length = 0;
  let needed = PREFIX_BYTES;
  return (chunk) => {
    chunks.push(chunk);
    length += chunk.length;
    while (length >= needed) {
      const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks, length);
      if (bytes[0] !== 0) throw new Error("it is compressed, which this client did not offer");
      chunks = [bytes];
      needed = PREFIX_BYTES + bytes.readUInt32BE(1);
      if (length < needed) return;
      onMessage(
        new Uint8Array(bytes.buffer, bytes.byteOffset + PREFIX_BYTES, needed - PREFIX_BYTES),
      );
      chunks = length > needed ? [bytes.subarray(needed)] : [];
      length -= needed;
      needed = PREFIX_BYTES;
    }
  };
}
