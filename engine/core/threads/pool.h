// The process's one pool of threads. `threads.py` in the engine is its only caller.
//
// A job is a number of tasks that share no memory, such as one run for each console. Pool threads
// take jobs oldest first, and the caller works on its own job while it waits for it. A thread with
// nothing to do sleeps at once, so an idle pool takes no time from a learner or another process.
#pragma once

#include "compiler.h"

#include <stdatomic.h>

// The threads of one batch, which may have several jobs under way.
typedef struct {
    int32_t limit;   // the most that may work for the batch at once
    int32_t working; // how many do now, apart from a caller whose place was reserved
} Team;

// The first field of a larger struct that holds the tasks' arguments. Python owns the memory.
typedef struct Job {
    void (*run)(const struct Job *job, int task);
    int tasks;

    // The pool fills in the rest.
    Team *team;
    bool in_background; // no place in the team is reserved for the caller
    int threads;        // how many are inside it now
    atomic_int taken, taken_by_caller, taken_by_pool;
    struct Job *next; // in the queue
} Job;

enum {
    JOB_BYTES = 256 // the memory that Python provides for a job and its arguments
};

// Copies a job of `size` bytes into `memory`, ready for `tw_start_job`. With no memory, runs all
// its tasks now on the calling thread.
void define_job(void *memory, const Job *job, size_t size);

// Wakes the threads that the job may use. In the background they do without the caller.
EXPORTED void tw_start_job(Job *job, Team *team, bool in_background);
// Runs at most that many of its tasks, and returns whether the job is done. If there is none to
// take, it waits for the threads that have them.
EXPORTED bool tw_work_on_job(Job *job, int most_tasks);
EXPORTED bool tw_job_is_done(const Job *job);
