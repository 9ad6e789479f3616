// Running frames, and drawing only those that someone looks at.
//
// The console has two screens and draws on them in turn. They are never cleared, so a short frame
// shows rows from two frames before. An undrawn frame keeps the machine from which it began, and
// is run again if its pixels are needed after all.
#pragma once

#include "processor/decoder.h"

#include <stdatomic.h>

enum {
    SCREEN_BYTES = TALLEST_SCREEN * SCREEN_WIDTH,
    PAL_HEIGHT = 250 // only combat is taller
};

// What is fixed about a cartridge in a console. Consoles of one game share it, on any threads.
typedef struct {
    Rom rom;
    Television television;
    _Atomic(DecodedWindow *) windows[MOST_LAYOUTS]; // each is decoded when it is first needed
} Hardware;

typedef struct {
    uint8_t pixels[2][PAL_HEIGHT * SCREEN_WIDTH]; // the console's colour numbers
    uint64_t current;                             // 0 or 1
} Screens;

// What is needed to show screens later. None of it is saved: `draw_screen` makes it unnecessary.
typedef struct {
    struct {
        Machine start;
        int32_t extent; // where its beam stopped; 0 if this screen has no undrawn frame
    } frames[2];
    bool continued; // the last call went on with a partial frame, and so with the same screen
    uint8_t before_continuing[SCREEN_BYTES];
} Undrawn;

typedef struct {
    Machine *machine;
    Screens *screens;
    Undrawn *undrawn;
    uint8_t *pixels[2]; // of each screen; a tall game's do not both fit in `screens`
} Display;

// Call this once no console uses the hardware any more.
void free_windows(Hardware *hardware);

// One call of a frame, with the machine's controls. `draws` only affects speed.
void run_frame(Hardware *hardware, Display display, bool draws);

const uint8_t *draw_screen(Hardware *hardware, Display display, unsigned which);
const uint8_t *current_screen(Hardware *hardware, Display display);
const uint8_t *screen_of_call_before(Hardware *hardware, Display display);
void forget_undrawn(Undrawn *undrawn);
