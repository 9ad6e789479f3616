#include "bus.h"

static uint8_t read_tia(Bus *bus, unsigned reg) {
    Machine *machine = bus->machine;
    video_catch_up(&bus->video, machine->cycle);
    if (reg >= INPT0) {
        return tia_read_input(&machine->tia, &machine->controls, reg, machine->cycle);
    }
    return (uint8_t)(machine->tia.collisions >> 2 * reg << 6);
}

uint8_t bus_read(Bus *bus, unsigned address) {
    Machine *machine = bus->machine;
    uint8_t value;
    if (address & CARTRIDGE_LINE) {
        value =
            cartridge_read(&machine->cartridge, bus->rom, machine->ram, address, machine->cycle);
    } else if (is_ram(address)) {
        value = machine->ram[address & 0xFF];
    } else if (is_tia(address)) {
        value = read_tia(bus, address % TIA_READ_REGISTERS);
        value |= machine->processor.data_bus & UNDRIVEN_BITS;
    } else {
        value = riot_read(&machine->riot, &machine->controls, address, machine->cycle);
    }
    machine->processor.data_bus = value;
    bus->just_wrote = false;
    return value;
}

// VSYNC ends the frame when it goes off after a line or more.
static void write_vsync(Bus *bus, uint8_t value) {
    Tia *tia = &bus->machine->tia;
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
