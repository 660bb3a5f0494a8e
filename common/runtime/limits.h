/* The limits of a context's tiers and pools, from its descriptor, the settings and the machine. */
#ifndef MEMQUAY_RUNTIME_LIMITS_H
#define MEMQUAY_RUNTIME_LIMITS_H

#include "residency/space.h"

#include <memquay/context.h>

typedef struct context_limits {
    pool_limits pools[MOST_PLACES];
    uint64_t shared_by_host_tiers;
} context_limits;

/* They start zeroed. A setting that the descriptor overrides is not read, so a mistake in it does no harm. */
mqy_result limits_read(const mqy_context_desc *desc, context_limits *limits);

typedef struct changing_limits {
    latch lock;
    uint64_t given_pinned; /* or 0: its default follows the system limit */
} changing_limits;

/* As mqy_context_set_limit. */
mqy_result limits_change(changing_limits *self, memory_space *space, tier *changed, uint64_t given);

#endif
