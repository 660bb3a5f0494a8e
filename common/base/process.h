/* The life of the process: fork, exit, and the threads that we start in it. */
#ifndef MEMQUAY_BASE_PROCESS_H
#define MEMQUAY_BASE_PROCESS_H

#include "base/support.h"

#include <stdatomic.h>

/* Call before taking any lock or starting any driver. */
void process_watch_fork(void);
/* Call after the drivers have started, so that our exit hook runs before theirs. */
void process_watch_exit(void);

typedef enum exit_progress {
    EXIT_DONE,
    EXIT_WAITING, /* for something that may never come */
    EXIT_WORKING
} exit_progress;

/* What must be done before exit closes the devices. Its step is called until it is done, or has waited long.
 */
typedef struct exit_duty {
    exit_progress (*step)(void);
    atomic_bool is_added;
    struct exit_duty *next;
} exit_duty;

/* It may be called again with the same one. */
void process_add_exit_duty(exit_duty *duty);
/* True from before the duties on. */
bool process_exit_has_begun(void);

bool process_is_forked(void);
/* False in a forked child, and once exit has closed the devices. */
bool process_is_usable(void);
/* The same as a result. Every public call starts with it, before any lock. */
mqy_result process_check(void);

/* For memory that cannot be freed once the process is unusable. Keeps it from leak checkers' reports. */
void process_abandon(void *memory);

/* These bracket each call into an adapter. Exit waits for our threads to leave, and lets none enter. */
bool process_enter_driver(void);
mqy_result process_leave_driver(mqy_result result);
/* Whether this thread can do without the two: it is the caller's, and the process is usable. */
bool process_lets_caller_pass(void);
#define PROCESS_GUARD(call)                                  \
    (process_lets_caller_pass() ? (call)                     \
     : process_enter_driver()   ? process_leave_driver(call) \
                                : process_check())
/* These bracket the freeing of objects. Exit lets it finish, since half of it would leak the rest. */
bool process_begin_teardown(void);
void process_end_teardown(void);

/* Starts a detached thread that takes no signals but its own faults, and may run on all of the process's
 * CPUs. */
mqy_result process_start_thread(const char *name, void (*run)(void *), void *argument);

/* By the monotonic clock. */
uint64_t process_now_ns(void);

/* Polling that starts eagerly and costs almost nothing once a wait has grown long. Start it zeroed. */
typedef struct backoff {
    uint64_t start_ns;
    uint64_t eager_ns; /* how long it goes without sleeping, if that is more than usual */
} backoff;

/* Both return how long the wait has lasted, in nanoseconds. */
uint64_t backoff_elapsed(backoff *wait);
uint64_t backoff_pause(backoff *wait);
/* How long a wait of that age sleeps, once it does. */
uint64_t backoff_length(uint64_t waited_ns);

#endif
