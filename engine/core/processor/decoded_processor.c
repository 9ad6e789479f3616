// Each handler ends by jumping straight to the next one, so that the host predicts every jump on
// its own. Hardly any makes a call, so the 6502's registers stay in the host's.
#include "decoded_processor.h"
#include "operations.h"
#include "successors.h"

// The count of instructions starts from here, so that it reaches its limit by setting one bit.
enum {
    AT_LIMIT = 0x8000,
    FIRST_COUNT = AT_LIMIT - MOST_DECODED_INSTRUCTIONS
};

INLINE uint32_t cycle_of(Count count) {
    return (uint32_t)(count / ONE_CYCLE);
}

INLINE Count page_crossing(unsigned base, unsigned index) {
    return (((base & 0xFF) + index) >> 8) * ONE_CYCLE;
}

INLINE unsigned word_at(const uint8_t *ram, unsigned address) {
    uint16_t word;
    memcpy(&word, ram + address, sizeof word);
    return word;
}

// The macros use the variables of `run`. A handler may leave only before it has changed anything.
// clang-format off

#define COST(cycles) ((cycles) * ONE_CYCLE + ONE_INSTRUCTION)

#define LEAVE_UNLESS(condition) \
    if (RARELY(!(condition))) { \
        goto leave; \
    }

#define GO_ON(bytes) \
    now += (bytes); \
    goto next;

#define JUMP_TO(address) \
    processor->pc = (uint16_t)(address); \
    now = &window->instructions[(address) % WINDOW_BYTES]; \
    LEAVE_UNLESS(!(count & AT_LIMIT)) \
    goto next;

// Reading.

#define USE(operation, bytes, value) \
    use_value(&r, operation, value); \
    count += now->cost; \
    GO_ON(bytes)

// With `log_until` at 0 the beam must follow every read, so the plain processor takes them.
#define IS_INPUT(address) ((address) % TIA_READ_REGISTERS >= INPT0 && count < log_until)

#define INPUT(address, data_bus, when) (((data_bus) & UNDRIVEN_BITS) | \
    tia_read_input(&bus->video.tia, &machine->controls, (address) % TIA_READ_REGISTERS, cycle_of(when)))

#define USE_INPUT(operation, address) \
    LEAVE_UNLESS(IS_INPUT(address)) \
    USE(operation, 2, INPUT(address, now->operand, count + now->cost))

#define USE_ZERO_PAGE(operation, index) { \
    unsigned address = (uint8_t)(now->operand + (index)); \
    if (USUALLY(address >= RAM_START)) { \
        USE(operation, 2, ram[address]) \
    } \
    USE_INPUT(operation, address) \
}

#define USE_ROM(operation, index) { \
    unsigned offset = now->operand + (index); \
    count += page_crossing(now->operand, index); \
    USE(operation, 3, window->rom[offset]) \
}

#define USE_ANYWHERE(operation, bytes, start, index) { \
    unsigned base = start; \
    unsigned address = base + (index); \
    unsigned value; \
    if (USUALLY(is_plain_rom(window, address))) { \
        value = window->rom[address % WINDOW_BYTES]; \
    } else if (is_ram(address)) { \
        value = ram[address & 0xFF]; \
    } else if (reads_cartridge_ram(window, address)) { \
        value = ram[address % CARTRIDGE_RAM_BYTES]; \
    } else { \
        LEAVE_UNLESS(is_tia(address) && IS_INPUT(address)) \
        value = INPUT(address, base >> 8, count + now->cost + page_crossing(base, index)); \
    } \
    count += page_crossing(base, index); \
    USE(operation, bytes, value) \
}

#define USE_RIOT(operation) \
    count += COST(4); \
    use_value(&r, operation, riot_read(&machine->riot, &machine->controls, now->operand, cycle_of(count))); \
    GO_ON(3)

#define READS(HANDLER, operation) \
    HANDLER(CONSTANT,         operation, USE(operation, 2, now->operand)) \
    HANDLER(FIXED_ROM,        operation, USE(operation, 3, now->operand)) \
    HANDLER(ZERO_PAGE_RAM,    operation, USE(operation, 2, ram[now->operand])) \
    HANDLER(ABSOLUTE_RAM,     operation, USE(operation, 3, ram[now->operand])) \
    HANDLER(ROM_PLUS_X,       operation, USE_ROM(operation, r.x)) \
    HANDLER(ROM_PLUS_Y,       operation, USE_ROM(operation, r.y)) \
    HANDLER(ZERO_PAGE_PLUS_X, operation, USE_ZERO_PAGE(operation, r.x)) \
    HANDLER(ABSOLUTE_PLUS_X,  operation, USE_ANYWHERE(operation, 3, now->operand, r.x)) \
    HANDLER(ABSOLUTE_PLUS_Y,  operation, USE_ANYWHERE(operation, 3, now->operand, r.y)) \
    HANDLER(POINTER_PLUS_Y,   operation, USE_ANYWHERE(operation, 2, word_at(ram, now->operand), r.y))

