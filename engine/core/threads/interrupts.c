// Puts Ctrl-C off while Python is in the middle of a step, which cannot be left half done.
//
// Only the main thread calls these. Python's own `signal.signal` would cost a tenth of a CartPole
// step. A second Ctrl-C, over a second after the first, is not put off, so a hung step can be
// ended.

#include "compiler.h"

#include <signal.h>
#include <time.h>

EXPORTED volatile sig_atomic_t tw_interrupt_is_waiting;

static struct sigaction usual;
static intptr_t holder; // calls may nest, and only the outermost counts
static volatile time_t first_press;

static void note_interrupt(int number) {
    if (!tw_interrupt_is_waiting) {
        tw_interrupt_is_waiting = true;
        first_press = time(NULL);
    } else if (time(NULL) - first_press > 1) {
        tw_interrupt_is_waiting = false;
        sigaction(number, &usual, NULL);
        raise(number);
    }
}

EXPORTED void tw_hold_interrupts(intptr_t caller) {
    if (!holder) {
        holder = caller;
        sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, &usual);
    }
}

EXPORTED void tw_release_interrupts(intptr_t caller) {
    if (holder != caller) {
        return;
    }
    holder = 0;
    struct sigaction replaced;
    sigaction(SIGINT, &usual, &replaced);
    if (replaced.sa_handler != note_interrupt) { // an environment has set a handler of its own
        sigaction(SIGINT, &replaced, NULL);
    }
    if (tw_interrupt_is_waiting) {
        tw_interrupt_is_waiting = false;
        raise(SIGINT);
    }
}
