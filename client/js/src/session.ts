import { InvalidRequest } from "./errors.js";
import {
  type Info as InfoMessage,
  type Outcome as OutcomeMessage,
  Wire,
} from "./gen/tickwire/v1/outcome_pb.js";
import type { CreateSessionResponse } from "./gen/tickwire/v1/simulation_service_pb.js";
import { type Box, Dtype, type Space as SpaceMessage } from "./gen/tickwire/v1/tensor_pb.js";
import { type Options, optionsFromMessage } from "./options.js";
import type { Requests } from "./requests.js";
import { Stacks } from "./stacks.js";
import { blank, bytesOf, dtypeName, present, type Tensor, unpack } from "./tensor.js";

export type Info = Omit<InfoMessage, "tensors" | `$${string}`>;

/** Where a reset, a step or a restore left the agents. Each list follows `agents`. */
export interface Outcome {
  agents: number[];
  /** Whole and stacked whatever the wire, with the agents on the first axis. */
  observations: Tensor;
  rewards: number[];
  terminated: boolean[];
  truncated: boolean[];
  info: Info;
  /** With same-step autoreset: the last moment of the episodes at these positions. */
  final?: { positions: number[]; observations: Tensor; info: Info };
  /** After a first reset with no seed: agent i got this seed plus i. */
  drawnSeed?: bigint;
}

/** Arrays whose elements lie between two bounds, which broadcast to `shape`. */
export interface BoxSpace {
  dtype: Tensor["dtype"];
  shape: number[];
  low: Tensor;
  high: Tensor;
}

export interface Subset {
  /** The agents that the call is for, each at most once. The default is all, in order. */
  agents?: ArrayLike<number>;
}

export interface StepOptions extends Subset {
  /** The length in ticks of this one decision: one value, or one for each agent named. */
  periods?: number | ArrayLike<number>;
  /** An array to write the observations to, which spares the garbage collector a new one. */
  into?: Tensor["data"];
}

type Seed = number | bigint;

/** A batch of agents on a server. Its calls run one after another, in the order made. */
export class Session {
  readonly numAgents: number;
  /** Every effective value at creation. `createSession` accepts them again. */
  readonly options: Options;
  readonly observationSpace: BoxSpace;
  /** The number of discrete actions, or the box of continuous ones. */
  readonly actionSpace: number | BoxSpace;
  readonly actionNames: string[];
  readonly ticksPerSecond: number;
  readonly #requests: Requests;
  readonly #box: Box;
  readonly #wire: Wire;
  readonly #stacks?: Stacks;

  /** @internal Use `Client.createSession`. */
  constructor(
    readonly envId: string,
    created: CreateSessionResponse,
    requests: Requests,
    wire: Wire | undefined,
    private readonly onClose: () => void,
  ) {
    this.#box = created.observationSpace?.kind.value as Box;
    this.numAgents = created.numAgents;
    this.options = optionsFromMessage(present(created.options));
    this.observationSpace = toSpace(created.observationSpace) as BoxSpace;
    this.actionSpace = toSpace(created.actionSpace);
    this.actionNames = created.actionNames;
    this.ticksPerSecond = created.ticksPerSecond;
    this.#requests = requests;
    this.#wire = wire ?? automaticWire(this.options);
    if (this.#wire !== Wire.FULL) {
      this.#stacks = new Stacks(this.#box, this.options.stack || 1, this.numAgents);
    }
  }

