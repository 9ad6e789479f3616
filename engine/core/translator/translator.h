// Writes the tables and the x86-64 code of a translation.
#pragma once

#include "translation.h"

// A game's window needs about 150 KiB of this. The system gives no memory to the pages that stay
// unused.
enum {
    MOST_TRANSLATION_BYTES = 1 << 20
};

// The function at the start of the code. It runs from `start` with the cycles from there prepaid,
// and returns the offset at which it stopped, with the cycles from that one prepaid.
typedef unsigned Entry(Machine *machine, WriteLog *log, const Translation *translation,
                       uint32_t cycle_limit, const uint8_t *start);

// The translation must be zeroed. Returns false if the code would not fit.
bool write_translation(Translation *translation, const DecodedWindow *window);
