#include "pool.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>

enum {
    STACK_BYTES = 512 * 1024
};

// The lock guards all of this, each team's `working`, and each job's `threads` and `next`.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_cond_t thread_left_job = PTHREAD_COND_INITIALIZER;
static Job *queue; // every job that is not done, oldest first
static int pool_size;
static int threads_in_jobs;
static atomic_bool is_forking; // threads then leave their jobs between two tasks

static bool has_tasks_left(const Job *job) {
    return atomic_load(&job->taken) < job->tasks;
}

static bool is_done(const Job *job) {
    return !has_tasks_left(job) && job->threads == 0;
}

static int places_for_pool(const Job *job) {
    return job->team->limit - !job->in_background;
}

static bool has_free_place(const Job *job) {
    return job->team->working < places_for_pool(job);
}

static void remove_from_queue(const Job *job) {
    Job **link = &queue;
    while (*link != job) {
        link = &(*link)->next;
    }
    *link = job->next;
}

// The caller takes tasks from the front and the pool from the back. A console then tends to meet
// the same core at each step, whose cache still holds it.
static void run_tasks(Job *job, int most, bool is_caller) {
    while (most-- > 0 && !is_forking && atomic_fetch_add(&job->taken, 1) < job->tasks) {
        int task = is_caller ? atomic_fetch_add(&job->taken_by_caller, 1)
                             : job->tasks - 1 - atomic_fetch_add(&job->taken_by_pool, 1);
        job->run(job, task);
    }
}

// Call it with the lock held, which it releases while the tasks run.
static void work_on(Job *job, int most_tasks, bool is_caller) {
    bool takes_place = !is_caller || job->in_background;
    job->team->working += takes_place;
    job->threads++;
    threads_in_jobs++;
    pthread_mutex_unlock(&lock);
    run_tasks(job, most_tasks, is_caller);
    pthread_mutex_lock(&lock);
    job->team->working -= takes_place;
    job->threads--;
    threads_in_jobs--;
    if (is_done(job)) {
        remove_from_queue(job);
    }
    if (is_done(job) || is_forking) {
        pthread_cond_broadcast(&thread_left_job);
    }
    if (is_caller && takes_place && queue) {
        pthread_cond_signal(&work_arrived); // a pool thread may have been waiting for this place
    }
}

static void *serve(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        Job *job = is_forking ? NULL : queue;
        while (job && !(has_tasks_left(job) && has_free_place(job))) {
            job = job->next;
        }
        if (job) {
            work_on(job, INT_MAX, false);
        } else {
            pthread_cond_wait(&work_arrived, &lock);
        }
    }
    return unused;
}

// A child gets a copy of every console but none of the threads, so no task may be half done.
static void before_fork(void) {
    pthread_mutex_lock(&lock);
    is_forking = true;
    while (threads_in_jobs > 0) {
        pthread_cond_wait(&thread_left_job, &lock);
    }
}

static void after_fork_in_parent(void) {
    is_forking = false;
    pthread_cond_broadcast(&work_arrived);
    pthread_cond_broadcast(&thread_left_job);
    pthread_mutex_unlock(&lock);
}

// The child's callers finish the jobs in the queue themselves, and its next job starts a new pool.
static void after_fork_in_child(void) {
    is_forking = false;
    pool_size = 0;
    pthread_cond_init(&work_arrived, NULL);
    pthread_cond_init(&thread_left_job, NULL);
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// If the system refuses a thread, the caller does that thread's share.
static void grow_pool(int size) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    // New threads inherit this mask, which leaves every signal to Python's threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    while (pool_size < size && pthread_create(&thread, &attributes, serve, NULL) == 0) {
        pool_size++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

void define_job(void *memory, const Job *job, size_t size) {
    if (memory) {
        memcpy(memory, job, size);
        return;
    }
    for (int task = 0; task < job->tasks; task++) {
        job->run(job, task);
    }
}

void tw_start_job(Job *job, Team *team, bool in_background) {
    job->team = team;
    job->in_background = in_background;
    int wanted = smaller(job->tasks - !in_background, places_for_pool(job));
    pthread_mutex_lock(&lock);
    Job **end = &queue;
    while (*end) {
        end = &(*end)->next;
    }
    *end = job;
    // Other jobs of the team may be keeping threads busy, so those do not count as free.
    int needed = smaller(team->working + wanted, places_for_pool(job));
    if (pool_size < needed || (in_background && pool_size < team->limit)) {
        grow_pool(in_background ? team->limit : needed);
    }
    bool wakes_all = wanted >= pool_size;
    pthread_mutex_unlock(&lock);
    if (wakes_all) {
        pthread_cond_broadcast(&work_arrived);
    }
    for (int woken = 0; !wakes_all && woken < wanted; woken++) {
        pthread_cond_signal(&work_arrived);
    }
}

bool tw_work_on_job(Job *job, int most_tasks) {
    pthread_mutex_lock(&lock);
    bool has_worked = false;
    while (!is_done(job) && !(has_worked && has_tasks_left(job))) {
        if (!is_forking && has_tasks_left(job) && (!job->in_background || has_free_place(job))) {
            work_on(job, most_tasks, true);
            has_worked = true;
        } else {
            pthread_cond_wait(&thread_left_job, &lock);
        }
    }
    bool done = is_done(job);
    pthread_mutex_unlock(&lock);
    return done;
}

bool tw_job_is_done(const Job *job) {
    pthread_mutex_lock(&lock);
    bool done = is_done(job);
    pthread_mutex_unlock(&lock);
    return done;
}
