// Keeps each object's graphics, shape and cells in `Video` up to date with the TIA's registers.
#pragma once

#include "video.h"

// Call this after any change of a moving object's cells.
INLINE void update_overlaps(Video *video) {
    Cells touched = video->cells[0];
    Cells crowded = 0;
#pragma GCC unroll 4
    for (int object = 1; object < MOVING_OBJECTS; object++) {
        crowded |= touched & video->cells[object];
        touched |= video->cells[object];
    }
    video->moving_cells = touched;
    video->crowded_cells = crowded;
}

// Call this after any change of an object's position, of its shape, or of whether it is on.
INLINE void update_place(Video *video, int object) {
    const Shape *shape = video->graphics[object] ? video->shapes[object] : &EMPTY_SHAPE;
    int position = video->tia.positions[object];
    video->patterns[object] = shape->pixels + SCREEN_WIDTH - position;
    video->cells[object] = shape->cells[position];
}

INLINE void update_place_and_overlaps(Video *video, int object) {
    update_place(video, object);
    update_overlaps(video);
}

INLINE void set_graphics(Video *video, int object, uint8_t graphics) {
    uint8_t before = video->graphics[object];
    video->graphics[object] = graphics;
    if (before ? !graphics : graphics) {
        update_place_and_overlaps(video, object);
    }
}

INLINE void set_shape(Video *video, int object, const Shape *shape) {
    if (video->shapes[object] != shape) {
        video->shapes[object] = shape;
        update_place_and_overlaps(video, object);
    }
}

INLINE void update_player_graphics(Video *video, int player) {
    const uint8_t *registers = video->tia.registers;
    uint8_t delayed = video->tia.delayed_graphics[player];
    uint8_t graphics = registers[VDELP0 + player] ? delayed : registers[GRP0 + player];
    set_graphics(video, player, registers[REFP0 + player] ? REVERSED_BITS[graphics] : graphics);
}

INLINE void update_missile_graphics(Video *video, int player) {
    const uint8_t *registers = video->tia.registers;
    set_graphics(video, M0 + player, registers[ENAM0 + player] & ~registers[RESMP0 + player]);
}

INLINE void update_ball_graphics(Video *video) {
    const Tia *tia = &video->tia;
    set_graphics(video, BALL, tia->registers[VDELBL] ? tia->delayed_ball : tia->registers[ENABL]);
}

INLINE void update_player_shape(Video *video, int player) {
    int copies = video->tia.registers[NUSIZ0 + player] & NUSIZ_COPIES;
    set_shape(video, player, &PLAYER_SHAPES[video->tia.hidden[player]][copies]);
}

INLINE void update_missile_shape(Video *video, int player) {
    int nusiz = video->tia.registers[NUSIZ0 + player];
    int look = player == P0 ? video->tia.star_look : STAR_NORMAL;
    int width = nusiz >> WIDTH_SHIFT | (look == STAR_WIDE);
    const Shape *shape = &MISSILE_SHAPES[width][nusiz & NUSIZ_COPIES];
    set_shape(video, M0 + player, look == STAR_INVISIBLE ? &EMPTY_SHAPE : shape);
}

INLINE void update_ball_shape(Video *video) {
    set_shape(video, BALL, &MISSILE_SHAPES[video->tia.registers[CTRLPF] >> WIDTH_SHIFT][0]);
}

INLINE void update_shapes(Video *video) {
    update_player_shape(video, P0);
    update_player_shape(video, P1);
    update_missile_shape(video, P0);
    update_missile_shape(video, P1);
    update_ball_shape(video);
}

// The new playfield shows from pixel `x` of this line, and on the whole of the next. Keeping the
// old cells before `x` saves painting the line in pieces, which makes Breakout and Qbert a tenth
// faster.
INLINE void update_playfield_from(Video *video, int x) {
    const uint8_t *values = video->tia.registers + PF0;
    const PlayfieldCells *cells = &PLAYFIELD_CELLS[video->tia.reflects];
    video->playfield = (*cells)[0][values[0]] | (*cells)[1][values[1]] | (*cells)[2][values[2]];
    Cells changed = ~(Cells)0 << (unsigned)larger(x, 0) / CELL_PIXELS;
    video->cells[PLAYFIELD] ^= (video->cells[PLAYFIELD] ^ video->playfield) & changed;
}

INLINE void update_playfield(Video *video) {
    update_playfield_from(video, 0);
}
