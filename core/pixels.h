// The colours and collisions of a span: pixels of one line, between which no register changes.
#pragma once

#include "video.h"

enum {
    BAR_PIXELS = 8
};

// The collision latches that are set where these objects, one bit each, meet.
extern uint16_t COLLISIONS_OF[1 << OBJECTS];

// clang-format off
static const uint8_t LANE_NUMBERS[MOST_LANES] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};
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
    Bytes past_start = load_bytes(LANE_NUMBERS) + repeated((uint8_t)(x - from));
    return (Bytes)(past_start < repeated((uint8_t)(to - from)));
}

INLINE bool any_moving_object_is_on(const Video *video) {
    const uint8_t *graphics = video->graphics;
    return graphics[P0] | graphics[P1] | graphics[M0] | graphics[M1] | graphics[BALL];
}

// `mode` is 0, CTRLPF_SCORE or CTRLPF_PRIORITY.
INLINE Bytes colours_at(const Video *restrict video, const uint8_t *restrict registers, int mode,
                        int x) {
    const Cells LEFT_HALF = 0xFFFFF;
    Cells playfield = video->cells[PLAYFIELD];
    Bytes first = object_pixels(video, P0, x) | object_pixels(video, M0, x);
    Bytes second = object_pixels(video, P1, x) | object_pixels(video, M1, x);
    Bytes field = object_pixels(video, BALL, x);
    if (mode == CTRLPF_SCORE) {
        first |= cell_pixels(playfield & LEFT_HALF, x);
        second |= cell_pixels(playfield & ~LEFT_HALF, x);
    } else {
        field |= cell_pixels(playfield, x);
    }
    Bytes colours = repeated(registers[COLUBK]);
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

INLINE void paint_in_mode(const Video *restrict video, const uint8_t *restrict registers, int mode,
                          uint8_t *restrict row, int from, int to) {
    if (to - from == SCREEN_WIDTH) {
#pragma GCC unroll 10
        for (int x = 0; x < SCREEN_WIDTH; x += LANES) {
            store_bytes(row + x, colours_at(video, registers, mode, x));
        }
        return;
    }
    for (int x = from & -LANES; x < to; x += LANES) {
        Bytes colours = colours_at(video, registers, mode, x);
        store_bytes(row + x, choose(span_pixels(from, to, x), colours, load_bytes(row + x)));
    }
}

INLINE void paint_span(const Video *video, uint8_t *row, int from, int to) {
    const uint8_t *registers = video->tia->registers;
    int mode = registers[CTRLPF] & (CTRLPF_SCORE | CTRLPF_PRIORITY);
    // With both bits set, ale-py's choice depends on what is on, however far away it is.
    if (mode == (CTRLPF_SCORE | CTRLPF_PRIORITY)) {
        mode = any_moving_object_is_on(video) ? CTRLPF_PRIORITY : CTRLPF_SCORE;
    }
    // Each call has a constant mode, so that it compiles to a loop without branches.
    if (mode == 0) {
        paint_in_mode(video, registers, 0, row, from, to);
    } else if (mode == CTRLPF_PRIORITY) {
        paint_in_mode(video, registers, CTRLPF_PRIORITY, row, from, to);
    } else {
        paint_in_mode(video, registers, CTRLPF_SCORE, row, from, to);
    }
}

// The cells that two or more objects touch. Only there can anything collide.
INLINE Cells shared_cells(const Video *video) {
    Cells touched = video->cells[PLAYFIELD];
    Cells shared = 0;
#pragma GCC unroll 5
    for (int object = 0; object < MOVING_OBJECTS; object++) {
        shared |= touched & video->cells[object];
        touched |= video->cells[object];
    }
    return shared;
}

// Sets the latches of the objects that meet in those of the shared cells that lie in the span.
void collide_in_span(const Video *video, Cells shared, int from, int to);

// Where a frame stops in mid-screen, what ale-py painted past the beam stays in sight.
void paint_overshoot(const Video *video, uint8_t *row, int from, int to);
