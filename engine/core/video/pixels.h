// The colours and collisions of a span: pixels of one line, between which no register changes.
#pragma once

#include "video.h"

enum {
    BAR_PIXELS = 8
};

// The collision latches that are set where these objects, one bit each, meet.
extern uint16_t COLLISIONS_OF[1 << OBJECTS];

// A line of 0x00, and then a line of 0xFF, with room for a vector after either.
enum {
    EDGE = SCREEN_WIDTH + MOST_LANES
};
extern uint8_t AROUND_EDGE[2 * EDGE];

// clang-format off
static const uint8_t CELL_BITS[MOST_LANES] = {
    1,  1,  1,  1,  2,  2,  2,  2,  4,  4,  4,  4,  8,   8,   8,   8,
    16, 16, 16, 16, 32, 32, 32, 32, 64, 64, 64, 64, 128, 128, 128, 128,
};
// clang-format on

// These three give a vector of pixels from `x`, a multiple of 4. It is not zero where they show.

INLINE Bytes object_pixels(const Video *video, int object, int x) {
    return load_bytes(video->patterns[object] + x) & repeated(video->graphics[object]);
}

INLINE Bytes cell_pixels(Cells cells, int x) {
    return repeated((uint8_t)(cells >> (unsigned)x / CELL_PIXELS)) & load_bytes(CELL_BITS);
}

INLINE Bytes span_pixels(int from, int to, int x) {
    return load_bytes(AROUND_EDGE + EDGE + x - from) & ~load_bytes(AROUND_EDGE + EDGE + x - to);
}

INLINE bool any_moving_object_is_on(const Video *video) {
    const uint8_t *graphics = video->graphics;
    return graphics[P0] | graphics[P1] | graphics[M0] | graphics[M1] | graphics[BALL];
}

// `mode` is 0, CTRLPF_SCORE or CTRLPF_PRIORITY.
INLINE Bytes colours_at(const Video *restrict video, int mode, int x) {
    const Cells LEFT_HALF = 0xFFFFF;
    const Cells VECTOR_OF_CELLS = (1 << LANES / CELL_PIXELS) - 1;
    const uint8_t *registers = video->tia.registers;
    Cells playfield = video->cells[PLAYFIELD];
    Bytes colours = repeated(registers[COLUBK]);
    bool has_moving_objects = video->moving_cells >> (unsigned)x / CELL_PIXELS & VECTOR_OF_CELLS;
    if (mode != CTRLPF_SCORE && !has_moving_objects) {
        return choose(cell_pixels(playfield, x), repeated(registers[COLUPF]), colours);
    }
    Bytes first = object_pixels(video, P0, x) | object_pixels(video, M0, x);
    Bytes second = object_pixels(video, P1, x) | object_pixels(video, M1, x);
    Bytes field = object_pixels(video, BALL, x);
    if (mode == CTRLPF_SCORE) {
        first |= cell_pixels(playfield & LEFT_HALF, x);
        second |= cell_pixels(playfield & ~LEFT_HALF, x);
    } else {
        field |= cell_pixels(playfield, x);
    }
    if (mode != CTRLPF_PRIORITY) {
        colours = choose(field, repeated(registers[COLUPF]), colours);
    }
    colours = choose(second, repeated(registers[COLUP1]), colours);
    colours = choose(first, repeated(registers[COLUP0]), colours);
    if (mode == CTRLPF_PRIORITY) {
        colours = choose(field, repeated(registers[COLUPF]), colours);
    }
    return colours;
}

INLINE void paint_in_mode(const Video *restrict video, int mode, uint8_t *restrict row, int from,
                          int to) {
    if (to - from == SCREEN_WIDTH) {
#pragma GCC unroll 10
        for (int x = 0; x < SCREEN_WIDTH; x += LANES) {
            store_bytes(row + x, colours_at(video, mode, x));
        }
        return;
    }
    const uint8_t *after_start = AROUND_EDGE + EDGE - from;
    const uint8_t *after_end = AROUND_EDGE + EDGE - to;
    for (long x = from & -LANES; x < to; x += LANES) {
        Bytes inside = load_bytes(after_start + x) & ~load_bytes(after_end + x);
        store_bytes(row + x, blend(inside, colours_at(video, mode, (int)x), load_bytes(row + x)));
    }
}

INLINE void paint_span(const Video *video, uint8_t *row, int from, int to) {
    const uint8_t *registers = video->tia.registers;
    int mode = registers[CTRLPF] & (CTRLPF_SCORE | CTRLPF_PRIORITY);
    // With both bits set, ale-py's choice depends on what is on, however far away it is.
    if (mode == (CTRLPF_SCORE | CTRLPF_PRIORITY)) {
        mode = any_moving_object_is_on(video) ? CTRLPF_PRIORITY : CTRLPF_SCORE;
    }
    // Each call has a constant mode, so that it compiles to a loop without branches.
    if (mode == 0) {
        paint_in_mode(video, 0, row, from, to);
    } else if (mode == CTRLPF_PRIORITY) {
        paint_in_mode(video, CTRLPF_PRIORITY, row, from, to);
    } else {
        paint_in_mode(video, CTRLPF_SCORE, row, from, to);
    }
}

// The cells that two or more objects touch. Only there can anything collide.
INLINE Cells shared_cells(const Video *video) {
    return (video->moving_cells & video->cells[PLAYFIELD]) | video->crowded_cells;
}

// Sets the latches of the objects that meet in those of the shared cells that lie in the span.
void collide_in_span(Video *video, Cells shared, int from, int to);

// Where a frame stops in mid-screen, what ale-py painted past the beam stays in sight.
void paint_overshoot(const Video *video, uint8_t *row, int from, int to);
