// The TIA video chip as ale-py models it, which is simpler than the real one: an object is a
// pattern at a position, with no counters, and each register's write takes effect whole.
//
// Time is in processor cycles, or in colour clocks, three to a cycle. Both count from the start of
// the frame's line 0. Not emulated: sound, RSYNC, and the latching of the triggers.
#pragma once

#include "console/controllers.h"

enum {
    CLOCKS_A_CYCLE = 3,
    CYCLES_A_LINE = 76,
    CLOCKS_A_LINE = CLOCKS_A_CYCLE * CYCLES_A_LINE
};
enum {
    BLANK_CLOCKS = 68,
    SCREEN_WIDTH = CLOCKS_A_LINE - BLANK_CLOCKS,
    TALLEST_SCREEN = 256
};

// clang-format off
// Registers for writing.
enum {
    VSYNC,  VBLANK, WSYNC,  RSYNC,  NUSIZ0, NUSIZ1, COLUP0, COLUP1,
    COLUPF, COLUBK, CTRLPF, REFP0,  REFP1,  PF0,    PF1,    PF2,
    RESP0,  RESP1,  RESM0,  RESM1,  RESBL,  AUDC0,  AUDC1,  AUDF0,
    AUDF1,  AUDV0,  AUDV1,  GRP0,   GRP1,   ENAM0,  ENAM1,  ENABL,
    HMP0,   HMP1,   HMM0,   HMM1,   HMBL,   VDELP0, VDELP1, VDELBL,
    RESMP0, RESMP1, HMOVE,  HMCLR,  CXCLR,  TIA_REGISTERS = 64
};
// Registers for reading.
enum {
    CXM0P, CXM1P, CXP0FB, CXP1FB, CXM0FB, CXM1FB, CXBLPF, CXPPMM,
    INPT0, INPT1, INPT2,  INPT3,  INPT4,  INPT5,  TIA_READ_REGISTERS = 16
};
// clang-format on

// Bits of registers.
enum {
    VSYNC_ON = 0x02,
    VBLANK_ON = 0x02,
    VBLANK_GROUNDS_PADDLES = 0x80,
    ENABLED = 0x02
};
enum {
    CTRLPF_REFLECT = 0x01,
    CTRLPF_SCORE = 0x02,
    CTRLPF_PRIORITY = 0x04
};
enum {
    NUSIZ_COPIES = 0x07,
    NUSIZ_DOUBLE = 5,
    NUSIZ_QUAD = 7,
    WIDTH_SHIFT = 4
};

// The things that are drawn. Those that move are in the order of their registers.
enum {
    P0,
    P1,
    M0,
    M1,
    BALL,
    MOVING_OBJECTS,
    PLAYFIELD = MOVING_OBJECTS,
    OBJECTS
};

// How the star field, a quirk that JourneyEscape uses, shows missile 0 on this line.
enum {
    STAR_NORMAL,
    STAR_WIDE,
    STAR_INVISIBLE
};

enum {
    VSYNC_DISARMED = INT32_MAX
};

typedef struct {
    int32_t beam;         // the clock up to which pixels exist
    int32_t beam_line;    // the clock at which the beam's line began, up to a whole line back
    int32_t first_row;    // the clock at which the screen's row 0 began
    int32_t vsync_ends;   // the clock from which turning VSYNC off ends the frame
    uint32_t hmove_cycle; // of the last HMOVE
    uint32_t first_cycle; // the cycle of line 0 on which the frame began
    uint32_t released_at; // when the paddles were last released, in cycles from `first_cycle`
    uint16_t collisions;  // two bits for each of CXM0P to CXPPMM, which read them as bits 7 and 6
    uint8_t registers[TIA_REGISTERS];  // as written, less the bits that mean nothing
    uint8_t positions[MOVING_OBJECTS]; // from 0 to 159
    uint8_t delayed_graphics[2];       // what VDELP0 and VDELP1 show in place of GRP0 and GRP1
    uint8_t delayed_ball;              // what VDELBL shows in place of ENABL
    uint8_t hidden[2];                 // a player that was just moved lacks its first copy
    uint8_t reflects;                  // the playfield's right half is mirrored on this line
    uint8_t bar;                       // after an HMOVE, the next pixels 0 to 7 are black
    uint8_t stars;                     // the star field is on
    uint8_t star_phase;                // from 0 to 3
    uint8_t star_look;
    uint8_t last_frame_was_odd; // it ended on an odd line, so a PAL television loses its colour
    uint8_t unused[2];
} Tia;

// What is fixed about a game's picture.
typedef struct {
    int first_line;
    int height;
    bool is_pal;
    bool has_bar; // ale-py leaves out HMOVE's black bar in a few games
} Television;

// The bits of each register that mean something.
extern const uint8_t TIA_USED_BITS[TIA_REGISTERS];

void tia_reset(Tia *tia);
void tia_start_frame(Tia *tia, const Television *television, uint32_t cycle);
bool tia_is_valid(const Tia *tia);

// Bit 7 of INPT0 to INPT5, or 0 for the two unused registers after them.
INLINE uint8_t tia_read_input(const Tia *tia, const Controls *controls, unsigned reg,
                              uint32_t cycle) {
    if (reg >= INPT4) {
        return reg <= INPT5 ? controls->triggers[reg - INPT4] : 0;
    }
    int32_t needed = controls->charge_cycles[reg - INPT0];
    if (needed == ALWAYS_CHARGED) {
        return 0x80;
    }
    if (needed == NEVER_CHARGED || tia->registers[VBLANK] & VBLANK_GROUNDS_PADDLES) {
        return 0;
    }
    // Unsigned, as in ale-py: a paddle that charged in an earlier frame reads 0 in this one.
    return cycle - tia->first_cycle > tia->released_at + (uint32_t)needed ? 0x80 : 0;
}
