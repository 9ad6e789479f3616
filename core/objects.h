// What the TIA's registers make of each object. `Video` keeps it, to paint and collide from.
#pragma once

#include "video.h"

INLINE void set_graphics(Video *video, int object, uint8_t graphics) {
    video->graphics[object] = graphics;
    video->cells[object] = video->shape_cells[object] & -(Cells)(graphics != 0);
}

INLINE void set_shape(Video *video, int object, const Shape *shape) {
    int position = video->tia->positions[object];
    video->patterns[object] = shape->pixels + SCREEN_WIDTH - position;
    video->shape_cells[object] = shape->cells[position];
    set_graphics(video, object, video->graphics[object]);
}

INLINE void update_player_graphics(Video *video, int player) {
    const uint8_t *registers = video->tia->registers;
    uint8_t delayed = video->tia->delayed_graphics[player];
    uint8_t graphics = registers[VDELP0 + player] ? delayed : registers[GRP0 + player];
    set_graphics(video, player, registers[REFP0 + player] ? REVERSED_BITS[graphics] : graphics);
}

INLINE void update_missile_graphics(Video *video, int player) {
    const uint8_t *registers = video->tia->registers;
    set_graphics(video, M0 + player, registers[ENAM0 + player] & ~registers[RESMP0 + player]);
}

INLINE void update_ball_graphics(Video *video) {
    const Tia *tia = video->tia;
    set_graphics(video, BALL, tia->registers[VDELBL] ? tia->delayed_ball : tia->registers[ENABL]);
}

INLINE void update_player_shape(Video *video, int player) {
    int copies = video->tia->registers[NUSIZ0 + player] & NUSIZ_COPIES;
    set_shape(video, player, &PLAYER_SHAPES[video->tia->hidden[player]][copies]);
}

INLINE void update_missile_shape(Video *video, int player) {
    int nusiz = video->tia->registers[NUSIZ0 + player];
    int look = player == P0 ? video->tia->star_look : STAR_NORMAL;
    int width = nusiz >> WIDTH_SHIFT | (look == STAR_WIDE);
    const Shape *shape = &MISSILE_SHAPES[width][nusiz & NUSIZ_COPIES];
    set_shape(video, M0 + player, look == STAR_INVISIBLE ? &EMPTY_SHAPE : shape);
}

INLINE void update_ball_shape(Video *video) {
    set_shape(video, BALL, &MISSILE_SHAPES[video->tia->registers[CTRLPF] >> WIDTH_SHIFT][0]);
}

INLINE void update_shapes(Video *video) {
    update_player_shape(video, P0);
    update_player_shape(video, P1);
    update_missile_shape(video, P0);
    update_missile_shape(video, P1);
    update_ball_shape(video);
}

// From the left come bits 4 to 7 of PF0, 7 to 0 of PF1, and 0 to 7 of PF2.
INLINE void update_playfield(Video *video) {
    const uint8_t *pf = video->tia->registers;
    Cells left = pf[PF0] >> 4 | REVERSED_BITS[pf[PF1]] << 4 | pf[PF2] << 12;
    Cells mirrored = REVERSED_BITS[pf[PF2]] | pf[PF1] << 8 | REVERSED_BITS[pf[PF0]] << 16;
    video->cells[PLAYFIELD] = left | (video->tia->reflects ? mirrored : left) << 20;
}
