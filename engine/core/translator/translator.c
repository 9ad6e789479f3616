#include "translator.h"
#include "callbacks.h"
#include "instructions.h"
#include "processor/operations.h"

// By the System V calling convention, a function must preserve these.
static const HostRegister CALLEE_SAVED[] = {A, X, Y, RESULT, CARRY, MACHINE};
// An even number of these keeps the stack aligned for a call.
static const HostRegister CALLER_SAVED[] = {RCX, RDX, LOG, CYCLE, CYCLE_LIMIT, TRANSLATION};

static void push_all(Assembler *code, const HostRegister *registers, int count) {
    for (int i = 0; i < count; i++) {
        x86_push(code, registers[i]);
    }
}

static void pop_all(Assembler *code, const HostRegister *registers, int count) {
    for (int i = count - 1; i >= 0; i--) {
        x86_pop(code, registers[i]);
    }
}

// The arguments of an `Entry` arrive in RDI, RSI, RDX, RCX and R8.
static void emit_entry(Assembler *code) {
    push_all(code, CALLEE_SAVED, COUNT_OF(CALLEE_SAVED));
    x86_load_address(code, BITS_64, MACHINE, at(RDI, MACHINE_BIAS));
    x86_load(code, BITS_64, TRANSLATION, in(RDX));
    x86_load(code, BITS_32, CYCLE_LIMIT, in(RCX));
    x86_load(code, BITS_64, RAX, in(R8));
    x86_load(code, BITS_64, LOG_END, at(LOG, offsetof(WriteLog, end)));
    x86_load(code, BITS_32, CYCLE, IN_MACHINE(cycle));
    x86_load(code, BITS_8, A, IN_MACHINE(processor.a));
    x86_load(code, BITS_8, X, IN_MACHINE(processor.x));
    x86_load(code, BITS_8, Y, IN_MACHINE(processor.y));
    x86_load(code, BITS_16, RESULT, IN_MACHINE(processor.result));
    x86_load(code, BITS_8, CARRY, IN_MACHINE(processor.carry));
    x86_jump_to_register(code, RAX);
}

static uint32_t emit_exit(Assembler *code) {
    uint32_t start = code->position;
    x86_move(code, BITS_64, at(LOG, offsetof(WriteLog, end)), in(LOG_END));
    x86_move(code, BITS_32, IN_MACHINE(cycle), in(CYCLE));
    x86_move(code, BITS_8, IN_MACHINE(processor.a), in(A));
    x86_move(code, BITS_8, IN_MACHINE(processor.x), in(X));
    x86_move(code, BITS_8, IN_MACHINE(processor.y), in(Y));
    x86_move(code, BITS_16, IN_MACHINE(processor.result), in(RESULT));
    x86_move(code, BITS_8, IN_MACHINE(processor.carry), in(CARRY));
    pop_all(code, CALLEE_SAVED, COUNT_OF(CALLEE_SAVED));
    x86_return(code);
    return start;
}

// The arguments of a `Callback` go in RDI, RSI, RDX and RCX.
static uint32_t emit_callback(Assembler *code, Callback *callback) {
    uint32_t start = code->position;
    x86_move(code, BITS_64, at(LOG, offsetof(WriteLog, end)), in(LOG_END));
    push_all(code, CALLER_SAVED, COUNT_OF(CALLER_SAVED));
    x86_load(code, BITS_64, RDI, in(LOG));
    x86_load(code, BITS_32, RSI, in(RAX));
    x86_call_function(code, (uintptr_t)callback);
    pop_all(code, CALLER_SAVED, COUNT_OF(CALLER_SAVED));
    x86_load(code, BITS_64, LOG_END, at(LOG, offsetof(WriteLog, end)));
    x86_return(code);
    return start;
}

// `next_follows` says that the code of the next instruction will be written right after this one's.
// Returns the offset of that instruction.
static int emit_at(Emitter *emitter, int offset, bool next_follows) {
    emitter->offset = offset;
    emitter->instruction = instruction_at(emitter->window, offset);
    emitter->translation->starts[offset] = emitter->usual->position;
    int next = emitter->instruction.next;
    if (emit_instruction(emitter) && !next_follows) {
        x86_jump(emitter->usual, emitter->translation->starts[next]);
    }
    return larger(next, offset + 1);
}

static void emit_window(Emitter *emitter) {
    Assembler *code = emitter->usual;
    emit_entry(code);
    emitter->leave = emit_exit(code);
    emitter->read = emit_callback(code, read_callback);
    emitter->write = emit_callback(code, write_callback);
    emitter->timer_loop = emit_callback(code, timer_loop_callback);

    // Reading the window from its first byte finds nearly all of the instructions that the game
    // runs. Their code is written in the same order, so that each runs on into the next.
    bool is_emitted[WINDOW_BYTES] = {false};
    for (int offset = 0; offset < WINDOW_BYTES; offset = emit_at(emitter, offset, true)) {
        is_emitted[offset] = true;
    }
    // A game may still jump to any of the offsets in between.
    for (int offset = 0; offset < WINDOW_BYTES; offset++) {
        if (!is_emitted[offset]) {
            emit_at(emitter, offset, false);
        }
    }
}

static void write_tables(Translation *translation, const DecodedWindow *window) {
    memcpy(translation->rom, window->rom, WINDOW_BYTES);
    memcpy(translation->used_bits, TIA_USED_BITS, TIA_REGISTERS);
    for (int result = 0; result < COUNT_OF(translation->result_flags); result++) {
        Processor processor = {.result = (uint16_t)result};
        Registers r = load_registers(&processor);
        translation->result_flags[result] = flags_of(&r);
    }
    for (int offset = WINDOW_BYTES - 1; offset >= 0; offset--) {
        Instruction instruction = instruction_at(window, offset);
        if (runs_straight_on(instruction)) {
            translation->prepaid[offset] =
                (uint16_t)(instruction.cycles + translation->prepaid[instruction.next]);
        }
    }
}

bool write_translation(Translation *translation, const DecodedWindow *window) {
    write_tables(translation, window);

    // The first pass writes no code. It finds the size, and where each instruction starts.
    Assembler usual = {0};
    Assembler rare = {0};
    Emitter emitter = {window, translation, &usual, &rare};
    emit_window(&emitter);
    if (sizeof *translation + usual.position + rare.position > MOST_TRANSLATION_BYTES) {
        return false;
    }
    rare = (Assembler){translation->code, usual.position};
    usual = (Assembler){translation->code, 0};
    emit_window(&emitter);
    return true;
}
