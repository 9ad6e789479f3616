// Everything in the console that a frame reads or changes, apart from the screen.
//
// It is plain data without padding, so a copy saves it. Its layout is part of the snapshot format.
#pragma once

#include "cartridge.h"
#include "riot.h"
#include "video/tia.h"

// Lines of the address bus that choose a chip. The cartridge's comes first, and then RAM's.
enum {
    CARTRIDGE_LINE = 0x1000,
    NOT_TIA_LINE = 0x0080,
    RIOT_LINE = 0x0200
};
enum {
    RAM_START = 0x80,
    RAM_BYTES = 0x80,
    STACK_PAGE = 0x100
};

INLINE bool is_ram(unsigned address) {
    return (address & (CARTRIDGE_LINE | NOT_TIA_LINE | RIOT_LINE)) == NOT_TIA_LINE;
}

INLINE bool is_tia(unsigned address) {
    return !(address & (CARTRIDGE_LINE | NOT_TIA_LINE));
}

INLINE bool is_riot(unsigned address) {
    return !(address & CARTRIDGE_LINE) && !is_tia(address) && !is_ram(address);
}

// The 6507: a 6502 with 13 address lines and no interrupts.
typedef struct {
    uint16_t pc; // all 16 bits, as in ale-py
    // The last result, from which two flags follow. Z is set if its low byte is 0. N is set if
    // bit 7 or bit 8 is, which lets both be set at once.
    uint16_t result;
    uint8_t a, x, y, sp;
    uint8_t carry, overflow, decimal, interrupts_off; // each 0 or 1
    uint8_t halted;
    uint8_t data_bus; // the last byte read or written, whose low bits linger in a read of the TIA
    uint8_t unused[2];
} Processor;

// What the last call left of its frame.
enum {
    FRAME_FINISHED,
    FRAME_PARTIAL
};

typedef struct {
    // The console's RAM is at its own addresses, from RAM_START. The cartridge's, if any, is below.
    uint8_t ram[CARTRIDGE_RAM_BYTES + RAM_BYTES];
    Cartridge cartridge;
    Processor processor;
    Tia tia;
    Riot riot;
    Controls controls;
    uint32_t cycle; // since the start of the frame's line 0
    uint32_t frame_state;
} Machine;
