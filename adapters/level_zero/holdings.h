/* The allocations and images that we have made on a device. The driver promises more memory than there is,
 * and fails only when work needs it, which is too late to make room. So they are counted here. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_HOLDINGS_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_HOLDINGS_H

#include "base/support.h"

#include <pthread.h>

typedef struct holdings {
    struct holdings *whole; /* for a sub-device, those of its parent, where they count too */
    pthread_mutex_t lock;   /* guards the rest */
    uint64_t room;          /* in bytes */
    void *handles;          /* a tree of search.h's */
} holdings;

/* MQY_ERROR_OUT_OF_MEMORY, without words, if it does not fit. It is then still to be removed. */
mqy_result holdings_add(holdings *self, void *handle, uint64_t size);
/* Accepts a handle that is not ours. */
void holdings_remove(holdings *self, void *handle);
bool holdings_have(holdings *self, void *handle);

#endif
