import { type DescMethod, fromBinary } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { ServerUnavailable, type TickwireError } from "./errors.js";
import {
  type PlayRequest,
  PlayRequestSchema,
  type PlayResponse,
  PlayResponseSchema,
  Reason,
  SimulationService,
} from "./gen/tickwire/v1/simulation_service_pb.js";
import { type Endpoint, GrpcConnection, type Stream } from "./grpc-connection.js";
import { errorFor, OK, type Status } from "./status.js";
import {
  LONGEST_PATIENCE_MS,
  type Request,
  type Response,
  type Rpc,
  type SessionChannel,
  serialize,
  type Transport,
} from "./transport.js";

const TIMED_OUT = { code: Code.DeadlineExceeded, message: "the timeout passed" };
const FELL_SILENT = { code: Code.Unavailable, message: "the connection fell silent" };

/** A Client's way to the gRPC port: unary calls, and a Play stream for each session. */
export class GrpcTransport implements Transport {
  readonly #endpoint: Endpoint;
  readonly #connection: GrpcConnection;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#connection = new GrpcConnection(endpoint);
  }

  call<Name extends Rpc>(name: Name, request: Request<Name>, timeoutMs: number) {
    return new Promise<Response<Name>>((resolve, reject) => {
      const method: DescMethod = SimulationService.method[name];
      const bytes = serialize(method.input, request);
      let reply: Response<Name> | undefined;
      const onEnd = (status: Status) => {
        clearTimeout(timer);
        if (status.code === OK && reply) resolve(reply);
        else reject(errorAt(this.#endpoint, status));
      };
      const onMessage = (message: Uint8Array) => {
        reply = fromBinary(method.output, message) as Response<Name>;
      };
      const stream = this.#connection.open(pathOf(method), onMessage, onEnd);
      const timer = setTimeout(() => {
        onEnd(TIMED_OUT);
        stream.cancel();
        this.#connection.retire();
      }, timeoutMs);
      stream.write(bytes);
      stream.end();
    });
  }

  forSession(): SessionChannel {
    return new PlayChannel(this.#endpoint);
  }

  close(): void {
    this.#connection.close();
  }
}

/**
 * One session's Play stream, on a connection of its own. The next call opens it again if it
 * breaks. The session's RequestQueue owns it.
 */
class PlayChannel implements SessionChannel {
  readonly #endpoint: Endpoint;
  readonly #connection: GrpcConnection;
  readonly #waiting = new Map<bigint, (reply: PlayResponse["response"] | Error) => void>();
  #stream?: Stream;
  #tag = 0n;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#connection = new GrpcConnection(endpoint);
  }

  call<Name extends Rpc>(name: Name, value: Request<Name>, timeoutMs: number) {
    return new Promise<Response<Name>>((resolve, reject) => {
      const tag = this.#write({ case: name, value } as PlayRequest["request"]);
      const timer = setTimeout(() => this.#end(TIMED_OUT), timeoutMs);
      this.#waiting.set(tag, (reply) => {
        clearTimeout(timer);
        this.#waiting.delete(tag);
        if (reply instanceof Error) reject(reply);
        else if (reply.case !== "failure") resolve(reply.value as Response<Name>);
        else {
          const { code, message, reason } = reply.value;
          reject(errorFor({ code, message, isServerFull: reason === Reason.SERVER_FULL }));
        }
      });
    });
  }

  /** A session lives while a stream is attached, so this replaces a stream that has ended. */
  keepAlive(sessionId: string, isIdle: boolean, timeoutMs: number): void {
    if (this.#stream) {
      const patienceMs = Math.min(LONGEST_PATIENCE_MS, timeoutMs / 4);
      if (this.#connection.isDead(patienceMs)) this.#end(FELL_SILENT);
    } else if (isIdle) {
      this.#write({ case: "attach", value: { sessionId } } as PlayRequest["request"]);
    }
  }

  close(): void {
    this.#end({ code: Code.NotFound, message: "the session is closed" });
  }

  #write(request: PlayRequest["request"]): bigint {
    const tag = ++this.#tag;
    const bytes = serialize(PlayRequestSchema, { tag, request });
    this.#stream ??= this.#open();
    this.#stream.write(bytes);
    return tag;
  }

  #open(): Stream {
    const stream: Stream = this.#connection.open(
      pathOf(SimulationService.method.play),
      (bytes) => {
        const { tag, response } = fromBinary(PlayResponseSchema, bytes);
        this.#waiting.get(tag)?.(response);
      },
      (status) => stream === this.#stream && this.#end(endOfPlay(status)),
    );
    return stream;
  }

  #end(status: Status): void {
    this.#stream = undefined;
    this.#connection.close();
    for (const settle of this.#waiting.values()) settle(errorAt(this.#endpoint, status));
  }
}

/** On Play a request's own failure comes as a message, so the stream's status is never that. */
function endOfPlay(status: Status): Status {
  if (status.code === Code.Aborted) return { ...status, code: Code.Unavailable };
  const isFault = !status.httpStatus && [Code.Unknown, Code.Internal].includes(status.code);
  return isFault ? { ...status, isAnswerLost: true } : status;
}

function errorAt({ label }: Endpoint, status: Status): TickwireError {
  const error =
    status.code === OK ? new ServerUnavailable("the stream ended early") : errorFor(status);
  if (error instanceof ServerUnavailable) {
    const tls = status.httpStatus ? "" : ", and whether it uses TLS";
    error.message = `no answer from ${label} (${error.message}); check that it runs \`tickwire serve\`${tls}`;
  }
  return error;
}

function pathOf(method: DescMethod): string {
  return `/${method.parent.typeName}/${method.name}`;
}
