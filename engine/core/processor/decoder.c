#include "decoder.h"
#include "operations.h"
#include "video/write_log.h"

Instruction instruction_at(const DecodedWindow *window, int offset) {
    int start = window->plain_start % WINDOW_BYTES;
    Opcode opcode = OPCODES[window->rom[offset]];
    Instruction found = {opcode.operation, opcode.mode, 0, opcode.cycles, offset};
    found.next += instruction_bytes(opcode.mode);
    if (offset < start || found.next > start + (int)window->plain_bytes ||
        found.next >= WINDOW_BYTES) {
        return (Instruction){.operation = HLT, .next = offset};
    }
    for (int at = found.next - 1; at > offset; at--) {
        found.operand = found.operand << 8 | window->rom[at];
    }
    return found;
}

static uint32_t cost_of(Instruction instruction) {
    if (instruction.mode == RELATIVE) {
        instruction.cycles += branch_cycles(instruction.next, branch_target(instruction));
    }
    return instruction.cycles * ONE_CYCLE + ONE_INSTRUCTION;
}

static bool branches_to(Instruction instruction, int offset) {
    return instruction.mode == RELATIVE && branch_target(instruction) == offset;
}

static bool tests_what_was_loaded(Instruction test, Operation load) {
    Operation operation = test.operation;
    return test.mode == IMMEDIATE &&
           ((load == LDA && (operation == CMP || operation == AND)) ||
            (load == LDX && operation == CPX) || (load == LDY && operation == CPY));
}

// Whether the branch goes by nothing but the value that the loop has just read.
static bool depends_only_on_read(Operation read, Operation test, Operation branch) {
    if (branch == BPL || branch == BMI) {
        return true;
    }
    if (branch == BCC || branch == BCS) {
        return test != NOP && test != AND;
    }
    return (branch == BNE || branch == BEQ) && read != BIT;
}

// A read of the timer, perhaps a test against a constant, and a branch back to the read.
static bool decode_timer_loop(const DecodedWindow *window, int offset, Decoded *decoded) {
    Instruction read = instruction_at(window, offset);
    Instruction test = {.operation = NOP};
    Instruction branch = instruction_at(window, read.next);
    uint32_t cost = cost_of(read);
    if (tests_what_was_loaded(branch, read.operation)) {
        test = branch;
        branch = instruction_at(window, test.next);
        cost += cost_of(test);
    }
    if (!branches_to(branch, offset) ||
        !depends_only_on_read(read.operation, test.operation, branch.operation)) {
        return false;
    }
    int most = -1;
    int least = 0;
    for (int count = 255; count >= 0; count--) {
        Processor processor = {0};
        Registers r = load_registers(&processor);
        use_value(&r, read.operation, (read.operand & TIMINT) == TIMINT ? 0 : count);
        use_value(&r, test.operation, test.operand);
        if (branch_is_taken(&r, branch.operation)) {
            most = larger(most, count);
            least = count;
        } else if (most >= 0) {
            break;
        }
    }
    if (most < 0) {
        return false;
    }
    decoded->cost = cost + cost_of(branch);
    decoded->least = (uint8_t)least;
    decoded->most = (uint8_t)most;
    return true;
}

Access decode_loop(const DecodedWindow *window, int offset, Decoded *decoded) {
    Instruction first = instruction_at(window, offset);
    Operation operation = first.operation;
    if (first.mode == ABSOLUTE && is_riot(first.operand) && first.operand & INTIM) {
        bool loads = operation == LDA || operation == LDX || operation == LDY || operation == BIT;
        return loads && decode_timer_loop(window, offset, decoded) ? TIMER_LOOP : LEFT_TO_PLAIN;
    }
    Instruction branch = instruction_at(window, first.next);
    Access access = LEFT_TO_PLAIN;
    if (!branches_to(branch, offset)) {
        return access;
    }
    if ((operation == DEX || operation == DEY) &&
        (branch.operation == BNE || branch.operation == BPL)) {
        access = COUNTDOWN_LOOP;
        decoded->least = branch.operation == BNE ? 2 : 1;
        decoded->most = branch.operation == BNE ? 255 : 128;
    } else if (operation == SBC && first.mode == IMMEDIATE && first.operand == POSITIONING_STEP &&
               branch.operation == BCS) {
        access = DIVISION_LOOP;
    }
    decoded->cost += access == LEFT_TO_PLAIN ? 0 : cost_of(branch);
    return access;
}

static Access decode_tia_write(Instruction instruction, Decoded *decoded) {
    unsigned reg = instruction.operand % TIA_REGISTERS;
    decoded->operand = (uint16_t)reg;
    decoded->used_bits = TIA_USED_BITS[reg];
    if (!is_plainly_logged(reg)) {
        Access special = reg == WSYNC   ? WAIT_FOR_LINE
                         : reg == HMCLR ? CLEAR_MOTIONS
                                        : LEFT_TO_PLAIN;
        return instruction.mode == ZERO_PAGE ? special : LEFT_TO_PLAIN;
    }
    if (instruction.mode == ABSOLUTE) {
        return ABSOLUTE_TIA;
    }
    return is_copied_for_delay(reg) ? DELAYED_TIA : ALWAYS_KEPT[reg] ? STROBE_TIA : ZERO_PAGE_TIA;
}

