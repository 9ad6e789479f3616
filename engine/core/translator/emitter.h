// What the parts of the translator share: the use of the host's registers, and the work in hand.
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
    // The usual paths are kept together, and the rare ones follow them, out of the host's caches.
    Assembler *usual, *rare;
    // Positions of the shared routines.
    uint32_t leave; // returns from the `Entry`; RAX is the offset
    uint32_t read;  // each of these three makes a `Callback`, with the cycle in RAX, the data
    uint32_t write; // in RDX and the address in RCX, and returns its result in RAX
    uint32_t timer_loop;
    // The instruction that is being translated.
    int offset;
    Instruction instruction;
} Emitter;

// Whether the next instruction in the window is the only one that can follow.
INLINE bool runs_straight_on(Instruction instruction) {
    Operation operation = instruction.operation;
    return instruction.mode != RELATIVE && operation < JMP;
}

// Writes the code of the emitter's instruction. Returns whether that code can run on past its end.
bool emit_instruction(Emitter *emitter);
