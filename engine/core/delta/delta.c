// WIRE_DELTA, as `Frames` in outcome.proto defines it. tickwire_engine/delta.py calls this.
//
// An entry is one agent's part of one step. A rollout has every agent's entry for its first step,
// then for its second, and so on. `bases` has frames, of which `base_rows` gives each agent's: the
// newest frame that the client had before the first step.
#include "delta/lz4.h"

typedef uint8_t Bytes __attribute__((vector_size(32), aligned(1), may_alias));

// `out` may be `one`. With no `other`, it is a copy.
static void xor_frames(uint8_t *out, const uint8_t *one, const uint8_t *other, size_t size) {
    if (!other) {
        memmove(out, one, size);
        return;
    }
    size_t at = 0;
    for (; at + sizeof(Bytes) <= size; at += sizeof(Bytes))
        *(Bytes *)(out + at) = *(const Bytes *)(one + at) ^ *(const Bytes *)(other + at);
    for (; at < size; at++)
        out[at] = one[at] ^ other[at];
}

// Encodes the last `counts` frames of each entry's stack into `data`, and returns the length of
// that. It leaves each agent's newest frame in `bases`. `scratch` is the size of one stack.
EXPORTED size_t tw_encode_deltas(size_t entries, size_t agents, size_t frame_bytes,
                                 const int32_t *counts, const bool *replace, uint8_t *bases,
                                 const intptr_t *base_rows, int32_t *sizes, uint8_t *data,
                                 const uint8_t *stacks, size_t depth, uint8_t *scratch) {
    size_t length = 0;
    for (size_t entry = 0; entry < entries; entry++) {
        uint8_t *base = bases + base_rows[entry % agents] * frame_bytes;
        const uint8_t *before = replace[entry] ? NULL : base;
        const uint8_t *frame = stacks + ((entry + 1) * depth - counts[entry]) * frame_bytes;
        for (int nth = 0; nth < counts[entry]; nth++) {
            xor_frames(scratch + nth * frame_bytes, frame, before, frame_bytes);
            before = frame;
            frame += frame_bytes;
        }
        memcpy(base, frame - frame_bytes, frame_bytes);
        sizes[entry] = lz4_compress(scratch, counts[entry] * frame_bytes, data + length);
        length += sizes[entry];
    }
    return length;
}

// Decodes every entry's frames into `frames`, one after another. False if a block is malformed.
// `newest` is scratch space for a pointer for each agent.
EXPORTED bool tw_decode_deltas(size_t entries, size_t agents, size_t frame_bytes,
                               const int32_t *counts, const bool *replace, const uint8_t *bases,
                               const intptr_t *base_rows, const int32_t *sizes, const uint8_t *data,
                               uint8_t *frames, const uint8_t **newest) {
    for (size_t agent = 0; agent < agents; agent++)
        newest[agent] = bases + base_rows[agent] * frame_bytes;
    for (size_t entry = 0; entry < entries; entry++) {
        if (!lz4_decompress(data, sizes[entry], frames, counts[entry] * frame_bytes))
            return false;
        data += sizes[entry];
        const uint8_t *before = replace[entry] ? NULL : newest[entry % agents];
        for (int nth = 0; nth < counts[entry]; nth++) {
            xor_frames(frames, frames, before, frame_bytes);
            before = frames;
            frames += frame_bytes;
        }
        newest[entry % agents] = before;
    }
    return true;
}
