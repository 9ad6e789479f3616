// What the package offers on every platform, besides `connect`.
export type { Client, SessionOptions, SessionSummary } from "./client.js";
export { InvalidRequest, ServerUnavailable, SessionLost, TickwireError } from "./errors.js";
export type { Options } from "./options.js";
export type { BoxSpace, Info, Outcome, Session, StepOptions, Subset } from "./session.js";
export type { Tensor } from "./tensor.js";
export type { ConnectOptions } from "./transport.js";
