#include "reads.h"
#include "addresses.h"

// Adds 1 to `cycle` if indexing took an absolute address or a pointer in RDX across a page.
static void add_page_crossing(Instruction instruction, Assembler *code, HostRegister cycle) {
    int last_index_in_page = 0xFF - (instruction.operand & 0xFF);
    if (instruction.mode == INDIRECT_Y) {
        x86_arithmetic(code, X86_CMP, BITS_8, in(RCX), in(RDX));
        x86_arithmetic(code, X86_ADC, BITS_32, in(cycle), constant(0));
    } else if (instruction.mode >= ABSOLUTE_X && last_index_in_page < 0xFF) {
        x86_arithmetic(code, X86_CMP, BITS_8, in(index_of(instruction)),
                       constant(last_index_in_page + 1));
        // Subtracting -1 and the borrow adds 1 unless the index was below.
        x86_arithmetic(code, X86_SBB, BITS_32, in(cycle), constant(-1));
    }
}

// Reads the address in RCX into RAX, by the callback.
static void read_by_callback(const Emitter *emitter, Assembler *code) {
    const int PLA_OPCODE = 0x68;
    Instruction instruction = emitter->instruction;
    load_end_cycle(emitter, code, RAX);
    add_page_crossing(instruction, code, RAX);
    // The last byte on the data bus was the instruction's last byte, or its pointer's.
    if (instruction.operation == PLA) {
        x86_load(code, BITS_32, RDX, constant(PLA_OPCODE << 8));
    } else if (instruction.mode != INDIRECT_X && instruction.mode != INDIRECT_Y) {
        int shift = instruction.mode < ABSOLUTE ? 8 : 0;
        x86_load(code, BITS_32, RDX, constant((int32_t)instruction.operand << shift));
    }
    call_or_leave(emitter, code, emitter->read);
}

void read_anywhere(const Emitter *emitter, bool expects_rom, bool is_zero_page) {
    Assembler *code = emitter->usual;
    Assembler *rare = emitter->rare;
    if (expects_rom) {
        go_rare_if(emitter, test_for_plain_rom(emitter, RCX));
        x86_load(code, BITS_8, RAX, element_of(rom_at(emitter->window->plain_start), RAX, BITS_8));
    } else {
        go_rare_if(emitter, test_for_ram(code, is_zero_page));
        x86_load(code, BITS_8, RAX, addressed_ram(code, is_zero_page));
    }
    read_by_callback(emitter, rare);
    x86_jump(rare, code->position);
}

static Operand read_fixed_address(const Emitter *emitter, unsigned address) {
    const DecodedWindow *window = emitter->window;
    if (is_ram(address)) {
        return ram_at(address & 0xFF);
    }
    if (is_plain_rom(window, address)) {
        return constant(window->rom[address % WINDOW_BYTES]);
    }
    if (reads_cartridge_ram(window, address)) {
        return ram_at(address % CARTRIDGE_RAM_BYTES);
    }
    x86_load(emitter->usual, BITS_32, RCX, constant((int32_t)address));
    read_by_callback(emitter, emitter->usual);
    return in(RAX);
}

Operand read_operand(const Emitter *emitter) {
    Instruction instruction = emitter->instruction;
    unsigned base = instruction.operand;
    if (instruction.mode == IMMEDIATE) {
        return constant((int32_t)base);
    }
    if (has_fixed_address(instruction)) {
        return read_fixed_address(emitter, base);
    }
    Operand value = in(RAX);
    if (is_plain_rom(emitter->window, base) && is_plain_rom(emitter->window, base + 0xFF)) {
        value = element_of(rom_at(base), index_of(instruction), BITS_8);
    } else {
        bool has_pointer = instruction.mode == INDIRECT_X || instruction.mode == INDIRECT_Y;
        load_address(emitter);
        read_anywhere(emitter, has_pointer || base & CARTRIDGE_LINE,
                      is_zero_page_indexed(instruction));
    }
    add_page_crossing(instruction, emitter->usual, CYCLE);
    return value;
}
