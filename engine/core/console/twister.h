// The 32-bit Mersenne Twister, MT19937, from which ale-py draws.
#pragma once

#include "compiler.h"

enum {
    TWISTER_WORDS = 624
};

typedef struct {
    uint32_t words[TWISTER_WORDS];
    uint32_t next; // the word of the next draw; TWISTER_WORDS when all are used
} Twister;

void twister_seed(Twister *twister, uint32_t seed);
uint32_t twister_draw(Twister *twister);
