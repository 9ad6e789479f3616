// Each agent's last frames, in a ring, so that a new frame moves none of the others.
// `sensor/stacks.py` owns the memory, and does the same in numpy for simulations without C.
#pragma once

#include "compiler.h"

typedef struct {
    uint8_t *frames;  // `depth` slots for each agent
    intptr_t *newest; // for each agent, which of its slots holds its newest frame
    size_t frame_bytes;
    intptr_t depth;
} Stacks;

// Gives up an agent's oldest frame, and returns its slot for the caller to fill with the newest.
INLINE uint8_t *push_frame(const Stacks *stacks, intptr_t agent) {
    intptr_t next = stacks->newest[agent] + 1;
    intptr_t slot = stacks->newest[agent] = next < stacks->depth ? next : 0;
    return stacks->frames + (size_t)(agent * stacks->depth + slot) * stacks->frame_bytes;
}

// Copies an agent's stack, oldest frame first, to that position in an array of observations.
INLINE void copy_stack(const Stacks *stacks, intptr_t agent, uint8_t *out, intptr_t position) {
    size_t whole = (size_t)stacks->depth * stacks->frame_bytes;
    size_t newer = (size_t)(stacks->newest[agent] + 1) * stacks->frame_bytes;
    const uint8_t *ring = stacks->frames + (size_t)agent * whole;
    out += (size_t)position * whole;
    memcpy(out, ring + newer, whole - newer);
    memcpy(out + whole - newer, ring, newer);
}
