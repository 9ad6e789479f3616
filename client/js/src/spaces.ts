// Spaces, and the records in which the values of a dict or a tuple space travel.
import { InvalidRequest } from "./errors.js";
import { Dtype, type Space as SpaceMessage } from "./gen/tickwire/v1/tensor_pb.js";
import { blank, bytesOf, dtypeCode, required, type Tensor, unpack } from "./tensor.js";

/** An object for a dict space, and an array for a tuple space. */
export type Nested<Leaf> = Leaf | Nested<Leaf>[] | { [key: string]: Nested<Leaf> };

/** Arrays whose elements lie between two bounds, which broadcast to `shape`. */
export interface BoxSpace {
  dtype: Tensor["dtype"];
  shape: number[];
  low: Tensor;
  high: Tensor;
  /** The leaves of a dict or a tuple space. The box itself is then that of their bytes. */
  parts?: Nested<BoxSpace>;
}

/** Every space is shown as a box. `depth` is that of the stack, which each leaf has first. */
export function toBox(space: SpaceMessage, depth = 0): BoxSpace {
  const { kind } = space;
  switch (kind.case) {
    case "box": {
      const { dtype, shape, low, high } = kind.value;
      return { dtype: blank(dtype, []).dtype, shape, low: unpack(low), high: unpack(high) };
    }
    case "discrete":
      return upTo(Dtype.INT64, [], kind.value - 1);
    case "choices": {
      const [high, low] = [unpack(kind.value.counts), unpack(kind.value.starts)];
      fill(high, (i) => BigInt(low.data[i]) + BigInt(high.data[i]) - 1n);
      return { dtype: low.dtype, shape: low.shape, low, high };
    }
    case "multiBinary":
      return upTo(Dtype.INT8, [...unpack(kind.value).data].map(Number), 1);
    case "dict":
    case "tuple": {
      const bytes = leavesOf(space).reduce((sum, leaf) => sum + sizeOf(leaf), 0);
      const shape = depth ? [depth, bytes / depth] : [bytes];
      return { ...upTo(Dtype.UINT8, shape, 255), parts: mapLeaves(space, (leaf) => leaf) };
    }
    default:
      throw new Error("the server sent a kind of space that this client predates; upgrade it");
  }
}

/** A tensor for each leaf, from the bytes of observations. */
export function split(space: SpaceMessage, depth: number, records: Tensor): Nested<Tensor> {
  const [bytes, recordSize] = [bytesOf(records), required(records.shape.at(-1))];
  let offset = 0;
  return mapLeaves(space, (leaf) => {
    const size = sizeOf(leaf) / (depth || 1);
    const tensor = blank(dtypeCode(leaf.dtype), [records.shape[0], ...leaf.shape]);
    for (let i = 0; i * recordSize < bytes.length; i++) {
      const start = i * recordSize + offset;
      bytesOf(tensor).set(bytes.subarray(start, start + size), i * size);
    }
    offset += size;
    return tensor;
  });
}

/** The tensor of some steps' actions. In each step, a leaf has its agents' numbers end to end. */
export function actionTensor(space: SpaceMessage, steps: unknown[], outerShape: number[]) {
  const count = outerShape.reduce((a, b) => a * b);
  const flattened = steps.map((step) => flatten(space, step, "actions"));
  const fields = leavesOf(space).map(({ dtype, shape }, i) => {
    const needed = shape.reduce((a, b) => a * b, count / steps.length);
    const wrong = flattened.find((step) => step[i].length !== needed);
    if (wrong) {
      throw new InvalidRequest(
        `got ${wrong[i].length} numbers for actions of shape [${[outerShape.at(-1), ...shape]}]; ` +
          `send ${needed}`,
      );
    }
    const numbers = flattened.flatMap((step) => step[i]);
    // Floats keep their precision. The server refuses a fraction where it needs a whole number.
    const isWhole = !dtype.startsWith("float") && numbers.every(Number.isSafeInteger);
    const typed = isWhole ? BigInt64Array.from(numbers, BigInt) : Float64Array.from(numbers);
    return {
      dtype: isWhole ? Dtype.INT64 : Dtype.FLOAT64,
      shape,
      data: new Uint8Array(typed.buffer),
    };
  });
  if (!partsOf(space)) return { ...fields[0], shape: [...outerShape, ...fields[0].shape] };
  const data = new Uint8Array(fields.reduce((sum, field) => sum + field.data.length, 0));
  for (let i = 0, offset = 0; i < count; i++) {
    for (const field of fields) {
      const size = field.data.length / count;
      data.set(field.data.subarray(i * size, (i + 1) * size), offset);
      offset += size;
    }
  }
  const layout = fields.map(({ dtype, shape }) => ({ dtype, shape }));
  return { dtype: Dtype.RECORD, shape: outerShape, data, fields: layout };
}

/** The keys or positions of a dict or a tuple with their spaces, in the order of a record. */
function partsOf({ kind }: SpaceMessage): [string, SpaceMessage][] | undefined {
  if (kind.case === "tuple") return Object.entries(kind.value.spaces);
  if (kind.case !== "dict") return undefined;
  // JavaScript compares text by UTF-16 units, and the protocol by code points.
  const points = (key: string) =>
    Array.from(key, (letter) => `${letter.codePointAt(0)}`.padStart(7, "0")).join("");
  return kind.value.spaces
    .map((part, i): [string, SpaceMessage] => [kind.value.keys[i], part])
    .sort(([a], [b]) => (points(a) < points(b) ? -1 : 1));
}

function leavesOf(space: SpaceMessage): BoxSpace[] {
  return partsOf(space)?.flatMap(([, part]) => leavesOf(part)) ?? [toBox(space)];
}

function mapLeaves<T>(space: SpaceMessage, change: (leaf: BoxSpace) => T): Nested<T> {
  const parts = partsOf(space)?.map(([key, part]) => [key, mapLeaves(part, change)] as const);
  if (!parts) return change(toBox(space));
  return space.kind.case === "dict" ? Object.fromEntries(parts) : parts.map(([, part]) => part);
}

function flatten(space: SpaceMessage, given: unknown, name: string): number[][] {
  const parts = partsOf(space);
  const each = given as Record<string, unknown> | undefined;
  if (parts) return parts.flatMap(([key, part]) => flatten(part, each?.[key], `${name}.${key}`));
  if (each?.length !== undefined) return [Array.from(given as ArrayLike<number>, Number)];
  throw new InvalidRequest(`${name} must be a list with one for each agent, not ${given}`);
}

function sizeOf({ shape, low }: BoxSpace): number {
  return shape.reduce((bytes, side) => bytes * side, low.data.BYTES_PER_ELEMENT);
}

function upTo(dtype: Dtype, shape: number[], most: number): BoxSpace {
  const [low, high] = [blank(dtype, []), blank(dtype, [])];
  fill(high, () => BigInt(most));
  return { dtype: low.dtype, shape, low, high };
}

function fill({ data }: Tensor, value: (i: number) => bigint): void {
  for (let i = 0; i < data.length; i++) {
    data[i] = typeof data[i] === "bigint" ? value(i) : Number(value(i));
  }
}
