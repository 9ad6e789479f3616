// The colours and collisions of a span: pixels of one line, between which no register changes.
#pragma once

#include "video.h"

enum {
    BAR_PIXELS = 8
};

// The collision latches that are set where these objects, one bit each, meet.
extern uint16_t COLLISIONS_OF[1 << OBJECTS];

// A line of 0x00, and then a line of 0xFF, each with a vector of padding.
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

// These give a vector of pixels from `x`, a multiple of LANES. It is not zero where they show.

INLINE Bytes object_pixels(const Video *video, int object, size_t x) {
    Bytes pattern = load_bytes(video->patterns[object] + x);
    return object <= P1 ? pattern & repeated(video->graphics[object]) : pattern;
}

// The byte of `cells` that holds the cell of pixel `x`.
INLINE uint8_t cells_around(const Cells *cells, size_t x) {
    return ((const uint8_t *)cells)[x / MOST_LANES];
}

INLINE Bytes playfield_pixels(const Video *video, size_t x) {
    Bytes bits = load_bytes(CELL_BITS + (x & (MOST_LANES - LANES)));
    return repeated(cells_around(&video->cells[PLAYFIELD], x)) & bits;
}

// For the vector at `x`, a mask of the lanes from `pixel` on.
INLINE Bytes pixels_from(size_t pixel, size_t x) {
    return load_bytes(AROUND_EDGE + EDGE + x - pixel);
}

INLINE bool any_moving_object_is_on(const Video *video) {
    const uint8_t *graphics = video->graphics;
    return graphics[P0] | graphics[P1] | graphics[M0] | graphics[M1] | graphics[BALL];
}

// `mode` is 0, CTRLPF_SCORE or CTRLPF_PRIORITY.
INLINE Bytes colours_with_objects(const Video *video, int mode, size_t x, Bytes background,
                                  Bytes field_colour) {
    const uint8_t *registers = video->tia.registers;
    Bytes playfield = playfield_pixels(video, x);
    Bytes first = object_pixels(video, P0, x) | object_pixels(video, M0, x);
    Bytes second = object_pixels(video, P1, x) | object_pixels(video, M1, x);
    Bytes field = object_pixels(video, BALL, x);
    if (mode == CTRLPF_SCORE) {
        first |= playfield & ~pixels_from(SCREEN_WIDTH / 2, x);
        second |= playfield; // the left half goes under `first`
    } else {
        field |= playfield;
    }
    Bytes colours = mode == CTRLPF_PRIORITY ? background : choose(field, field_colour, background);
    colours = choose(second, repeated(registers[COLUP1]), colours);
    colours = choose(first, repeated(registers[COLUP0]), colours);
    return mode == CTRLPF_PRIORITY ? choose(field, field_colour, colours) : colours;
}

INLINE Bytes colours_at(const Video *video, int mode, size_t x, Bytes background,
                        Bytes field_colour) {
    const uint8_t *registers = video->tia.registers;
    if (cells_around(&video->moving_cells, x)) {
        return colours_with_objects(video, mode, x, background, field_colour);
    }
    if (mode == CTRLPF_SCORE) {
        Bytes is_right = pixels_from(SCREEN_WIDTH / 2, x);
        field_colour = blend(is_right, repeated(registers[COLUP1]), repeated(registers[COLUP0]));
    }
    return choose(playfield_pixels(video, x), field_colour, background);
}

INLINE void paint_in_mode(const Video *video, int mode, uint8_t *row, size_t from, size_t to) {
    Bytes background = repeated(video->tia.registers[COLUBK]);
    Bytes field_colour = repeated(video->tia.registers[COLUPF]);
    if (to - from == SCREEN_WIDTH) {
#pragma GCC unroll 10
        for (size_t x = 0; x < SCREEN_WIDTH; x += LANES) {
            store_bytes(row + x, colours_at(video, mode, x, background, field_colour));
        }
        return;
    }
    // The first and the last vector keep their pixels outside the span.
    size_t x = from & -LANES;
    Bytes colours = colours_at(video, mode, x, background, field_colour);
    colours = blend(pixels_from(from, x), colours, load_bytes(row + x));
    while (x + LANES < to) {
        store_bytes(row + x, colours);
        x += LANES;
        colours = colours_at(video, mode, x, background, field_colour);
    }
    store_bytes(row + x, blend(pixels_from(to, x), load_bytes(row + x), colours));
}

INLINE void paint_span(const Video *video, uint8_t *row, size_t from, size_t to) {
    const uint8_t *registers = video->tia.registers;
    int mode = registers[CTRLPF] & (CTRLPF_SCORE | CTRLPF_PRIORITY);
    // Each call has a constant mode, so that it compiles to code of its own.
    if (mode == 0) {
        paint_in_mode(video, 0, row, from, to);
        return;
    }
    // With both bits set, ale-py's choice depends on what is on, however far away it is.
    if (mode == (CTRLPF_SCORE | CTRLPF_PRIORITY)) {
        mode = any_moving_object_is_on(video) ? CTRLPF_PRIORITY : CTRLPF_SCORE;
    }
    if (mode == CTRLPF_PRIORITY) {
        paint_in_mode(video, CTRLPF_PRIORITY, row, from, to);
    } else {
        paint_in_mode(video, CTRLPF_SCORE, row, from, to);
    }
}

// The cells that two or more objects touch. Only there can anything collide.
INLINE Cells shared_cells(const Video *video) {
    return (video->moving_cells & video->cells[PLAYFIELD]) | video->crowded_cells;
}

// The cells that have a pixel in the span.
INLINE Cells cells_of_span(unsigned from, unsigned to) {
    return ((Cells)2 << (to - 1) / CELL_PIXELS) - ((Cells)1 << from / CELL_PIXELS);
}

// Sets the latches of the objects that meet in the span. `shared` is the span's shared cells.
void collide_in_span(Video *video, Cells shared, int from, int to);

// ale-py sometimes paints a few pixels past the beam. They show if the frame stops in mid-screen.
void paint_overshoot(const Video *video, uint8_t *row, int from, int to);
