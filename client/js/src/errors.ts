import { Code } from "@connectrpc/connect";

/** Any failure of a call. `code` is gRPC's status code. */
export class TickwireError extends Error {
  override name = "TickwireError";
  /**
   * @internal What became of this attempt: it got its final answer, it was blocked on its way to
   * the session, or it may have run.
   */
  delivery: "answered" | "blocked" | "unknown" = "answered";

  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

/** The request was refused and changed nothing. The session goes on. */
export class InvalidRequest extends TickwireError {
  override name = "InvalidRequest";

  constructor(message: string, code: number = Code.InvalidArgument) {
    super(message, code);
  }
}

/** The server is at capacity. The same request may work later. */
export class ServerFull extends InvalidRequest {
  override name = "ServerFull";

  constructor(message: string) {
    super(message, Code.ResourceExhausted);
  }
}

/** Agents moved, but the request has no outcome. The message says which need a reset. */
export class PartlyApplied extends TickwireError {
  override name = "PartlyApplied";

  constructor(message: string) {
    super(message, Code.Aborted);
  }
}

/** The server could not be reached, or did not answer in time. */
export class ServerUnavailable extends TickwireError {
  override name = "ServerUnavailable";
  /** @internal */
  override delivery: TickwireError["delivery"] = "unknown";

  constructor(message: string, code: number = Code.Unavailable) {
    super(message, code);
  }
}

/** The session is closed, has expired, or did not outlive its server. */
export class SessionLost extends TickwireError {
  override name = "SessionLost";

  constructor(message: string, code: number = Code.NotFound) {
    super(message, code);
  }
}
