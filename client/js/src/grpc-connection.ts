// gRPC on Node's own HTTP/2. @grpc/grpc-js measured about 4% slower on batches of screens, and
// its open streams keep a finished program from exiting.
import * as http2 from "node:http2";
import { createConnection } from "node:net";
import { unescape as percentDecoded } from "node:querystring";
import { Code } from "@connectrpc/connect";

// A message's prefix: a flag for compression, which is never asked for, and its length.
const PREFIX_BYTES = 5;
// The default window of 64 KiB makes a reply of screens wait for round trips.
const WINDOW_BYTES = 16 << 20;
// Snapshots go out in requests as large as any reply.
const BUFFERED_MEGABYTES = 1024;

export interface Endpoint {
  /** HOST:PORT or unix:PATH. */
  address: string;
  token: string | undefined;
  tls: boolean | Uint8Array;
}

export interface Status {
  code: number;
  message: string;
}

export interface Stream {
  write(message: Uint8Array): void;
  end(): void;
}

/** One HTTP/2 connection, which the next stream makes again if it has ended. */
export class GrpcConnection {
  #session?: http2.ClientHttp2Session;

  constructor(private readonly endpoint: Endpoint) {}

  /** Calls `onEnd` once, after the last message, however the stream ends. */
  open(
    path: string,
    onMessage: (bytes: Uint8Array) => void,
    onEnd: (status: Status) => void,
  ): Stream {
    if (!this.#session || this.#session.closed || this.#session.destroyed) {
      this.#session = connect(this.endpoint);
    }
    const { token } = this.endpoint;
    const stream = this.#session.request({
      ":method": "POST",
      ":path": path,
      "content-type": "application/grpc",
      te: "trailers",
      ...(token && { authorization: `Bearer ${token}` }),
    });

    let status: Status | undefined;
    let cause = "the connection ended";
    const readStatus = (headers: http2.IncomingHttpHeaders) => {
      if (headers["grpc-status"] === undefined) return;
      const message = percentDecoded(String(headers["grpc-message"] ?? ""));
      status = { code: Number(headers["grpc-status"]), message };
    };
    stream
      .on("response", readStatus)
      .on("trailers", readStatus)
      .on("data", messageReader(onMessage))
      .on("error", (error) => {
        cause = (error.cause as Error | undefined)?.message || error.message;
      })
      .on("end", () => stream.close())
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
    };
  }

  /** Ends the connection and its streams. */
  close(): void {
    this.#session?.destroy();
  }
}

function connect({ address, tls }: Endpoint): http2.ClientHttp2Session {
  const path = address.match(/^unix:(.*)/)?.[1];
  const session = http2.connect(`${tls ? "https" : "http"}://${path ? "localhost" : address}`, {
    settings: { initialWindowSize: WINDOW_BYTES, maxFrameSize: WINDOW_BYTES - 1 },
    maxSessionMemory: BUFFERED_MEGABYTES,
    ...(tls instanceof Uint8Array && { ca: Buffer.from(tls) }),
    ...(path && { createConnection: () => createConnection(path) }),
  });
  session.on("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  session.on("error", () => {}); // Each stream hears of it too.
  // A call's timer keeps Node running; a connection that is merely open should not.
  session.unref();
  return session;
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
