// What each write to the TIA does.
#include "beam.h"

// Clocks from a write until it shows. The playfield's is then rounded down to the start of a cell.
// clang-format off
static const int32_t DELAYS[TIA_REGISTERS] = {
    [VBLANK] = 1, [REFP0]  = 1, [REFP1] = 1, [GRP0]  = 1, [GRP1] = 1,
    [NUSIZ0] = 8, [NUSIZ1] = 8, [RESM0] = 8, [RESM1] = 8,
    [PF0]    = 5, [PF1]    = 5, [PF2]   = 5,
};

// The registers for which the log need not move the beam within its line. The motions
// change no pixel by themselves, and a change of the playfield knows where it starts. HMM0
// can start the star field, but that shows only from the next line.
static const uint64_t KEEPS_SPAN =
    1ULL << HMP0  | 1ULL << HMP1  | 1ULL << HMM0 | 1ULL << HMM1 | 1ULL << HMBL | 1ULL << HMCLR |
    1ULL << PF0   | 1ULL << PF1   | 1ULL << PF2;
// The colours matter only to a frame that is drawn.
static const uint64_t COLOURS = 1ULL << COLUP0 | 1ULL << COLUP1 | 1ULL << COLUPF | 1ULL << COLUBK;
// clang-format on

// Cycles within a line.
enum {
    LAST_EARLY_HMOVE = 20,
    FIRST_LATE_HMOVE = 55,
    LAST_CYCLE = CYCLES_A_LINE - 1
};
enum {
    FIRST_CYCLE_TOO_LATE_TO_REFLECT = 49,
    FIRST_CYCLE_TO_MOVE_STILL_OBJECTS = 13
};
// Any cycle from here on is past every window, and its clock still fits 32 bits.
enum {
    FAR_CYCLE = 1 << 20
};

// Pixels to the right, by the HMOVE's cycle and the object's motion nibble.
static int8_t MOVEMENTS[CYCLES_A_LINE][16];

RUNS_AT_LOAD static void list_movements(void) {
    for (int cycle = 0; cycle < CYCLES_A_LINE; cycle++) {
        int pulses = (CLOCKS_A_CYCLE * cycle + 1) / 4; // the motion pulses that it misses
        for (int nibble = 0; nibble < 16; nibble++) {
            int movement = nibble < 8 ? -nibble : 16 - nibble;
            if (cycle <= LAST_EARLY_HMOVE) {
                movement = larger(movement, pulses - 9);
            } else if (cycle < FIRST_LATE_HMOVE) {
                movement = 0;
            } else if (cycle < LAST_CYCLE) {
                movement = smaller(0, movement + 47 - pulses);
            }
            MOVEMENTS[cycle][nibble] = (int8_t)movement;
        }
    }
}

INLINE int32_t clock_of(uint32_t cycle) {
    return CLOCKS_A_CYCLE * (int32_t)(cycle < FAR_CYCLE ? cycle : FAR_CYCLE);
}

NOT_INLINED static void reset_player(Video *video, int player, uint32_t cycle) {
    Tia *tia = &video->tia;
    int clock = CLOCKS_A_CYCLE * (int)(cycle % CYCLES_A_LINE);
    int position = clock < BLANK_CLOCKS ? 3 : moved(clock - BLANK_CLOCKS, 5);
    int copies = tia->registers[NUSIZ0 + player] & NUSIZ_COPIES;
    bool copy_is_starting = false;
    bool copy_is_showing = false;
    for (unsigned starts = COPY_STARTS[copies]; starts; starts &= starts - 1) {
        int start = moved(tia->positions[player], COPY_SPACING * __builtin_ctz(starts));
        int distance = moved(position, -start);
        copy_is_starting |= distance < 4;
        copy_is_showing |= distance >= 4 && distance < 4 + 8 * player_scale(copies);
    }
    if (copy_is_showing) { // ale-py lets it go on for 11 clocks, whatever its width
        advance_to(video, clock_of(cycle) + 11);
    }
    tia->positions[player] = (uint8_t)position;
    tia->hidden[player] = !copy_is_starting;
    video->line_end_has_work |= tia->hidden[player];
    update_player_shape(video, player);
    update_place_and_overlaps(video, player);
}

NOT_INLINED static void reset_missile_or_ball(Video *video, int object, uint32_t cycle) {
    Tia *tia = &video->tia;
    // ale-py does not emulate a reset during an HMOVE, but has these cases from particular games.
    static const struct {
        uint8_t object, since_hmove, cycle, position;
    } SPECIAL_CASES[] = {
        {M0, 20, 23, 8}, {M1, 3, 6, 3},    {BALL, 18, 20, 10}, {BALL, 18, 23, 10},
        {BALL, 3, 6, 3}, {BALL, 7, 10, 6}, {BALL, 6, 9, 5},
    };
    int clock = CLOCKS_A_CYCLE * (int)(cycle % CYCLES_A_LINE);
    int position = clock < BLANK_CLOCKS ? 2 : moved(clock - BLANK_CLOCKS, 4);
    uint32_t since_hmove = cycle - tia->hmove_cycle;
    for (int i = 0; since_hmove <= 20 && i < COUNT_OF(SPECIAL_CASES); i++) {
        if (SPECIAL_CASES[i].object == object && SPECIAL_CASES[i].since_hmove == since_hmove &&
            SPECIAL_CASES[i].cycle == cycle % CYCLES_A_LINE) {
            position = SPECIAL_CASES[i].position;
        }
    }
    tia->positions[object] = (uint8_t)position;
    update_place_and_overlaps(video, object);
}

