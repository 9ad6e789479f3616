// A cartridge's window, with the instruction at every offset decoded ahead of time.
//
// Each gets a handler that is specialised by what it touches. Whatever is unusual gets the handler
// that leaves it to the plain processor.
#pragma once

#include "console/machine.h"
#include "opcodes.h"

// How a handler reaches its operand.
typedef enum {
    LEFT_TO_PLAIN,
    NO_OPERAND,
    // A value that is known already: in the instruction, or in ROM.
    CONSTANT,
    FIXED_ROM,
    // A known index of `Machine.ram`.
    ZERO_PAGE_RAM,
    ABSOLUTE_RAM,
    // A table that no index could take out of plain ROM.
    ROM_PLUS_X,
    ROM_PLUS_Y,
    // These look at the address when they run.
    ZERO_PAGE_PLUS_X,
    ZERO_PAGE_PLUS_Y,
    ABSOLUTE_PLUS_X,
    ABSOLUTE_PLUS_Y,
    POINTER_PLUS_Y,
    POINTER_AT_X,
    // Reads of chips.
    TIA_INPUT,
    RIOT_REGISTER,
    DPC_REGISTER,
    // Writes to the TIA, by how the log tells whether they have an effect.
    ZERO_PAGE_TIA,
    DELAYED_TIA,
    STROBE_TIA,
    ABSOLUTE_TIA,
    CLEAR_MOTIONS, // HMCLR
    WAIT_FOR_LINE, // WSYNC
    // Branches and jumps.
    TARGET,
    POINTER_TO_TARGET,
    // The first instruction of a loop whose turns are counted instead of run.
    TIMER_LOOP,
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
    bool has_ram, has_dpc;
    struct Translation *translation; // the same instructions as the host's code, or NULL
    uint8_t rom[WINDOW_BYTES];
    Decoded instructions[WINDOW_BYTES];
} DecodedWindow;

INLINE bool is_plain_rom(const DecodedWindow *window, unsigned address) {
    return (address & window->address_bits) - window->plain_start < window->plain_bytes;
}

INLINE bool reads_cartridge_ram(const DecodedWindow *window, unsigned address) {
    return window->has_ram && (address & 0x1F80) == (CARTRIDGE_LINE | CARTRIDGE_RAM_BYTES);
}

typedef struct {
    Operation operation;
    AddressMode mode;
    unsigned operand;
    int cycles;
    int next; // the offset after it
} Instruction;

INLINE int branch_target(Instruction branch) {
    return branch.next + (int8_t)branch.operand;
}

// Returns HLT for an instruction that is not wholly in plain ROM, or that ends the window.
Instruction instruction_at(const DecodedWindow *window, int offset);

// Returns the kind of counted loop that starts at this offset, and completes `decoded` for it.
// Returns LEFT_TO_PLAIN if there is none.
Access decode_loop(const DecodedWindow *window, int offset, Decoded *decoded);

void decode_window(DecodedWindow *window, const Rom *rom, unsigned layout,
                   const Handlers *handlers);
