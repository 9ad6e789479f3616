import { InvalidRequest } from "./errors.js";
import { type Wire, WireSchema } from "./gen/tickwire/v1/outcome_pb.js";
import {
  type Autoreset,
  AutoresetSchema,
  type SessionSummary as SummaryMessage,
} from "./gen/tickwire/v1/simulation_service_pb.js";
import {
  enumNumber,
  type Options,
  optionsFromMessage,
  optionsToMessage,
  type Word,
} from "./options.js";
import { Requests } from "./requests.js";
import { agentList, Session, type Subset } from "./session.js";
import { present, type Tensor, unpack } from "./tensor.js";
import type { Transport } from "./transport.js";

// Timers overflow past 2**31 ms, and gRPC-Web's deadline header holds eight digits.
const LONGEST_TIMEOUT_SECONDS = 86_400;

export type SessionOptions = Options & {
  /** The default is 1. */
  numAgents?: number;
  /** What happens when an episode ends. The default is "disabled": it waits for a reset. */
  autoreset?: Word<typeof Autoreset>;
  /** How observations travel. The result is the same; the default is "auto". */
  wire?: Word<typeof Wire> | "auto";
};

export type SessionSummary = Omit<SummaryMessage, "options" | `$${string}`> & { options: Options };

/** A connection to one server, from `connect`. */
export class Client {
  readonly #transport: Transport;
  readonly #timeoutMs: number;
  readonly #sessions = new Set<Session>();

  /** @internal Use `connect`. */
  constructor(transport: Transport, timeout = 60) {
    if (!(timeout > 0 && timeout <= LONGEST_TIMEOUT_SECONDS)) {
      throw new InvalidRequest(
        `timeout=${timeout} must be above 0 and at most ${LONGEST_TIMEOUT_SECONDS} seconds`,
      );
    }
    this.#transport = transport;
    this.#timeoutMs = Math.ceil(timeout * 1000);
  }

  /** The ids that contain `pattern`, or match it if it has * or ?, with their default options. */
  async listEnvironments(pattern = ""): Promise<Map<string, Options>> {
    const reply = await this.#transport.call("listEnvironments", { pattern }, this.#timeoutMs);
    return new Map(
      reply.environments.map(({ envId, defaults }) => [
        envId,
        defaults ? optionsFromMessage(defaults) : {},
      ]),
    );
  }

  /** Makes a batch of agents, which then need a reset or a restore. */
  async createSession(envId: string, settings: SessionOptions = {}): Promise<Session> {
    const { numAgents, autoreset = "disabled", wire = "auto", ...options } = settings;
    const chosenWire = wire === "auto" ? undefined : enumNumber(WireSchema, "wire", wire);
    const request = {
      envId,
      numAgents,
      autoreset: enumNumber(AutoresetSchema, "autoreset", autoreset),
      options: optionsToMessage(options),
    };
    const channel = this.#transport.forSession();
    try {
      const created = await channel.call("createSession", request, this.#timeoutMs);
      const requests = new Requests(channel, created.sessionId, this.#timeoutMs);
      const session: Session = new Session(envId, created, requests, chosenWire, () =>
        this.#sessions.delete(session),
      );
      this.#sessions.add(session);
      return session;
    } catch (error) {
      channel.close();
      throw error;
    }
  }

  /** Every session on the server, oldest first. */
  async listSessions(): Promise<SessionSummary[]> {
    const { sessions } = await this.#transport.call("listSessions", {}, this.#timeoutMs);
    return sessions.map(({ $typeName, $unknown, options, ...summary }) => ({
      ...summary,
      options: optionsFromMessage(present(options)),
    }));
  }

  /** What the agents of a listed session see now. It changes nothing. */
  async observe(watchId: string, { agents }: Subset = {}): Promise<Tensor> {
    const request = { sessionId: watchId, agents: agentList(agents) };
    return unpack((await this.#transport.call("observe", request, this.#timeoutMs)).observations);
  }

  /** Pictures of the agents of a listed session. It changes nothing. */
  async render(watchId: string, { agents }: Subset = {}): Promise<Tensor> {
    const request = { sessionId: watchId, agents: agentList(agents) };
    return unpack((await this.#transport.call("render", request, this.#timeoutMs)).images);
  }

  /** Closes this client's sessions and its connection. */
  async close(): Promise<void> {
    try {
      await Promise.all([...this.#sessions].map((session) => session.close()));
    } finally {
      this.#transport.close();
    }
  }
}
