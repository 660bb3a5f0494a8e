/* A root is a buffer or an image that is no part of another. Its lock guards its parts, each of which is
 * known only to its own room. */
#ifndef MEMQUAY_MIGRATION_ROOT_H
#define MEMQUAY_MIGRATION_ROOT_H

#include "cache/cache_file.h"
#include "coherence/coherence.h"
#include "residency/residency.h"
#include "source/source.h"

typedef struct root_buffer {
    latch lock;
    object storage; /* whoever holds it may lock the root, which has no extents once it has gone */
    memory_space *space;
    uint64_t size;
    uint64_t serial;
    const char *name;            /* or NULL */
    const char *label;           /* for messages */
    const mqy_image_info *image; /* NULL for a buffer */
    bool skips_system_memory;

    mqy_policy policy;
    coherence *coherence;
    residency *residency;
    struct backing *backing;
} root_buffer;

/* The memory for its parts follows it in one allocation. */
size_t root_parts_size(const memory_space *space);
/* Its first members have been set, and the parts are zeroed. */
void root_init(root_buffer *self, char *parts);
/* Once nothing can use it, and without its lock. It drops the first reference to its storage. */
void root_clear(root_buffer *self);

static inline root_buffer *root_of(const memory_extent *part)
{
    return (root_buffer *)residency_lock(part->of);
}

static inline footprint root_bytes(const root_buffer *self)
{
    return footprint_linear(0, self->size);
}

static inline bool root_is_frozen(const root_buffer *self)
{
    return self->policy == MQY_POLICY_IMMUTABLE || self->policy == MQY_POLICY_PERSISTENT;
}

static inline const char *policy_name(mqy_policy policy)
{
    static const char *const names[] = {[MQY_POLICY_NORMAL] = "normal",
                                        [MQY_POLICY_IMMUTABLE] = "immutable",
                                        [MQY_POLICY_PERSISTENT] = "persistent",
                                        [MQY_POLICY_SCRATCH] = "scratch"};
    return names[policy];
}

/* Or NULL. It never changes once the root is made. */
source *root_source(const root_buffer *self);
/* Or NULL. */
cache_file *root_cache_file(const root_buffer *self);
/* For a new root. These take over the reference, and make the bytes valid there. */
mqy_result root_start_in_source(root_buffer *self, source *from);
mqy_result root_start_in_cache_file(root_buffer *self, cache_file *file);
mqy_result root_need_cache_file(root_buffer *self);

/* Where a stretch from residency_find starts, or one in a store. In PLACE_ZERO it is no memory. */
move_end root_end(const root_buffer *self, place where, const extent_run *at);
/* The location of that end alone, which is much quicker on a device. */
mqy_location root_location(const root_buffer *self, place where, const extent_run *at);
/* Whether an open use keeps it from leaving. Any one of its root does, unless that is paged. */
bool extent_is_pinned(const memory_extent *self);

/* Unfinished after polling, or NULL. The first is for an extent that has collected its uses. */
command *extent_unfinished_user(const memory_extent *self);
mqy_result root_collect_uses(const root_buffer *self);
command *root_unfinished_user(const root_buffer *self);

#endif
