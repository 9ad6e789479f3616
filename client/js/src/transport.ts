import {
  create,
  type DescMessage,
  fromJson,
  type JsonObject,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { InvalidRequest } from "./errors.js";
import type { SimulationService } from "./gen/tickwire/v1/simulation_service_pb.js";

/** How long a link may be silent before it is suspected, unless the timeout is short. */
export const LONGEST_PATIENCE_MS = 10_000;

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

/** Carries the requests of one session. */
export interface SessionChannel extends Channel {
  /** Called about once a second, to keep the session from expiring and to find a dead link. */
  keepAlive(sessionId: string, isIdle: boolean, timeoutMs: number): void;
}

/** A Client's way to one of a server's two ports. */
export interface Transport extends Channel {
  forSession(): SessionChannel;
}

/** Trims an address, and refuses one that holds a password, which messages would repeat. */
export function checkedAddress(address: string): string {
  const text = String(address).trim();
  if (text.includes("@") && !text.startsWith("unix:")) {
    throw new InvalidRequest("the address may not hold a user or a password; pass { token }");
  }
  return text;
}

/** Trims a token, as the server trims its token file. No message may show it. */
export function checkedToken(token: string | undefined): string | undefined {
  const text = String(token ?? "").trim();
  if (!/^[ -~]*$/.test(text)) throw new InvalidRequest("the token must be one line of ASCII text");
  return text || undefined;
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

/** Reads a message from protobuf's JSON, and refuses what does not fit its fields. */
export function parse<Schema extends DescMessage>(schema: Schema, json: JsonObject) {
  try {
    return fromJson(schema, json);
  } catch (error) {
    throw new InvalidRequest((error as Error).message);
  }
}
