import { create } from "@bufbuild/protobuf";
import { InvalidRequest } from "./errors.js";
import { Dtype, type Tensor as TensorMessage, TensorSchema } from "./gen/tickwire/v1/tensor_pb.js";

// The wire is little-endian, like every platform that runs Node or a browser today.
const DTYPES = {
  [Dtype.BOOL]: ["bool", Uint8Array],
  [Dtype.UINT8]: ["uint8", Uint8Array],
  [Dtype.INT32]: ["int32", Int32Array],
  [Dtype.INT64]: ["int64", BigInt64Array],
  [Dtype.UINT64]: ["uint64", BigUint64Array],
  [Dtype.FLOAT32]: ["float32", Float32Array],
  [Dtype.FLOAT64]: ["float64", Float64Array],
  [Dtype.INT8]: ["int8", Int8Array],
  [Dtype.INT16]: ["int16", Int16Array],
  [Dtype.UINT16]: ["uint16", Uint16Array],
  [Dtype.UINT32]: ["uint32", Uint32Array],
  [Dtype.FLOAT16]: ["float16", Uint16Array], // as bits, since Node 20 has no Float16Array
} as const;

type Entry = (typeof DTYPES)[keyof typeof DTYPES];

/** An array in C order. `data` is the caller's: no later call changes it. */
export interface Tensor {
  dtype: Entry[0];
  shape: number[];
  data: InstanceType<Entry[1]>;
}

export function dtypeCode(name: Tensor["dtype"]): Dtype {
  const found = Object.entries(DTYPES).find(([, [known]]) => known === name);
  if (found) return Number(found[0]);
  throw new InvalidRequest(`dtype=${name} is not known; use one such as "float32"`);
}

export function byteLength(dtype: Dtype, shape: number[]): number {
  return shape.reduce((bytes, side) => bytes * side, entry(dtype)[1].BYTES_PER_ELEMENT);
}

/** A tensor to be filled: a new one, or one over the caller's array, if that fits. */
export function blank(dtype: Dtype, shape: number[], into?: Tensor["data"]): Tensor {
  const [name, TypedArray] = entry(dtype);
  const length = shape.reduce((product, side) => product * side, 1);
  if (into !== undefined && !(into instanceof TypedArray && into.length === length)) {
    throw new InvalidRequest(`into must be a ${TypedArray.name} of length ${length}`);
  }
  return { dtype: name, shape, data: into ?? new TypedArray(length) };
}

export function bytesOf({ data }: Tensor): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** A copy of part of the first axis. */
export function rowsOf({ dtype, shape, data }: Tensor, start: number, end: number): Tensor {
  const size = data.length / shape[0];
  const rows = data.slice(start * size, end * size);
  return { dtype, shape: [end - start, ...shape.slice(1)], data: rows };
}

export function pack(tensor: Tensor): TensorMessage {
  const [dtype, data] = [dtypeCode(tensor.dtype), bytesOf(tensor)];
  return create(TensorSchema, { dtype, shape: tensor.shape, data });
}

/** Records become bytes, on a new last axis. */
export function unpack(message: TensorMessage | undefined): Tensor {
  const { data, dtype, shape, fields } = required(message);
  const recordSize = fields.reduce((sum, field) => sum + byteLength(field.dtype, field.shape), 0);
  const tensor = fields.length ? blank(Dtype.UINT8, [...shape, recordSize]) : blank(dtype, shape);
  // The copy aligns the elements, which lie at any offset within a message.
  bytesOf(tensor).set(data);
  return tensor;
}

/** Unwraps a field that the protocol always sets. */
export function required<T>(field: T | undefined): T {
  if (field === undefined) throw new Error("the server's reply lacks a required field");
  return field;
}

function entry(dtype: Dtype): Entry {
  if (dtype in DTYPES) return DTYPES[dtype as keyof typeof DTYPES];
  throw new Error(`the server sent dtype ${dtype}, which this client predates; upgrade it`);
}
