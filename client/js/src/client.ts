import { type DescMethod, type JsonObject, toJson } from "@bufbuild/protobuf";
import { InvalidRequest, ServerUnavailable } from "./errors.js";
import { type Wire, WireSchema } from "./gen/tickwire/v1/outcome_pb.js";
import {
  type Autoreset,
  AutoresetSchema,
  SimulationService,
  type SessionSummary as SummaryMessage,
} from "./gen/tickwire/v1/simulation_service_pb.js";
import {
  enumNumber,
  type Options,
  optionsFromMessage,
  optionsToMessage,
  type Word,
} from "./options.js";
import { RequestQueue } from "./request-queue.js";
import { agentList, Session, type Subset } from "./session.js";
import { required, type Tensor, unpack } from "./tensor.js";
import { parse, type Rpc, type Transport } from "./transport.js";

// Timers overflow past 2**31 ms, and gRPC-Web's deadline header holds eight digits.
const LONGEST_TIMEOUT_SECONDS = 86_400;
const PROBE_EVERY_MS = 400;
const PROBE_PATIENCE_MS = 1000;
const PROBE_GRACE_MS = 200;
const PROBE_TIMEOUT_MS = 5000;

export type SessionOptions = Options & {
  /** A label. The session replaces one of the same name that has no stream attached. */
  name?: string;
  /** Takes one seat in the world of this name, in a game for several players. */
  world?: string;
  /** Which seat, such as "second_0". The default is the first that is free. */
  player?: string;
  /** The seconds for which the world waits for a due player. The default is no limit. */
  patience?: number;
  /** The default is 1. */
  numAgents?: number;
  /** What happens when an episode ends. The default is "disabled": it waits for a reset. */
  autoreset?: Word<typeof Autoreset>;
  /** How observations travel. The result is the same; the default is "auto". */
  wire?: Word<typeof Wire> | "auto";
};

export type SessionSummary = Omit<SummaryMessage, "options" | `$${string}`> & { options: Options };

/** A connection to one server, from `connect`. It owns the sessions that it creates. */
export class Client {
  readonly #transport: Transport;
  readonly #timeoutMs: number;
  readonly #sessions = new Set<Session>();
  readonly #monitors = new Set<() => void>();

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

  /** The names of the players who share each world of a game. It is empty if there is one. */
  async playersOf(envId: string): Promise<string[]> {
    const request = { pattern: envId };
    const reply = await this.#transport.call("listEnvironments", request, this.#timeoutMs);
    return reply.environments.find((each) => each.envId === envId)?.players ?? [];
  }

  /** Makes a batch of agents, which then need a reset or a restore. */
  async createSession(envId: string, settings: SessionOptions = {}): Promise<Session> {
    const { name, world, player, patience, ...batch } = settings;
    const { numAgents, autoreset = "disabled", wire = "auto", ...options } = batch;
    const chosenWire = wire === "auto" ? undefined : enumNumber(WireSchema, "wire", wire);
    const request = {
      envId,
      name,
      world,
      player,
      patience,
      numAgents,
      autoreset: enumNumber(AutoresetSchema, "autoreset", autoreset),
      options: optionsToMessage(options),
    };
    const channel = this.#transport.forSession();
    try {
      const created = await channel.call("createSession", request, this.#timeoutMs);
      const { sessionId, seat } = created;
      const explainWait = seat && (() => this.#awaitedIn(seat.world));
      const requests = new RequestQueue(channel, sessionId, this.#timeoutMs, explainWait);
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
      options: optionsFromMessage(required(options)),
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

  /** Makes one unary RPC, such as "EvictSession", in protobuf's JSON. It is not retried. */
  async call(rpc: string, request: JsonObject = {}): Promise<JsonObject> {
    const unary = SimulationService.methods.filter((method) => method.methodKind === "unary");
    const method: DescMethod | undefined = unary.find(({ name }) => name === rpc);
    if (!method) {
      const known = unary.map(({ name }) => name).join(", ");
      throw new InvalidRequest(`${rpc} is not a unary RPC; those are ${known}`);
    }
    const message = parse(method.input, request) as never;
    const reply = await this.#transport.call(method.localName as Rpc, message, this.#timeoutMs);
    return toJson(method.output, reply) as JsonObject;
  }

  /**
   * Tells `listener` within two seconds when the server stops answering, and when it answers
   * again, so that a page can say so. It asks until the function that it returns is called.
   */
  monitor(listener: (isReachable: boolean) => void): () => void {
    const stop = () => void this.#monitors.delete(stop);
    this.#monitors.add(stop);
    let wasReachable = true;
    const report = (isReachable: boolean) => {
      if (this.#monitors.has(stop) && isReachable !== wasReachable) listener(isReachable);
      wasReachable = isReachable;
    };
    const probe = async () => {
      if (!this.#monitors.has(stop)) return;
      // After the program has been busy, a timer fires before a waiting reply is read. The second
      // timer gives that reply its turn.
      let timer = setTimeout(() => {
        timer = setTimeout(report, PROBE_GRACE_MS, false);
      }, PROBE_PATIENCE_MS);
      const error = await this.#transport
        .call("listEnvironments", { pattern: "CartPole-v1" }, PROBE_TIMEOUT_MS)
        .catch((error) => error);
      clearTimeout(timer);
      setTimeout(probe, PROBE_EVERY_MS);
      report(!(error instanceof ServerUnavailable));
    };
    probe();
    return stop;
  }

  /** Whom a world waits for, in words. It is empty if the server does not say. */
  async #awaitedIn(world: string): Promise<string> {
    const listing = this.#transport.call("listSessions", {}, PROBE_TIMEOUT_MS);
    const { sessions = [] } = await listing.catch(() => ({ sessions: undefined }));
    const seat = sessions.find(({ seat }) => seat?.world === world)?.seat;
    const names = seat?.awaited.map((name) =>
      seat.free.includes(name) ? `${name} (whose seat is free)` : name,
    );
    return names?.length ? `the world "${world}" still waits for ${names.join(" and ")}` : "";
  }

  /** Closes this client's sessions and its connection. */
  async close(): Promise<void> {
    this.#monitors.clear();
    try {
      await Promise.all([...this.#sessions].map((session) => session.close()));
    } finally {
      this.#transport.close();
    }
  }
}
