// An assembler for the few x86-64 instructions that the translator needs.
//
// Operands are in Intel's order: the destination comes first. The encodings are those of Intel's
// Software Developer's Manual, volume 2.
#pragma once

#include "compiler.h"

typedef struct {
    uint8_t *code;     // NULL to count the bytes without writing them
    uint32_t position; // of the next byte; the targets of jumps are positions too
} Assembler;

// clang-format off
// RSP, RBP, RSI and RDI cannot be used as bytes here.
typedef enum {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    NO_INDEX = RSP
} HostRegister;

typedef enum { BITS_8, BITS_16, BITS_32, BITS_64 } Width;

// The values of these three are parts of the encodings.
typedef enum { X86_ADD, X86_OR, X86_ADC, X86_SBB, X86_AND, X86_SUB, X86_XOR, X86_CMP } Arithmetic;
typedef enum { X86_RCL = 2, X86_RCR, X86_SHL, X86_SHR } Shift;
typedef enum {
    IF_OVERFLOW = 0, IF_BELOW = 2, IF_NOT_BELOW, IF_ZERO, IF_NOT_ZERO, IF_ABOVE = 7,
    IF_NEGATIVE, IF_NOT_NEGATIVE,
    IF_CARRY = IF_BELOW, IF_NO_CARRY = IF_NOT_BELOW, IF_EQUAL = IF_ZERO, IF_NOT_EQUAL = IF_NOT_ZERO
} Condition;
// clang-format on

typedef struct {
    enum {
        IN_REGISTER,
        IN_MEMORY,
        IN_INSTRUCTION
    } place;
    HostRegister base;
    HostRegister index;
    Width element;  // the index counts elements of this width
    int32_t number; // a constant, or the displacement of an address
} Operand;

INLINE Operand in(HostRegister reg) {
    return (Operand){.place = IN_REGISTER, .base = reg};
}

INLINE Operand constant(int32_t number) {
    return (Operand){.place = IN_INSTRUCTION, .number = number};
}

INLINE Operand at(HostRegister base, int32_t displacement) {
    return (Operand){IN_MEMORY, base, NO_INDEX, BITS_8, displacement};
}

INLINE Operand element_of(Operand array, HostRegister index, Width element) {
    return (Operand){IN_MEMORY, array.base, index, element, array.number};
}

// At most one operand of an instruction may be in memory.
void x86_move(Assembler *code, Width width, Operand to, Operand from);
void x86_arithmetic(Assembler *code, Arithmetic kind, Width width, Operand to, Operand from);
void x86_shift(Assembler *code, Shift kind, Width width, Operand operand, int bits);
void x86_test(Assembler *code, Width width, Operand operand, int32_t mask);
void x86_set_if(Assembler *code, Condition condition, Operand byte);

// These fill the whole register, and clear the bits above the width.
void x86_load(Assembler *code, Width width, HostRegister to, Operand from);
void x86_load_address(Assembler *code, Width width, HostRegister to, Operand memory);
void x86_multiply(Assembler *code, HostRegister to, HostRegister from, int32_t factor);

void x86_push(Assembler *code, HostRegister reg);
void x86_pop(Assembler *code, HostRegister reg);

// The length of a jump does not depend on its target, so a first pass can find every position.
void x86_jump(Assembler *code, uint32_t target);
void x86_jump_if(Assembler *code, Condition condition, uint32_t target);
void x86_jump_to_register(Assembler *code, HostRegister reg);
void x86_call(Assembler *code, uint32_t target);
void x86_call_function(Assembler *code, uintptr_t function); // overwrites RAX
void x86_return(Assembler *code);

// A jump over at most 127 bytes. Give what the first returns to the second.
uint32_t x86_begin_skip(Assembler *code, Condition condition);
void x86_end_skip(Assembler *code, uint32_t skip);
