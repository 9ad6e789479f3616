#include "instructions.h"
#include "addresses.h"
#include "jumps.h"
#include "processor/operations.h"
#include "reads.h"
#include "writes.h"

// The cycle limit is checked wherever the program leaves an aligned block of this many bytes, goes
// backwards, or waits. No instruction takes more than 4 cycles for each of its bytes.
enum {
    BLOCK_BYTES = 64
};
_Static_assert(4 * BLOCK_BYTES + 2 * CYCLES_A_LINE < LONGEST_OVERRUN, "a block could overrun");

// Whether RAM holds both bytes of a pointer at this address.
static bool is_pointer_in_ram(unsigned address) {
    return address >= RAM_START && address < 0xFF;
}

// Sets N and Z from a byte.
static void note(Assembler *code, Operand value) {
    x86_load(code, BITS_8, RESULT, value);
}

static void load_register(Assembler *code, HostRegister to, Operand value) {
    x86_load(code, BITS_8, to, value);
    note(code, value.place == IN_INSTRUCTION ? value : in(to));
}

static void combine(Assembler *code, Arithmetic kind, HostRegister reg, Operand value) {
    x86_arithmetic(code, kind, BITS_8, in(reg), value);
    note(code, in(reg));
}

static void compare_with(Assembler *code, HostRegister reg, Operand value) {
    note(code, in(reg));
    x86_arithmetic(code, X86_SUB, BITS_8, in(RESULT), value);
    x86_set_if(code, IF_NO_CARRY, in(CARRY));
}

// BIT. It sets N through bit 8 of the result, since Z may be set as well.
static void test_bits(Assembler *code, Operand value) {
    x86_load(code, BITS_8, RAX, value);
    x86_test(code, BITS_8, in(RAX), FLAG_V);
    x86_set_if(code, IF_NOT_ZERO, IN_MACHINE(processor.overflow));
    x86_load_address(code, BITS_32, RESULT, element_of(at(RAX, 0), RAX, BITS_8));
    x86_arithmetic(code, X86_AND, BITS_32, in(RESULT), constant(FLAG_N << 1));
    x86_arithmetic(code, X86_AND, BITS_32, in(RAX), in(A));
    x86_arithmetic(code, X86_OR, BITS_32, in(RESULT), in(RAX));
}

// Sets the host's carry flag to the 6502's.
static void load_carry(Assembler *code) {
    x86_arithmetic(code, X86_ADD, BITS_8, in(CARRY), constant(0xFF));
}

static void use_operand(Assembler *code, Operation operation, Operand value) {
    switch (operation) {
    case LDA:
        load_register(code, A, value);
        break;
    case LDX:
        load_register(code, X, value);
        break;
    case LDY:
        load_register(code, Y, value);
        break;
    case ADC:
        load_carry(code);
        combine(code, X86_ADC, A, value);
        x86_set_if(code, IF_CARRY, in(CARRY));
        x86_set_if(code, IF_OVERFLOW, IN_MACHINE(processor.overflow));
        break;
    case SBC: // the host's carry flag is a borrow here, the opposite of the 6502's
        x86_arithmetic(code, X86_CMP, BITS_8, in(CARRY), constant(1));
        combine(code, X86_SBB, A, value);
        x86_set_if(code, IF_NO_CARRY, in(CARRY));
        x86_set_if(code, IF_OVERFLOW, IN_MACHINE(processor.overflow));
        break;
    case AND:
        combine(code, X86_AND, A, value);
        break;
    case ORA:
        combine(code, X86_OR, A, value);
        break;
    case EOR:
        combine(code, X86_XOR, A, value);
        break;
    case CMP:
        compare_with(code, A, value);
        break;
    case CPX:
        compare_with(code, X, value);
        break;
    case CPY:
        compare_with(code, Y, value);
        break;
    case BIT:
        test_bits(code, value);
        break;
    default: // NOP
        break;
    }
}

static void change_register(Assembler *code, Operation operation, HostRegister reg) {
    if (operation == INC || operation == DEC) {
        combine(code, operation == INC ? X86_ADD : X86_SUB, reg, constant(1));
        return;
    }
    if (operation == ROL || operation == ROR) {
        load_carry(code);
    }
    const Shift SHIFTS[] = {[ASL] = X86_SHL, [LSR] = X86_SHR, [ROL] = X86_RCL, [ROR] = X86_RCR};
    x86_shift(code, SHIFTS[operation], BITS_8, in(reg), 1);
    x86_set_if(code, IF_CARRY, in(CARRY));
    note(code, in(reg));
}

static void change_operand(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Instruction instruction = emitter->instruction;
    Operand byte = ram_at(instruction.operand & 0xFF);
    if (!has_fixed_address(instruction)) {
        load_address(emitter);
        leave_if(emitter, test_for_ram(code, is_zero_page_indexed(instruction)));
        byte = addressed_ram(code, is_zero_page_indexed(instruction));
    }
    x86_load(code, BITS_8, RAX, byte);
    change_register(code, instruction.operation, RAX);
    x86_move(code, BITS_8, byte, in(RAX));
}

static void push(const Emitter *emitter, HostRegister value) {
    load_stack_pointer(emitter->usual);
    write_anywhere(emitter, value, true);
    move_stack_pointer(emitter->usual, -1);
}