// A real missile follows its player while it is locked. In ale-py it jumps there when unlocked.
static void unlock_missile(Video *video, int player) {
    Tia *tia = &video->tia;
    int middle = 4 * player_scale(tia->registers[NUSIZ0 + player] & NUSIZ_COPIES);
    tia->positions[M0 + player] = (uint8_t)moved(tia->positions[player], middle);
    if (player == P0) {
        tia->star_look = STAR_NORMAL;
    }
    update_missile_shape(video, player);
    update_place_and_overlaps(video, M0 + player);
}

INLINE void move_objects(Video *video, uint32_t cycle) {
    Tia *tia = &video->tia;
    const uint8_t *motions = tia->registers + HMP0;
    unsigned within_line = cycle % CYCLES_A_LINE;
    tia->hmove_cycle = cycle;
    if (within_line <= LAST_EARLY_HMOVE || within_line == LAST_CYCLE) {
        tia->bar |= video->television->has_bar;
    }
    if (RARELY(video->line_end_has_work)) {
        tia->hidden[P0] = false;
        tia->hidden[P1] = false;
        tia->stars = false;
        tia->star_look = STAR_NORMAL;
        update_shapes(video);
    }
    // Many games strobe on every line, just for the bar.
    int moves = motions[P0] | motions[P1] | motions[M0] | motions[M1] | motions[BALL];
    if (!moves && within_line < FIRST_CYCLE_TO_MOVE_STILL_OBJECTS) {
        return;
    }
    const int8_t *movements = MOVEMENTS[within_line];
#pragma GCC unroll 5
    for (int object = 0; object < MOVING_OBJECTS; object++) {
        int movement = movements[motions[object] >> 4];
        if (movement) {
            tia->positions[object] = (uint8_t)moved(tia->positions[object], movement);
            update_place(video, object);
        }
    }
    update_overlaps(video);
}

// The write shows from pixel `to` of the beam's line, and `value` has only its used bits.
INLINE void apply(Video *video, Beam *beam, int32_t to, size_t reg, uint8_t value, uint32_t cycle) {
    Tia *tia = &video->tia;
    uint8_t *registers = tia->registers;
    uint8_t before = registers[reg];
    registers[reg] = value;
    switch (reg) {
    case VBLANK:
        if (before & ~value & VBLANK_GROUNDS_PADDLES) {
            tia->released_at = cycle - tia->first_cycle;
        }
        break;
    case NUSIZ0:
        tia->hidden[P0] = false;
        tia->star_look = STAR_NORMAL;
        update_player_shape(video, P0);
        update_missile_shape(video, P0);
        break;
    case NUSIZ1:
        tia->hidden[P1] = false;
        update_player_shape(video, P1);
        update_missile_shape(video, P1);
        break;
    case COLUP0:
    case COLUP1:
    case COLUPF:
    case COLUBK:
        registers[reg] = value | video->colour_loss;
        break;
    case CTRLPF:
        if (cycle % CYCLES_A_LINE < FIRST_CYCLE_TOO_LATE_TO_REFLECT) {
            tia->reflects = value & CTRLPF_REFLECT;
            update_playfield(video);
        } else {
            video->line_end_has_work |= tia->reflects != (value & CTRLPF_REFLECT);
        }
        update_ball_shape(video);
        break;
    case REFP0:
    case VDELP0:
        update_player_graphics(video, P0);
        break;
    case REFP1:
    case VDELP1:
        update_player_graphics(video, P1);
        break;
    case PF0:
    case PF1:
    case PF2:
        update_playfield_from(video, to);
        break;
    case RESP0:
    case RESP1: // it may move the beam itself
        store_beam(video, *beam);
        reset_player(video, (int)reg - RESP0, cycle);
        *beam = beam_of(video);
        break;
    case RESM0:
        reset_missile_or_ball(video, M0, cycle);
        tia->star_look = STAR_NORMAL;
        update_missile_shape(video, P0);
        break;
    case RESM1:
        reset_missile_or_ball(video, M1, cycle);
        break;
    case RESBL:
        reset_missile_or_ball(video, BALL, cycle);
        break;
    case GRP0:
        tia->delayed_graphics[P1] = registers[GRP1];
        if (!registers[VDELP0]) {
            update_player_graphics(video, P0);
        }
        if (registers[VDELP1]) {
            update_player_graphics(video, P1);
        }
        break;
    case GRP1:
        tia->delayed_graphics[P0] = registers[GRP0];
        tia->delayed_ball = registers[ENABL];
        if (registers[VDELP0]) {
            update_player_graphics(video, P0);
        }
        if (!registers[VDELP1]) {
            update_player_graphics(video, P1);
        }
        if (registers[VDELBL]) {
            update_ball_graphics(video);
        }
        break;
    case ENAM0:
    case ENAM1:
        update_missile_graphics(video, (int)reg - ENAM0);
        break;
    case ENABL:
    case VDELBL:
        update_ball_graphics(video);
        break;
    case HMM0:
        // This one change, made during an HMOVE, keeps the real missile moving for ever.
        if (before == 0x70 && value == 0x60 && cycle - tia->hmove_cycle == 21) {
            tia->stars = true;
            tia->star_phase = 0;
            video->line_end_has_work = true;
        }
        break;
    case RESMP0:
    case RESMP1:
        if (before && !value) {
            unlock_missile(video, (int)reg - RESMP0);
        }
        update_missile_graphics(video, (int)reg - RESMP0);
        break;
    case HMOVE:
        move_objects(video, cycle);
        break;
    case HMCLR:
        memset(registers + HMP0, 0, MOVING_OBJECTS);
        break;
    case CXCLR:
        tia->collisions = 0;
        break;
    }
}

