import { type DescMessage, type DescMethod, fromBinary } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";
import { errorFor, ServerUnavailable, type TickwireError } from "./errors.js";
import {
  type PlayRequest,
  PlayRequestSchema,
  type PlayResponse,
  SimulationService,
} from "./gen/tickwire/v1/simulation_service_pb.js";
import {
  type Channel,
  type Request,
  type Response,
  type Rpc,
  serialize,
  type Transport,
} from "./transport.js";

const CHANNEL_OPTIONS: grpc.ChannelOptions = {
  "grpc.max_receive_message_length": -1,
  // Otherwise an http_proxy variable captures even 127.0.0.1.
  "grpc.enable_http_proxy": 0,
  // Sessions retry by sequence number; the library's own retries would only buffer requests.
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.use_local_subchannel_pool": 1,
  // The default window of 64 KiB makes a reply of screens wait for round trips.
  "grpc-node.flow_control_window": 16 << 20,
};

/** Talks to the gRPC port, with a Play stream for each session. */
export class GrpcTransport implements Transport {
  readonly #client: grpc.Client;
  readonly #metadata = new grpc.Metadata();
  readonly #address: string;

  constructor(address: string, token: string | undefined, tls: boolean | Uint8Array) {
    const roots = tls instanceof Uint8Array ? Buffer.from(tls) : null;
    const credentials = tls ? grpc.credentials.createSsl(roots) : grpc.credentials.createInsecure();
    this.#client = new grpc.Client(address, credentials, CHANNEL_OPTIONS);
    this.#address = address;
    if (token) this.#metadata.set("authorization", `Bearer ${token}`);
  }

  call<Name extends Rpc>(name: Name, request: Request<Name>, timeoutMs: number) {
    const method: DescMethod = SimulationService.method[name];
    return new Promise<Response<Name>>((resolve, reject) => {
      this.#client.makeUnaryRequest(
        pathOf(method),
        asBuffer,
        parser(method.output),
        serialize(method.input, request),
        this.#metadata,
        { deadline: Date.now() + timeoutMs },
        (error, reply) =>
          error ? reject(this.#errorFor(error)) : resolve(reply as Response<Name>),
      );
    });
  }

  forSession(): Channel {
    const play = SimulationService.method.play;
    return new PlayChannel(
      () =>
        this.#client.makeBidiStreamRequest(
          pathOf(play),
          asBuffer,
          parser(play.output),
          this.#metadata,
        ),
      (status) => this.#errorFor(status),
    );
  }

  close(): void {
    this.#client.close();
  }

  #errorFor({ code, details }: Status): TickwireError {
    if (code === grpc.status.DEADLINE_EXCEEDED) {
      return new ServerUnavailable(`${this.#address} did not answer within the timeout`, code);
    }
    // How a stream ends when its connection does depends on the moment.
    const { OK, CANCELLED, INTERNAL, UNAVAILABLE } = grpc.status;
    if (![OK, CANCELLED, INTERNAL, UNAVAILABLE].includes(code)) return errorFor(code, details);
    return new ServerUnavailable(
      `no answer from ${this.#address} (${details}); check that it runs \`tickwire serve\``,
    );
  }
}

type Status = Pick<grpc.StatusObject, "code" | "details">;
type Stream = grpc.ClientDuplexStream<Uint8Array, PlayResponse>;

/** A Play stream, which the next call opens again if it breaks. */
class PlayChannel implements Channel {
  #stream?: Stream;
  #tag = 0n;
  readonly #waiting = new Map<bigint, (reply: PlayResponse["response"] | Error) => void>();

  constructor(
    private readonly open: () => Stream,
    private readonly errorFor: (status: Status) => TickwireError,
  ) {}

  call<Name extends Rpc>(name: Name, value: Request<Name>, timeoutMs: number) {
    return new Promise<Response<Name>>((resolve, reject) => {
      const tag = ++this.#tag;
      const request = { case: name, value } as PlayRequest["request"];
      const bytes = serialize(PlayRequestSchema, { tag, request });
      const timer = setTimeout(() => this.#end(grpc.status.DEADLINE_EXCEEDED, ""), timeoutMs);
      this.#waiting.set(tag, (reply) => {
        clearTimeout(timer);
        this.#waiting.delete(tag);
        if (reply instanceof Error) reject(reply);
        else if (reply.case === "failure") reject(errorFor(reply.value.code, reply.value.message));
        else resolve(reply.value as Response<Name>);
      });
      this.#stream ??= this.#listenTo(this.open());
      this.#stream.write(bytes);
    });
  }

  close(): void {
    this.#end(grpc.status.NOT_FOUND, "the session is closed");
  }

  #listenTo(stream: Stream): Stream {
    return stream
      .on("data", (reply: PlayResponse) => this.#waiting.get(reply.tag)?.(reply.response))
      .on("error", () => {}) // The status follows, and says the same.
      .on("status", ({ code, details }: Status) => {
        if (stream === this.#stream) this.#end(code, details);
      });
  }

  #end(code: grpc.status, details: string): void {
    const stream = this.#stream;
    this.#stream = undefined;
    stream?.cancel();
    for (const settle of this.#waiting.values()) settle(this.errorFor({ code, details }));
  }
}

function pathOf(method: DescMethod): string {
  return `/${method.parent.typeName}/${method.name}`;
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function parser<Schema extends DescMessage>(schema: Schema) {
  // Slices of a plain Uint8Array are cheaper than a Buffer's.
  return (bytes: Buffer) =>
    fromBinary(schema, new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
}