// The code of `flags_of`, into RDX.
static void load_flags(Assembler *code) {
    x86_load(code, BITS_32, RAX, in(RESULT));
    x86_arithmetic(code, X86_AND, BITS_32, in(RAX), constant(RESULT_NEGATIVE | 0xFF));
    x86_load(code, BITS_8, RDX, element_of(IN_TRANSLATION(result_flags), RAX, BITS_8));
    x86_arithmetic(code, X86_OR, BITS_32, in(RDX), in(CARRY));
    const Operand flags[] = {IN_MACHINE(processor.interrupts_off), IN_MACHINE(processor.decimal),
                             IN_MACHINE(processor.overflow)};
    const int bits[] = {FLAG_I, FLAG_D, FLAG_V};
    for (int i = 0; i < COUNT_OF(flags); i++) {
        x86_load(code, BITS_8, RAX, flags[i]);
        x86_multiply(code, RAX, RAX, bits[i]);
        x86_arithmetic(code, X86_OR, BITS_32, in(RDX), in(RAX));
    }
}

// PLA first reads at the stack pointer. In the TIA, that passes on the undriven bits of the opcode.
static void pull(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    load_stack_pointer(code);
    x86_arithmetic(code, X86_ADD, BITS_8, in(RCX), constant(1));
    leave_if(emitter, IF_ZERO);
    read_anywhere(emitter, false, true);
    move_stack_pointer(code, 1);
    load_register(code, A, in(RAX));
}

static void set_flag(Assembler *code, Operand flag, bool value) {
    x86_move(code, BITS_8, flag, constant(value));
}

static void emit_implied(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Operation operation = emitter->instruction.operation;
    switch (operation) {
    case ASL:
    case LSR:
    case ROL:
    case ROR:
        change_register(code, operation, A);
        break;
    case TAX:
    case TAY:
        load_register(code, operation == TAX ? X : Y, in(A));
        break;
    case TXA:
    case TYA:
        load_register(code, A, in(operation == TXA ? X : Y));
        break;
    case TSX:
        load_register(code, X, IN_MACHINE(processor.sp));
        break;
    case TXS:
        x86_move(code, BITS_8, IN_MACHINE(processor.sp), in(X));
        break;
    case INX:
    case INY:
        change_register(code, INC, operation == INX ? X : Y);
        break;
    case DEX:
    case DEY:
        change_register(code, DEC, operation == DEX ? X : Y);
        break;
    case CLC:
    case SEC:
        x86_load(code, BITS_32, CARRY, constant(operation == SEC));
        break;
    case CLI:
    case SEI:
        set_flag(code, IN_MACHINE(processor.interrupts_off), operation == SEI);
        break;
    case CLD:
    case SED:
        set_flag(code, IN_MACHINE(processor.decimal), operation == SED);
        break;
    case CLV:
        set_flag(code, IN_MACHINE(processor.overflow), false);
        break;
    case PHA:
        push(emitter, A);
        break;
    case PHP:
        load_flags(code);
        push(emitter, RDX);
        break;
    case PLA:
        pull(emitter);
        break;
    case RTS:
        return_from_subroutine(emitter);
        break;
    default: // NOP
        break;
    }
}

// The undocumented instructions, and a few others that games seldom use, are not translated.
static bool is_translated(const DecodedWindow *window, Instruction instruction) {
    Operation operation = instruction.operation;
    bool has_pointer = instruction.mode == INDIRECT_Y || instruction.mode == INDIRECT;
    if (has_pointer && !is_pointer_in_ram(instruction.operand)) {
        return false;
    }
    if (reads_memory(operation)) {
        return operation <= NOP && operation != LAX;
    }
    if (writes_memory(operation)) {
        return operation <= STY;
    }
    if (changes_memory(operation)) {
        return operation <= DEC && (!has_fixed_address(instruction) || is_ram(instruction.operand));
    }
    if (instruction.mode == RELATIVE) {
        return branch_target(instruction) >= 0 && branch_target(instruction) < WINDOW_BYTES;
    }
    if (instruction.mode == ABSOLUTE) { // JMP and JSR
        return is_plain_rom(window, instruction.operand);
    }
    return operation != PLP && operation < RTI;
}

static bool stays_in_block(const Emitter *emitter) {
    Instruction instruction = emitter->instruction;
    int farthest = instruction.next;
    if (instruction.mode == RELATIVE && branch_target(instruction) >= instruction.next) {
        farthest = branch_target(instruction);
    } else if (!runs_straight_on(instruction)) {
        return false;
    }
    return farthest / BLOCK_BYTES == emitter->offset / BLOCK_BYTES;
}

bool emit_instruction(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Instruction instruction = emitter->instruction;
    Operation operation = instruction.operation;
    if (!is_translated(emitter->window, instruction)) {
        leave(emitter, code);
        return false;
    }
    if (!stays_in_block(emitter)) {
        leave_at_limit(emitter);
    }
    if (operation == ADC || operation == SBC) { // decimal mode is left to the plain processor
        x86_arithmetic(code, X86_CMP, BITS_8, IN_MACHINE(processor.decimal), constant(0));
        leave_if(emitter, IF_NOT_EQUAL);
    }
    skip_turns(emitter);

    if (instruction.mode == IMPLIED) {
        emit_implied(emitter);
    } else if (instruction.mode == RELATIVE) {
        branch(emitter);
    } else if (reads_memory(operation)) {
        use_operand(code, operation, read_operand(emitter));
    } else if (writes_memory(operation)) {
        write_operand(emitter, operation == STA ? A : operation == STX ? X : Y);
    } else if (changes_memory(operation)) {
        change_operand(emitter);
    } else if (operation == JSR) {
        call_subroutine(emitter);
    } else if (instruction.mode == ABSOLUTE) {
        jump_to(emitter, instruction.operand);
    } else {
        x86_load(code, BITS_16, RDX, ram_at(instruction.operand));
        leave_if(emitter, test_for_plain_rom(emitter, RDX));
        jump_to_computed(emitter);
    }
    return operation < JMP;
}
