/* Which engine does a transfer. */
#ifndef MEMQUAY_QUEUE_ENGINE_H
#define MEMQUAY_QUEUE_ENGINE_H

#include "base/support.h"

#include <memquay/adapter.h>

/* The settings, as one queue's descriptor has overridden them. */
typedef struct engine_policy {
    mqy_engine_kind host_copies; /* MQY_ENGINE_DEFAULT: whichever suits the device and the shape */
    mqy_engine_kind device_copies, fills;
    uint32_t compute_index;
    uint64_t copy_engines; /* a bit for each that may be used */
} engine_policy;

typedef enum engine_operation {
    OPERATION_COPY,
    OPERATION_FILL,
    OPERATION_CONVERT
} engine_operation;

/* One end of a copy is the device's own memory. This is the other. */
typedef enum far_end {
    FAR_END_DEVICE,
    FAR_END_PEER,
    FAR_END_PINNED, /* shared memory too */
    FAR_END_PAGEABLE
} far_end;

typedef struct engine_task {
    engine_operation operation;
    far_end far_end;
    mqy_extent extent; /* height 1 is linear */
    uint64_t pattern_size;
    uint64_t alignment_bits; /* all of its addresses, pitches and widths, joined by OR */
    bool has_ragged_slices;  /* a slice pitch is no multiple of its row pitch */
    bool is_list;            /* of small blocks, which a kernel can read */
    bool is_integrated;
    bool has_image;
} engine_task;

typedef struct engine_choice {
    mqy_engine engine;
    const char *reason;
} engine_choice;

/* A pure function. rotation counts the queue's commands on copy engines so far. */
engine_choice engine_choose(const engine_task *task, const mqy_engines *engines, const engine_policy *policy,
                            unsigned rotation);

/* rotation counts the device's queues so far. */
mqy_result engine_policy_create(const mqy_queue_desc *desc, const mqy_engines *engines, unsigned rotation,
                                engine_policy *policy);

/* Those of the mask's engines that are among the first count. */
static inline uint64_t engines_among(uint64_t mask, uint32_t count)
{
    return count >= 64 ? mask : mask & ((UINT64_C(1) << count) - 1);
}

/* The index of the engine that a rotation has come to. The mask is not empty. */
static inline uint32_t engine_in_rotation(uint64_t mask, unsigned rotation)
{
    bool has_several = (mask & (mask - 1)) != 0;
    for (unsigned skipped = has_several ? rotation % (unsigned)__builtin_popcountll(mask) : 0; skipped > 0;
         skipped--)
        mask &= mask - 1;
    return (uint32_t)__builtin_ctzll(mask);
}

#endif
