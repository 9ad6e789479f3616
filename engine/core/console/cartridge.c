#include "cartridge.h"

enum {
    SLICE_BYTES = WINDOW_BYTES / 4,
    RAM_END = 2 * CARTRIDGE_RAM_BYTES
};

// clang-format off
const Scheme SCHEMES[CART_TYPES] = {
    //             name    ROM    hotspots   bank  RAM    plain ROM
    [CART_2K]   = {"2K",   2048,  0,     0,  0,    false, 0,             WINDOW_BYTES},
    [CART_4K]   = {"4K",   4096,  0,     0,  0,    false, 0,             WINDOW_BYTES},
    [CART_F8]   = {"F8",   8192,  0xFF8, 2,  1,    false, 0,             0xFF8},
    [CART_F6]   = {"F6",   16384, 0xFF6, 4,  0,    false, 0,             0xFF6},
    [CART_F8SC] = {"F8SC", 8192,  0xFF8, 2,  1,    true,  RAM_END,       0xFF8},
    [CART_F6SC] = {"F6SC", 16384, 0xFF6, 4,  0,    true,  RAM_END,       0xFF6},
    [CART_E0]   = {"E0",   8192,  0xFE0, 24, 4,    false, 0,             0xFE0},
    [CART_FE]   = {"FE",   8192,  0,     0,  0,    false, 0,             WINDOW_BYTES},
    [CART_DPC]  = {"DPC",  10240, 0xFF8, 2,  1,    false, DPC_WRITE_END, 0xFC0},
};
// clang-format on

static int switched_parts(const Rom *rom) {
    return rom->type == CART_E0 ? E0_SWITCHED_QUARTERS : 1;
}

void cartridge_reset(Cartridge *cartridge, const Rom *rom) {
    for (int part = 0; part < switched_parts(rom); part++) {
        cartridge->banks[part] = (uint8_t)(SCHEMES[rom->type].first_bank + part);
    }
    cartridge->dpc.music_fraction = 0;
    cartridge->dpc.music_read_at = 0;
}

bool cartridge_is_valid(const Cartridge *cartridge, const Rom *rom) {
    int choices = SCHEMES[rom->type].hotspots / switched_parts(rom);
    for (int part = 0; part < COUNT_OF(cartridge->banks); part++) {
        int bank = cartridge->banks[part];
        if (bank != 0 && (bank >= choices || part >= switched_parts(rom))) {
            return false;
        }
    }
    return dpc_is_valid(&cartridge->dpc);
}

uint8_t rom_byte(const Rom *rom, unsigned layout, unsigned offset) {
    if (rom->type == CART_2K) {
        return rom->bytes[offset % (WINDOW_BYTES / 2)];
    }
    if (rom->type == CART_E0) {
        unsigned with_last_quarter = layout + (E0_SLICES - 1) * MOST_LAYOUTS;
        unsigned slice = (with_last_quarter >> 3 * (offset / SLICE_BYTES)) % E0_SLICES;
        return rom->bytes[slice * SLICE_BYTES + offset % SLICE_BYTES];
    }
    return rom->bytes[layout * WINDOW_BYTES + offset];
}

static void switch_at_hotspot(Cartridge *cartridge, const Scheme *scheme, unsigned offset) {
    unsigned hotspot = offset - (unsigned)scheme->first_hotspot;
    if (hotspot < (unsigned)scheme->hotspots) {
        cartridge->banks[hotspot / E0_SLICES] = hotspot % E0_SLICES;
    }
}

uint8_t cartridge_read(Cartridge *cartridge, const Rom *rom, const uint8_t *ram, unsigned address,
                       uint32_t cycle) {
    const Scheme *scheme = &SCHEMES[rom->type];
    int offset = address % WINDOW_BYTES;
    if (offset < scheme->plain_start || offset >= scheme->plain_end) {
        if (rom->type == CART_DPC) {
            // The real chip steps at every access. ale-py does so only in these two ranges.
            dpc_step_random(&cartridge->dpc);
            if (offset < DPC_READ_END) {
                return dpc_read(&cartridge->dpc, rom->bytes + 2 * WINDOW_BYTES, offset, cycle);
            }
        }
        if (scheme->has_ram && offset >= CARTRIDGE_RAM_BYTES && offset < RAM_END) {
            return ram[offset - CARTRIDGE_RAM_BYTES];
        }
        switch_at_hotspot(cartridge, scheme, offset);
    }
    return rom_byte(rom, cartridge_layout(cartridge, rom, address), offset);
}

void cartridge_write(Cartridge *cartridge, const Rom *rom, uint8_t *ram, unsigned address,
                     uint8_t value) {
    const Scheme *scheme = &SCHEMES[rom->type];
    unsigned offset = address % WINDOW_BYTES;
    if (rom->type == CART_DPC) {
        dpc_step_random(&cartridge->dpc);
        dpc_write(&cartridge->dpc, offset, value);
    }
    if (scheme->has_ram && offset < CARTRIDGE_RAM_BYTES) {
        ram[offset] = value;
    }
    switch_at_hotspot(cartridge, scheme, offset);
}
