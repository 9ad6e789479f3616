#include "bus.h"

// Any address but the console's RAM.
uint8_t bus_read_chip(Bus *bus, unsigned address) {
    Machine *machine = bus->machine;
    if (address & CARTRIDGE_LINE) {
        bus->window = NULL; // it may switch
        return cartridge_read(&machine->cartridge, bus->rom, machine->ram, address, machine->cycle);
    }
    if (is_tia(address)) {
        uint8_t driven = bus_read_tia(bus, address % TIA_READ_REGISTERS, machine->cycle);
        return driven | (machine->processor.data_bus & UNDRIVEN_BITS);
    }
    return riot_read(&machine->riot, &machine->controls, address, machine->cycle);
}

// VSYNC ends the frame when it goes off after a line or more.
static void write_vsync(Bus *bus, uint8_t value) {
    Tia *tia = &bus->video.tia;
    uint32_t clock = bus->machine->cycle * CLOCKS_A_CYCLE;
    if (value & VSYNC_ON) {
        tia->vsync_ends = (int32_t)(clock + CLOCKS_A_LINE);
    } else if ((int32_t)clock >= tia->vsync_ends) {
        tia->vsync_ends = VSYNC_DISARMED;
        bus->frame_ended = true;
    }
}

static void write_tia(Bus *bus, unsigned reg, uint8_t value) {
    Machine *machine = bus->machine;
    video_write(&bus->video, reg, value, machine->cycle);
    bus->frame_ended |= machine->cycle >= bus->late_cycle;
    if (reg == VSYNC) {
        write_vsync(bus, value);
    } else if (reg == WSYNC && !bus->just_wrote) {
        machine->cycle = next_line_start(machine->cycle);
    }
}

void bus_write(Bus *bus, unsigned address, uint8_t value) {
    Machine *machine = bus->machine;
    if (address & CARTRIDGE_LINE) {
        bus->window = NULL;
        cartridge_write(&machine->cartridge, bus->rom, machine->ram, address, value);
    } else if (is_ram(address)) {
        machine->ram[address & 0xFF] = value;
    } else if (is_tia(address)) {
        write_tia(bus, address % TIA_REGISTERS, value);
    } else {
        riot_write(&machine->riot, address, value, machine->cycle);
    }
    machine->processor.data_bus = value;
    bus->just_wrote = true;
}
