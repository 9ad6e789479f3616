// The x86-64 code for branches, jumps, subroutines and counted loops.
#pragma once

#include "emitter.h"

void branch(const Emitter *emitter);

// Jumps within plain ROM. Only jumps store `pc`, so only its bits above the window are up to date
// while the code runs.
void jump_to(const Emitter *emitter, unsigned address);

// Jumps to the address in RDX, which must be in plain ROM.
void jump_to_computed(const Emitter *emitter);

void call_subroutine(const Emitter *emitter);

// RTS reads the byte before the one that it returns to, so both must be in plain ROM.
void return_from_subroutine(const Emitter *emitter);

// If this instruction starts a counted loop, adds the cycles of the turns that are sure to be
// taken, and applies their effect. The last turns then run as usual.
void skip_turns(const Emitter *emitter);
