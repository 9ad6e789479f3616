#include "x86.h"

// clang-format off
// Opcodes. Those marked as sized work on bytes, and on wider operands with WIDE added.
enum {
    ARITHMETIC_INTO = 0x00, ARITHMETIC_FROM = 0x02, ARITHMETIC_CONSTANT = 0x80, // sized
    MOVE_INTO = 0x88, MOVE_FROM = 0x8A, MOVE_CONSTANT = 0xC6,                   // sized
    SHIFT_BY_CONSTANT = 0xC0, SHIFT_BY_ONE = 0xD0, TEST_CONSTANT = 0xF6,        // sized
    WIDE = 1,
    ARITHMETIC_SMALL_CONSTANT = 0x83, MULTIPLY = 0x69, LOAD_ADDRESS = 0x8D,
    LOAD_8_BITS = 0x0FB6, LOAD_16_BITS = 0x0FB7, LOAD_CONSTANT = 0xB8, SET_IF = 0x0F90,
    PUSH = 0x50, POP = 0x58, CALL = 0xE8, RETURN = 0xC3,
    JUMP = 0xE9, JUMP_IF = 0x0F80, SHORT_JUMP_IF = 0x70,
    THROUGH_REGISTER = 0xFF, AS_CALL = 2, AS_JUMP = 4
};
// Prefixes. The bits of REX select 64 bits, and add 8 to the numbers of three registers.
enum { PREFIX_16_BITS = 0x66, REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
// The top bits of the ModR/M byte, and the register number which says that a SIB byte follows.
enum { SMALL_DISPLACEMENT = 0x40, LARGE_DISPLACEMENT = 0x80, DIRECT = 0xC0, HAS_SIB = RSP };
// clang-format on

static bool fits_a_byte(int32_t number) {
    return number == (int8_t)number;
}

static void put(Assembler *code, uint64_t number, int bytes) {
    for (int i = 0; code->code && i < bytes; i++) {
        code->code[code->position + i] = (uint8_t)(number >> 8 * i);
    }
    code->position += bytes;
}

static void put_opcode(Assembler *code, unsigned rex_bits, unsigned opcode) {
    if (rex_bits) {
        put(code, REX | rex_bits, 1);
    }
    if (opcode > 0xFF) {
        put(code, opcode >> 8, 1);
    }
    put(code, opcode, 1);
}

static void put_constant(Assembler *code, Width width, int32_t number) {
    put(code, (uint32_t)number, smaller(1 << width, 4));
}

// An instruction with a ModR/M byte. `reg` is a register, or else a part of the opcode.
static void encode(Assembler *code, Width width, unsigned opcode, unsigned reg, Operand operand) {
    if (width == BITS_16) {
        put(code, PREFIX_16_BITS, 1);
    }
    unsigned rex_bits = (width == BITS_64) * REX_W | (reg >= R8) * REX_R |
                        (operand.index >= R8) * REX_X | (operand.base >= R8) * REX_B;
    put_opcode(code, rex_bits, opcode);
    unsigned base = operand.base % 8;
    if (operand.place == IN_REGISTER) {
        put(code, DIRECT | reg % 8 << 3 | base, 1);
        return;
    }
    bool is_small = fits_a_byte(operand.number);
    unsigned mode = (is_small ? SMALL_DISPLACEMENT : LARGE_DISPLACEMENT) | reg % 8 << 3;
    if (operand.index == NO_INDEX && base != HAS_SIB) {
        put(code, mode | base, 1);
    } else {
        put(code, mode | HAS_SIB, 1);
        put(code, operand.element << 6 | operand.index % 8 << 3 | base, 1);
    }
    put_constant(code, is_small ? BITS_8 : BITS_32, operand.number);
}

static void encode_sized(Assembler *code, Width width, unsigned opcode, unsigned reg,
                         Operand operand) {
    encode(code, width, width == BITS_8 ? opcode : opcode + WIDE, reg, operand);
}

// An instruction whose opcode holds its register.
static void encode_register(Assembler *code, Width width, unsigned opcode, HostRegister reg) {
    put_opcode(code, (width == BITS_64) * REX_W | (reg >= R8) * REX_B, opcode + reg % 8);
}

void x86_move(Assembler *code, Width width, Operand to, Operand from) {
    if (from.place == IN_INSTRUCTION) {
        encode_sized(code, width, MOVE_CONSTANT, 0, to);
        put_constant(code, width, from.number);
    } else if (from.place == IN_REGISTER) {
        encode_sized(code, width, MOVE_INTO, from.base, to);
    } else {
        encode_sized(code, width, MOVE_FROM, to.base, from);
    }
}

void x86_arithmetic(Assembler *code, Arithmetic kind, Width width, Operand to, Operand from) {
    if (from.place == IN_REGISTER) {
        encode_sized(code, width, ARITHMETIC_INTO + 8 * kind, from.base, to);
    } else if (from.place == IN_MEMORY) {
        encode_sized(code, width, ARITHMETIC_FROM + 8 * kind, to.base, from);
    } else if (width != BITS_8 && fits_a_byte(from.number)) {
        encode(code, width, ARITHMETIC_SMALL_CONSTANT, kind, to);
        put_constant(code, BITS_8, from.number);
    } else {
        encode_sized(code, width, ARITHMETIC_CONSTANT, kind, to);
        put_constant(code, width, from.number);
    }
}

void x86_shift(Assembler *code, Shift kind, Width width, Operand operand, int bits) {
    encode_sized(code, width, bits == 1 ? SHIFT_BY_ONE : SHIFT_BY_CONSTANT, kind, operand);
    if (bits != 1) {
        put_constant(code, BITS_8, bits);
    }
}

void x86_test(Assembler *code, Width width, Operand operand, int32_t mask) {
    encode_sized(code, width, TEST_CONSTANT, 0, operand);
    put_constant(code, width, mask);
}

void x86_set_if(Assembler *code, Condition condition, Operand byte) {
    encode(code, BITS_8, SET_IF + condition, 0, byte);
}

void x86_load(Assembler *code, Width width, HostRegister to, Operand from) {
    if (from.place == IN_INSTRUCTION) {
        encode_register(code, BITS_32, LOAD_CONSTANT, to);
        put_constant(code, BITS_32, from.number);
    } else if (width >= BITS_32) {
        x86_move(code, width, in(to), from);
    } else {
        encode(code, BITS_32, width == BITS_8 ? LOAD_8_BITS : LOAD_16_BITS, to, from);
    }
}

void x86_load_address(Assembler *code, Width width, HostRegister to, Operand memory) {
    encode(code, width, LOAD_ADDRESS, to, memory);
}

void x86_multiply(Assembler *code, HostRegister to, HostRegister from, int32_t factor) {
    encode(code, BITS_32, MULTIPLY, to, in(from));
    put_constant(code, BITS_32, factor);
}

void x86_push(Assembler *code, HostRegister reg) {
    encode_register(code, BITS_32, PUSH, reg); // it moves 64 bits without being told
}

void x86_pop(Assembler *code, HostRegister reg) {
    encode_register(code, BITS_32, POP, reg);
}

static void encode_relative(Assembler *code, unsigned opcode, uint32_t target) {
    put_opcode(code, 0, opcode);
    put(code, target - (code->position + 4), 4);
}

void x86_jump(Assembler *code, uint32_t target) {
    encode_relative(code, JUMP, target);
}

void x86_jump_if(Assembler *code, Condition condition, uint32_t target) {
    encode_relative(code, JUMP_IF + condition, target);
}

void x86_jump_to_register(Assembler *code, HostRegister reg) {
    encode(code, BITS_32, THROUGH_REGISTER, AS_JUMP, in(reg));
}

void x86_call(Assembler *code, uint32_t target) {
    encode_relative(code, CALL, target);
}

void x86_call_function(Assembler *code, uintptr_t function) {
    encode_register(code, BITS_64, LOAD_CONSTANT, RAX);
    put(code, function, 8);
    encode(code, BITS_32, THROUGH_REGISTER, AS_CALL, in(RAX));
}

void x86_return(Assembler *code) {
    put_opcode(code, 0, RETURN);
}

uint32_t x86_begin_skip(Assembler *code, Condition condition) {
    put_opcode(code, 0, SHORT_JUMP_IF + condition);
    put(code, 0, 1);
    return code->position;
}

void x86_end_skip(Assembler *code, uint32_t skip) {
    if (code->code) {
        code->code[skip - 1] = (uint8_t)(code->position - skip);
    }
}
