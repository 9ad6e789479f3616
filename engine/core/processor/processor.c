#include "processor.h"
#include "operations.h"

enum {
    BREAK_VECTOR = 0xFFFE
};

INLINE unsigned fetch(Bus *bus) {
    return bus_read(bus, bus->machine->processor.pc++);
}

static unsigned fetch_word(Bus *bus) {
    unsigned low = fetch(bus);
    return low | fetch(bus) << 8;
}

static unsigned read_word(Bus *bus, unsigned low_address, unsigned high_address) {
    unsigned low = bus_read(bus, low_address);
    return low | (unsigned)bus_read(bus, high_address) << 8;
}

static void push(Bus *bus, unsigned value) {
    bus_write(bus, STACK_PAGE | bus->machine->processor.sp--, (uint8_t)value);
}

static void push_word(Bus *bus, unsigned word) {
    push(bus, word >> 8);
    push(bus, word);
}

static unsigned pull(Bus *bus) {
    return bus_read(bus, STACK_PAGE | ++bus->machine->processor.sp);
}

static uint16_t pull_word(Bus *bus) {
    unsigned low = pull(bus);
    return (uint16_t)(low | pull(bus) << 8);
}

static void touch_stack(Bus *bus) {
    bus_read(bus, STACK_PAGE | bus->machine->processor.sp);
}

static unsigned indexed(Bus *bus, Opcode opcode, unsigned base, unsigned index) {
    if (reads_memory(opcode.operation)) {
        bus->machine->cycle += ((base & 0xFF) + index) >> 8;
    }
    return (base + index) & 0xFFFF;
}

static unsigned operand_address(Bus *bus, const Registers *r, Opcode opcode) {
    unsigned pointer;
    switch (opcode.mode) {
    case IMMEDIATE:
        return r->rest->pc++;
    case ZERO_PAGE:
        return fetch(bus);
    case ZERO_PAGE_X:
        return (fetch(bus) + r->x) & 0xFF;
    case ZERO_PAGE_Y:
        return (fetch(bus) + r->y) & 0xFF;
    case ABSOLUTE:
        return fetch_word(bus);
    case ABSOLUTE_X:
        return indexed(bus, opcode, fetch_word(bus), r->x);
    case ABSOLUTE_Y:
        return indexed(bus, opcode, fetch_word(bus), r->y);
    // In ale-py, unlike the real chip, a pointer at $FF does not wrap to $00.
    case INDIRECT_X:
        pointer = (fetch(bus) + r->x) & 0xFF;
        return read_word(bus, pointer, pointer + 1);
    case INDIRECT_Y:
        pointer = fetch(bus);
        return indexed(bus, opcode, read_word(bus, pointer, pointer + 1), r->y);
    default: // INDIRECT, whose pointer stays within its page
        pointer = fetch_word(bus);
        return read_word(bus, pointer, (pointer & 0xFF00) | ((pointer + 1) & 0xFF));
    }
}

static void branch(Bus *bus, const Registers *r, Operation operation) {
    int offset = (int8_t)fetch(bus);
    if (branch_is_taken(r, operation)) {
        uint16_t target = (uint16_t)(r->rest->pc + offset);
        bus->machine->cycle += branch_cycles(r->rest->pc, target);
        r->rest->pc = target;
    }
}

static void call(Bus *bus, Processor *processor) {
    unsigned low = fetch(bus);
    touch_stack(bus);
    push_word(bus, processor->pc);
    processor->pc = (uint16_t)(low | fetch(bus) << 8);
}

static void run_implied(Bus *bus, Registers *r, Operation operation) {
    Processor *processor = r->rest;
    switch (operation) {
    case PHA:
        push(bus, r->a);
        break;
    case PHP:
        push(bus, flags_of(r));
        break;
    case PLA:
        touch_stack(bus);
        use_value(r, LDA, pull(bus));
        break;
    case PLP:
        touch_stack(bus);
        set_flags(r, pull(bus));
        break;
    case RTS:
        touch_stack(bus);
        processor->pc = pull_word(bus);
        fetch(bus);
        break;
    case RTI:
        touch_stack(bus);
        set_flags(r, pull(bus));
        processor->pc = pull_word(bus);
        break;
    case BRK:
        fetch(bus);
        push_word(bus, processor->pc);
        push(bus, flags_of(r));
        processor->interrupts_off = true;
        processor->pc = (uint16_t)read_word(bus, BREAK_VECTOR, BREAK_VECTOR + 1);
        break;
    case HLT:
        processor->halted = true;
        break;
    default:
        work_on_registers(r, operation);
        break;
    }
}

void processor_step(Bus *bus) {
    Processor *processor = &bus->machine->processor;
    Registers r = load_registers(processor);
    Opcode opcode = OPCODES[fetch(bus)];
    Operation operation = opcode.operation;
    bus->machine->cycle += opcode.cycles;
    bus->instructions++;

    if (opcode.mode == IMPLIED) {
        run_implied(bus, &r, operation);
    } else if (opcode.mode == RELATIVE) {
        branch(bus, &r, operation);
    } else if (operation == JSR) {
        call(bus, processor);
    } else {
        unsigned address = operand_address(bus, &r, opcode);
        if (reads_memory(operation)) {
            use_value(&r, operation, bus_read(bus, address));
        } else if (writes_memory(operation)) {
            bus_write(bus, address, value_to_store(&r, operation, address));
        } else if (changes_memory(operation)) {
            bus_write(bus, address, changed_value(&r, operation, bus_read(bus, address)));
        } else { // JMP
            processor->pc = (uint16_t)address;
        }
    }
    store_registers(&r);
}

bool processor_is_valid(const Processor *processor) {
    return (processor->carry | processor->overflow | processor->decimal |
            processor->interrupts_off) <= 1;
}
