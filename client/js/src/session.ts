import { InvalidRequest } from "./errors.js";
import type { Options as OptionsMessage } from "./gen/tickwire/v1/options_pb.js";
import type { Wire } from "./gen/tickwire/v1/outcome_pb.js";
import type { CreateSessionResponse, Timing } from "./gen/tickwire/v1/simulation_service_pb.js";
import type { Space as SpaceMessage } from "./gen/tickwire/v1/tensor_pb.js";
import { type Options, optionsFromMessage, withTiming } from "./options.js";
import { type Outcome, OutcomeDecoder } from "./outcomes.js";
import type { RequestQueue } from "./request-queue.js";
import { actionTensor, type BoxSpace, type Nested, split, toBox } from "./spaces.js";
import { required, type Tensor, unpack } from "./tensor.js";
import { type PlainObject, toValue } from "./values.js";

/** One entry for each agent, or their numbers end to end; in a dict or a tuple, for each leaf. */
type Actions = Nested<ArrayLike<number>>;

export interface Subset {
  /** The agents that the call is for, each at most once. The default is all, in order. */
  agents?: ArrayLike<number>;
}

/** One value, or one for each agent named. */
type Ticks = number | ArrayLike<number>;
type Seed = number | bigint;

export interface ResetOptions extends Subset {
  /** One seed gives agent i `seed + i`; a list has one for each agent named. */
  seed?: Seed | (Seed | null)[];
  /** Gymnasium's reset options, such as CartPole's `low` and `high`. */
  options?: PlainObject;
}

export interface StepOptions extends Subset {
  /** The length of this one decision. */
  periods?: Ticks;
  /** The time until this one decision's action takes effect, in place of `actionDelay`. */
  delays?: Ticks;
  /** An array to write the observations to, which saves allocating one for each step. */
  into?: Tensor["data"];
}

export interface RolloutOptions extends Subset {
  /** One value, or for each step what `step` takes. */
  periods?: number | ArrayLike<Ticks>;
  /** One value, or for each step what `step` takes. */
  delays?: number | ArrayLike<Ticks>;
}

/**
 * A batch of agents on a server, from `Client.createSession`. Its calls run one after another, in
 * the order made.
 */
export class Session {
  readonly numAgents: number;
  /** Every effective value, as the server last reported it. `createSession` accepts them again. */
  options: Options;
  readonly observationSpace: BoxSpace;
  /** The number of discrete actions, or the box of any others. */
  readonly actionSpace: number | BoxSpace;
  readonly actionNames: string[];
  readonly ticksPerSecond: number;
  /** The players who share each world, in order. It is empty in a game for one. */
  readonly players: string[];
  /** For a seat: the name of its world, and which of the players it is. */
  readonly world?: string;
  readonly player?: string;
  readonly #createdOptions: OptionsMessage;
  readonly #spaces: { observation: SpaceMessage; action: SpaceMessage };
  readonly #requests: RequestQueue;
  readonly #decoder: OutcomeDecoder;
  readonly #onClose: () => void;