static Access decode_fixed_address(const DecodedWindow *window, Instruction instruction,
                                   Decoded *decoded) {
    unsigned address = instruction.operand;
    bool is_short = instruction.mode == ZERO_PAGE;
    if (is_ram(address)) {
        decoded->operand = address & 0xFF;
        return is_short ? ZERO_PAGE_RAM : ABSOLUTE_RAM;
    }
    if (writes_memory(instruction.operation)) {
        return is_tia(address) ? decode_tia_write(instruction, decoded) : LEFT_TO_PLAIN;
    }
    if (!reads_memory(instruction.operation)) {
        return LEFT_TO_PLAIN;
    }
    if (is_plain_rom(window, address)) {
        decoded->operand = window->rom[address % WINDOW_BYTES];
        return FIXED_ROM;
    }
    if (reads_cartridge_ram(window, address)) {
        decoded->operand = address % CARTRIDGE_RAM_BYTES;
        return ABSOLUTE_RAM;
    }
    if (window->has_dpc && address & CARTRIDGE_LINE && address % WINDOW_BYTES < DPC_READ_END) {
        return DPC_REGISTER;
    }
    if (is_short && address % TIA_READ_REGISTERS >= INPT0) {
        return TIA_INPUT;
    }
    return is_riot(address) ? RIOT_REGISTER : LEFT_TO_PLAIN;
}

static Access decode_indexed(const DecodedWindow *window, Instruction instruction,
                             Decoded *decoded) {
    unsigned base = instruction.operand;
    bool by_x = instruction.mode == ABSOLUTE_X;
    if (reads_memory(instruction.operation) && is_plain_rom(window, base) &&
        is_plain_rom(window, base + 0xFF)) {
        decoded->operand = base % WINDOW_BYTES;
        return by_x ? ROM_PLUS_X : ROM_PLUS_Y;
    }
    return by_x ? ABSOLUTE_PLUS_X : ABSOLUTE_PLUS_Y;
}

static Access decode(const DecodedWindow *window, int offset, Decoded *decoded) {
    Instruction instruction = instruction_at(window, offset);
    *decoded = (Decoded){.cost = cost_of(instruction), .operand = (uint16_t)instruction.operand};
    Access loop = decode_loop(window, offset, decoded);
    if (loop != LEFT_TO_PLAIN) {
        return loop;
    }
    int target = branch_target(instruction);
    bool is_pointer_in_ram = instruction.operand >= RAM_START && instruction.operand < 0xFF;
    switch (instruction.mode) {
    case IMPLIED:
        return NO_OPERAND;
    case IMMEDIATE:
        return CONSTANT;
    case RELATIVE:
        decoded->jump = (int16_t)((target - offset) * (int)sizeof(Decoded));
        return target >= 0 && target < WINDOW_BYTES ? TARGET : LEFT_TO_PLAIN;
    case ZERO_PAGE_X:
        return ZERO_PAGE_PLUS_X;
    case ZERO_PAGE_Y:
        return ZERO_PAGE_PLUS_Y;
    case INDIRECT_Y:
        return is_pointer_in_ram ? POINTER_PLUS_Y : LEFT_TO_PLAIN;
    case INDIRECT_X:
        return POINTER_AT_X;
    case INDIRECT:
        return is_pointer_in_ram ? POINTER_TO_TARGET : LEFT_TO_PLAIN;
    case ABSOLUTE_X:
    case ABSOLUTE_Y:
        return decode_indexed(window, instruction, decoded);
    case ZERO_PAGE:
    case ABSOLUTE:
        if (instruction.operation == JMP || instruction.operation == JSR) {
            return is_plain_rom(window, instruction.operand) ? TARGET : LEFT_TO_PLAIN;
        }
        return decode_fixed_address(window, instruction, decoded);
    default:
        return LEFT_TO_PLAIN;
    }
}

void decode_window(DecodedWindow *window, const Rom *rom, unsigned layout,
                   const Handlers *handlers) {
    const Scheme *scheme = &SCHEMES[rom->type];
    window->address_bits = CARTRIDGE_LINE | (WINDOW_BYTES - 1);
    window->plain_start = CARTRIDGE_LINE + scheme->plain_start;
    window->plain_bytes = scheme->plain_end - scheme->plain_start;
    window->has_ram = scheme->has_ram;
    window->has_dpc = rom->type == CART_DPC;
    if (rom->type == CART_FE) {
        window->address_bits |= FE_BANK_BIT;
        window->plain_start |= layout == 0 ? FE_BANK_BIT : 0;
    }
    for (int offset = 0; offset < WINDOW_BYTES; offset++) {
        window->rom[offset] = rom_byte(rom, layout, offset);
    }
    for (int offset = 0; offset < WINDOW_BYTES; offset++) {
        Decoded *decoded = &window->instructions[offset];
        Access access = decode(window, offset, decoded);
        const void *handler = (*handlers)[access][instruction_at(window, offset).operation];
        decoded->handler = handler ? handler : (*handlers)[LEFT_TO_PLAIN][0];
    }
}
