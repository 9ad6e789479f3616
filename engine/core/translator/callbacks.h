// What translated code calls for the accesses that are too varied to write out at each instruction.
#pragma once

#include "console/bus.h"

// The access was not made, and the plain processor must run the whole instruction.
enum {
    NOT_ACCESSED = -1
};

// `log` is the bus's, and `cycle` is the one at which the instruction ends.
typedef int Callback(WriteLog *log, uint32_t cycle, unsigned data, unsigned address);

// Returns the byte read. Bits 8 to 15 of `data` are the byte that was last on the data bus.
Callback read_callback;
// Writes the byte `data`.
Callback write_callback;
// Returns the cycles of the turns that can be skipped, for the timer loop at offset `address`.
Callback timer_loop_callback;
