// A cartridge's window translated into x86-64 code: the fastest of the three processors.
//
// The decoded processor makes an indirect jump for each instruction, and a game's frame needs more
// of those than the host can learn to predict. Translated code jumps only where the game does.
// docs/atari.md gives the measured gain.
//
// A window is translated once, with an entry at every offset, and never changes afterwards. Its
// memory is never writable and executable at the same time. The code does not count instructions
// or notice the end of a frame. It runs only until a cycle at which neither can matter yet, and it
// leaves unusual instructions to the plain processor.
#pragma once

#include "console/bus.h"

// The code compares the cycle with its limit only now and then, and so may overrun it by this much.
enum {
    LONGEST_OVERRUN = 512
};

// The tables that the code reads, and then the code.
typedef struct Translation {
    // For each offset of the window, the position of its instruction in `code`.
    uint32_t starts[WINDOW_BYTES];
    // For each offset, the cycles from there up to the next branch or jump. They are added to the
    // cycle count in advance, so the instructions in between need not count their own.
    uint16_t prepaid[WINDOW_BYTES];
    uint8_t rom[WINDOW_BYTES];
    uint8_t used_bits[TIA_REGISTERS];
    uint8_t result_flags[0x200]; // what PHP pushes for N and Z, by `Processor.result`
    _Alignas(64) uint8_t code[];
} Translation;

// Returns NULL where the core does not translate, or the system refuses to run generated code.
Translation *translate_window(const DecodedWindow *window);
void free_translation(Translation *translation);

// This never holds in a thorough run, whose `log_until` is 0.
INLINE bool can_run_translated(const Bus *bus) {
    return bus->window && bus->window->translation &&
           (uint64_t)bus->machine->cycle + LONGEST_OVERRUN < bus->log_until;
}

// Runs from the program counter, which must be in the bus's window, and stops before the first
// instruction that it leaves to the plain processor. It adds to `Bus.instructions` an upper bound.
void run_translated(Bus *bus);
