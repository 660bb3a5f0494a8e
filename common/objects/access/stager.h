/* Stagers. One is a ring, which it replaces in order to grow. */
#ifndef MEMQUAY_OBJECTS_ACCESS_STAGER_H
#define MEMQUAY_OBJECTS_ACCESS_STAGER_H

#include "pool/ring.h"
#include "residency/space.h"

#include <memquay/stager.h>

struct mqy_stager {
    object object;
    memory_space *space; /* held by its ring */
    unsigned device;
    latch lock; /* guards the ring */
    ring *ring;
};

/* device is a position in the context. */
mqy_result stager_create(memory_space *space, unsigned device, uint64_t size, mqy_stager **created);
/* Waits or grows until there is room. The size is not zero. */
mqy_result stager_take(const char *what, mqy_stager *self, uint64_t size, ring_span **taken);

#endif
