import type { Frames } from "./gen/tickwire/v1/outcome_pb.js";
import { unpackBlock } from "./lz4.js";
import type { BoxSpace } from "./spaces.js";
import { byteLength, dtypeCode } from "./tensor.js";

/**
 * The client's copy of each agent's stack, which the `newest` and `delta` wires add to. A session's
 * OutcomeDecoder owns it.
 */
export class Stacks {
  readonly #stackBytes: number;
  readonly #frameBytes: number;
  readonly #stacks: Uint8Array;
  readonly #unpacked: Uint8Array;

  constructor(box: BoxSpace, depth: number, numAgents: number) {
    this.#stackBytes = byteLength(dtypeCode(box.dtype), box.shape);
    this.#frameBytes = this.#stackBytes / depth;
    this.#stacks = new Uint8Array(numAgents * this.#stackBytes);
    this.#unpacked = new Uint8Array(this.#stackBytes);
  }

  /** Adds the frames to the stacks of `agents`, and copies those stacks to `observations`. */
  add(frames: Frames, agents: number[], observations: Uint8Array): void {
    const size = this.#stackBytes;
    const isDelta = frames.sizes.length > 0;
    let offset = 0;
    agents.forEach((agent, i) => {
      const stack = this.#stacks.subarray(agent * size, (agent + 1) * size);
      const freshBytes = frames.counts[i] * this.#frameBytes;
      const end = offset + (isDelta ? frames.sizes[i] : freshBytes);
      let fresh = frames.data.subarray(offset, end);
      offset = end;
      if (frames.replace[i]) stack.fill(0);
      if (isDelta) fresh = this.#undoDelta(fresh, freshBytes, stack);
      stack.copyWithin(0, freshBytes);
      stack.set(fresh, size - freshBytes);
      observations.set(stack, i * size);
    });
  }

  #undoDelta(block: Uint8Array, freshBytes: number, stack: Uint8Array): Uint8Array {
    const fresh = this.#unpacked.subarray(0, freshBytes);
    unpackBlock(block, fresh);
    let before = stack.subarray(stack.length - this.#frameBytes);
    for (let start = 0; start < freshBytes; start += this.#frameBytes) {
      const frame = fresh.subarray(start, start + this.#frameBytes);
      xorInto(frame, before);
      before = frame;
    }
    return fresh;
  }
}

function xorInto(target: Uint8Array, other: Uint8Array): void {
  if (target.length % 4) {
    for (let i = 0; i < target.length; i++) target[i] ^= other[i];
    return;
  }
  // Frames start at multiples of their size, so these views are aligned.
  const words = new Int32Array(target.buffer, target.byteOffset, target.length / 4);
  const others = new Int32Array(other.buffer, other.byteOffset, words.length);
  for (let i = 0; i < words.length; i++) words[i] ^= others[i];
}
