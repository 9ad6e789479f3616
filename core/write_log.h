// Writes to the TIA that the processor has made and the beam has not yet reached.
//
// The processor only appends here, and leaves out writes that would change nothing. The video chip
// plays the log when its state is needed. Each then runs in a tight loop of its own.
#pragma once

#include "tia.h"

// Only writes up to a frame's last line are logged, and each takes 3 cycles or more.
enum {
    LAST_PAL_LINE = 342,
    LOG_CAPACITY = (LAST_PAL_LINE + 1) * CYCLES_A_LINE / 3 + 2
};

// Set in `WriteLog.latest` where even the same value would have an effect.
enum {
    MUST_KEEP = 0x100
};

typedef uint32_t LoggedWrite; // the cycle in the upper half, then the value, then the register

typedef struct {
    uint16_t latest[TIA_REGISTERS]; // each register as it will be when the log has been played
    LoggedWrite *end;
    LoggedWrite writes[LOG_CAPACITY];
} WriteLog;

// MUST_KEEP for the strobes, and for registers whose write does more than store.
extern const uint16_t ALWAYS_KEPT[TIA_REGISTERS];

// Notes a value, already reduced to its used bits, and returns whether writing it has an effect.
INLINE bool log_note(WriteLog *log, unsigned reg, unsigned value) {
    unsigned difference = log->latest[reg] ^ value;
    log->latest[reg] = (uint16_t)(value | ALWAYS_KEPT[reg]);
    return difference != 0;
}

INLINE bool is_copied_for_delay(unsigned reg) {
    return reg == GRP0 || reg == GRP1 || reg == ENABL;
}

// Writing GRP0 copies GRP1 for the vertical delay, and writing GRP1 copies GRP0 and ENABL. So once
// one of those has changed, the write that copies it has an effect whatever its value.
INLINE void log_note_copy(WriteLog *log, unsigned reg, unsigned value) {
    bool changes = (uint8_t)log->latest[reg] != value;
    log->latest[reg == GRP1 ? GRP0 : GRP1] |= (uint16_t)(changes * MUST_KEEP);
}

// Returns the log's new end. It does not branch on the value, which could not be predicted.
INLINE LoggedWrite *log_append(WriteLog *log, LoggedWrite *end, unsigned reg, unsigned value,
                               uint32_t cycle) {
    *end = cycle << 16 | value << 8 | reg;
    return end + log_note(log, reg, value);
}
