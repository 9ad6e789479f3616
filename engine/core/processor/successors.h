// Which of the decoded processor's handlers usually follow an operation, counted over all games.
//
// The host predicts a few comparisons better than one jump with many targets. These lists affect
// only speed, and docs/atari.md gives the measured gain.
#pragma once

// clang-format off

#define TRY(access, operation) \
    if (now->handler == &&access##_##operation) { \
        goto access##_##operation; \
    }

#define TRY_USUAL_SUCCESSORS(operation) \
    switch (operation) { \
    case LDA: \
        TRY(ZERO_PAGE_TIA, STA) TRY(DELAYED_TIA, STA) TRY(ZERO_PAGE_RAM, STA) break; \
    case STA: \
        TRY(POINTER_PLUS_Y, LDA) TRY(ZERO_PAGE_RAM, LDA) \
        TRY(ZERO_PAGE_TIA, STA) TRY(STROBE_TIA, STA) TRY(DELAYED_TIA, STA) break; \
    case DEX: case DEY: case DEC: \
        TRY(TARGET, BPL) TRY(TARGET, BNE) break; \
    case CMP: case CPX: case CPY: \
        TRY(TARGET, BNE) TRY(TARGET, BCC) TRY(TARGET, BCS) TRY(TARGET, BEQ) break; \
    case AND: \
        TRY(TARGET, BNE) TRY(TARGET, BEQ) TRY(ZERO_PAGE_RAM, STA) break; \
    case BNE: case BPL: case BEQ: case BCC: case BCS: case BMI: case JMP: \
        TRY(WAIT_FOR_LINE, STA) TRY(ZERO_PAGE_RAM, LDA) TRY(CONSTANT, LDA) break; \
    case LDY: case TAY: case TAX: \
        TRY(POINTER_PLUS_Y, LDA) TRY(ZERO_PAGE_RAM, LDA) TRY(ROM_PLUS_Y, LDA) break; \
    case LDX: \
        TRY(ZERO_PAGE_TIA, STX) TRY(ZERO_PAGE_PLUS_X, LDA) TRY(ZERO_PAGE_RAM, LDA) break; \
    case SEC: \
        TRY(ZERO_PAGE_RAM, SBC) TRY(CONSTANT, SBC) break; \
    case ASL: \
        TRY(NO_OPERAND, ASL) break; \
    case LSR: \
        TRY(NO_OPERAND, LSR) break; \
    case NOP: \
        TRY(NO_OPERAND, NOP) break; \
    default: \
        break; \
    }

// clang-format on
