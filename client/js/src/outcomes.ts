import {
  type Info as InfoMessage,
  type Outcome as OutcomeMessage,
  Wire,
} from "./gen/tickwire/v1/outcome_pb.js";
import type { Dtype } from "./gen/tickwire/v1/tensor_pb.js";
import type { Options } from "./options.js";
import type { BoxSpace } from "./spaces.js";
import { Stacks } from "./stacks.js";
import { blank, bytesOf, dtypeCode, required, rowsOf, type Tensor, unpack } from "./tensor.js";
import { fromValue, type PlainObject } from "./values.js";

export type Info = Omit<InfoMessage, "tensors" | "envInfo" | `$${string}`> & {
  /** With `ramInInfo`: the console's memory, of shape [agents, 128]. */
  ram?: Tensor;
  /** A hosted environment's own info, for each agent. */
  envInfo?: PlainObject[];
  /** With several players: each agent's place in its world. */
  player?: number[];
  /** For whole worlds: whether this is a new decision or ending for the agent. */
  due?: boolean[];
};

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

/** Turns a session's replies into outcomes, whatever the wire. The Session owns it. */
export class OutcomeDecoder {
  readonly wire: Wire;
  readonly #box: BoxSpace;
  readonly #dtype: Dtype;
  readonly #stacks?: Stacks;

  constructor(box: BoxSpace, options: Options, numAgents: number, wire = automaticWire(options)) {
    this.wire = wire;
    this.#box = box;
    this.#dtype = dtypeCode(box.dtype);
    if (wire !== Wire.FULL) this.#stacks = new Stacks(box, options.stack || 1, numAgents);
  }

  /** A buffer for the observations of `count` agents: a new array, or the caller's. */
  blankObservations(count: number, into?: Tensor["data"]): Tensor {
    return blank(this.#dtype, [count, ...this.#box.shape], into);
  }

  /** Call it once for each reply, in order, because each reply updates the stacks of the last. */
  decode(
    message: OutcomeMessage | undefined,
    agents: number[],
    target = this.blankObservations(agents.length),
  ): Outcome {
    const { observations, frames, rewards, terminated, truncated, info, final } = required(message);
    if (frames) required(this.#stacks).add(frames, agents, bytesOf(target));
    else bytesOf(target).set(required(observations).data);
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

  /** A rollout's reply joins its steps into one outcome. This gives each step's own. */
  decodeSteps(message: OutcomeMessage | undefined, agents: number[], steps: number): Outcome[] {
    const joined = this.decode(message, Array(steps).fill(agents).flat());
    const count = agents.length;
    return Array.from({ length: steps }, (_, i) => part(joined, i * count, (i + 1) * count));
  }
}

function automaticWire({ observation, stack }: Options): Wire {
  if (observation === "rgb" || observation === "grayscale") return Wire.DELTA;
  return stack ? Wire.NEWEST : Wire.FULL;
}

function toInfo(message: InfoMessage | undefined): Info {
  const { $typeName, $unknown, tensors, envInfo, ...lists } = required(message);
  const info: Info = lists;
  if (tensors.ram) info.ram = unpack(tensors.ram);
  if (tensors.player) info.player = [...unpack(tensors.player).data].map(Number);
  if (tensors.due) info.due = [...unpack(tensors.due).data].map(Boolean);
  if (envInfo.length) info.envInfo = envInfo.map(fromValue) as PlainObject[];
  return info;
}

/** The entries from `start` up to `end`, as if they had been a reply of their own. */
function part(whole: Outcome, start: number, end: number): Outcome {
  const positions = whole.final?.positions ?? [];
  const [first, last] = [start, end].map((edge) => positions.findLastIndex((p) => p < edge) + 1);
  return {
    agents: whole.agents.slice(start, end),
    observations: rowsOf(whole.observations, start, end),
    rewards: whole.rewards.slice(start, end),
    terminated: whole.terminated.slice(start, end),
    truncated: whole.truncated.slice(start, end),
    info: infoPart(whole.info, start, end),
    final:
      whole.final && first < last
        ? {
            positions: positions.slice(first, last).map((position) => position - start),
            observations: rowsOf(whole.final.observations, first, last),
            info: infoPart(whole.final.info, first, last),
          }
        : undefined,
  };
}

function infoPart({ tickRewards, ram, ...lists }: Info, start: number, end: number): Info {
  const info = Object.fromEntries(
    Object.entries(lists).map(([name, list]) => [name, list.slice(start, end)]),
  ) as typeof lists;
  // Each row of tick rewards is as wide as the longest step in its own outcome.
  const stride = tickRewards.length / lists.ticks.length;
  const width = Math.min(
    stride,
    info.ticks.reduce((a, b) => Math.max(a, b)),
  );
  const row = (i: number) => tickRewards.slice(i * stride, i * stride + width);
  return {
    ...info,
    ...(ram && { ram: rowsOf(ram, start, end) }),
    tickRewards: info.ticks.flatMap((_, i) => row(start + i)),
  };
}
