// numpy's default generator, PCG64 (O'Neill, 2014), for a whole batch in one call.

#include "compiler.h"

typedef unsigned __int128 Wide;

typedef struct {
    uint64_t state_high, state_low;
    uint64_t increment_high, increment_low;
} Generator;

static Wide wide(uint64_t high, uint64_t low) {
    return (Wide)high << 64 | low;
}

// The same as `numpy.random.Generator.random()`.
static double next_uniform(Generator *generator) {
    Wide state = wide(generator->state_high, generator->state_low);
    state *= wide(0x2360ED051FC65DA4, 0x4385DF649FCCF645);
    state += wide(generator->increment_high, generator->increment_low);
    generator->state_high = (uint64_t)(state >> 64);
    generator->state_low = (uint64_t)state;

    uint64_t mixed = generator->state_high ^ generator->state_low;
    unsigned turn = generator->state_high >> 58;
    uint64_t bits = mixed >> turn | mixed << (-turn & 63);
    return (double)(bits >> 11) * 0x1p-53;
}

// Fills `out` with `draws` numbers in [0, 1) for each of `count` agents in turn.
EXPORTED void tw_draw_uniform(Generator *generators, const intptr_t *agents, int count, int draws,
                              double *out) {
    for (int i = 0; i < count; i++) {
        for (int draw = 0; draw < draws; draw++) {
            *out++ = next_uniform(&generators[agents[i]]);
        }
    }
}
