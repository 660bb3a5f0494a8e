/* Bytes that only the host reaches, through calls: a file, a source, or a file of the cache folder. A
 * store holds no context, so a command on one of the context's own queues may keep it. */
#ifndef MEMQUAY_TRANSFER_STORE_H
#define MEMQUAY_TRANSFER_STORE_H

#include "base/object.h"

typedef struct store {
    object object;
    /* Many threads may call these at once, unless one writes the bytes that another uses. */
    mqy_result (*read)(struct store *self, uint64_t offset, uint64_t size, void *to);
    mqy_result (*write)(struct store *self, uint64_t offset, uint64_t size, const void *from); /* or NULL */
} store;

#endif