#define READS_OF_CHIPS(HANDLER, operation) \
    HANDLER(TIA_INPUT,     operation, USE_INPUT(operation, now->operand)) \
    HANDLER(RIOT_REGISTER, operation, USE_RIOT(operation)) \
    HANDLER(DPC_REGISTER,  operation, USE(operation, 3, \
        cartridge_read(&machine->cartridge, bus->rom, ram, now->operand, cycle_of(count) + 4))) \
    HANDLER(TIMER_LOOP,    operation, \
        LEAVE_UNLESS(!(count & AT_LIMIT)) \
        count += (Count)now->cost * turns_until_timer(&machine->riot, now, cycle_of(count) + 4); \
        USE_RIOT(operation))

// Writing.

// `has_effect` is an expression of `reg` and `used`, which notes the value in the log.
#define LOG(where, value, has_effect) { \
    LEAVE_UNLESS(count < log_until) \
    size_t reg = where; \
    unsigned used = value; \
    count += now->cost; \
    if (has_effect) { \
        *log_end++ = (LoggedWrite){(uint8_t)reg, (uint8_t)used, (uint16_t)cycle_of(count)}; \
    } \
}

#define STORE_IN_RAM(bytes, index, value) \
    ram[index] = value; \
    count += now->cost; \
    GO_ON(bytes)

#define STORE_IN_TIA(operation, bytes, has_effect) \
    LOG(now->operand, value_to_store(&r, operation, 0) & now->used_bits, has_effect) \
    GO_ON(bytes)

#define WRITE_ANYWHERE(address, value) \
    if (is_ram(address)) { \
        ram[(address) & 0xFF] = value; \
        count += now->cost; \
    } else { \
        LEAVE_UNLESS(is_tia(address) && is_plainly_logged((address) % TIA_REGISTERS)) \
        LOG((address) % TIA_REGISTERS, (value) & TIA_USED_BITS[reg], log_note(log, reg, used)) \
    }

#define STORE_ANYWHERE(operation, bytes, where) { \
    unsigned address = where; \
    WRITE_ANYWHERE(address, value_to_store(&r, operation, 0)) \
    GO_ON(bytes) \
}

#define WRITES(HANDLER, operation) \
    HANDLER(ZERO_PAGE_RAM, operation, STORE_IN_RAM(2, now->operand, value_to_store(&r, operation, 0))) \
    HANDLER(ABSOLUTE_RAM,  operation, STORE_IN_RAM(3, now->operand, value_to_store(&r, operation, 0))) \
    HANDLER(ZERO_PAGE_TIA, operation, STORE_IN_TIA(operation, 2, log_note_change(log, reg, used))) \
    HANDLER(DELAYED_TIA,   operation, STORE_IN_TIA(operation, 2, log_note_copied(log, reg, used))) \
    HANDLER(STROBE_TIA,    operation, STORE_IN_TIA(operation, 2, true)) \
    HANDLER(ABSOLUTE_TIA,  operation, STORE_IN_TIA(operation, 3, log_note(log, reg, used))) \
    HANDLER(CLEAR_MOTIONS, operation, STORE_IN_TIA(operation, 2, log_note_clearing(log))) \
    HANDLER(WAIT_FOR_LINE, operation, \
        LEAVE_UNLESS(count < log_until) \
        count += COST(3); \
        count += (Count)(next_line_start(cycle_of(count)) - cycle_of(count)) * ONE_CYCLE; \
        GO_ON(2))

#define CHANGES(HANDLER, operation) \
    HANDLER(ZERO_PAGE_RAM, operation, { \
        unsigned address = now->operand; \
        STORE_IN_RAM(2, address, changed_value(&r, operation, ram[address])) \
    }) \
    HANDLER(ZERO_PAGE_PLUS_X, operation, { \
        unsigned address = (uint8_t)(now->operand + r.x); \
        LEAVE_UNLESS(address >= RAM_START) \
        STORE_IN_RAM(2, address, changed_value(&r, operation, ram[address])) \
    })

