// The x86-64 code that reads an operand from any address.
#pragma once

#include "emitter.h"

// Reads the address in RCX into RAX. The usual path expects either ROM or RAM.
void read_anywhere(const Emitter *emitter, bool expects_rom, bool is_zero_page);

// Returns where the byte that the instruction reads can be found.
Operand read_operand(const Emitter *emitter);
