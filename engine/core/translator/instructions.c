// The x86-64 code for each 6502 instruction. `processor/operations.h` defines what it must do.
//
// Code may leave for the plain processor only before its instruction has changed anything.
#include "emitter.h"
#include "processor/operations.h"

// The cycle limit is checked wherever the program leaves an aligned block of this many bytes, goes
// backwards, or waits. No instruction takes more than 4 cycles for each of its bytes.
enum {
    BLOCK_BYTES = 64
};
_Static_assert(4 * BLOCK_BYTES + 2 * CYCLES_A_LINE < LONGEST_OVERRUN, "a block could overrun");

// Leaving, and time.

static void leave(const Emitter *emitter, Assembler *code) {
    x86_load(code, BITS_32, RAX, constant(emitter->offset));
    x86_jump(code, emitter->leave);
}

// Sends the usual path to whatever is written next on the rare path.
static void go_rare_if(const Emitter *emitter, Condition condition) {
    x86_jump_if(emitter->usual, condition, emitter->rare->position);
}

static void leave_if(const Emitter *emitter, Condition condition) {
    go_rare_if(emitter, condition);
    leave(emitter, emitter->rare);
}

static void leave_at_limit(const Emitter *emitter) {
    x86_arithmetic(emitter->usual, X86_CMP, BITS_32, in(CYCLE), in(CYCLE_LIMIT));
    leave_if(emitter, IF_NOT_BELOW);
}

static void add_cycles(Assembler *code, int cycles) {
    if (cycles) {
        x86_arithmetic(code, X86_ADD, BITS_32, in(CYCLE), constant(cycles));
    }
}

static int prepaid_after(const Emitter *emitter) {
    return emitter->translation->prepaid[emitter->instruction.next];
}

// The cycle at which this instruction ends, without any page crossing.
static void load_end_cycle(const Emitter *emitter, Assembler *code, HostRegister to) {
    x86_load_address(code, BITS_32, to, at(CYCLE, -prepaid_after(emitter)));
}

// Calls a routine that may decline the access.
static void call_or_leave(const Emitter *emitter, Assembler *code, uint32_t routine) {
    x86_call(code, routine);
    x86_arithmetic(code, X86_CMP, BITS_32, in(RAX), constant(0));
    if (code == emitter->usual) {
        leave_if(emitter, IF_NEGATIVE);
    } else {
        uint32_t skip = x86_begin_skip(code, IF_NOT_NEGATIVE);
        leave(emitter, code);
        x86_end_skip(code, skip);
    }
}

// Addresses.

static Operand ram_at(unsigned index) {
    return at(MACHINE, (int32_t)(offsetof(Machine, ram) + index) - MACHINE_BIAS);
}

static Operand ram_indexed_by(HostRegister index) {
    return element_of(ram_at(0), index, BITS_8);
}

static bool has_fixed_address(Instruction instruction) {
    return instruction.mode == ZERO_PAGE || instruction.mode == ABSOLUTE;
}

static bool is_zero_page_indexed(Instruction instruction) {
    return instruction.mode == ZERO_PAGE_X || instruction.mode == ZERO_PAGE_Y;
}

static HostRegister index_of(Instruction instruction) {
    AddressMode mode = instruction.mode;
    return mode == ZERO_PAGE_Y || mode == ABSOLUTE_Y || mode == INDIRECT_Y ? Y : X;
}

// Whether RAM holds both bytes of a pointer at this address.
static bool is_pointer_in_ram(unsigned address) {
    return address >= RAM_START && address < 0xFF;
}

// Leaves unless `reg` is from `least` to `most`. Overwrites RAX.
static void leave_unless_within(const Emitter *emitter, HostRegister reg, int least, int most) {
    x86_load_address(emitter->usual, BITS_32, RAX, at(reg, -least));
    x86_arithmetic(emitter->usual, X86_CMP, BITS_32, in(RAX), constant(most - least));
    leave_if(emitter, IF_ABOVE);
}

// Puts the address of an indexed or indirect operand in RCX, and the pointer, if any, in RDX.
static void load_address(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Instruction instruction = emitter->instruction;
    if (instruction.mode == INDIRECT_Y) {
        x86_load(code, BITS_16, RDX, ram_at(instruction.operand));
        x86_load_address(code, BITS_32, RCX, element_of(at(RDX, 0), Y, BITS_8));
        return;
    }
    x86_load_address(code, BITS_32, RCX, at(index_of(instruction), (int32_t)instruction.operand));
    if (instruction_bytes(instruction.mode) == 2) {
        x86_load(code, BITS_8, RCX, in(RCX));
    }
    if (instruction.mode == INDIRECT_X) {
        leave_unless_within(emitter, RCX, RAM_START, 0xFE);
        x86_load(code, BITS_16, RDX, ram_indexed_by(RCX));
        x86_load(code, BITS_32, RCX, in(RDX));
    }
}

