// What each instruction does to the registers. Both the plain and the decoded processor use these.
//
// The decoded one passes a constant operation, so each `switch` compiles to just one of its cases.
#pragma once

#include "console/machine.h"
#include "opcodes.h"

// The registers that most instructions touch. As a local variable, they stay in the host's own.
typedef struct {
    unsigned a, x, y, result, carry;
    Processor *rest;
} Registers;

enum {
    FLAG_C = 0x01,
    FLAG_Z = 0x02,
    FLAG_I = 0x04,
    FLAG_D = 0x08,
    FLAG_V = 0x40,
    FLAG_N = 0x80
};
enum {
    FLAGS_ALWAYS_PUSHED = 0x30,
    RESULT_NEGATIVE = 0x180
};
// The real ANE and LXA mix in a value that varies from chip to chip.
enum {
    UNSTABLE_BITS = 0xEE
};

INLINE Registers load_registers(Processor *from) {
    return (Registers){from->a, from->x, from->y, from->result, from->carry, from};
}

INLINE void store_registers(const Registers *r) {
    r->rest->a = (uint8_t)r->a;
    r->rest->x = (uint8_t)r->x;
    r->rest->y = (uint8_t)r->y;
    r->rest->result = (uint16_t)r->result;
    r->rest->carry = (uint8_t)r->carry;
}

INLINE bool is_negative(const Registers *r) {
    return r->result & RESULT_NEGATIVE;
}

INLINE bool is_zero(const Registers *r) {
    return (uint8_t)r->result == 0;
}

INLINE uint8_t flags_of(const Registers *r) {
    const Processor *rest = r->rest;
    return (uint8_t)(FLAGS_ALWAYS_PUSHED | r->carry * FLAG_C | is_zero(r) * FLAG_Z |
                     rest->interrupts_off * FLAG_I | rest->decimal * FLAG_D |
                     rest->overflow * FLAG_V | is_negative(r) * FLAG_N);
}

INLINE void set_flags(Registers *r, unsigned flags) {
    r->result = (flags & FLAG_N) << 1 | !(flags & FLAG_Z);
    r->carry = flags & FLAG_C;
    r->rest->interrupts_off = (flags & FLAG_I) != 0;
    r->rest->decimal = (flags & FLAG_D) != 0;
    r->rest->overflow = (flags & FLAG_V) != 0;
}

// Sets N and Z from a byte, and returns it.
INLINE unsigned noted(Registers *r, unsigned value) {
    r->result = (uint8_t)value;
    return r->result;
}

INLINE unsigned to_decimal(unsigned number) {
    return (number / 10 % 10) << 4 | number % 10;
}

// In decimal mode ale-py converts to numbers and back, so bad digits and the flags are not the
// real chip's.
INLINE void add(Registers *r, unsigned value) {
    unsigned sum = r->a + value + r->carry;
    unsigned carry = sum >> 8;
    if (RARELY(r->rest->decimal)) {
        unsigned number = from_decimal(r->a) + from_decimal(value) + r->carry;
        carry = number > 99;
        sum = to_decimal(number & 0xFF);
    }
    r->rest->overflow = (uint8_t)((sum ^ r->a) & (sum ^ value)) >> 7;
    r->carry = carry;
    r->a = noted(r, sum);
}

INLINE void subtract(Registers *r, unsigned value) {
    unsigned addend = value ^ 0xFF;
    unsigned sum = r->a + addend + r->carry;
    unsigned carry = sum >> 8;
    if (RARELY(r->rest->decimal)) {
        int number = from_decimal(r->a) - from_decimal(value) - !r->carry;
        number += number < 0 ? 100 : 0;
        sum = number < 0 ? (unsigned)from_decimal(number + 256) : to_decimal(number);
        addend = value;
    }
    r->rest->overflow = (uint8_t)((sum ^ r->a) & (sum ^ addend)) >> 7;
    r->carry = carry;
    r->a = noted(r, sum);
}

INLINE unsigned compare(Registers *r, unsigned left, unsigned right) {
    r->carry = left >= right;
    return noted(r, left - right);
}

INLINE void and_then_rotate(Registers *r, unsigned value) {
    unsigned both = r->a & value;
    r->a = noted(r, both >> 1 | r->carry << 7);
    r->rest->overflow = (both ^ r->a) >> 6 & 1;
    r->carry = both >> 7;
    if (r->rest->decimal) {
        if ((both & 0x0F) + (both & 0x01) > 0x05) {
            r->a = (r->a & 0xF0) | ((r->a + 0x06) & 0x0F);
        }
        r->carry = (both & 0xF0) + (both & 0x10) > 0x50;
        r->a = (r->a + 0x60 * r->carry) & 0xFF;
    }
}

