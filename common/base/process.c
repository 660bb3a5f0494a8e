#include "base/process.h"

#include "base/machine.h"
#include "base/signal_mask.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define EAGER_NS UINT64_C(50000)
#define LONGEST_PAUSE_NS UINT64_C(1000000)
/* A thread stuck in a driver or on a dead file system must not stop the process from ending. */
#define EXIT_PATIENCE_NS UINT64_C(2000000000)
/* Nor must a kernel that never ends. */
#define DUTY_PATIENCE_NS UINT64_C(10000000000)

typedef struct thread_start {
    const char *name;
    void (*run)(void *);
    void *argument;
} thread_start;

typedef struct abandoned {
    void *memory;
    struct abandoned *next;
} abandoned;

static _Atomic(abandoned *) last_abandoned;
static atomic_bool forked;
static _Atomic(exit_duty *) duties;
static atomic_bool exit_has_begun, exiting;
static atomic_uint driver_calls; /* by our own threads */
static _Thread_local bool is_our_thread;
static _Thread_local unsigned teardowns; /* that exit is waiting for on this thread */

static void note_fork(void)
{
    forked = true;
}

void process_add_exit_duty(exit_duty *duty)
{
    if (atomic_exchange(&duty->is_added, true))
        return;
    duty->next = duties;
    while (!atomic_compare_exchange_weak(&duties, &duty->next, duty))
        continue;
}

bool process_exit_has_begun(void)
{
    return exit_has_begun;
}

static void do_duty(const exit_duty *duty)
{
    backoff wait = {0};
    uint64_t stalled_since_ns = 0;
    for (exit_progress progress; (progress = duty->step()) != EXIT_DONE;) {
        uint64_t waited_ns = backoff_pause(&wait);
        if (progress == EXIT_WORKING)
            stalled_since_ns = waited_ns;
        else if (waited_ns - stalled_since_ns > DUTY_PATIENCE_NS)
            return;
    }
}

static void leave_drivers(void)
{
    exit_has_begun = true;
    for (const exit_duty *duty = duties; duty && !forked && !exiting; duty = duty->next)
        do_duty(duty);
    exiting = true;
    backoff wait = {0};
    while (!forked && driver_calls > 0 && backoff_pause(&wait) < EXIT_PATIENCE_NS)
        continue;
}

void process_watch_fork(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

void process_watch_exit(void)
{
    atexit(leave_drivers);
}

bool process_is_forked(void)
{
    return forked;
}

bool process_is_usable(void)
{
    return !forked && (!exiting || teardowns > 0);
}

mqy_result process_check(void)
{
    if (forked)
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    "Memquay cannot be used in a child forked after its first use; exec, or fork earlier");
    if (exiting && teardowns == 0)
        return FAIL(MQY_ERROR_DEVICE_LOST, "the process is exiting, and its devices are closed to new work");
    return MQY_OK;
}

void process_abandon(void *memory)
{
    abandoned *entry = forked ? NULL : malloc(sizeof *entry);
    if (!entry)
        return;
    entry->memory = memory;
    entry->next = atomic_exchange(&last_abandoned, entry);
}

bool process_lets_caller_pass(void)
{
    return !forked && !exiting && !is_our_thread;
}

bool process_enter_driver(void)
{
    if (is_our_thread)
        driver_calls++;
    if (process_is_usable())
        return true;
    process_leave_driver(MQY_OK);
    return false;
}

mqy_result process_leave_driver(mqy_result result)
{
    if (is_our_thread)
        driver_calls--;
    return result;
}

bool process_begin_teardown(void)
{
    bool may_begin = process_enter_driver();
    teardowns += may_begin && is_our_thread;
    return may_begin;
}

void process_end_teardown(void)
{
    teardowns -= is_our_thread;
    process_leave_driver(MQY_OK);
}

static void *thread_main(void *argument)
{
    thread_start start = *(thread_start *)argument;
    free(argument);
    is_our_thread = true;
    pthread_setname_np(pthread_self(), start.name);
    /* The thread that started this one may be pinned to a single core. */
    cpu_set_t cpus;
    if (machine_process_cpus(&cpus))
        sched_setaffinity(0, sizeof cpus, &cpus);
    start.run(start.argument);
    return NULL;
}

mqy_result process_start_thread(const char *name, void (*run)(void *), void *argument)
{
    thread_start *start = malloc(sizeof *start);
    if (!start)
        return FAIL_NO_MEMORY("a thread");
    *start = (thread_start){name, run, argument};

    pthread_t thread;
    int error = thread_create_masked(&thread, thread_main, start);
    if (error != 0) {
        free(start);
        errno = error;
        fail_errno(name, "start the thread");
        return MQY_ERROR_OUT_OF_MEMORY;
    }
    pthread_detach(thread);
    return MQY_OK;
}

uint64_t process_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t backoff_elapsed(backoff *wait)
{
    uint64_t now_ns = process_now_ns();
    if (wait->start_ns == 0)
        wait->start_ns = now_ns;
    return now_ns - wait->start_ns;
}

uint64_t backoff_length(uint64_t waited_ns)
{
    return min_u64(waited_ns / 8, LONGEST_PAUSE_NS);
}

uint64_t backoff_pause(backoff *wait)
{
    uint64_t waited = backoff_elapsed(wait);
    if (waited < max_u64(EAGER_NS, wait->eager_ns)) {
        sched_yield();
    } else {
        struct timespec pause = {.tv_nsec = (long)backoff_length(waited)};
        nanosleep(&pause, NULL);
    }
    return waited;
}
