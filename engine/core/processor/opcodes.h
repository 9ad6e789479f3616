// The 6502's instructions, the undocumented ones included.
#pragma once

#include "compiler.h"

// clang-format off
typedef enum {
    // These read memory.
    LDA, LDX, LDY, LAX, ADC, SBC, AND, ORA, EOR, CMP, CPX, CPY, BIT, NOP,
    ANC, ASR, ARR, ANE, LXA, SBX, LAS,
    // These write it.
    STA, STX, STY, SAX, SHA, SHX, SHY, SHS,
    // These read, change and write it.
    ASL, LSR, ROL, ROR, INC, DEC, SLO, SRE, RLA, RRA, ISB, DCP,
    // These branch.
    BPL, BMI, BVC, BVS, BCC, BCS, BNE, BEQ,
    // The rest.
    TAX, TAY, TXA, TYA, TSX, TXS, INX, INY, DEX, DEY,
    CLC, SEC, CLI, SEI, CLV, CLD, SED,
    PHA, PHP, PLA, PLP, JMP, JSR, RTS, RTI, BRK, HLT,
    OPERATIONS
} Operation;

typedef enum {
    IMPLIED,
    // These have one byte after the opcode,
    IMMEDIATE, RELATIVE, ZERO_PAGE, ZERO_PAGE_X, ZERO_PAGE_Y, INDIRECT_X, INDIRECT_Y,
    // and these two.
    ABSOLUTE, ABSOLUTE_X, ABSOLUTE_Y, INDIRECT
} AddressMode;
// clang-format on

typedef struct {
    uint8_t operation;
    uint8_t mode;
    uint8_t cycles; // without those for a taken branch or a read across a page
} Opcode;

extern const Opcode OPCODES[256];

INLINE bool reads_memory(Operation operation) {
    return operation < STA;
}

INLINE bool writes_memory(Operation operation) {
    return operation >= STA && operation < ASL;
}

INLINE bool changes_memory(Operation operation) {
    return operation >= ASL && operation < BPL;
}

INLINE int instruction_bytes(AddressMode mode) {
    return mode == IMPLIED ? 1 : mode < ABSOLUTE ? 2 : 3;
}

// Cycles that a taken branch adds. `next` is the address after it.
INLINE int branch_cycles(unsigned next, unsigned target) {
    return (next ^ target) & 0xFF00 ? 2 : 1;
}