  /** @internal Use `Client.createSession`. */
  constructor(
    readonly envId: string,
    created: CreateSessionResponse,
    requests: RequestQueue,
    wire: Wire | undefined,
    onClose: () => void,
  ) {
    this.numAgents = created.numAgents;
    this.#createdOptions = required(created.options);
    this.options = optionsFromMessage(this.#createdOptions);
    const [observation, action] = [created.observationSpace, created.actionSpace].map(required);
    this.#spaces = { observation, action };
    this.observationSpace = toBox(observation, this.options.stack ?? 0);
    this.actionSpace = action.kind.case === "discrete" ? action.kind.value : toBox(action);
    this.actionNames = created.actionNames;
    this.ticksPerSecond = created.ticksPerSecond;
    this.players = created.players;
    this.world = created.seat?.world;
    this.player = created.seat?.player;
    this.#requests = requests;
    this.#decoder = new OutcomeDecoder(this.observationSpace, this.options, this.numAgents, wire);
    this.#onClose = onClose;
  }

  /** Opens episodes. */
  async reset({ seed, agents, options }: ResetOptions = {}): Promise<Outcome> {
    const named = agentList(agents);
    const seeding = Array.isArray(seed)
      ? { seeds: seed.map((value) => ({ value: toSeed(value) })) }
      : { seed: toSeed(seed) };
    // Options that are all numbers reach the environment as floats.
    const resetOptions = Object.values(options ?? {}).every((value) => typeof value === "number")
      ? { options: options as Record<string, number> | undefined }
      : { typedOptions: toValue(options, "options") };
    const request = { agents: named, wire: this.#decoder.wire, ...resetOptions, ...seeding };
    return this.#requests.change("reset", request, ({ outcome, drawnSeed }) => ({
      ...this.#decoder.decode(outcome, this.#orAll(named)),
      drawnSeed,
    }));
  }

  /** Takes agents to their next decision. */
  async step(actions: Actions, options: StepOptions = {}): Promise<Outcome> {
    refuseSingulars(options);
    const { agents, periods, delays, into } = options;
    const named = agentList(agents);
    const count = named.length || this.numAgents;
    const request = {
      agents: named,
      wire: this.#decoder.wire,
      periods: tickList(periods),
      delays: tickList(delays),
      ...this.#actionFields([actions], [count]),
    };
    const target = into && this.#decoder.blankObservations(count, into);
    return this.#requests.change("step", request, ({ outcome }) =>
      this.#decoder.decode(outcome, this.#orAll(named), target),
    );
  }

  /**
   * Takes a step for each entry of `actions`, in one round trip, and gives each step's outcome.
   * Without autoreset it takes one agent, and stops at the end of its episode.
   */
  async rollout(actions: ArrayLike<Actions>, options: RolloutOptions = {}): Promise<Outcome[]> {
    refuseSingulars(options);
    const named = agentList(options.agents);
    const rows = listOf(actions, "actions", "step");
    const [steps, count] = [rows.length, named.length || this.numAgents];
    const request = {
      agents: named,
      wire: this.#decoder.wire,
      steps,
      periods: tickTable("periods", options.periods, steps, count),
      delays: tickTable("delays", options.delays, steps, count),
      ...this.#actionFields(rows, [steps, count]),
    };
    return this.#requests.change("rollout", request, (reply) =>
      this.#decoder.decodeSteps(reply.outcome, this.#orAll(named), reply.steps),
    );
  }

  /** Sets the decision period of all later steps. */
  async setPeriods(periods: Ticks, { agents }: Subset = {}): Promise<void> {
    const request = { agents: agentList(agents), periods: tickList(periods) };
    return this.#requests.change("setPeriods", request, ({ timing }) => this.#noteTiming(timing));
  }

  /** The current observations. It advances nothing. */
  async observe({ agents }: Subset = {}): Promise<Tensor> {
    const reply = await this.#requests.read("observe", { agents: agentList(agents) });
    return unpack(reply.observations);
  }

  /** Where the space is a dict or a tuple: a tensor for each leaf of these observations. */
  split(observations: Tensor): Nested<Tensor> {
    if (!this.observationSpace.parts) return observations;
    return split(this.#spaces.observation, this.options.stack ?? 0, observations);
  }

  /** Pictures of shape [agents, rows, columns, 3]. It advances nothing. */
  async render({ agents }: Subset = {}): Promise<Tensor> {
    return unpack((await this.#requests.read("render", { agents: agentList(agents) })).images);
  }

  /** Each agent's whole state, for `restore` in any session of the same game and options. */
  async snapshot({ agents }: Subset = {}): Promise<Uint8Array[]> {
    return (await this.#requests.read("snapshot", { agents: agentList(agents) })).snapshots;
  }

  /** Goes on from one snapshot for all the agents named, or one for each. */
  async restore(snapshots: Uint8Array | Uint8Array[], { agents }: Subset = {}): Promise<Outcome> {
    const named = agentList(agents);
    const request = { agents: named, wire: this.#decoder.wire, snapshots: [snapshots].flat() };
    return this.#requests.change("restore", request, ({ outcome, timing }) => {
      this.#noteTiming(timing);
      return this.#decoder.decode(outcome, this.#orAll(named));
    });
  }

  /**
   * Finishes the call that failed with ServerUnavailable, and gives what it would have. After a
   * rollout that is `retry<Outcome[]>()`.
   */
  async retry<Result = Outcome | undefined>(): Promise<Result> {
    return (await this.#requests.retry()) as Result;
  }

  /** Frees the agents. Calls still waiting fail with SessionLost. */
  async close(): Promise<void> {
    await this.#requests.close().finally(this.#onClose);
  }

  #orAll(named: number[]): number[] {
    return named.length ? named : [...Array(this.numAgents).keys()];
  }

  #noteTiming(timing: Timing | undefined): void {
    this.options = optionsFromMessage(withTiming(this.#createdOptions, required(timing)));
  }

  #actionFields(steps: Actions[], outerShape: number[]) {
    if (typeof this.actionSpace !== "number") {
      return { actionTensor: actionTensor(this.#spaces.action, steps, outerShape) };
    }
    const name = outerShape.length > 1 ? "each step's actions" : "actions";
    const rows = steps.map((row) => listOf(row as ArrayLike<number>, name, "agent"));
    if (rows.some((row) => row.length !== rows[0].length)) {
      throw new InvalidRequest("every step must have as many actions as the first");
    }
    return { actions: rows.flat() };
  }
}

export function agentList(agents: ArrayLike<number> | undefined): number[] {
  // On the wire an empty list means all, which a caller who filtered a list does not expect.
  if (agents !== undefined && !agents.length) {
    throw new InvalidRequest("agents must list at least one agent; leave it out to mean all");
  }
  return Array.from(agents ?? []);
}

function listOf<T>(values: ArrayLike<T>, name: string, each: string): T[] {
  if (values?.length !== undefined) return Array.from(values);
  throw new InvalidRequest(`${name} must be a list with one for each ${each}, not ${values}`);
}

/** Python's single environments take `period` and `delay`, which here would go unnoticed. */
function refuseSingulars(options: object): void {
  const name = ["period", "delay"].find((name) => name in options);
  if (name) throw new InvalidRequest(`a session is a batch, so \`${name}\` is spelt \`${name}s\``);
}

function tickList(ticks: Ticks | undefined): number[] {
  return typeof ticks === "number" ? [ticks] : Array.from(ticks ?? []);
}

/** A rollout's periods or delays as the protocol has them: one, or one for each step and agent. */
function tickTable(name: string, ticks: RolloutOptions["periods"], steps: number, count: number) {
  if (ticks === undefined || typeof ticks === "number") return tickList(ticks);
  const rows = Array.from(ticks, tickList);
  if (rows.length !== steps || rows.some((row) => row.length !== 1 && row.length !== count)) {
    throw new InvalidRequest(
      `${name} must be one number, or have an entry for each of the ${steps} steps: ` +
        `a number, or a list of ${count}`,
    );
  }
  return rows.flatMap((row) => (row.length === 1 ? Array<number>(count).fill(row[0]) : row));
}

function toSeed(seed: Seed | null | undefined): bigint | undefined {
  if (seed === undefined || seed === null) return undefined;
  if (typeof seed === "bigint" || Number.isSafeInteger(seed)) return BigInt(seed);
  throw new InvalidRequest(`seed=${seed} must be a whole number; past 2**53, use a bigint`);
}
