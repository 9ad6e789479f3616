// The nine types of cartridge that ale-py's games use, by their usual names.
//
// The processor sees a cartridge through a window of 4 KiB. Touching a "hotspot", an address near
// the window's end, switches another part of the ROM into it.
#pragma once

#include "dpc.h"

typedef enum {
    CART_2K,   // mirrored
    CART_4K,   // no switching
    CART_F8,   // two banks
    CART_F6,   // four banks
    CART_F8SC, // two banks and 128 bytes of RAM
    CART_F6SC, // four banks and 128 bytes of RAM
    CART_E0,   // eight slices of 1 KiB; the window's last quarter is fixed
    CART_FE,   // two banks, chosen by bit 13 of each address
    CART_DPC,  // two banks and a chip of its own
    CART_TYPES,
} CartridgeType;

enum {
    WINDOW_BYTES = 0x1000,
    LARGEST_ROM = 4 * WINDOW_BYTES,
    CARTRIDGE_RAM_BYTES = 0x80
};
enum {
    E0_SLICES = 8,
    E0_SWITCHED_QUARTERS = 3,
    FE_BANK_BIT = 0x2000
};
// How many different contents the window can have.
enum {
    MOST_LAYOUTS = E0_SLICES * E0_SLICES * E0_SLICES
};

// What is fixed about a type of cartridge. Offsets are within the window.
typedef struct {
    const char *name;
    int rom_bytes;
    int first_hotspot; // from here, one hotspot for each bank or slice
    int hotspots;
    int first_bank;
    bool has_ram;    // written at the window's first 128 bytes, and read at the next 128
    int plain_start; // from here to `plain_end`, a read gives ROM and has no other effect
    int plain_end;
} Scheme;

extern const Scheme SCHEMES[CART_TYPES];

typedef struct {
    CartridgeType type;
    uint8_t bytes[LARGEST_ROM];
} Rom;

// What changes in a cartridge, apart from its RAM, which is in `Machine`.
typedef struct {
    Dpc dpc;
    uint8_t banks[8]; // the bank, or for E0 the slice of each switched quarter; the rest are 0
} Cartridge;

void cartridge_reset(Cartridge *cartridge, const Rom *rom);
bool cartridge_is_valid(const Cartridge *cartridge, const Rom *rom);
uint8_t cartridge_read(Cartridge *cartridge, const Rom *rom, const uint8_t *ram, unsigned address,
                       uint32_t cycle);
void cartridge_write(Cartridge *cartridge, const Rom *rom, uint8_t *ram, unsigned address,
                     uint8_t value);

// Numbers what the window holds for an access to this address, below MOST_LAYOUTS.
INLINE unsigned cartridge_layout(const Cartridge *cartridge, const Rom *rom, unsigned address) {
    if (rom->type == CART_FE) {
        return !(address & FE_BANK_BIT);
    }
    return cartridge->banks[0] +
           E0_SLICES * (cartridge->banks[1] + E0_SLICES * cartridge->banks[2]);
}

// The ROM's byte at an offset of the window.
uint8_t rom_byte(const Rom *rom, unsigned layout, unsigned offset);
