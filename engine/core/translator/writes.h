// The x86-64 code that writes a byte to any address. Writes to the TIA go to its log.
#pragma once

#include "emitter.h"

// Writes to the address in RCX. `value` is not RAX or RCX.
void write_anywhere(const Emitter *emitter, HostRegister value, bool is_zero_page);

void write_operand(const Emitter *emitter, HostRegister value);
