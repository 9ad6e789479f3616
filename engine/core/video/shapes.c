#include "shapes.h"

Shape PLAYER_SHAPES[2][8];
Shape MISSILE_SHAPES[4][8];
Shape EMPTY_SHAPE;
PlayfieldCells PLAYFIELD_CELLS[2];
uint8_t REVERSED_BITS[256];
const uint8_t COPY_STARTS[8] = {0x01, 0x03, 0x05, 0x07, 0x11, 0x01, 0x15, 0x01};

static void add_pixel(Shape *shape, int offset, int bit) {
    for (int at = offset; at < COUNT_OF(shape->pixels); at += SCREEN_WIDTH) {
        shape->pixels[at] = (uint8_t)bit;
    }
    for (int position = 0; position < SCREEN_WIDTH; position++) {
        shape->cells[position] |= (Cells)1 << (position + offset) % SCREEN_WIDTH / CELL_PIXELS;
    }
}

static void add_player(Shape *shape, int start, int scale) {
    int late = scale > 1; // stretched players begin a pixel later
    for (int pixel = 0; pixel < 8 * scale; pixel++) {
        add_pixel(shape, start + late + pixel, 0x80 >> pixel / scale);
    }
}

static void add_copy(int copies, int start) {
    add_player(&PLAYER_SHAPES[false][copies], start, player_scale(copies));
    if (start > 0) {
        add_player(&PLAYER_SHAPES[true][copies], start, player_scale(copies));
    }
    for (int width = 0; width < 4; width++) {
        for (int pixel = 0; pixel < 1 << width; pixel++) {
            add_pixel(&MISSILE_SHAPES[width][copies], start + pixel, 0xFF);
        }
    }
}

// From the left come bits 4 to 7 of PF0, 7 to 0 of PF1, and 0 to 7 of PF2.
static void add_playfield_bit(int value, int bit) {
    const int left_cells[] = {bit - 4, 11 - bit, 12 + bit};
    for (int reg = 0; reg < COUNT_OF(left_cells); reg++) {
        int cell = left_cells[reg];
        if (cell >= 0) {
            PLAYFIELD_CELLS[false][reg][value] |= (Cells)1 << cell | (Cells)1 << (20 + cell);
            PLAYFIELD_CELLS[true][reg][value] |= (Cells)1 << cell | (Cells)1 << (39 - cell);
        }
    }
}

RUNS_AT_LOAD static void make_shapes(void) {
    for (int copies = 0; copies < 8; copies++) {
        for (int copy = 0; copy <= FARTHEST_COPY; copy++) {
            if (COPY_STARTS[copies] >> copy & 1) {
                add_copy(copies, copy * COPY_SPACING);
            }
        }
    }
    for (int byte = 0; byte < 256; byte++) {
        for (int bit = 0; bit < 8; bit++) {
            REVERSED_BITS[byte] |= (uint8_t)((byte >> bit & 1) << (7 - bit));
            if (byte >> bit & 1) {
                add_playfield_bit(byte, bit);
            }
        }
    }
}
