/* With Linux's i915, every submission of every thread lists all resident pages, and Intel's driver goes
 * through that list once more when the kernel has taken it. A page that is evicted and freed just then is
 * used after its free. But the driver holds its engine's lock throughout. So once a later command has been
 * appended on each engine, no submission knows the page any more. Nothing waits for those commands to run. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_SWEEPER_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_SWEEPER_H

#include "lists.h"

#include <memquay/adapter.h>

#include <stdatomic.h>

typedef struct sweeper {
    atomic_bool is_due;
    pthread_mutex_t lock;        /* is held through a sweep */
    void *streams[MOST_ENGINES]; /* one for each, so that no engine waits for another */
} sweeper;

void sweeper_note_eviction(sweeper *self);
/* After this, the pages that were evicted before may be freed. */
void sweeper_outlast_submissions(sweeper *self, mqy_port *port);
void sweeper_destroy(sweeper *self, mqy_port *port);

#endif
