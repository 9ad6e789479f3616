// What interrupts.c does, for Windows. There Ctrl-C arrives on a new thread, which calls the
// console's handlers, newest first, until one takes it. Python's is older than the one here.
#ifdef _WIN32

#include "compiler.h"

#include <signal.h>
#include <time.h>
#include <windows.h>

EXPORTED volatile sig_atomic_t tw_interrupt_is_waiting;

static SRWLOCK lock = SRWLOCK_INIT; // guards the flag above, and these two
static intptr_t holder;             // calls may nest, and only the outermost counts
static time_t first_press;

static BOOL WINAPI note_interrupt(DWORD event) {
    AcquireSRWLockExclusive(&lock);
    bool is_put_off = event == CTRL_C_EVENT && holder;
    if (is_put_off && !tw_interrupt_is_waiting) {
        tw_interrupt_is_waiting = true;
        first_press = time(NULL);
    } else if (is_put_off && time(NULL) - first_press > 1) {
        tw_interrupt_is_waiting = is_put_off = false;
    }
    ReleaseSRWLockExclusive(&lock);
    return is_put_off;
}

EXPORTED void tw_hold_interrupts(intptr_t caller) {
    static bool is_installed;
    is_installed = is_installed || SetConsoleCtrlHandler(note_interrupt, TRUE);
    AcquireSRWLockExclusive(&lock);
    holder = holder ? holder : caller;
    ReleaseSRWLockExclusive(&lock);
}

EXPORTED void tw_release_interrupts(intptr_t caller) {
    AcquireSRWLockExclusive(&lock);
    bool was_waiting = false;
    if (holder == caller) {
        holder = 0;
        was_waiting = tw_interrupt_is_waiting;
        tw_interrupt_is_waiting = false;
    }
    ReleaseSRWLockExclusive(&lock);
    if (was_waiting) {
        raise(SIGINT);
    }
}

#endif
