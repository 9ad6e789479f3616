#include "jumps.h"
#include "addresses.h"
#include "processor/operations.h"

// Tests the flag of a branch, and returns the condition on which it is taken.
static Condition test_branch(Assembler *code, Operation operation) {
    if (operation == BPL || operation == BMI) {
        x86_test(code, BITS_32, in(RESULT), RESULT_NEGATIVE);
    } else if (operation == BVC || operation == BVS) {
        x86_test(code, BITS_8, IN_MACHINE(processor.overflow), 1);
    } else {
        x86_test(code, BITS_8, in(operation == BCC || operation == BCS ? CARRY : RESULT), 0xFF);
    }
    bool if_zero = operation == BPL || operation == BVC || operation == BCC || operation == BEQ;
    return if_zero ? IF_ZERO : IF_NOT_ZERO;
}

void branch(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Instruction instruction = emitter->instruction;
    int target = branch_target(instruction);
    int if_taken = branch_cycles(instruction.next, target) + emitter->translation->prepaid[target];
    add_cycles(code, instruction.cycles + if_taken);
    Condition is_taken = test_branch(code, instruction.operation);
    x86_jump_if(code, is_taken, emitter->translation->starts[target]);
    add_cycles(code, prepaid_after(emitter) - if_taken);
}

void jump_to(const Emitter *emitter, unsigned address) {
    const Translation *translation = emitter->translation;
    unsigned target = address % WINDOW_BYTES;
    x86_load(emitter->usual, BITS_32, RAX, constant((int32_t)address));
    x86_move(emitter->usual, BITS_16, IN_MACHINE(processor.pc), in(RAX));
    add_cycles(emitter->usual, emitter->instruction.cycles + translation->prepaid[target]);
    x86_jump(emitter->usual, translation->starts[target]);
}

void jump_to_computed(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    x86_move(code, BITS_16, IN_MACHINE(processor.pc), in(RDX));
    x86_arithmetic(code, X86_AND, BITS_32, in(RDX), constant(WINDOW_BYTES - 1));
    x86_load(code, BITS_16, RAX, element_of(IN_TRANSLATION(prepaid), RDX, BITS_16));
    x86_load_address(code, BITS_32, CYCLE,
                     element_of(at(CYCLE, emitter->instruction.cycles), RAX, BITS_8));
    x86_load(code, BITS_32, RAX, element_of(IN_TRANSLATION(starts), RDX, BITS_32));
    x86_load_address(code, BITS_64, RAX, element_of(IN_TRANSLATION(code), RAX, BITS_8));
    x86_jump_to_register(code, RAX);
}

void call_subroutine(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    load_stack_pointer(code);
    leave_unless_within(emitter, RCX, RAM_START + 1, 0xFF);
    x86_load(code, BITS_16, RAX, IN_MACHINE(processor.pc));
    x86_arithmetic(code, X86_AND, BITS_32, in(RAX), constant(-WINDOW_BYTES));
    x86_arithmetic(code, X86_OR, BITS_32, in(RAX), constant(emitter->instruction.next - 1));
    x86_move(code, BITS_16, element_of(ram_at(-1), RCX, BITS_8), in(RAX));
    move_stack_pointer(code, -2);
    jump_to(emitter, emitter->instruction.operand);
}

void return_from_subroutine(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    load_stack_pointer(code);
    leave_unless_within(emitter, RCX, RAM_START, 0xFD);
    x86_load(code, BITS_16, RDX, element_of(ram_at(1), RCX, BITS_8));
    leave_if(emitter, test_for_plain_rom(emitter, RDX));
    x86_arithmetic(code, X86_ADD, BITS_32, in(RDX), constant(1));
    leave_if(emitter, test_for_plain_rom(emitter, RDX));
    move_stack_pointer(code, 2);
    jump_to_computed(emitter);
}

void skip_turns(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Decoded loop = emitter->window->instructions[emitter->offset];
    Access kind = decode_loop(emitter->window, emitter->offset, &(Decoded){0});
    int turn_cycles = (int)(loop.cost / ONE_CYCLE);
    if (kind == TIMER_LOOP) {
        load_end_cycle(emitter, code, RAX);
        x86_load(code, BITS_32, RCX, constant(emitter->offset));
        x86_call(code, emitter->timer_loop);
    } else if (kind == COUNTDOWN_LOOP) {
        HostRegister counter = emitter->instruction.operation == DEX ? X : Y;
        leave_unless_within(emitter, counter, loop.least - 1, loop.most);
        x86_multiply(code, RAX, RAX, turn_cycles);
        x86_load(code, BITS_32, counter, constant(loop.least - 1));
    } else if (kind == DIVISION_LOOP) { // multiplying and shifting divides a byte exactly
        const int SHIFT = 16;
        x86_multiply(code, RAX, A, (1 << SHIFT) / POSITIONING_STEP + 1);
        x86_shift(code, X86_SHR, BITS_32, in(RAX), SHIFT);
        x86_arithmetic(code, X86_CMP, BITS_8, in(CARRY), constant(0));
        uint32_t has_carry = x86_begin_skip(code, IF_NOT_EQUAL);
        x86_load(code, BITS_32, RAX, constant(0)); // this turn subtracts one more
        x86_end_skip(code, has_carry);
        x86_multiply(code, RCX, RAX, POSITIONING_STEP);
        x86_arithmetic(code, X86_SUB, BITS_32, in(A), in(RCX));
        x86_multiply(code, RAX, RAX, turn_cycles);
    } else {
        return;
    }
    x86_arithmetic(code, X86_ADD, BITS_32, in(CYCLE), in(RAX));
    leave_at_limit(emitter);
}
