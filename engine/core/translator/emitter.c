#include "emitter.h"

void leave(const Emitter *emitter, Assembler *code) {
    x86_load(code, BITS_32, RAX, constant(emitter->offset));
    x86_jump(code, emitter->leave);
}

void go_rare_if(const Emitter *emitter, Condition condition) {
    x86_jump_if(emitter->usual, condition, emitter->rare->position);
}

void leave_if(const Emitter *emitter, Condition condition) {
    go_rare_if(emitter, condition);
    leave(emitter, emitter->rare);
}

void leave_at_limit(const Emitter *emitter) {
    x86_arithmetic(emitter->usual, X86_CMP, BITS_32, in(CYCLE), in(CYCLE_LIMIT));
    leave_if(emitter, IF_NOT_BELOW);
}

void add_cycles(Assembler *code, int cycles) {
    if (cycles) {
        x86_arithmetic(code, X86_ADD, BITS_32, in(CYCLE), constant(cycles));
    }
}

int prepaid_after(const Emitter *emitter) {
    return emitter->translation->prepaid[emitter->instruction.next];
}

void load_end_cycle(const Emitter *emitter, Assembler *code, HostRegister to) {
    x86_load_address(code, BITS_32, to, at(CYCLE, -prepaid_after(emitter)));
}

void call_or_leave(const Emitter *emitter, Assembler *code, uint32_t routine) {
    x86_call(code, routine);
    x86_arithmetic(code, X86_CMP, BITS_32, in(RAX), constant(0));
    if (code == emitter->usual) {
        leave_if(emitter, IF_NEGATIVE);
    } else {
        uint32_t skip = x86_begin_skip(code, IF_NOT_NEGATIVE);
        leave(emitter, code);
        x86_end_skip(code, skip);
    }
}

void leave_unless_within(const Emitter *emitter, HostRegister reg, int least, int most) {
    x86_load_address(emitter->usual, BITS_32, RAX, at(reg, -least));
    x86_arithmetic(emitter->usual, X86_CMP, BITS_32, in(RAX), constant(most - least));
    leave_if(emitter, IF_ABOVE);
}
