#include "dpc.h"

// Groups of eight registers, one for each fetcher.
enum {
    RANDOM_OR_MUSIC = 0x00,
    GRAPHICS = 0x08,
    MASKED_GRAPHICS = 0x10,
    FLAG = 0x38,
    TOP = 0x40,
    BOTTOM = 0x48,
    COUNTER_LOW = 0x50,
    COUNTER_HIGH = 0x58,
    RESET_RANDOM = 0x70,
};
enum {
    COUNTER_BITS = DPC_GRAPHICS_BYTES - 1,
    MUSIC_MODE = 0x10,
    FIRST_MUSIC_REGISTER = 4
};

static bool plays_music(const Dpc *dpc, unsigned fetcher) {
    return fetcher >= DPC_FIRST_VOICE && dpc->plays_music[fetcher - DPC_FIRST_VOICE];
}

static void set_low_byte(Dpc *dpc, unsigned fetcher, int low) {
    dpc->counters[fetcher] = (uint16_t)((dpc->counters[fetcher] & 0x700) | low);
}

void dpc_step_random(Dpc *dpc) {
    int taps = dpc->random >> 7 ^ dpc->random >> 5 ^ dpc->random >> 4 ^ dpc->random >> 3;
    dpc->random = (uint8_t)(dpc->random << 1 | (~taps & 1));
}

static void step_voice(Dpc *dpc, unsigned fetcher, int steps) {
    int top = dpc->tops[fetcher];
    int low = 0;
    if (top != 0) {
        low = (dpc->counters[fetcher] & 0xFF) - steps % (top + 1);
        low += low < 0 ? top + 1 : 0;
    }
    if (low <= dpc->bottoms[fetcher]) {
        dpc->flags[fetcher] = 0x00;
    } else if (low <= top) {
        dpc->flags[fetcher] = 0xFF;
    }
    set_low_byte(dpc, fetcher, low);
}

// The real oscillator runs all the time. In ale-py it catches up only when the level is read.
static uint8_t music_level(Dpc *dpc, uint32_t cycle) {
    int32_t elapsed = (int32_t)(cycle - dpc->music_read_at);
    double exact = 15750.0 * elapsed / 1193191.66666667 + dpc->music_fraction;
    int steps = (int)exact;
    dpc->music_fraction = exact - steps;
    dpc->music_read_at = cycle;

    int level = 0;
    for (unsigned fetcher = DPC_FIRST_VOICE; fetcher < DPC_FETCHERS; fetcher++) {
        if (plays_music(dpc, fetcher)) {
            if (steps > 0) {
                step_voice(dpc, fetcher, steps);
            }
            level += dpc->flags[fetcher] ? (int)fetcher - 1 : 0; // the voices weigh 4, 5 and 6
        }
    }
    return (uint8_t)level;
}

uint8_t dpc_read(Dpc *dpc, const uint8_t *graphics, unsigned offset, uint32_t cycle) {
    unsigned fetcher = offset % DPC_FETCHERS;
    uint8_t low = (uint8_t)dpc->counters[fetcher];
    if (low == dpc->tops[fetcher]) {
        dpc->flags[fetcher] = 0xFF;
    } else if (low == dpc->bottoms[fetcher]) {
        dpc->flags[fetcher] = 0x00;
    }

    uint8_t value = 0;
    switch (offset - fetcher) {
    case RANDOM_OR_MUSIC:
        value = fetcher < FIRST_MUSIC_REGISTER ? dpc->random : music_level(dpc, cycle);
        break;
    case GRAPHICS:
        value = graphics[COUNTER_BITS - dpc->counters[fetcher]];
        break;
    case MASKED_GRAPHICS:
        value = graphics[COUNTER_BITS - dpc->counters[fetcher]] & dpc->flags[fetcher];
        break;
    case FLAG:
        value = dpc->flags[fetcher];
        break;
    }
    if (!plays_music(dpc, fetcher)) {
        dpc->counters[fetcher] = (dpc->counters[fetcher] - 1) & COUNTER_BITS;
    }
    return value;
}

void dpc_write(Dpc *dpc, unsigned offset, uint8_t value) {
    unsigned fetcher = offset % DPC_FETCHERS;
    switch (offset - fetcher) {
    case TOP:
        dpc->tops[fetcher] = value;
        dpc->flags[fetcher] = 0x00;
        break;
    case BOTTOM:
        dpc->bottoms[fetcher] = value;
        break;
    case COUNTER_LOW:
        set_low_byte(dpc, fetcher, plays_music(dpc, fetcher) ? dpc->tops[fetcher] : value);
        break;
    case COUNTER_HIGH:
        dpc->counters[fetcher] = (value << 8 | (dpc->counters[fetcher] & 0xFF)) & COUNTER_BITS;
        if (fetcher >= DPC_FIRST_VOICE) {
            dpc->plays_music[fetcher - DPC_FIRST_VOICE] = (value & MUSIC_MODE) != 0;
        }
        break;
    case RESET_RANDOM:
        dpc->random = 1;
        break;
    }
}

bool dpc_is_valid(const Dpc *dpc) {
    for (int fetcher = 0; fetcher < DPC_FETCHERS; fetcher++) {
        if (dpc->counters[fetcher] > COUNTER_BITS) {
            return false;
        }
    }
    return dpc->music_fraction > -1 && dpc->music_fraction < 1; // which is false for a NaN
}
