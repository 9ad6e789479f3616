// Plain data to and from a hosted environment: its keywords, its reset options and its info.
import { create } from "@bufbuild/protobuf";
import { InvalidRequest } from "./errors.js";
import { type Value, ValueSchema, ValuesSchema } from "./gen/tickwire/v1/tensor_pb.js";
import { pack, type Tensor, unpack } from "./tensor.js";

/** A whole number reaches Python as an int, and a tensor as a numpy array. */
export type Plain =
  null | boolean | number | bigint | string | Uint8Array | Tensor | Plain[] | PlainObject;

export interface PlainObject {
  [key: string]: Plain | undefined;
}

export function toValue(value: Plain | undefined, name: string): Value {
  return create(ValueSchema, { kind: kindOf(value, name) });
}

/** What the server could not send is `undefined`. */
export function fromValue({ kind }: Value): Plain | undefined {
  switch (kind.case) {
    case undefined:
      return null;
    case "omitted":
      return undefined;
    case "integer":
    case "digits":
      return narrowed(BigInt(kind.value));
    case "array":
      return unpack(kind.value);
    case "scalar": {
      const { dtype, data } = unpack(kind.value);
      return dtype === "bool" ? data[0] === 1 : narrowed(data[0]);
    }
    case "textArray":
      return fromValue(kind.value);
    case "list":
    case "tuple":
      return kind.value.values.map((each) => fromValue(each) ?? null);
    case "dict": {
      const { keys, values } = kind.value;
      return Object.fromEntries(keys.map((key, i) => [`${fromValue(key)}`, fromValue(values[i])]));
    }
    default:
      return kind.value;
  }
}

function narrowed(value: number | bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function kindOf(value: Plain | undefined, name: string): Value["kind"] {
  if (value === null || value === undefined) return { case: undefined };
  if (typeof value === "boolean") return { case: "flag", value };
  if (typeof value === "string") return { case: "text", value };
  if (typeof value === "bigint") return { case: "digits", value: `${value}` };
  if (typeof value === "number") {
    if (Number.isSafeInteger(value)) return { case: "integer", value: BigInt(value) };
    return { case: "number", value };
  }
  if (value instanceof Uint8Array) return { case: "data", value };
  if (Array.isArray(value)) {
    const values = value.map((each) => toValue(each, name));
    return { case: "list", value: create(ValuesSchema, { values }) };
  }
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    throw new InvalidRequest(
      `${name} cannot be sent; use numbers, booleans, text, tensors, or arrays and objects of them`,
    );
  }
  if (typeof value.dtype === "string" && ArrayBuffer.isView(value.data)) {
    return { case: "array", value: pack(value as Tensor) };
  }
  const entries = Object.entries(value).filter(([, each]) => each !== undefined);
  const keys = entries.map(([key]) => toValue(key, name));
  const values = entries.map(([key, each]) => toValue(each, `${name}.${key}`));
  return { case: "dict", value: create(ValuesSchema, { keys, values }) };
}
