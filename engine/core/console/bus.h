// The processor's way to memory and the chips, during one call of a frame.
#pragma once

#include "processor/decoder.h"
#include "video/video.h"

// A call of a frame ends at this many instructions, even if the frame has not.
enum {
    MOST_INSTRUCTIONS = 25000
};

typedef struct {
    Machine *machine;
    const Rom *rom;
    const DecodedWindow *window; // what the cartridge shows, or NULL if that is not known
    uint32_t instructions;       // so far in this call; translated code adds too many
    uint32_t late_cycle;         // from here on, any write to the TIA ends the frame
    uint32_t log_until;          // before this cycle, writes to the TIA may go through the log
    bool frame_ended;
    bool just_wrote; // the last access was a write
    Video video;
} Bus;

// A read of the TIA drives only two bits.
enum {
    UNDRIVEN_BITS = 0x3F
};

// Returns the two bits that the TIA drives.
INLINE uint8_t bus_read_tia(Bus *bus, unsigned reg, uint32_t cycle) {
    if (reg < INPT0 || bus->video.paints_overshoot) { // an input's read only moves the beam
        video_catch_up(&bus->video, cycle);
    }
    if (reg >= INPT0) {
        return tia_read_input(&bus->video.tia, &bus->machine->controls, reg, cycle);
    }
    return (uint8_t)(bus->video.tia.collisions >> 2 * reg << 6);
}

uint8_t bus_read_chip(Bus *bus, unsigned address);

INLINE uint8_t bus_read(Bus *bus, unsigned address) {
    uint8_t value;
    if (bus->window && is_plain_rom(bus->window, address)) {
        value = bus->window->rom[address % WINDOW_BYTES];
    } else if (is_ram(address)) {
        value = bus->machine->ram[address & 0xFF];
    } else {
        value = bus_read_chip(bus, address);
    }
    bus->machine->processor.data_bus = value;
    bus->just_wrote = false;
    return value;
}

void bus_write(Bus *bus, unsigned address, uint8_t value);

// The cycle to which WSYNC waits.
INLINE uint32_t next_line_start(uint32_t cycle) {
    return (cycle + CYCLES_A_LINE - 1) / CYCLES_A_LINE * CYCLES_A_LINE;
}
