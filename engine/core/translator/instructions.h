// The x86-64 code for each 6502 instruction. `processor/operations.h` defines what it must do.
#pragma once

#include "emitter.h"

// Writes the code of the emitter's instruction. Returns whether that code can run on past its end.
bool emit_instruction(const Emitter *emitter);
