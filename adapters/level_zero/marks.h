/* Pooled native events. A mark is signalled once, by one command, and is reset for reuse when its last
 * reference goes. So whoever holds the last one knows that it, and every wait for it, has completed. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_MARKS_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_MARKS_H

#include "base/support.h"
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct mark {
    atomic_uint references;
    ze_event_handle_t event;
    uint64_t *ticks;                     /* host memory of the driver's, for a timestamp */
    atomic_uint_least64_t pending_since; /* by the host's clock: when it was first found so; or 0 */
    bool is_fragile;                     /* see streams.h */
    struct engine_list *worn_list;       /* to be destroyed once it has passed, or NULL */
    struct mark_batch *batch;
    struct mark_pool *pool;
    struct mark *next; /* on its stream, or among the free ones */
} mark;

typedef struct mark_pool {
    ze_context_handle_t context;
    pthread_mutex_t lock; /* guards the rest */
    struct mark_batch *newest_batch;
    mark *free_marks;
} mark_pool;

void marks_init(mark_pool *pool, ze_context_handle_t context);
void marks_destroy(mark_pool *pool);

/* With one reference. */
mqy_result mark_take(mark_pool *pool, mark **taken);
/* Accepts NULL. */
void mark_release(mark *self);
/* For the last reference to one that must not be reset: it gets a new event. */
void mark_renew(mark *self);

#endif