INLINE void play_writes(Video *video, bool draws) {
    Beam beam = beam_of(video);
    const LoggedWrite *end = video->log.end;
    for (const LoggedWrite *write = video->log.writes; write < end; write++) {
        size_t reg = write->reg;
        int32_t to = CLOCKS_A_CYCLE * write->cycle + DELAYS[reg] - beam.origin;
        if (to > SCREEN_WIDTH) {
            to = finish_lines(video, &beam, to, draws);
        }
        if (to > beam.x && !((draws ? KEEPS_SPAN : KEEPS_SPAN | COLOURS) >> reg & 1)) {
            cross_span(video, beam.row, beam.x, to, draws);
            beam.x = to;
        }
        apply(video, &beam, to, reg, write->value, write->cycle);
    }
    store_beam(video, beam);
    video->log.end = video->log.writes;
}

NOT_INLINED static void play_drawing(Video *video) {
    play_writes(video, true);
}

NOT_INLINED static void play_undrawn(Video *video) {
    play_writes(video, false);
}

static void catch_up(Video *video, int32_t clock) {
    // Playing the log moves the beam faster than `advance_to` does, so add a write with no effect.
    if (!video->paints_overshoot && clock < CLOCKS_A_CYCLE * UINT16_MAX) {
        *video->log.end++ = (LoggedWrite){RSYNC, 0, (uint16_t)(clock / CLOCKS_A_CYCLE)};
    }
    if (video->log.end != video->log.writes) {
        (video->screen ? play_drawing : play_undrawn)(video);
    }
    advance_to(video, clock);
}

void video_catch_up(Video *video, uint32_t cycle) {
    catch_up(video, clock_of(cycle));
}

void video_write(Video *video, unsigned reg, uint8_t value, uint32_t cycle) {
    int32_t clock = clock_of(cycle) + DELAYS[reg];
    catch_up(video, reg >= PF0 && reg <= PF2 ? clock & -CELL_PIXELS : clock);
    value &= TIA_USED_BITS[reg];
    if (reg == HMCLR) {
        log_note_clearing(&video->log);
    } else {
        log_note(&video->log, reg, value);
    }
    Beam beam = beam_of(video);
    apply(video, &beam, 0, reg, value, cycle);
}

void video_begin(Video *video, const Tia *tia, const Television *television, uint8_t *screen,
                 bool paints_overshoot) {
    memset(video, 0, offsetof(Video, log));
    video->tia = *tia;
    video->screen = screen;
    video->television = television;
    video->paints_overshoot = paints_overshoot;
    video->colour_loss = television->is_pal && tia->last_frame_was_odd;
    video->window_start = television->first_line * CLOCKS_A_LINE;
    video->window_end = video->window_start + television->height * CLOCKS_A_LINE;
    video->last_origin = video->window_end - SCREEN_WIDTH;
    video->line_end_has_work = true;

    update_shapes(video);
    update_playfield(video);
    update_ball_graphics(video);
    for (int player = P0; player <= P1; player++) {
        update_player_graphics(video, player);
        update_missile_graphics(video, player);
    }
    video->log.end = video->log.writes;
    for (int reg = 0; reg < TIA_REGISTERS; reg++) {
        video->log.latest[reg] = (tia->registers[reg] & TIA_USED_BITS[reg]) | MUST_KEEP;
    }
}

bool video_may_have_overshot(const Video *video) {
    const Tia *tia = &video->tia;
    int within_line = tia->beam - tia->beam_line;
    if (within_line == 0 || within_line == CLOCKS_A_LINE) {
        return false;
    }
    return within_line > BLANK_CLOCKS || tia->bar;
}

void video_fade_from(const Video *video, uint32_t line) {
    const Television *television = video->television;
    int first_row = larger((int)line - television->first_line, 0);
    for (int row = first_row; row < television->height; row++) {
        for (int x = 0; x < SCREEN_WIDTH; x++) {
            uint8_t *pixel = &video->screen[row * SCREEN_WIDTH + x];
            *pixel = (*pixel & 0x0F) >> 1;
        }
    }
}
