#include "frame.h"
#include "processor/decoded_processor.h"
#include "processor/processor.h"
#include "translator/translation.h"

#include <stdlib.h>

enum {
    LAST_NTSC_LINE = 290,
    LONGEST_WRITE_CYCLES = 6
};

typedef enum {
    QUICK,    // through the log, which leaves out the accesses that only move the beam
    THOROUGH, // the beam follows every access, and overshoots as ale-py's does
} Care;

static void free_window(DecodedWindow *window) {
    if (window) {
        free_translation(window->translation);
        free(window);
    }
}

// Threads may decode the same window at once. The first to finish publishes its copy, and the
// others free theirs. Unlike a lock, this cannot be left held by a fork.
static const DecodedWindow *add_window(Hardware *hardware, unsigned layout) {
    DecodedWindow *window = malloc(sizeof *window);
    if (!window) {
        return NULL; // the plain processor does all the work
    }
    decode_window(window, &hardware->rom, layout, decoded_handlers());
    window->translation = translate_window(window);
    DecodedWindow *published = NULL;
    if (atomic_compare_exchange_strong(&hardware->windows[layout], &published, window)) {
        return window;
    }
    free_window(window);
    return published;
}

void free_windows(Hardware *hardware) {
    for (int layout = 0; layout < MOST_LAYOUTS; layout++) {
        free_window(hardware->windows[layout]);
    }
}

static const DecodedWindow *window_at_pc(Hardware *hardware, const Machine *machine) {
    unsigned pc = machine->processor.pc;
    if (!(pc & CARTRIDGE_LINE)) {
        return NULL;
    }
    unsigned layout = cartridge_layout(&machine->cartridge, &hardware->rom, pc);
    const DecodedWindow *window =
        atomic_load_explicit(&hardware->windows[layout], memory_order_acquire);
    return window ? window : add_window(hardware, layout);
}

// Returns whether a quick run is sure to have given what a thorough one would.
static bool run_call(Hardware *hardware, Machine *machine, uint8_t *screen, Care care) {
    const Television *television = &hardware->television;
    Bus bus; // too large to clear for every frame
    bus.machine = machine;
    bus.rom = &hardware->rom;
    bus.instructions = 0;
    bus.late_cycle = ((television->is_pal ? LAST_PAL_LINE : LAST_NTSC_LINE) + 1) * CYCLES_A_LINE;
    bus.log_until = care == QUICK ? bus.late_cycle - LONGEST_WRITE_CYCLES : 0;
    bus.frame_ended = false;
    bus.just_wrote = false;
    video_begin(&bus.video, &machine->tia, television, screen, care == THOROUGH);

    while (!bus.frame_ended && !machine->processor.halted && bus.instructions < MOST_INSTRUCTIONS) {
        bus.window = window_at_pc(hardware, machine);
        if (can_run_translated(&bus)) {
            run_translated(&bus);
        } else if (bus.window && bus.instructions < MOST_DECODED_INSTRUCTIONS) {
            run_decoded(&bus);
        } else if (care == QUICK && bus.instructions >= MOST_DECODED_INSTRUCTIONS) {
            return false; // the frame may be partial, which only a thorough run can tell
        }
        processor_step(&bus);
    }

    machine->tia = bus.video.tia;
    uint32_t line = machine->cycle / CYCLES_A_LINE;
    if (bus.frame_ended) {
        machine->tia.last_frame_was_odd = line % 2;
    } else if (care == THOROUGH && machine->frame_state == FRAME_FINISHED) {
        video_fade_from(&bus.video, line);
    }
    machine->frame_state = bus.frame_ended ? FRAME_FINISHED : FRAME_PARTIAL;
    return bus.frame_ended && !video_may_have_overshot(&bus.video);
}

const uint8_t *draw_screen(Hardware *hardware, Display display, unsigned which) {
    uint8_t *screen = display.pixels[which];
    if (display.undrawn->frames[which].extent) {
        run_call(hardware, &display.undrawn->frames[which].start, screen, QUICK);
        display.undrawn->frames[which].extent = 0;
    }
    return screen;
}

const uint8_t *current_screen(Hardware *hardware, Display display) {
    return draw_screen(hardware, display, (unsigned)display.screens->current);
}

const uint8_t *screen_of_call_before(Hardware *hardware, Display display) {
    if (display.undrawn->continued) {
        return display.undrawn->before_continuing;
    }
    return draw_screen(hardware, display, !display.screens->current);
}

void forget_undrawn(Undrawn *undrawn) {
    undrawn->frames[0].extent = 0;
    undrawn->frames[1].extent = 0;
    undrawn->continued = false;
}

// The line on which the last frame ended becomes line 0, and remembered times move to match.
static void start_frame(const Hardware *hardware, Machine *machine) {
    uint32_t whole_lines = machine->cycle - machine->cycle % CYCLES_A_LINE;
    tia_start_frame(&machine->tia, &hardware->television, machine->cycle);
    machine->riot.loaded_at -= whole_lines;
    if (hardware->rom.type == CART_DPC) {
        machine->cartridge.dpc.music_read_at -= whole_lines;
    }
    machine->cycle -= whole_lines;
}

static void run_new_frame(Hardware *hardware, Display display, bool draws) {
    Machine *machine = display.machine;
    unsigned which = display.screens->current ^= 1;
    uint8_t *screen = display.pixels[which];
    start_frame(hardware, machine);

    Machine start = *machine;
    bool is_exact = run_call(hardware, machine, draws ? screen : NULL, QUICK);
    if (is_exact && machine->tia.beam >= display.undrawn->frames[which].extent) {
        display.undrawn->frames[which].start = start;
        display.undrawn->frames[which].extent = draws ? 0 : machine->tia.beam;
        return;
    }
    // The quick run may be wrong, or it ended so early that rows of an undrawn frame still show.
    draw_screen(hardware, display, which);
    *machine = start;
    run_call(hardware, machine, screen, is_exact ? QUICK : THOROUGH);
}

void run_frame(Hardware *hardware, Display display, bool draws) {
    display.undrawn->continued = display.machine->frame_state != FRAME_FINISHED;
    if (display.undrawn->continued) {
        uint8_t *screen = display.pixels[display.screens->current];
        memcpy(display.undrawn->before_continuing, screen,
               (size_t)hardware->television.height * SCREEN_WIDTH);
        run_call(hardware, display.machine, screen, THOROUGH);
    } else {
        run_new_frame(hardware, display, draws);
    }
}
