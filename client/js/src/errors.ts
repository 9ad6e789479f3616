import { Code } from "@connectrpc/connect";

/** Any failure of a call. `code` is gRPC's status code. */
export class TickwireError extends Error {
  override name = "TickwireError";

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

/** The server could not be reached, or did not answer in time. */
export class ServerUnavailable extends TickwireError {
  override name = "ServerUnavailable";

  constructor(message: string, code: number = Code.Unavailable) {
    super(message, code);
  }
}

/** The session is closed, has expired, or did not outlive its server. */
export class SessionLost extends TickwireError {
  override name = "SessionLost";

  constructor(message: string) {
    super(message, Code.NotFound);
  }
}

export function errorFor(code: number, message: string): TickwireError {
  switch (code) {
    case Code.InvalidArgument:
    case Code.FailedPrecondition:
    case Code.OutOfRange:
    case Code.ResourceExhausted:
      return new InvalidRequest(message, code);
    case Code.NotFound:
      return new SessionLost(message);
    case Code.Unavailable:
    case Code.DeadlineExceeded:
      return new ServerUnavailable(message, code);
    default:
      return new TickwireError(message, code);
  }
}
