#include "addresses.h"

Operand ram_at(unsigned index) {
    return at(MACHINE, (int32_t)(offsetof(Machine, ram) + index) - MACHINE_BIAS);
}

Operand ram_indexed_by(HostRegister index) {
    return element_of(ram_at(0), index, BITS_8);
}

bool has_fixed_address(Instruction instruction) {
    return instruction.mode == ZERO_PAGE || instruction.mode == ABSOLUTE;
}

bool is_zero_page_indexed(Instruction instruction) {
    return instruction.mode == ZERO_PAGE_X || instruction.mode == ZERO_PAGE_Y;
}

HostRegister index_of(Instruction instruction) {
    AddressMode mode = instruction.mode;
    return mode == ZERO_PAGE_Y || mode == ABSOLUTE_Y || mode == INDIRECT_Y ? Y : X;
}

void load_address(const Emitter *emitter) {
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

Condition test_for_ram(Assembler *code, bool is_zero_page) {
    if (is_zero_page) {
        x86_test(code, BITS_8, in(RCX), NOT_TIA_LINE);
        return IF_ZERO;
    }
    x86_load(code, BITS_32, RAX, in(RCX));
    x86_arithmetic(code, X86_XOR, BITS_8, in(RAX), constant(NOT_TIA_LINE));
    x86_test(code, BITS_32, in(RAX), CARTRIDGE_LINE | NOT_TIA_LINE | RIOT_LINE);
    return IF_NOT_ZERO;
}

Operand addressed_ram(Assembler *code, bool is_zero_page) {
    if (!is_zero_page) {
        x86_load(code, BITS_8, RCX, in(RCX));
    }
    return ram_indexed_by(RCX);
}

Condition test_for_plain_rom(const Emitter *emitter, HostRegister address) {
    Assembler *code = emitter->usual;
    const DecodedWindow *window = emitter->window;
    x86_load(code, BITS_32, RAX, in(address));
    x86_arithmetic(code, X86_AND, BITS_32, in(RAX), constant((int32_t)window->address_bits));
    x86_arithmetic(code, X86_SUB, BITS_32, in(RAX), constant((int32_t)window->plain_start));
    x86_arithmetic(code, X86_CMP, BITS_32, in(RAX), constant((int32_t)window->plain_bytes));
    return IF_NOT_BELOW;
}

Operand rom_at(unsigned address) {
    return at(TRANSLATION, (int32_t)(offsetof(Translation, rom) + address % WINDOW_BYTES));
}

void load_stack_pointer(Assembler *code) {
    x86_load(code, BITS_8, RCX, IN_MACHINE(processor.sp));
}

void move_stack_pointer(Assembler *code, int bytes) {
    x86_arithmetic(code, X86_ADD, BITS_8, IN_MACHINE(processor.sp), constant(bytes));
}