// The rest.

#define BRANCH(HANDLER, operation) \
    HANDLER(TARGET, operation, \
        if (branch_is_taken(&r, operation)) { \
            count += now->cost; \
            now = (const Decoded *)((const char *)now + now->jump); \
            LEAVE_UNLESS(!(count & AT_LIMIT)) \
            goto next; \
        } \
        count += COST(2); \
        GO_ON(2))

#define WORK_ON_REGISTERS(operation) \
    work_on_registers(&r, operation); \
    count += COST(2); \
    GO_ON(1)

#define ON_REGISTERS(HANDLER, operation) HANDLER(NO_OPERAND, operation, WORK_ON_REGISTERS(operation))

#define COUNTDOWN(HANDLER, operation, counter) \
    HANDLER(COUNTDOWN_LOOP, operation, \
        LEAVE_UNLESS(!(count & AT_LIMIT)) \
        if (counter >= now->least && counter <= now->most) { \
            count += (Count)now->cost * (counter - now->least + 1); \
            counter = now->least - 1; \
        } \
        WORK_ON_REGISTERS(operation))

#define PUSH(HANDLER, operation, value) \
    HANDLER(NO_OPERAND, operation, \
        WRITE_ANYWHERE(processor->sp, value) \
        processor->sp--; \
        GO_ON(1))

#define EACH_OF_4(KIND, HANDLER, a, b, c, d) \
    KIND(HANDLER, a) KIND(HANDLER, b) KIND(HANDLER, c) KIND(HANDLER, d)

#define EVERY_HANDLER(HANDLER) \
    EACH_OF_4(READS, HANDLER, LDA, LDX, LDY, BIT) \
    EACH_OF_4(READS, HANDLER, ADC, SBC, AND, ORA) \
    EACH_OF_4(READS, HANDLER, EOR, CMP, CPX, CPY) \
    EACH_OF_4(READS_OF_CHIPS, HANDLER, LDA, LDX, LDY, BIT) \
    HANDLER(POINTER_AT_X, LDA, { \
        unsigned pointer = (uint8_t)(now->operand + r.x); \
        LEAVE_UNLESS(pointer >= RAM_START && pointer < 0xFF) \
        USE_ANYWHERE(LDA, 2, word_at(ram, pointer), 0) \
    }) \
    HANDLER(ZERO_PAGE_PLUS_Y, LDX, USE_ZERO_PAGE(LDX, r.y)) \
    \
    WRITES(HANDLER, STA) WRITES(HANDLER, STX) WRITES(HANDLER, STY) \
    HANDLER(ZERO_PAGE_PLUS_X, STA, STORE_ANYWHERE(STA, 2, (uint8_t)(now->operand + r.x))) \
    HANDLER(ZERO_PAGE_PLUS_X, STY, STORE_ANYWHERE(STY, 2, (uint8_t)(now->operand + r.x))) \
    HANDLER(ZERO_PAGE_PLUS_Y, STX, STORE_ANYWHERE(STX, 2, (uint8_t)(now->operand + r.y))) \
    HANDLER(ABSOLUTE_PLUS_X,  STA, STORE_ANYWHERE(STA, 3, now->operand + r.x)) \
    HANDLER(ABSOLUTE_PLUS_Y,  STA, STORE_ANYWHERE(STA, 3, now->operand + r.y)) \
    HANDLER(POINTER_PLUS_Y,   STA, STORE_ANYWHERE(STA, 2, word_at(ram, now->operand) + r.y)) \
    \
    EACH_OF_4(CHANGES, HANDLER, ASL, LSR, ROL, ROR) \
    CHANGES(HANDLER, INC) CHANGES(HANDLER, DEC) \
    \
    EACH_OF_4(BRANCH, HANDLER, BPL, BMI, BVC, BVS) \
    EACH_OF_4(BRANCH, HANDLER, BCC, BCS, BNE, BEQ) \
    EACH_OF_4(ON_REGISTERS, HANDLER, ASL, LSR, ROL, ROR) \
    EACH_OF_4(ON_REGISTERS, HANDLER, TAX, TAY, TXA, TYA) \
    EACH_OF_4(ON_REGISTERS, HANDLER, INX, INY, DEX, DEY) \
    EACH_OF_4(ON_REGISTERS, HANDLER, CLC, SEC, CLD, SED) \
    EACH_OF_4(ON_REGISTERS, HANDLER, TSX, TXS, CLV, NOP) \
    \
    COUNTDOWN(HANDLER, DEX, r.x) COUNTDOWN(HANDLER, DEY, r.y) \
    HANDLER(DIVISION_LOOP, SBC, \
        LEAVE_UNLESS(!(count & AT_LIMIT)) \
        if (r.carry && !processor->decimal) { \
            count += (Count)now->cost * (r.a / POSITIONING_STEP); \
            r.a %= POSITIONING_STEP; \
        } \
        use_value(&r, SBC, POSITIONING_STEP); \
        count += COST(2); \
        GO_ON(2)) \
    \
    PUSH(HANDLER, PHA, (uint8_t)r.a) PUSH(HANDLER, PHP, flags_of(&r)) \
    HANDLER(NO_OPERAND, PLA, \
        LEAVE_UNLESS(processor->sp >= RAM_START && processor->sp < 0xFF) \
        USE(LDA, 1, ram[++processor->sp])) \
    HANDLER(POINTER_TO_TARGET, JMP, { \
        unsigned target = word_at(ram, now->operand); \
        LEAVE_UNLESS(is_plain_rom(window, target)) \
        count += COST(5); \
        JUMP_TO(target) \
    }) \
    HANDLER(TARGET, JMP, { \
        unsigned target = now->operand; \
        count += COST(3); \
        JUMP_TO(target) \
    }) \
    HANDLER(TARGET, JSR, { \
        unsigned sp = processor->sp; \
        unsigned target = now->operand; \
        unsigned last_byte = address_of(now, window, processor) + 2; \
        LEAVE_UNLESS(sp > RAM_START) \
        ram[sp] = (uint8_t)(last_byte >> 8); \
        ram[sp - 1] = (uint8_t)last_byte; \
        processor->sp = (uint8_t)(sp - 2); \
        count += COST(6); \
        JUMP_TO(target) \
    }) \
    HANDLER(NO_OPERAND, RTS, { \
        unsigned sp = processor->sp; \
        LEAVE_UNLESS(sp >= RAM_START && sp < 0xFE) \
        unsigned target = word_at(ram, sp + 1) + 1; \
        LEAVE_UNLESS(is_plain_rom(window, target - 1) && is_plain_rom(window, target)) \
        processor->sp = (uint8_t)(sp + 2); \
        count += COST(6); \
        JUMP_TO(target) \
    })

