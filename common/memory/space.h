/* What the buffers of one context share: its devices, their pools, and the counters. */
#ifndef MEMQUAY_MEMORY_SPACE_H
#define MEMQUAY_MEMORY_SPACE_H

#include "pool/pool.h"

enum {
    MOST_DEVICES = 32
};

typedef struct memory_space {
    object object; /* the context's own: the owner of its queues and files */
    unsigned device_count;
    pool *pools; /* one a device, in the context's order */
    atomic_uint_least64_t next_serial;
    atomic_uint_least64_t migrated_bytes;
    atomic_uint_least64_t device_bytes, peak_device_bytes;
    atomic_uint_least64_t copy_commands, compute_commands;
} memory_space;

#endif
