// The x86-64 code that works out an operand's address, and tests which chip it belongs to.
#pragma once

#include "emitter.h"

// A byte of `Machine.ram`, and one of the window's ROM.
Operand ram_at(unsigned index);
Operand ram_indexed_by(HostRegister index);
Operand rom_at(unsigned address);

bool has_fixed_address(Instruction instruction);
bool is_zero_page_indexed(Instruction instruction);
HostRegister index_of(Instruction instruction);

// Puts the address of an indexed or indirect operand in RCX, and the pointer, if any, in RDX.
void load_address(const Emitter *emitter);

// Tests whether the address in RCX is in RAM, and returns the condition that holds if it is not.
// Overwrites RAX.
Condition test_for_ram(Assembler *code, bool is_zero_page);

// The byte of RAM at the address in RCX.
Operand addressed_ram(Assembler *code, bool is_zero_page);

// Tests whether the address is in plain ROM, and returns the condition that holds if it is not.
// RAX becomes the address's distance from the start of plain ROM.
Condition test_for_plain_rom(const Emitter *emitter, HostRegister address);

// Puts the stack pointer in RCX. The stack's page mirrors the zero page, so it is an address too.
void load_stack_pointer(Assembler *code);
void move_stack_pointer(Assembler *code, int bytes);
