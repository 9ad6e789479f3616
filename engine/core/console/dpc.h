// The Display Processor Chip in Pitfall II's cartridge: eight graphics fetchers, a random byte, and
// three music voices. The music makes no sound here, but the game can read its level.
#pragma once

#include "compiler.h"

enum {
    DPC_FETCHERS = 8,
    DPC_FIRST_VOICE = 5,
    DPC_GRAPHICS_BYTES = 2048
};
// Offsets in the cartridge: registers are read below the first, and written below the second.
enum {
    DPC_READ_END = 0x40,
    DPC_WRITE_END = 0x80
};

typedef struct {
    double music_fraction;           // of an oscillator step, left from the last read of the level
    uint32_t music_read_at;          // the cycle of that read
    uint16_t counters[DPC_FETCHERS]; // 11 bits each, counting down through the graphics
    uint8_t tops[DPC_FETCHERS];      // a flag rises when its counter's low byte meets this,
    uint8_t bottoms[DPC_FETCHERS];   // and falls when it meets this
    uint8_t flags[DPC_FETCHERS];     // 0x00 or 0xFF
    uint8_t plays_music[DPC_FETCHERS - DPC_FIRST_VOICE];
    uint8_t random;
} Dpc;

void dpc_step_random(Dpc *dpc);
uint8_t dpc_read(Dpc *dpc, const uint8_t *graphics, unsigned offset, uint32_t cycle);
void dpc_write(Dpc *dpc, unsigned offset, uint8_t value);
bool dpc_is_valid(const Dpc *dpc);
