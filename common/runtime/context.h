/* Contexts. */
#ifndef MEMQUAY_RUNTIME_CONTEXT_H
#define MEMQUAY_RUNTIME_CONTEXT_H

#include "base/reaper.h"
#include "objects/registry.h"
#include "runtime/limits.h"

#include <memquay/context.h>
#include <memquay/paging.h>

struct mqy_context {
    memory_space space;
    mqy_allocator allocator; /* zero without one */
    registry objects;
    changing_limits limits;
    reaper_job destruction; /* where its last release could not wait for its jobs */
    pool pools[];           /* by place, from PLACE_HOST on */
};

/* Starts every call that takes a context and a device. */
mqy_result context_find_device(const char *what, const mqy_context *context, const mqy_device *device,
                               unsigned *position);

#endif
