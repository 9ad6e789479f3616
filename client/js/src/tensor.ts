import { Dtype, type Tensor as TensorMessage } from "./gen/tickwire/v1/tensor_pb.js";

// The wire is little-endian, like every platform that runs Node or a browser today.
const DTYPES = {
  [Dtype.BOOL]: ["bool", Uint8Array],
  [Dtype.UINT8]: ["uint8", Uint8Array],
  [Dtype.INT32]: ["int32", Int32Array],
  [Dtype.INT64]: ["int64", BigInt64Array],
  [Dtype.UINT64]: ["uint64", BigUint64Array],
  [Dtype.FLOAT32]: ["float32", Float32Array],
  [Dtype.FLOAT64]: ["float64", Float64Array],
} as const;

type Entry = (typeof DTYPES)[keyof typeof DTYPES];

/** An array in C order. `data` is the caller's: no later call changes it. */
export interface Tensor {
  dtype: Entry[0];
  shape: number[];
  data: InstanceType<Entry[1]>;
}

export function dtypeName(dtype: Dtype): Tensor["dtype"] {
  return entry(dtype)[0];
}

export function byteLength(dtype: Dtype, shape: number[]): number {
  return shape.reduce((bytes, side) => bytes * side, entry(dtype)[1].BYTES_PER_ELEMENT);
}

/** Makes a tensor of `buffer`, without a copy. */
export function tensorOver(buffer: ArrayBuffer, dtype: Dtype, shape: number[]): Tensor {
  const [name, TypedArray] = entry(dtype);
  return { dtype: name, shape, data: new TypedArray(buffer) };
}

export function unpack(message: TensorMessage | undefined): Tensor {
  const { data, dtype, shape } = present(message);
  // The copy aligns the elements, which lie at any offset within a message.
  return tensorOver(new Uint8Array(data).buffer, dtype, shape);
}

/** Unwraps a field that the protocol always sets. */
export function present<T>(field: T | undefined): T {
  if (field === undefined) throw new Error("the server's reply lacks a required field");
  return field;
}

function entry(dtype: Dtype): Entry {
  if (dtype in DTYPES) return DTYPES[dtype as keyof typeof DTYPES];
  throw new Error(`the server sent dtype ${dtype}, which this client predates; upgrade it`);
}