  /** Opens episodes. One seed gives agent i `seed + i`; a list has one for each agent named. */
  async reset({ seed, agents }: Subset & { seed?: Seed | (Seed | null)[] } = {}): Promise<Outcome> {
    const named = agentList(agents);
    const seeding = Array.isArray(seed)
      ? { seeds: seed.map((value) => ({ value: toSeed(value) })) }
      : { seed: toSeed(seed) };
    const request = { agents: named, wire: this.#wire, ...seeding };
    return this.#requests.change("reset", request, ({ outcome, drawnSeed }) => ({
      ...this.#toOutcome(outcome, named),
      drawnSeed,
    }));
  }

  /**
   * Takes agents to their next decision. `actions` has one entry for each, or their continuous
   * actions end to end.
   */
  async step(
    actions: ArrayLike<number>,
    { agents, periods, into }: StepOptions = {},
  ): Promise<Outcome> {
    if (actions?.length === undefined) {
      throw new InvalidRequest(`actions must be a list with one for each agent, not ${actions}`);
    }
    const named = agentList(agents);
    const request = {
      agents: named,
      wire: this.#wire,
      periods: periodList(periods ?? []),
      ...this.#actionFields(actions, named.length || this.numAgents),
    };
    let target = into && this.#blankObservations(named, into);
    // New memory is slow to touch and sets off the garbage collector, so that is done while the
    // server works.
    const timer = setTimeout(() => {
      target ??= touched(this.#blankObservations(named));
    });
    return this.#requests
      .change("step", request, ({ outcome }) => this.#toOutcome(outcome, named, target))
      .finally(() => clearTimeout(timer));
  }

  /** Sets the decision period of all later steps. */
  async setPeriods(periods: number | ArrayLike<number>, { agents }: Subset = {}): Promise<void> {
    const request = { agents: agentList(agents), periods: periodList(periods) };
    return this.#requests.change("setPeriods", request, () => {});
  }

  /** The current observations. It advances nothing. */
  async observe({ agents }: Subset = {}): Promise<Tensor> {
    const reply = await this.#requests.read("observe", { agents: agentList(agents) });
    return unpack(reply.observations);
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
    const request = { agents: named, wire: this.#wire, snapshots: [snapshots].flat() };
    return this.#requests.change("restore", request, ({ outcome }) =>
      this.#toOutcome(outcome, named),
    );
  }

  /** Finishes the call that failed with ServerUnavailable, and gives what it would have. */
  async retry(): Promise<Outcome | undefined> {
    return (await this.#requests.retry()) as Outcome | undefined;
  }

  /** Frees the agents. Calls still waiting fail with SessionLost. */
  async close(): Promise<void> {
    await this.#requests.close().finally(this.onClose);
  }

  #actionFields(actions: ArrayLike<number>, count: number) {
    if (typeof this.actionSpace === "number") return { actions: Array.from(actions) };
    const shape = [count, ...this.actionSpace.shape];
    const data = new Uint8Array(Float64Array.from(actions).buffer);
    return { actionTensor: { dtype: Dtype.FLOAT64, shape, data } };
  }

  #blankObservations(named: number[], into?: Tensor["data"]): Tensor {
    return blank(this.#box.dtype, [named.length || this.numAgents, ...this.#box.shape], into);
  }

  #toOutcome(
    message: OutcomeMessage | undefined,
    named: number[],
    target = this.#blankObservations(named),
  ): Outcome {
    const { observations, frames, rewards, terminated, truncated, info, final } = present(message);
    const agents = named.length ? named : Array.from(rewards.keys());
    if (frames) present(this.#stacks).add(frames, agents, bytesOf(target));
    else bytesOf(target).set(present(observations).data);
    return {
      agents,
      observations: target,
      rewards,
      terminated,
      truncated,
      info: toInfo(info),
      final: final && {
        positions: final.positions,
        observations: unpack(final.observations),
        info: toInfo(final.info),
      },
    };
  }
}

export function agentList(agents: ArrayLike<number> | undefined): number[] {
  // On the wire an empty list means all, which a caller who filtered a list does not expect.
  if (agents !== undefined && !agents.length) {
    throw new InvalidRequest("agents must list at least one agent; leave it out to mean all");
  }
  return Array.from(agents ?? []);
}

function touched(tensor: Tensor): Tensor {
  bytesOf(tensor).fill(0);
  return tensor;
}

function automaticWire({ observation, stack }: Options): Wire {
  if (observation === "rgb" || observation === "grayscale") return Wire.DELTA;
  return stack ? Wire.NEWEST : Wire.FULL;
}

function periodList(periods: number | ArrayLike<number>): number[] {
  return typeof periods === "number" ? [periods] : Array.from(periods);
}

function toSeed(seed: Seed | null | undefined): bigint | undefined {
  if (seed === undefined || seed === null) return undefined;
  if (typeof seed === "bigint" || Number.isSafeInteger(seed)) return BigInt(seed);
  throw new InvalidRequest(`seed=${seed} must be a whole number; past 2**53, use a bigint`);
}

function toInfo(message: InfoMessage | undefined): Info {
  const { $typeName, $unknown, tensors, ...info } = present(message);
  return info;
}

function toSpace(space: SpaceMessage | undefined): number | BoxSpace {
  const kind = present(space?.kind.value);
  if (typeof kind === "number") return kind;
  const { dtype, shape, low, high } = kind;
  return { dtype: dtypeName(dtype), shape, low: unpack(low), high: unpack(high) };
}
