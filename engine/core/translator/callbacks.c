#include "callbacks.h"
#include "processor/decoded_processor.h"

INLINE Bus *bus_of(WriteLog *log) {
    return (Bus *)((char *)log - offsetof(Bus, video.log));
}

INLINE bool may_switch_banks(const DecodedWindow *window, unsigned address) {
    unsigned plain_end = window->plain_start % WINDOW_BYTES + window->plain_bytes;
    return address & CARTRIDGE_LINE && address % WINDOW_BYTES >= plain_end;
}

int read_callback(WriteLog *log, uint32_t cycle, unsigned data, unsigned address) {
    Bus *bus = bus_of(log);
    Machine *machine = bus->machine;
    if (is_tia(address)) {
        return bus_read_tia(bus, address % TIA_READ_REGISTERS, cycle) | (data >> 8 & UNDRIVEN_BITS);
    }
    if (is_ram(address)) {
        return machine->ram[address & 0xFF];
    }
    if (is_riot(address)) {
        return riot_read(&machine->riot, &machine->controls, address, cycle);
    }
    if (may_switch_banks(bus->window, address)) {
        return NOT_ACCESSED;
    }
    return cartridge_read(&machine->cartridge, bus->rom, machine->ram, address, cycle);
}

int write_callback(WriteLog *log, uint32_t cycle, unsigned data, unsigned address) {
    Bus *bus = bus_of(log);
    Machine *machine = bus->machine;
    if (is_tia(address)) {
        unsigned reg = address % TIA_REGISTERS;
        unsigned value = data & TIA_USED_BITS[reg];
        if (reg <= WSYNC) {
            return NOT_ACCESSED;
        }
        if (reg == HMCLR ? log_note_clearing(log) : log_note(log, reg, value)) {
            *log->end++ = (LoggedWrite){(uint8_t)reg, (uint8_t)value, (uint16_t)cycle};
        }
    } else if (is_ram(address)) {
        machine->ram[address & 0xFF] = (uint8_t)data;
    } else if (is_riot(address)) {
        riot_write(&machine->riot, address, (uint8_t)data, cycle);
    } else if (may_switch_banks(bus->window, address)) {
        return NOT_ACCESSED;
    } else {
        cartridge_write(&machine->cartridge, bus->rom, machine->ram, address, (uint8_t)data);
    }
    return 0;
}

int timer_loop_callback(WriteLog *log, uint32_t cycle, unsigned data, unsigned address) {
    (void)data;
    const Bus *bus = bus_of(log);
    const Decoded *loop = &bus->window->instructions[address];
    return (int)(turns_until_timer(&bus->machine->riot, loop, cycle) * (loop->cost / ONE_CYCLE));
}
