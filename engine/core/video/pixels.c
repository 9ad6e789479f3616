#include "pixels.h"

uint16_t COLLISIONS_OF[1 << OBJECTS];
uint8_t AROUND_EDGE[2 * EDGE];

RUNS_AT_LOAD static void make_edge(void) {
    memset(AROUND_EDGE + EDGE, 0xFF, EDGE);
}

RUNS_AT_LOAD static void list_collisions(void) {
    // What bits 6 and 7 of CXM0P to CXPPMM report. Bit 6 of CXBLPF is unused.
    // clang-format off
    static const uint8_t PAIRS[16][2] = {
        {M0, P0},           {M0, P1},
        {M1, P1},           {M1, P0},
        {P0, BALL},         {P0, PLAYFIELD},
        {P1, BALL},         {P1, PLAYFIELD},
        {M0, BALL},         {M0, PLAYFIELD},
        {M1, BALL},         {M1, PLAYFIELD},
        {OBJECTS, OBJECTS}, {BALL, PLAYFIELD},
        {M0, M1},           {P0, P1},
    };
    // clang-format on
    for (int objects = 0; objects < COUNT_OF(COLLISIONS_OF); objects++) {
        for (int latch = 0; latch < COUNT_OF(PAIRS); latch++) {
            int meet = objects >> PAIRS[latch][0] & objects >> PAIRS[latch][1] & 1;
            COLLISIONS_OF[objects] |= (uint16_t)(meet << latch);
        }
    }
}

// For each pixel, a bit for each object that shows there.
INLINE Bytes objects_at(const Video *video, size_t x) {
    Bytes objects = (Bytes)(playfield_pixels(video, x) != 0) & (1 << PLAYFIELD);
#pragma GCC unroll 5
    for (int object = 0; object < MOVING_OBJECTS; object++) {
        objects |= (Bytes)(object_pixels(video, object, x) != 0) & (uint8_t)(1 << object);
    }
    return objects;
}

void collide_in_span(Video *video, Cells shared, int from, int to) {
    unsigned involved = 0;
#pragma GCC unroll 6
    for (int object = OBJECTS - 1; object >= 0; object--) {
        involved = 2 * involved + ((video->cells[object] & shared) != 0);
    }
    unsigned collisions = video->tia.collisions;
    while (shared && COLLISIONS_OF[involved] & ~collisions) {
        size_t x = (size_t)__builtin_ctzll(shared) * CELL_PIXELS & -LANES;
        Bytes objects = objects_at(video, x) & pixels_from(from, x) & ~pixels_from(to, x);
        for (unsigned left = lanes_set(objects & (objects - 1)); left; left &= left - 1) {
            collisions |= COLLISIONS_OF[objects[__builtin_ctz(left)]];
        }
        shared &= ~(Cells)0 << (x + LANES) / CELL_PIXELS;
    }
    video->tia.collisions = (uint16_t)collisions;
}

// For these sets of objects, ale-py paints four pixels at a time where no moving one lies.
static bool paints_whole_cells(const Video *video) {
    unsigned on = 0;
    for (int object = 0; object < MOVING_OBJECTS; object++) {
        on |= (unsigned)(video->graphics[object] != 0) << object;
    }
    on |= (unsigned)(video->cells[PLAYFIELD] != 0) << PLAYFIELD;
    switch (on) {
    case 1 << P0 | 1 << P1:
    case 1 << M0 | 1 << M1:
    case 1 << BALL | 1 << M0:
    case 1 << BALL | 1 << M1:
    case 1 << BALL | 1 << P1:
        return true;
    case 1 << PLAYFIELD | 1 << P0:
    case 1 << PLAYFIELD | 1 << P1:
    case 1 << PLAYFIELD | 1 << BALL:
        return !(video->tia.registers[CTRLPF] & CTRLPF_SCORE);
    default:
        return __builtin_popcount(on) == 1;
    }
}

// `to` is negative if the beam stopped before pixel 0.
void paint_overshoot(const Video *video, uint8_t *row, int from, int to) {
    int cell_start = to & -CELL_PIXELS;
    bool is_blank = video->tia.registers[VBLANK] & VBLANK_ON;
    if (from <= cell_start && cell_start < to && !is_blank && paints_whole_cells(video)) {
        if (!(video->moving_cells >> cell_start / CELL_PIXELS & 1)) {
            paint_span(video, row, to, cell_start + CELL_PIXELS);
        }
    }
    if (video->tia.bar && to < BAR_PIXELS) {
        memset(row + larger(to, 0), 0, (size_t)(BAR_PIXELS - to));
    }
}
