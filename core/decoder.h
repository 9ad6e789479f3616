// A cartridge's window, with the instruction at every offset decoded ahead of time.
//
// Each gets a handler that is specialised by what it touches. Whatever is unusual gets the handler
// that leaves it to the plain processor.
#pragma once

#include "machine.h"
#include "opcodes.h"

// How a handler reaches its operand.
typedef enum {
    LEFT_TO_PLAIN,
    NO_OPERAND,
    CONSTANT,         // in the instruction
    FIXED_ROM,        // which is a constant too
    ZERO_PAGE_RAM,    // these two read and write `Machine.ram` at a known index
    ABSOLUTE_RAM,     //
    ROM_PLUS_X,       // where no index could leave plain ROM
    ROM_PLUS_Y,       //
    ZERO_PAGE_PLUS_X, // these five look at the address when they run
    ZERO_PAGE_PLUS_Y,
    ABSOLUTE_PLUS_X,
    ABSOLUTE_PLUS_Y,
    POINTER_PLUS_Y,
    TIA_INPUT,     // a paddle or a trigger
    RIOT_REGISTER, //
    ZERO_PAGE_TIA, // a write to the log
    DELAYED_TIA,   // the same, for the registers of the vertical delay
    ABSOLUTE_TIA,  //
    WAIT_FOR_LINE, // WSYNC
    TARGET,        // of a branch or a jump
    TIMER_LOOP,    // these three begin a loop whose turns are counted instead of run
    COUNTDOWN_LOOP,
    DIVISION_LOOP,
    ACCESSES,
} Access;

typedef const void *Handlers[ACCESSES][OPERATIONS]; // NULL where there is none

// Cycles above bit 16 and instructions below it, so that one addition counts both.
typedef uint64_t Count;
enum {
    ONE_CYCLE = 1 << 16,
    ONE_INSTRUCTION = 1
};

// Games position objects by subtracting this until nothing is left.
enum {
    POSITIONING_STEP = 15
};

typedef struct {
    const void *handler;
    uint32_t cost; // as a Count: for a branch, if it is taken, and for a loop, of one turn
    uint16_t operand;
    union {
        int16_t jump;      // a branch: bytes of `Decoded` from here to its target
        uint8_t used_bits; // a write to the TIA: those of its register
        struct {           // a loop: it goes on while its counter is from `least` to `most`
            uint8_t least, most;
        };
    };
} Decoded;

typedef struct {
    // An address reads plain ROM of this layout if its `address_bits` are in this range.
    unsigned address_bits, plain_start, plain_bytes;
    bool has_ram;
    uint8_t rom[WINDOW_BYTES];
    Decoded instructions[WINDOW_BYTES];
} DecodedWindow;

INLINE bool is_plain_rom(const DecodedWindow *window, unsigned address) {
    return (address & window->address_bits) - window->plain_start < window->plain_bytes;
}

INLINE bool reads_cartridge_ram(const DecodedWindow *window, unsigned address) {
    return window->has_ram && (address & 0x1F80) == (CARTRIDGE_LINE | CARTRIDGE_RAM_BYTES);
}

void decode_window(DecodedWindow *window, const Rom *rom, unsigned layout,
                   const Handlers *handlers);
