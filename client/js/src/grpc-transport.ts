import { type DescMethod, fromBinary } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { errorFor, InvalidRequest, ServerUnavailable, type TickwireError } from "./errors.js";
import {
  type PlayRequest,
  PlayRequestSchema,
  type PlayResponse,
  PlayResponseSchema,
  SimulationService,
} from "./gen/tickwire/v1/simulation_service_pb.js";
import { type Endpoint, GrpcConnection, type Status, type Stream } from "./grpc-connection.js";
import {
  type Channel,
  type Request,
  type Response,
  type Rpc,
  serialize,
  type Transport,
} from "./transport.js";

const OK = 0;
const TIMED_OUT = { code: Code.DeadlineExceeded, message: "the timeout passed" };
// These end a stream whose server is going away. On Play, a request's own failure comes as a
// message, never as the stream's status.
const BROKEN_STREAM = [OK, Code.Canceled, Code.DeadlineExceeded, Code.Aborted, Code.Unavailable];

/** Talks to the gRPC port, with a Play stream for each session. */
export class GrpcTransport implements Transport {
  readonly #connection: GrpcConnection;

  constructor(private readonly endpoint: Endpoint) {
    const { address } = endpoint;
    if (
      !/^unix:./.test(address) &&
      !(/^[^/@]+:\d+$/.test(address) && URL.canParse(`http://${address}`))
    ) {
      throw new InvalidRequest(
        `the address ${JSON.stringify(address)} must be HOST:PORT, unix:PATH or the web port's URL`,
      );
    }
    this.#connection = new GrpcConnection(endpoint);
  }

  async call<Name extends Rpc>(name: Name, request: Request<Name>, timeoutMs: number) {
    const method: DescMethod = SimulationService.method[name];
    const bytes = serialize(method.input, request);
    let reply: Uint8Array | undefined;
    let timer: NodeJS.Timeout | undefined;
    const status = await new Promise<Status>((resolve) => {
      const stream = this.#connection.open(
        pathOf(method),
        (message) => {
          reply = message;
        },
        resolve,
      );
      timer = setTimeout(resolve, timeoutMs, TIMED_OUT);
      stream.write(bytes);
      stream.end();
    });
    clearTimeout(timer);
    if (status === TIMED_OUT) this.#connection.close();
    if (status.code !== OK || !reply) throw errorAt(this.endpoint, status);
    return fromBinary(method.output, reply) as Response<Name>;
  }

  forSession(): Channel {
    return new PlayChannel(this.endpoint);
  }

  close(): void {
    this.#connection.close();
  }
}

/** A Play stream on a connection of its own, which the next call opens again if it breaks. */
class PlayChannel implements Channel {
  readonly #connection: GrpcConnection;
  readonly #waiting = new Map<bigint, (reply: PlayResponse["response"] | Error) => void>();
  #stream?: Stream;
  #tag = 0n;

  constructor(private readonly endpoint: Endpoint) {
    this.#connection = new GrpcConnection(endpoint);
  }

  call<Name extends Rpc>(name: Name, value: Request<Name>, timeoutMs: number) {
    return new Promise<Response<Name>>((resolve, reject) => {
      const tag = ++this.#tag;
      const request = { case: name, value } as PlayRequest["request"];
      const bytes = serialize(PlayRequestSchema, { tag, request });
      this.#stream ??= this.#open();
      this.#stream.write(bytes);
      const timer = setTimeout(() => this.#end(TIMED_OUT), timeoutMs);
      this.#waiting.set(tag, (reply) => {
        clearTimeout(timer);
        this.#waiting.delete(tag);
        if (reply instanceof Error) reject(reply);
        else if (reply.case === "failure") reject(errorFor(reply.value.code, reply.value.message));
        else resolve(reply.value as Response<Name>);
      });
    });
  }

  close(): void {
    this.#end({ code: Code.NotFound, message: "the session is closed" });
  }

  #open(): Stream {
    const stream: Stream = this.#connection.open(
      pathOf(SimulationService.method.play),
      (bytes) => {
        const { tag, response } = fromBinary(PlayResponseSchema, bytes);
        this.#waiting.get(tag)?.(response);
      },
      (status) => stream === this.#stream && this.#end(status),
    );
    return stream;
  }

  #end(status: Status): void {
    this.#stream = undefined;
    this.#connection.close();
    for (const settle of this.#waiting.values()) settle(errorAt(this.endpoint, status));
  }
}

function errorAt({ address }: Endpoint, { code, message }: Status): TickwireError {
  if (!BROKEN_STREAM.includes(code)) return errorFor(code, message);
  return new ServerUnavailable(
    `no answer from ${address} (${message}); check that it runs \`tickwire serve\`, and whether it uses TLS`,
  );
}

function pathOf(method: DescMethod): string {
  return `/${method.parent.typeName}/${method.name}`;
}