// Tests whether the address in RCX is in RAM, and returns the condition that holds if it is not.
static Condition test_for_ram(Assembler *code, bool is_zero_page) {
    if (is_zero_page) {
        x86_test(code, BITS_8, in(RCX), NOT_TIA_LINE);
        return IF_ZERO;
    }
    x86_load(code, BITS_32, RAX, in(RCX));
    x86_arithmetic(code, X86_XOR, BITS_8, in(RAX), constant(NOT_TIA_LINE));
    x86_test(code, BITS_32, in(RAX), CARTRIDGE_LINE | NOT_TIA_LINE | RIOT_LINE);
    return IF_NOT_ZERO;
}

// The byte of RAM at the address in RCX.
static Operand addressed_ram(Assembler *code, bool is_zero_page) {
    if (!is_zero_page) {
        x86_load(code, BITS_8, RCX, in(RCX));
    }
    return ram_indexed_by(RCX);
}

// Tests whether the address is in plain ROM, and returns the condition that holds if it is not.
// RAX becomes the address's distance from the start of plain ROM.
static Condition test_for_plain_rom(const Emitter *emitter, HostRegister address) {
    Assembler *code = emitter->usual;
    const DecodedWindow *window = emitter->window;
    x86_load(code, BITS_32, RAX, in(address));
    x86_arithmetic(code, X86_AND, BITS_32, in(RAX), constant((int32_t)window->address_bits));
    x86_arithmetic(code, X86_SUB, BITS_32, in(RAX), constant((int32_t)window->plain_start));
    x86_arithmetic(code, X86_CMP, BITS_32, in(RAX), constant((int32_t)window->plain_bytes));
    return IF_NOT_BELOW;
}

static Operand rom_at(unsigned address) {
    return at(TRANSLATION, (int32_t)(offsetof(Translation, rom) + address % WINDOW_BYTES));
}

// Reading.

// Adds 1 to `cycle` if indexing took an absolute address or a pointer in RDX across a page.
static void add_page_crossing(Instruction instruction, Assembler *code, HostRegister cycle) {
    int room_in_page = 0xFF - (instruction.operand & 0xFF);
    if (instruction.mode == INDIRECT_Y) {
        x86_arithmetic(code, X86_CMP, BITS_8, in(RCX), in(RDX));
        x86_arithmetic(code, X86_ADC, BITS_32, in(cycle), constant(0));
    } else if (instruction.mode >= ABSOLUTE_X && room_in_page < 0xFF) {
        x86_arithmetic(code, X86_CMP, BITS_8, in(index_of(instruction)),
                       constant(room_in_page + 1));
        x86_arithmetic(code, X86_SBB, BITS_32, in(cycle), constant(-1));
    }
}

// Reads the address in RCX into RAX, by the callback.
static void read_by_callback(const Emitter *emitter, Assembler *code) {
    const int PLA_OPCODE = 0x68;
    Instruction instruction = emitter->instruction;
    load_end_cycle(emitter, code, RAX);
    add_page_crossing(instruction, code, RAX);
    // The last byte on the data bus was the instruction's last byte, or its pointer's.
    if (instruction.operation == PLA) {
        x86_load(code, BITS_32, RDX, constant(PLA_OPCODE << 8));
    } else if (instruction.mode != INDIRECT_X && instruction.mode != INDIRECT_Y) {
        int shift = instruction.mode < ABSOLUTE ? 8 : 0;
        x86_load(code, BITS_32, RDX, constant((int32_t)instruction.operand << shift));
    }
    call_or_leave(emitter, code, emitter->read);
}

// Reads the address in RCX into RAX. The usual path expects either ROM or RAM.
static void read_anywhere(const Emitter *emitter, bool expects_rom, bool is_zero_page) {
    Assembler *code = emitter->usual;
    Assembler *rare = emitter->rare;
    if (expects_rom) {
        go_rare_if(emitter, test_for_plain_rom(emitter, RCX));
        x86_load(code, BITS_8, RAX, element_of(rom_at(emitter->window->plain_start), RAX, BITS_8));
    } else {
        go_rare_if(emitter, test_for_ram(code, is_zero_page));
        x86_load(code, BITS_8, RAX, addressed_ram(code, is_zero_page));
    }
    read_by_callback(emitter, rare);
    x86_jump(rare, code->position);
}

