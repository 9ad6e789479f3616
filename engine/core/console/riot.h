// The timer and ports of the 6532 RIOT chip. Its RAM is in `Machine`.
//
// Not emulated, as in ale-py: interrupts, edge detection, and ports as outputs.
#pragma once

#include "controllers.h"

// Registers for reading, by the low three bits of the address.
enum {
    SWCHA,
    SWACNT,
    SWCHB,
    SWBCNT,
    INTIM,
    TIMINT
};

typedef struct {
    uint32_t loaded_at;  // the cycle at which the timer was loaded
    int32_t seen_late;   // once `seen`: how many cycles after running out it was first read
    uint8_t start;       // the value that was loaded
    uint8_t shift;       // it falls by one every 2^shift cycles
    uint8_t seen;        // it has been read since it ran out
    uint8_t direction_a; // the last byte written to SWACNT, which changes nothing
} Riot;

// The timer's count, which is negative once it has run out.
INLINE int32_t timer_count(const Riot *riot, uint32_t cycle) {
    uint32_t elapsed = cycle - riot->loaded_at - 1;
    return (int32_t)(riot->start - (elapsed >> riot->shift) - 1);
}

// The last cycle on which the count is still `count` or more.
INLINE uint32_t timer_last_cycle_at(const Riot *riot, int count) {
    return riot->loaded_at + ((uint32_t)(riot->start - count) << riot->shift);
}

INLINE uint8_t timer_read(Riot *riot, uint32_t cycle) {
    int32_t count = timer_count(riot, cycle);
    if (count >= 0) {
        return (uint8_t)count;
    }
    // The real chip goes on at one count a cycle. ale-py does so only until the first late read.
    int32_t late = (int32_t)(cycle - timer_last_cycle_at(riot, 0));
    if (late >= 2 && !riot->seen) {
        riot->seen = true;
        riot->seen_late = late;
    }
    return (uint8_t)(riot->seen ? count + 1 - riot->seen_late : -late);
}

INLINE uint8_t riot_read(Riot *riot, const Controls *controls, unsigned address, uint32_t cycle) {
    if (address & INTIM) {
        if (address & 1) {
            return timer_count(riot, cycle) < 0 && !riot->seen ? 0x80 : 0;
        }
        return timer_read(riot, cycle);
    }
    if (address & 1) {
        return address & SWCHB ? 0 : riot->direction_a;
    }
    return address & SWCHB ? controls->switches : controls->directions;
}

void riot_reset(Riot *riot, uint32_t draw);
void riot_write(Riot *riot, unsigned address, uint8_t value, uint32_t cycle);
bool riot_is_valid(const Riot *riot);