INLINE void use_value(Registers *r, Operation operation, unsigned value) {
    switch (operation) {
    case LDA:
        r->a = noted(r, value);
        break;
    case LDX:
        r->x = noted(r, value);
        break;
    case LDY:
        r->y = noted(r, value);
        break;
    case LAX:
        r->a = r->x = noted(r, value);
        break;
    case ADC:
    case RRA:
        add(r, value);
        break;
    case SBC:
    case ISB:
        subtract(r, value);
        break;
    case AND:
    case RLA:
        r->a = noted(r, r->a & value);
        break;
    case ORA:
    case SLO:
        r->a = noted(r, r->a | value);
        break;
    case EOR:
    case SRE:
        r->a = noted(r, r->a ^ value);
        break;
    case CMP:
    case DCP:
        compare(r, r->a, value);
        break;
    case CPX:
        compare(r, r->x, value);
        break;
    case CPY:
        compare(r, r->y, value);
        break;
    case BIT:
        r->result = (r->a & value) | (value & FLAG_N) << 1;
        r->rest->overflow = (value & FLAG_V) != 0;
        break;
    case ANC:
        r->a = noted(r, r->a & value);
        r->carry = r->a >> 7;
        break;
    case ASR:
        r->carry = r->a & value & 1;
        r->a = noted(r, (r->a & value) >> 1);
        break;
    case ARR:
        and_then_rotate(r, value);
        break;
    case ANE:
        r->a = noted(r, (r->a | UNSTABLE_BITS) & r->x & value);
        break;
    case LXA:
        r->a = r->x = noted(r, (r->a | UNSTABLE_BITS) & value);
        break;
    case SBX:
        r->x = compare(r, r->a & r->x, value);
        break;
    case LAS:
        r->a = r->x = noted(r, r->rest->sp & value);
        r->rest->sp = (uint8_t)r->a;
        break;
    default:
        break;
    }
}

INLINE uint8_t value_to_store(Registers *r, Operation operation, unsigned address) {
    unsigned next_page = (address >> 8) + 1; // ale-py takes it from the indexed address
    switch (operation) {
    case STA:
        return (uint8_t)r->a;
    case STX:
        return (uint8_t)r->x;
    case STY:
        return (uint8_t)r->y;
    case SAX:
        return (uint8_t)(r->a & r->x);
    case SHX:
        return (uint8_t)(r->x & next_page);
    case SHY:
        return (uint8_t)(r->y & next_page);
    case SHS:
        r->rest->sp = (uint8_t)(r->a & r->x);
        return (uint8_t)(r->a & r->x & next_page);
    default: // SHA
        return (uint8_t)(r->a & r->x & next_page);
    }
}

// The undocumented ones go on to use the changed value, as a read would.
INLINE uint8_t changed_value(Registers *r, Operation operation, unsigned value) {
    unsigned carry = r->carry;
    switch (operation) {
    case ASL:
    case SLO:
        r->carry = value >> 7;
        value = noted(r, value << 1);
        break;
    case LSR:
    case SRE:
        r->carry = value & 1;
        value = noted(r, value >> 1);
        break;
    case ROL:
    case RLA:
        r->carry = value >> 7;
        value = noted(r, value << 1 | carry);
        break;
    case ROR:
    case RRA:
        r->carry = value & 1;
        value = noted(r, value >> 1 | carry << 7);
        break;
    case INC:
    case ISB:
        value = noted(r, value + 1);
        break;
    default: // DEC and DCP
        value = noted(r, value - 1);
        break;
    }
    use_value(r, operation, value);
    return (uint8_t)value;
}

INLINE bool branch_is_taken(const Registers *r, Operation operation) {
    switch (operation) {
    case BPL:
        return !is_negative(r);
    case BMI:
        return is_negative(r);
    case BVC:
        return !r->rest->overflow;
    case BVS:
        return r->rest->overflow;
    case BCC:
        return !r->carry;
    case BCS:
        return r->carry;
    case BNE:
        return !is_zero(r);
    default: // BEQ
        return is_zero(r);
    }
}

// The instructions of one byte that touch no memory.
INLINE void work_on_registers(Registers *r, Operation operation) {
    switch (operation) {
    case ASL:
    case LSR:
    case ROL:
    case ROR:
        r->a = changed_value(r, operation, r->a);
        break;
    case TAX:
        r->x = noted(r, r->a);
        break;
    case TAY:
        r->y = noted(r, r->a);
        break;
    case TXA:
        r->a = noted(r, r->x);
        break;
    case TYA:
        r->a = noted(r, r->y);
        break;
    case TSX:
        r->x = noted(r, r->rest->sp);
        break;
    case TXS:
        r->rest->sp = (uint8_t)r->x;
        break;
    case INX:
        r->x = noted(r, r->x + 1);
        break;
    case INY:
        r->y = noted(r, r->y + 1);
        break;
    case DEX:
        r->x = noted(r, r->x - 1);
        break;
    case DEY:
        r->y = noted(r, r->y - 1);
        break;
    case CLC:
    case SEC:
        r->carry = operation == SEC;
        break;
    case CLI:
    case SEI:
        r->rest->interrupts_off = operation == SEI;
        break;
    case CLD:
    case SED:
        r->rest->decimal = operation == SED;
        break;
    case CLV:
        r->rest->overflow = false;
        break;
    default:
        break;
    }
}