static Operand read_fixed_address(const Emitter *emitter, unsigned address) {
    const DecodedWindow *window = emitter->window;
    if (is_ram(address)) {
        return ram_at(address & 0xFF);
    }
    if (is_plain_rom(window, address)) {
        return constant(window->rom[address % WINDOW_BYTES]);
    }
    if (reads_cartridge_ram(window, address)) {
        return ram_at(address % CARTRIDGE_RAM_BYTES);
    }
    x86_load(emitter->usual, BITS_32, RCX, constant((int32_t)address));
    read_by_callback(emitter, emitter->usual);
    return in(RAX);
}

// Returns where the byte that the instruction reads can be found.
static Operand read_operand(const Emitter *emitter) {
    Instruction instruction = emitter->instruction;
    unsigned base = instruction.operand;
    if (instruction.mode == IMMEDIATE) {
        return constant((int32_t)base);
    }
    if (has_fixed_address(instruction)) {
        return read_fixed_address(emitter, base);
    }
    Operand value = in(RAX);
    if (is_plain_rom(emitter->window, base) && is_plain_rom(emitter->window, base + 0xFF)) {
        value = element_of(rom_at(base), index_of(instruction), BITS_8);
    } else {
        bool has_pointer = instruction.mode == INDIRECT_X || instruction.mode == INDIRECT_Y;
        load_address(emitter);
        read_anywhere(emitter, has_pointer || base & CARTRIDGE_LINE,
                      is_zero_page_indexed(instruction));
    }
    add_page_crossing(instruction, emitter->usual, CYCLE);
    return value;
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

// Writing.

static Operand latest(unsigned reg) {
    return at(LOG, (int32_t)(offsetof(WriteLog, latest) + reg * sizeof(uint16_t)));
}

// Appends a write to the log. Its value is in RAX.
static void append_to_log(const Emitter *emitter, unsigned reg) {
    Assembler *code = emitter->usual;
    load_end_cycle(emitter, code, RDX);
    x86_move(code, BITS_8, at(LOG_END, offsetof(LoggedWrite, reg)), constant((int32_t)reg));
    x86_move(code, BITS_8, at(LOG_END, offsetof(LoggedWrite, value)), in(RAX));
    x86_move(code, BITS_16, at(LOG_END, offsetof(LoggedWrite, cycle)), in(RDX));
    x86_arithmetic(code, X86_ADD, BITS_64, in(LOG_END), constant(sizeof(LoggedWrite)));
}

// The code of `log_note`, for a register that is known now.
static void write_tia(const Emitter *emitter, unsigned reg, HostRegister value) {
    Assembler *code = emitter->usual;
    x86_load(code, BITS_32, RAX, in(value));
    if (TIA_USED_BITS[reg] != 0xFF) {
        x86_arithmetic(code, X86_AND, BITS_32, in(RAX), constant((int8_t)TIA_USED_BITS[reg]));
    }
    if (ALWAYS_KEPT[reg]) {
        append_to_log(emitter, reg);
        return;
    }
    x86_arithmetic(code, X86_CMP, BITS_16, latest(reg), in(RAX));
    uint32_t unchanged = x86_begin_skip(code, IF_EQUAL);
    if (is_copied_for_delay(reg)) {
        x86_arithmetic(code, X86_CMP, BITS_8, latest(reg), in(RAX));
        uint32_t same_value = x86_begin_skip(code, IF_EQUAL);
        x86_load(code, BITS_32, RDX, constant(MUST_KEEP));
        x86_arithmetic(code, X86_OR, BITS_16, latest(reg == GRP1 ? GRP0 : GRP1), in(RDX));
        x86_end_skip(code, same_value);
    }
    x86_move(code, BITS_16, latest(reg), in(RAX));
    append_to_log(emitter, reg);
    x86_end_skip(code, unchanged);
}

// The code of `log_note_clearing`.
static void clear_motions(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    x86_load(code, BITS_16, RAX, latest(HMP0));
    for (unsigned reg = HMP1; reg <= HMBL; reg++) {
        x86_arithmetic(code, X86_OR, BITS_16, in(RAX), latest(reg));
    }
    uint32_t already_clear = x86_begin_skip(code, IF_ZERO);
    x86_load(code, BITS_32, RAX, constant(0));
    x86_move(code, BITS_64, latest(HMP0), in(RAX)); // four registers
    x86_move(code, BITS_16, latest(HMBL), in(RAX));
    append_to_log(emitter, HMCLR);
    x86_end_skip(code, already_clear);
}

// The code of `next_line_start`. Multiplying and shifting divides exactly up to cycle 69,000.
static void wait_for_line(const Emitter *emitter) {
    const int SHIFT = 22;
    Assembler *code = emitter->usual;
    leave_at_limit(emitter);
    x86_load_address(code, BITS_32, RAX, at(CYCLE, CYCLES_A_LINE - 1 - prepaid_after(emitter)));
    x86_multiply(code, RAX, RAX, (1 << SHIFT) / CYCLES_A_LINE + 1);
    x86_shift(code, X86_SHR, BITS_32, in(RAX), SHIFT);
    x86_multiply(code, CYCLE, RAX, CYCLES_A_LINE);
    add_cycles(code, prepaid_after(emitter));
}

// Writes to the address in RCX, by the callback.
static void write_by_callback(const Emitter *emitter, Assembler *code, HostRegister value) {
    x86_load(code, BITS_32, RDX, in(value));
    load_end_cycle(emitter, code, RAX);
    call_or_leave(emitter, code, emitter->write);
}

// Writes to the address in RCX. `value` is not RAX or RCX.
static void write_anywhere(const Emitter *emitter, HostRegister value, bool is_zero_page) {
    Assembler *code = emitter->usual;
    Assembler *rare = emitter->rare;
    go_rare_if(emitter, test_for_ram(code, is_zero_page));
    x86_move(code, BITS_8, addressed_ram(code, is_zero_page), in(value));
    if (is_zero_page) { // it is in the TIA, where most writes change nothing
        x86_arithmetic(rare, X86_AND, BITS_32, in(RCX), constant(TIA_REGISTERS - 1));
        x86_load(rare, BITS_8, RAX, element_of(IN_TRANSLATION(used_bits), RCX, BITS_8));
        x86_arithmetic(rare, X86_AND, BITS_32, in(RAX), in(value));
        x86_arithmetic(rare, X86_CMP, BITS_16, element_of(latest(0), RCX, BITS_16), in(RAX));
        x86_jump_if(rare, IF_EQUAL, code->position);
    }
    write_by_callback(emitter, rare, value);
    x86_jump(rare, code->position);
}

static void write_operand(const Emitter *emitter, HostRegister value) {
    Instruction instruction = emitter->instruction;
    unsigned address = instruction.operand;
    unsigned reg = address % TIA_REGISTERS;
    if (!has_fixed_address(instruction)) {
        load_address(emitter);
        write_anywhere(emitter, value, is_zero_page_indexed(instruction));
    } else if (is_ram(address)) {
        x86_move(emitter->usual, BITS_8, ram_at(address & 0xFF), in(value));
    } else if (is_tia(address) && is_plainly_logged(reg)) {
        write_tia(emitter, reg, value);
    } else if (is_tia(address) && reg == HMCLR) {
        clear_motions(emitter);
    } else if (is_tia(address) && reg == WSYNC) {
        wait_for_line(emitter);
    } else {
        x86_load(emitter->usual, BITS_32, RCX, constant((int32_t)address));
        write_by_callback(emitter, emitter->usual, value);
    }
}

// Changing a value in place.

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

// Branches and jumps.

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

static void branch(const Emitter *emitter) {
    Assembler *code = emitter->usual;
    Instruction instruction = emitter->instruction;
    int target = branch_target(instruction);
    int if_taken = branch_cycles(instruction.next, target) + emitter->translation->prepaid[target];
    add_cycles(code, instruction.cycles + if_taken);
    Condition is_taken = test_branch(code, instruction.operation);
    x86_jump_if(code, is_taken, emitter->translation->starts[target]);
    add_cycles(code, prepaid_after(emitter) - if_taken);
}

// While the code runs, only the bits of `pc` above the window are kept up to date.
static void jump_to(const Emitter *emitter, unsigned address) {
    const Translation *translation = emitter->translation;
    unsigned target = address % WINDOW_BYTES;
    x86_load(emitter->usual, BITS_32, RAX, constant((int32_t)address));
    x86_move(emitter->usual, BITS_16, IN_MACHINE(processor.pc), in(RAX));
    add_cycles(emitter->usual, emitter->instruction.cycles + translation->prepaid[target]);
    x86_jump(emitter->usual, translation->starts[target]);
}

// The address is in RDX, and has been found to be in plain ROM.
static void jump_to_computed(const Emitter *emitter) {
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

// The stack. Its page mirrors the zero page, so the stack pointer serves as an address.

static void load_stack_pointer(Assembler *code) {
    x86_load(code, BITS_8, RCX, IN_MACHINE(processor.sp));
}

static void move_stack_pointer(Assembler *code, int bytes) {
    x86_arithmetic(code, X86_ADD, BITS_8, IN_MACHINE(processor.sp), constant(bytes));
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

static void call_subroutine(const Emitter *emitter) {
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

// RTS reads the byte before the one that it returns to, so both must be in plain ROM.
static void return_from_subroutine(const Emitter *emitter) {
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

// Loops whose turns are counted instead of run. Each skips whole turns, and runs the last ones.

static void skip_turns(const Emitter *emitter) {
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

// Whole instructions.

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

bool emit_instruction(Emitter *emitter) {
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
    if (operation == ADC || operation == SBC) {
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
