// What the parts of the translator share: the roles of the host's registers, the instruction being
// translated, and the code that counts cycles and leaves for the plain processor.
//
// The functions of the translator write code. Their names and comments say what that code does.
#pragma once

#include "translation.h"
#include "x86.h"

// RAX, RCX and RDX are scratch. The first five registers here have the values of `Registers`, and
// calls preserve them and MACHINE.
#define A RBX
#define X R12
#define Y R13
#define RESULT R14
#define CARRY R15
#define MACHINE RBP     // the address of `Machine`, plus MACHINE_BIAS
#define LOG RSI         // the address of the `WriteLog`
#define LOG_END RDI     // its `end`
#define CYCLE R8        // the cycle count, with the prepaid cycles
#define CYCLE_LIMIT R9  // the code stops soon after CYCLE reaches this
#define TRANSLATION R10 // the address of the `Translation`

// With this bias, RAM and the processor are both within the reach of a one-byte displacement.
enum {
    MACHINE_BIAS = RAM_START + RAM_BYTES
};

#define IN_MACHINE(field) at(MACHINE, (int32_t)offsetof(Machine, field) - MACHINE_BIAS)
#define IN_TRANSLATION(field) at(TRANSLATION, offsetof(Translation, field))

typedef struct {
    const DecodedWindow *window;
    Translation *translation;
    // The rare paths are written after all the usual ones, so they stay out of the host's caches.
    Assembler *usual, *rare;
    // The position of the routine that returns from the `Entry`. It takes the offset in RAX.
    uint32_t leave;
    // The positions of the routines that call each `Callback`. They take the cycle in RAX, the data
    // in RDX and the address in RCX. They return its result in RAX, and change no other register.
    uint32_t read, write, timer_loop;
    // The instruction that is being translated.
    int offset;
    Instruction instruction;
} Emitter;

// Whether the next instruction in the window is the only one that can follow.
INLINE bool runs_straight_on(Instruction instruction) {
    Operation operation = instruction.operation;
    return instruction.mode != RELATIVE && operation < JMP;
}

// Stops before this instruction, so that the plain processor runs it. Code may do this only while
// the instruction has changed nothing.
void leave(const Emitter *emitter, Assembler *code);
void leave_if(const Emitter *emitter, Condition condition);
void leave_at_limit(const Emitter *emitter);

// Sends the usual path to whatever is written next on the rare path.
void go_rare_if(const Emitter *emitter, Condition condition);

void add_cycles(Assembler *code, int cycles);

// The cycles that CYCLE is ahead of the end of this instruction.
int prepaid_after(const Emitter *emitter);

// Loads the cycle at which this instruction ends, without any page crossing.
void load_end_cycle(const Emitter *emitter, Assembler *code, HostRegister to);

// Calls `read` or `write`, and leaves if the result is NOT_ACCESSED.
void call_or_leave(const Emitter *emitter, Assembler *code, uint32_t routine);

// Leaves unless `reg` is from `least` to `most`. Overwrites RAX.
void leave_unless_within(const Emitter *emitter, HostRegister reg, int least, int most);
