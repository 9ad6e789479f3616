#include "riot.h"

enum {
    LOADS_TIMER = 0x14,
    LONGEST_SHIFT = 10
};

void riot_reset(Riot *riot, uint32_t draw) {
    *riot = (Riot){.start = (uint8_t)(25 + draw % 75), .shift = 6};
}

void riot_write(Riot *riot, unsigned address, uint8_t value, uint32_t cycle) {
    static const uint8_t SHIFTS[] = {0, 3, 6, LONGEST_SHIFT}; // TIM1T, TIM8T, TIM64T, T1024T
    if ((address & LOADS_TIMER) == LOADS_TIMER) {
        riot->start = value;
        riot->shift = SHIFTS[address & 3];
        riot->loaded_at = cycle;
        riot->seen = false;
        riot->seen_late = 0;
    } else if ((address & 7) == SWACNT) {
        riot->direction_a = value;
    }
}

bool riot_is_valid(const Riot *riot) {
    return riot->shift <= LONGEST_SHIFT;
}
