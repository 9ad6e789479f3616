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

NOT_INLINED static void end_line(Video *video) {
    static const int8_t STAR_MOVES[4] = {-18, -33, 0, -17};
    static const uint8_t STAR_LOOKS[4] = {STAR_NORMAL, STAR_WIDE, STAR_INVISIBLE, STAR_NORMAL};
    Tia *tia = &video->tia;
    tia->reflects = tia->registers[CTRLPF] & CTRLPF_REFLECT;
    tia->hidden[P0] = false;
    tia->hidden[P1] = false;
    update_playfield(video);
    update_player_shape(video, P0);
    update_player_shape(video, P1);
    video->line_end_has_work = tia->stars;
    if (tia->stars) {
        tia->star_phase = (tia->star_phase + 1) % 4;
        tia->star_look = STAR_LOOKS[tia->star_phase];
        tia->positions[M0] = (uint8_t)moved(tia->positions[M0], STAR_MOVES[tia->star_phase]);
        update_missile_shape(video, P0);
        update_place_and_overlaps(video, M0);
    }
}

// The beam's position while the log is played. At other times `Tia` holds it, as two clocks.
typedef struct {
    int32_t origin; // the clock of pixel 0 on the beam's line
    int32_t x;      // its pixel: 0 while it is in the blank, and up to 160
    uint8_t *row;
} Beam;

// The origin of a beam that has reached the window's end, which no clock can pass.
enum {
    AT_WINDOW_END = 1 << 28
};

INLINE Beam beam_of(const Video *video) {
    const Tia *tia = &video->tia;
    if (tia->beam >= video->window_end) {
        return (Beam){AT_WINDOW_END, SCREEN_WIDTH, NULL};
    }
    int32_t origin = tia->beam_line + BLANK_CLOCKS;
    unsigned row = (unsigned)(tia->beam_line - tia->first_row) / CLOCKS_A_LINE;
    // After a reset in mid-frame, the window has more lines than the screen has rows.
    bool is_shown = video->screen && row < (unsigned)video->television->height;
    return (Beam){origin, larger(tia->beam - origin, 0),
                  is_shown ? video->screen + row * SCREEN_WIDTH : NULL};
}

// A beam in the blank is put at the blank's start. The next `advance_to` makes that exact.
INLINE void store_beam(Video *video, Beam beam) {
    Tia *tia = &video->tia;
    if (beam.origin == AT_WINDOW_END) {
        tia->beam = larger(tia->beam, video->window_end);
        tia->beam_line = tia->beam - CLOCKS_A_LINE;
    } else {
        tia->beam_line = beam.origin - BLANK_CLOCKS;
        tia->beam = beam.x ? beam.origin + beam.x : larger(tia->beam, tia->beam_line);
    }
}

// Makes the pixels and collisions of a span: a part of a line in which no register changes.
INLINE void cross_span(Video *video, uint8_t *row, int from, int to, bool draws) {
    Tia *tia = &video->tia;
    if (RARELY(tia->registers[VBLANK] & VBLANK_ON)) {
        if (draws) {
            memset(row + from, 0, (size_t)(to - from));
        }
    } else {
        Cells shared = shared_cells(video);
        if (RARELY(shared) && (shared &= cells_of_span(from, to))) {
            collide_in_span(video, shared, from, to);
        }
        if (draws) {
            paint_span(video, row, from, to);
        }
    }
    if (tia->bar && from < BAR_PIXELS) {
        tia->bar = to < BAR_PIXELS;
        if (draws && USUALLY(from == 0 && to >= BAR_PIXELS)) { // as a single store
            memset(row, 0, BAR_PIXELS);
        } else if (draws) {
            memset(row + from, 0, (size_t)(smaller(to, BAR_PIXELS) - from));
        }
    }
}

// Finishes the lines before pixel `to`, which is counted from pixel 0 of the beam's line and lies
// beyond that line. Returns the same pixel, counted from the beam's new line. `draws` is a constant
// in every call.
INLINE int32_t finish_lines(Video *video, Beam *beam, int32_t to, bool draws) {
    // A line ends when the beam goes beyond it, so the window's last line never does.
    do {
        if (USUALLY(beam->x < SCREEN_WIDTH)) {
            cross_span(video, beam->row, beam->x, SCREEN_WIDTH, draws);
        }
        video->cells[PLAYFIELD] = video->playfield;
        if (RARELY(beam->origin == video->last_origin)) {
            *beam = (Beam){AT_WINDOW_END, SCREEN_WIDTH, NULL};
            return 0;
        }
        if (RARELY(video->line_end_has_work)) {
            end_line(video);
        }
        beam->origin += CLOCKS_A_LINE;
        beam->x = 0;
        beam->row = draws ? beam->row + SCREEN_WIDTH : NULL;
        if (draws) {
            prefetch_ahead(beam->row, SCREEN_WIDTH); // 1 to 3 % of a DQN step
        }
        to -= CLOCKS_A_LINE;
    } while (to > SCREEN_WIDTH);
    return to;
}

// Moves the beam to a clock, outside the playing of the log.
NOT_INLINED static void advance_to(Video *video, int32_t clock) {
    Tia *tia = &video->tia;
    clock = clock < video->window_start ? 0 : smaller(clock, video->window_end);
    while (tia->beam < clock) { // a line at a time, since each may lack its row
        if (tia->beam == tia->beam_line + CLOCKS_A_LINE) {
            tia->beam_line = tia->beam;
            video->cells[PLAYFIELD] = video->playfield;
            if (video->line_end_has_work) {
                end_line(video);
            }
        }
        Beam beam = beam_of(video);
        tia->beam = smaller(clock, tia->beam_line + CLOCKS_A_LINE);
        int to = tia->beam - beam.origin;
        if (beam.x < to) {
            cross_span(video, beam.row, beam.x, to, beam.row != NULL);
        }
        if (video->paints_overshoot && beam.row) {
            paint_overshoot(video, beam.row, beam.x, to);
        }
    }
}
