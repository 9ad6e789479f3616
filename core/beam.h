// The beam: the clock up to which pixels and collisions exist. It follows the processor lazily, and
// moves only within the picture's window.
#pragma once

#include "objects.h"
#include "pixels.h"

INLINE int moved(int position, int pixels) {
    position += pixels;
    position += position < 0 ? SCREEN_WIDTH : 0;
    return position - (position >= SCREEN_WIDTH ? SCREEN_WIDTH : 0);
}

INLINE bool line_end_changes_anything(const Tia *tia) {
    int reflects = tia->registers[CTRLPF] & CTRLPF_REFLECT;
    return tia->hidden[P0] | tia->hidden[P1] | tia->stars | (tia->reflects ^ reflects);
}

NOT_INLINED static void end_line(Video *video) {
    static const int8_t STAR_MOVES[4] = {-18, -33, 0, -17};
    static const uint8_t STAR_LOOKS[4] = {STAR_NORMAL, STAR_WIDE, STAR_INVISIBLE, STAR_NORMAL};
    Tia *tia = video->tia;
    tia->reflects = tia->registers[CTRLPF] & CTRLPF_REFLECT;
    tia->hidden[P0] = false;
    tia->hidden[P1] = false;
    update_playfield(video);
    update_player_shape(video, P0);
    update_player_shape(video, P1);
    if (tia->stars) {
        tia->star_phase = (tia->star_phase + 1) % 4;
        tia->star_look = STAR_LOOKS[tia->star_phase];
        tia->positions[M0] = (uint8_t)moved(tia->positions[M0], STAR_MOVES[tia->star_phase]);
        update_missile_shape(video, P0);
    }
}

// NULL if the line is past the screen's bottom, which takes a reset in mid-frame.
INLINE uint8_t *row_of(const Video *video, int32_t line) {
    unsigned row = (unsigned)(line - video->tia->first_row) / CLOCKS_A_LINE;
    return row < (unsigned)video->television->height ? video->screen + row * SCREEN_WIDTH : NULL;
}

// `row` is NULL where only collisions are wanted.
INLINE void cross_span(Video *video, uint8_t *row, int from, int to) {
    Tia *tia = video->tia;
    if (tia->registers[VBLANK] & VBLANK_ON) {
        if (row) {
            memset(row + from, 0, (size_t)(to - from));
        }
    } else {
        Cells shared = shared_cells(video);
        if (shared) {
            collide_in_span(video, shared, from, to);
        }
        if (row) {
            paint_span(video, row, from, to);
        }
    }
    if (tia->bar && from < BAR_PIXELS) {
        tia->bar = to < BAR_PIXELS;
        if (row && from == 0 && to >= BAR_PIXELS) { // the usual case is a single store
            memset(row, 0, BAR_PIXELS);
        } else if (row) {
            memset(row + from, 0, (size_t)(smaller(to, BAR_PIXELS) - from));
        }
    }
}

// Moves the beam up to a clock in or after the window. `draws` is a constant wherever this is used.
INLINE void move_beam(Video *video, int32_t clock, bool draws) {
    Tia *tia = video->tia;
    int32_t beam = tia->beam;
    int32_t line = tia->beam_line;
    clock = smaller(clock, video->window_end);
    while (beam < clock) {
        // A line ends when the beam goes beyond it, so the window's last line never does.
        if (beam == line + CLOCKS_A_LINE) {
            line = beam;
            if (RARELY(line_end_changes_anything(tia))) {
                end_line(video);
            }
        }
        int from = larger(beam - line - BLANK_CLOCKS, 0);
        beam = smaller(clock, line + CLOCKS_A_LINE);
        int to = beam - line - BLANK_CLOCKS;
        if (from < to) {
            cross_span(video, draws ? row_of(video, line) : NULL, from, to);
        }
        if (draws && RARELY(video->paints_overshoot) && row_of(video, line)) {
            paint_overshoot(video, row_of(video, line), from, to);
        }
    }
    tia->beam = beam;
    tia->beam_line = line;
    video->next_pixel = beam < video->window_end ? larger(beam, line + BLANK_CLOCKS) : INT32_MAX;
}
