import { type DescEnum, type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { InvalidRequest } from "./errors.js";
import * as pb from "./gen/tickwire/v1/options_pb.js";
import type { Timing } from "./gen/tickwire/v1/simulation_service_pb.js";
import { ValueSchema } from "./gen/tickwire/v1/tensor_pb.js";
import { parse } from "./transport.js";
import { fromValue, type Plain, type PlainObject, toValue } from "./values.js";

/** An enum's values as lower-case words, such as "next_step". */
export type Word<Enum> = Lowercase<Exclude<keyof Enum & string, "UNSPECIFIED">>;

interface Friendly {
  decisionPeriod?: number | number[];
  decisionStep?: number | number[];
  actionDelay?: number | number[];
  /** One value, or one for each of a world's players. */
  actBetweenDecisions?: boolean | boolean[];
  decideOn?: Word<typeof pb.Event> | Word<typeof pb.Event>[];
  emulator?: Word<typeof pb.Emulator>;
  /** "auto" is on in a game that has FIRE, and off elsewhere. */
  fireReset?: boolean | "auto";
  clock?: Word<typeof pb.Clock>;
  observation?: Word<typeof pb.Observation>;
  /** A side, or [width, height]. `null` turns off a preset's. */
  screenSize?: number | [number, number] | null;
  /** `null` turns off a preset's. */
  stack?: number | null;
  stackOver?: Word<typeof pb.StackOver>;
  stackPadding?: Word<typeof pb.StackPadding>;
  preset?: Word<typeof pb.Preset>;
  /** Keywords for a hosted environment's constructor, in Python's spelling. */
  envKwargs?: PlainObject;
  idleAction?: Plain;
}

/** Every field of the protocol's `Options`, with words for enums and single values for lists. */
export type Options = Friendly &
  Partial<Omit<pb.Options, keyof Friendly | OnlyOnTheWire | `$${string}`>>;

/** The fields that carry "auto" and a list for options whose own field is one boolean. */
type OnlyOnTheWire = "fireResetAuto" | "playersActBetweenDecisions";

export function optionsToMessage(options: Options): pb.Options {
  const json: JsonObject = {};
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (name === "fireReset" && value === "auto") json.fireResetAuto = true;
    else if (name === "actBetweenDecisions" && Array.isArray(value)) {
      json.playersActBetweenDecisions = value as boolean[];
    } else if (name === "envKwargs" || name === "idleAction") {
      json[name] = toJson(ValueSchema, toValue(value, name));
    } else json[name] = toJsonValue(name, value as JsonValue);
  }
  return parse(pb.OptionsSchema, json);
}

export function optionsFromMessage(message: pb.Options): Options {
  const options: Record<string, unknown> = {};
  for (const field of pb.OptionsSchema.fields) {
    const value = message[field.localName as keyof pb.Options];
    const values = [value ?? []].flat();
    if (!values.length) continue;
    const words = values.map(
      (one) => field.enum?.value[one as number]?.localName.toLowerCase() ?? one,
    );
    const isList = words.length > 1 || field.localName === "decideOn";
    const isPerPlayer = field.localName === "playersActBetweenDecisions";
    options[isPerPlayer ? "actBetweenDecisions" : field.localName] = isList ? words : words[0];
  }
  const size = message.screenSize;
  if (size) options.screenSize = size.width ? [size.width, size.height] : null;
  if (message.envKwargs) options.envKwargs = fromValue(message.envKwargs);
  if (message.idleAction) options.idleAction = fromValue(message.idleAction);
  return options;
}

/** The options with the periods and delays that the server now reports. */
export function withTiming(options: pb.Options, timing: Timing): pb.Options {
  const { $typeName, $unknown, decisionPeriodMax: highs, ...lists } = timing;
  const lows = lists.decisionPeriod;
  const isRandom = highs.length !== lows.length || highs.some((high, i) => high !== lows[i]);
  const decisionPeriodMax = isRandom ? highs.reduce((a, b) => Math.max(a, b)) : undefined;
  return { ...options, ...lists, decisionPeriodMax };
}

/** The number of the enum value that `word` names. */
export function enumNumber(schema: DescEnum, name: string, word: unknown): number {
  const words = schema.values.slice(1).map((value) => value.localName.toLowerCase());
  const index = words.indexOf(word as string);
  if (index < 0) {
    throw new InvalidRequest(`${name}=${JSON.stringify(word)} must be one of ${words.join(", ")}`);
  }
  return schema.values[index + 1].number;
}

function toJsonValue(name: string, value: JsonValue): JsonValue {
  const field = pb.OptionsSchema.fields.find((field) => field.localName === name);
  if (!field) {
    const known = pb.OptionsSchema.fields.map((field) => field.localName);
    throw new InvalidRequest(`${name} is not an option; the options are ${known.join(", ")}`);
  }
  const convert = (one: JsonValue) => (field.enum ? enumNumber(field.enum, name, one) : one);
  if (field.fieldKind === "list") return (Array.isArray(value) ? value : [value]).map(convert);
  if (name === "stack") return value ?? 0;
  if (name !== "screenSize") return convert(value);
  const sides = Array.isArray(value) ? value : [value ?? 0, value ?? 0];
  if (sides.length !== 2) {
    throw new InvalidRequest(`screenSize=[${sides}] must be one side, or [width, height]`);
  }
  return { width: sides[0], height: sides[1] };
}
