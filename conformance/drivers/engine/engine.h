/* What every part of a software driver shares: the lock, violations and chance. */
#ifndef MEMQUAY_DRIVERS_ENGINE_ENGINE_H
#define MEMQUAY_DRIVERS_ENGINE_ENGINE_H

#include "base/support.h"

#include <pthread.h>

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
#define FOREVER UINT64_MAX

/* One lock guards the engine and the driver on it. A function needs it unless it says otherwise. */
void engine_lock(void);
void engine_unlock(void);

void engine_unlock_at_scope_end(const bool *unused);
#define LOCK_ENGINE_UNTIL_RETURN() \
    __attribute__((cleanup(engine_unlock_at_scope_end), unused)) const bool is_locked = (engine_lock(), true)

/* Gives up the lock until the condition is signalled or engine_now() reaches the deadline. */
void engine_sleep(pthread_cond_t *condition, uint64_t deadline);

/* A number below the limit, from the sequence that MEMQUAY_DRIVER_SEED chooses. */
uint64_t engine_random(uint64_t limit);

/* The rest needs no lock. */

/* Monotonic nanoseconds. */
uint64_t engine_now(void);

/* Names the rule that the program broke, and aborts. */
_Noreturn void violation(const char *rule, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For failures of the driver itself. Reports errno, and aborts. */
_Noreturn void engine_give_up(const char *action);

/* Zeroed memory for the driver's own objects. Never NULL. */
void *engine_new(size_t size) __attribute__((returns_nonnull));
void *engine_resize(void *array, size_t size) __attribute__((returns_nonnull));

/* Device N is on this bus plus N. No machine has the domain, so no real device's NUMA node is taken for it.
 */
enum {
    PCI_DOMAIN = 0xfffe,
    FIRST_PCI_BUS = 0x3b
};

#endif
