// The decoded processor: the usual instructions, several times faster than the plain one.
// It is portable, and runs wherever translated code cannot.
#pragma once

#include "console/bus.h"
#include "decoder.h"

// It counts instructions exactly, but looks at the count only when it jumps. So it must stop early
// enough that no straight run of code, with a counted loop in it, could reach the call's limit.
enum {
    MOST_SKIPPED_TURNS = 512
};
enum {
    MOST_DECODED_INSTRUCTIONS = MOST_INSTRUCTIONS - WINDOW_BYTES - 3 * MOST_SKIPPED_TURNS
};

// Turns of a timer loop that are sure to be taken, when its first read is at `cycle`.
INLINE uint32_t turns_until_timer(const Riot *riot, const Decoded *loop, uint32_t cycle) {
    int32_t count = timer_count(riot, cycle);
    if (count < loop->least || count > loop->most) {
        return 0;
    }
    uint32_t turns = (timer_last_cycle_at(riot, loop->least) - cycle) / (loop->cost / ONE_CYCLE);
    return turns < MOST_SKIPPED_TURNS ? turns : MOST_SKIPPED_TURNS;
}

const Handlers *decoded_handlers(void);

// Runs from the program counter, which must be in the bus's window, and stops before the first
// instruction that it leaves to the plain processor.
void run_decoded(Bus *bus);
