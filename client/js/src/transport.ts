import type { DescMessage } from "@bufbuild/protobuf";
import { create, type MessageInitShape, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { InvalidRequest } from "./errors.js";
import type { SimulationService } from "./gen/tickwire/v1/simulation_service_pb.js";

type Methods = typeof SimulationService.method;
export type Rpc = Exclude<keyof Methods, "play">;
export type Request<Name extends Rpc> = MessageInitShape<Methods[Name]["input"]>;
export type Response<Name extends Rpc> = MessageShape<Methods[Name]["output"]>;

export interface ConnectOptions {
  /** The server's bearer token. In Node, the default is TICKWIRE_TOKEN. */
  token?: string;
  /** Seconds that a call may take, retries included. The default is 60. */
  timeout?: number;
}

/** Carries requests. A call fails only with a TickwireError, and within `timeoutMs`. */
export interface Channel {
  call<Name extends Rpc>(
    name: Name,
    request: Request<Name>,
    timeoutMs: number,
  ): Promise<Response<Name>>;
  close(): void;
}

export interface Transport extends Channel {
  /** A channel for the requests of one session. */
  forSession(): Channel;
}

/** Serializes a request, and refuses values that its fields cannot hold, such as 1.5 actions. */
export function serialize<Schema extends DescMessage>(
  schema: Schema,
  request: MessageInitShape<Schema>,
): Uint8Array {
  try {
    return toBinary(schema, create(schema, request));
  } catch (error) {
    throw new InvalidRequest((error as Error).message);
  }
}
