#include "twister.h"

enum {
    MIDDLE_WORD = 397
};

void twister_seed(Twister *twister, uint32_t seed) {
    for (uint32_t i = 0; i < TWISTER_WORDS; i++) {
        twister->words[i] = seed;
        seed = 1812433253u * (seed ^ seed >> 30) + i + 1;
    }
    twister->next = TWISTER_WORDS;
}

static void refill(Twister *twister) {
    uint32_t *words = twister->words;
    for (int i = 0; i < TWISTER_WORDS; i++) {
        uint32_t joined = (words[i] & 0x80000000u) | (words[(i + 1) % TWISTER_WORDS] & 0x7FFFFFFFu);
        uint32_t twisted = joined >> 1 ^ (joined & 1) * 0x9908B0DFu;
        words[i] = words[(i + MIDDLE_WORD) % TWISTER_WORDS] ^ twisted;
    }
    twister->next = 0;
}

uint32_t twister_draw(Twister *twister) {
    if (twister->next >= TWISTER_WORDS) {
        refill(twister);
    }
    uint32_t draw = twister->words[twister->next++];
    draw ^= draw >> 11;
    draw ^= draw << 7 & 0x9D2C5680u;
    draw ^= draw << 15 & 0xEFC60000u;
    return draw ^ draw >> 18;
}
