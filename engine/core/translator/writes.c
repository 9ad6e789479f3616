#include "writes.h"
#include "addresses.h"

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

void write_anywhere(const Emitter *emitter, HostRegister value, bool is_zero_page) {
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

void write_operand(const Emitter *emitter, HostRegister value) {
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
