// From gRPC's and HTTP's statuses to errors. proto/conformance.json has the same two tables.
import { Code } from "@connectrpc/connect";
import {
  InvalidRequest,
  PartlyApplied,
  ServerFull,
  ServerUnavailable,
  SessionLost,
  TickwireError,
} from "./errors.js";

export const OK = 0;
const TOO_LARGE = 413;
// From gRPC's document "HTTP to gRPC Status Code Mapping". Every other status is UNKNOWN.
const CODE_FOR_HTTP: Record<number, Code> = {
  400: Code.Internal,
  401: Code.Unauthenticated,
  403: Code.PermissionDenied,
  404: Code.Unimplemented,
  429: Code.Unavailable,
  502: Code.Unavailable,
  503: Code.Unavailable,
  504: Code.Unavailable,
};

/** How a call or a stream ended. */
export interface Status {
  code: number;
  message: string;
  /** The protocol's REASON_SERVER_FULL. */
  isServerFull?: boolean;
  /** Set if HTTP answered in place of gRPC, as a proxy does. */
  httpStatus?: number;
  /** The answer to the request was lost or could not be read. */
  isAnswerLost?: boolean;
}

/** The status that a reply's headers or trailers give, if they end the call. */
export function statusFromHeaders(
  httpStatus: number,
  header: (name: string) => string | undefined,
): Status | undefined {
  const message = percentDecoded(header("grpc-message") ?? "");
  const code = header("grpc-status");
  if (code !== undefined) {
    const isKnown = /^(\d|1[0-6])$/.test(code);
    return { code: isKnown ? Number(code) : Code.Unknown, message, ...reasonFrom(header) };
  }
  if (httpStatus === 200) return undefined;
  const cause =
    httpStatus === TOO_LARGE
      ? "a proxy takes no request this large; raise its limit (nginx's client_max_body_size), " +
        "or name fewer agents at a time"
      : "a proxy or another web server answered in place of Tickwire";
  return {
    code: CODE_FOR_HTTP[httpStatus] ?? Code.Unknown,
    message: `HTTP ${httpStatus}: ${message || cause}`,
    httpStatus,
  };
}

export function reasonFrom(header: (name: string) => string | undefined) {
  return { isServerFull: header("tickwire-reason") === "REASON_SERVER_FULL" };
}

export function errorFor(status: Status): TickwireError {
  const error = errorOfClass(status);
  const { code, httpStatus, isAnswerLost } = status;
  if (error instanceof ServerUnavailable && code !== Code.Unimplemented) return error;
  // A request that is too large is so on every attempt, so that answer is final.
  if (httpStatus === TOO_LARGE) return error;
  if (isAnswerLost || (httpStatus ?? 0) >= 500) error.delivery = "unknown";
  else if (httpStatus || [Code.Unauthenticated, Code.Unimplemented].includes(code))
    error.delivery = "blocked";
  return error;
}

function errorOfClass({ code, message, isServerFull }: Status): TickwireError {
  switch (code) {
    case Code.ResourceExhausted:
      return isServerFull ? new ServerFull(message) : new InvalidRequest(message, code);
    case Code.InvalidArgument:
    case Code.PermissionDenied:
    case Code.FailedPrecondition:
    case Code.Unauthenticated:
      return new InvalidRequest(message, code);
    case Code.Aborted:
      return new PartlyApplied(message);
    case Code.NotFound:
    case Code.OutOfRange:
      return new SessionLost(message, code);
    case Code.Canceled:
    case Code.DeadlineExceeded:
    case Code.Unimplemented:
    case Code.Unavailable:
      return new ServerUnavailable(message, code);
    default:
      return new TickwireError(message, code);
  }
}

/** Unlike decodeURIComponent, this takes any text, as gRPC asks of a status's message. */
function percentDecoded(text: string): string {
  return new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? "";
}
