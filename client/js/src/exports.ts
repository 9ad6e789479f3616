// What the package offers on every platform, besides `connect`.
export type { Client, SessionOptions, SessionSummary } from "./client.js";
export {
  InvalidRequest,
  PartlyApplied,
  ServerFull,
  ServerUnavailable,
  SessionLost,
  TickwireError,
} from "./errors.js";
export type { Options } from "./options.js";
export type { Info, Outcome } from "./outcomes.js";
export type {
  ResetOptions,
  RolloutOptions,
  Session,
  StepOptions,
  Subset,
} from "./session.js";
export type { BoxSpace, Nested } from "./spaces.js";
export type { Tensor } from "./tensor.js";
export type { ConnectOptions } from "./transport.js";
export type { Plain, PlainObject } from "./values.js";
