// Writes to the TIA that the processor has made and the beam has not yet reached.
//
// The processor only appends here, and leaves out writes that would change nothing. The video chip
// plays the log when its state is needed. That keeps the processor and the chip in separate loops.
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

typedef struct {
    uint8_t reg;
    uint8_t value;
    uint16_t cycle;
} LoggedWrite;

typedef struct {
    uint16_t latest[TIA_REGISTERS]; // each register as it will be when the log has been played
    LoggedWrite *end;
    LoggedWrite writes[LOG_CAPACITY];
} WriteLog;

// The strobes, and the registers for which even a write of the same value has an effect.
extern const bool ALWAYS_KEPT[TIA_REGISTERS];

// VSYNC, VBLANK and WSYNC affect the processor itself, and HMCLR changes other registers.
INLINE bool is_plainly_logged(unsigned reg) {
    return reg > WSYNC && reg != HMCLR;
}

INLINE bool is_copied_for_delay(unsigned reg) {
    return reg == GRP0 || reg == GRP1 || reg == ENABL;
}

// Each of these records a write in `latest`, and returns whether it must be appended to the log.
// The value has only its used bits. `translator/writes.c` writes the same rules as x86-64 code.

INLINE bool log_note_change(WriteLog *log, size_t reg, unsigned value) {
    if (log->latest[reg] == (uint16_t)value) {
        return false;
    }
    log->latest[reg] = (uint16_t)value;
    return true;
}

// Writing GRP0 copies GRP1 for the vertical delay, and writing GRP1 copies GRP0 and ENABL. So once
// one of those has changed, the write that copies it has an effect whatever its value.
INLINE bool log_note_copied(WriteLog *log, size_t reg, unsigned value) {
    if ((uint8_t)log->latest[reg] != (uint8_t)value) {
        log->latest[reg == GRP1 ? GRP0 : GRP1] |= MUST_KEEP;
    }
    return log_note_change(log, reg, value);
}

INLINE bool log_note_clearing(WriteLog *log) {
    uint16_t *motions = log->latest + HMP0;
    if (!(motions[P0] | motions[P1] | motions[M0] | motions[M1] | motions[BALL])) {
        return false;
    }
    memset(motions, 0, MOVING_OBJECTS * sizeof *motions);
    return true;
}

// For any register but HMCLR.
INLINE bool log_note(WriteLog *log, size_t reg, unsigned value) {
    if (is_copied_for_delay(reg)) {
        return log_note_copied(log, reg, value);
    }
    return ALWAYS_KEPT[reg] || log_note_change(log, reg, value);
}
