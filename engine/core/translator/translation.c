#include "translation.h"
#include "translator.h"

// Only the AVX2 build translates, so that the tests of the portable build cover the decoded
// processor. Other systems have rules of their own for generated code, and have not been tried.
#if defined(__x86_64__) && defined(__AVX2__) && defined(__linux__)
#include <sys/mman.h>

Translation *translate_window(const DecodedWindow *window) {
    Translation *translation = mmap(NULL, MOST_TRANSLATION_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (translation == MAP_FAILED) {
        return NULL;
    }
    if (!write_translation(translation, window) ||
        mprotect(translation, MOST_TRANSLATION_BYTES, PROT_READ | PROT_EXEC) != 0) {
        free_translation(translation);
        return NULL;
    }
    return translation;
}

void free_translation(Translation *translation) {
    if (translation) {
        munmap(translation, MOST_TRANSLATION_BYTES);
    }
}

#else

Translation *translate_window(const DecodedWindow *window) {
    (void)window;
    return NULL;
}

void free_translation(Translation *translation) {
    (void)translation;
}

#endif

// Clang's check of function types would look for a signature in front of the generated code.
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
void run_translated(Bus *bus) {
    enum {
        SHORTEST_INSTRUCTION_CYCLES = 2
    };
    const Translation *translation = bus->window->translation;
    Machine *machine = bus->machine;
    Processor *processor = &machine->processor;
    uint32_t first_cycle = machine->cycle;
    unsigned offset = processor->pc % WINDOW_BYTES;

    machine->cycle += translation->prepaid[offset];
    Entry *enter = (Entry *)(uintptr_t)translation->code;
    offset = enter(machine, &bus->video.log, translation, bus->log_until - LONGEST_OVERRUN,
                   translation->code + translation->starts[offset]);
    machine->cycle -= translation->prepaid[offset];

    processor->pc = (uint16_t)((processor->pc & -WINDOW_BYTES) | offset);
    bus->instructions += (machine->cycle - first_cycle) / SHORTEST_INSTRUCTION_CYCLES;
}