#define LIST_HANDLER(access, operation, ...) [access][operation] = &&access##_##operation,
#define DEFINE_HANDLER(access, operation, ...) access##_##operation: { \
    __label__ next; \
    __VA_ARGS__ \
next: \
    TRY_USUAL_SUCCESSORS(operation) \
    goto *now->handler; \
}

// clang-format on

// While this runs, only the bits of `pc` above the window are kept up to date.
INLINE unsigned address_of(const Decoded *now, const DecodedWindow *window,
                           const Processor *processor) {
    return (processor->pc & -WINDOW_BYTES) | (unsigned)(now - window->instructions);
}

// With no bus, this only returns the handlers' addresses, which no other function can name.
NOT_INLINED static const Handlers *run(Bus *bus, const DecodedWindow *window) {
    static const Handlers HANDLERS = {[LEFT_TO_PLAIN][0] = &&leave, EVERY_HANDLER(LIST_HANDLER)};
    if (!bus) {
        return &HANDLERS;
    }
    Machine *machine = bus->machine;
    Processor *processor = &machine->processor;
    uint8_t *ram = machine->ram;
    WriteLog *log = &bus->video.log;
    LoggedWrite *log_end = log->end;
    const Count log_until = (Count)bus->log_until * ONE_CYCLE;
    Registers r = load_registers(processor);
    Count count = (Count)machine->cycle * ONE_CYCLE + FIRST_COUNT + bus->instructions;
    const Decoded *now = &window->instructions[processor->pc % WINDOW_BYTES];
    goto * now->handler;

    EVERY_HANDLER(DEFINE_HANDLER)

leave:
    processor->pc = (uint16_t)address_of(now, window, processor);
    store_registers(&r);
    machine->cycle = cycle_of(count);
    bus->instructions = (uint32_t)(count % ONE_CYCLE) - FIRST_COUNT;
    log->end = log_end;
    return NULL;
}

const Handlers *decoded_handlers(void) {
    return run(NULL, NULL);
}

void run_decoded(Bus *bus) {
    run(bus, bus->window);
}
