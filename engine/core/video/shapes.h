// The patterns that players, missiles and the ball can have, as tables.
#pragma once

#include "tia.h"
#include "vector.h"

// For a quick test of overlap, a line is 40 cells of 4 pixels: one for each bit of the playfield.
enum {
    CELL_PIXELS = 4
};
typedef uint64_t Cells;

typedef struct {
    // For each pixel from the object's position on, the bit of its graphics that shows there. The
    // line is here twice, so that a pattern can be read from any position without wrapping.
    uint8_t pixels[2 * SCREEN_WIDTH + MOST_LANES];
    Cells cells[SCREEN_WIDTH]; // those that it touches, at each position
} Shape;

// By whether the first copy is hidden, and NUSIZ's copies.
extern Shape PLAYER_SHAPES[2][8];
// By the code of the width, and NUSIZ's copies. The ball is a missile with one copy.
extern Shape MISSILE_SHAPES[4][8];
extern Shape EMPTY_SHAPE;

// By whether the right half is mirrored, the cells that each value of PF0, PF1 and PF2 fills.
typedef Cells PlayfieldCells[3][256];
extern PlayfieldCells PLAYFIELD_CELLS[2];

extern uint8_t REVERSED_BITS[256];

// By NUSIZ's copies: bit n is set if a copy starts 16 n pixels from the position.
extern const uint8_t COPY_STARTS[8];
enum {
    COPY_SPACING = 16,
    FARTHEST_COPY = 4
};

// How many pixels wide each bit of a player is.
INLINE int player_scale(int copies) {
    return copies == NUSIZ_DOUBLE ? 2 : copies == NUSIZ_QUAD ? 4 : 1;
}
