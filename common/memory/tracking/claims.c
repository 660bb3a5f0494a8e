#include "memory/tracking/claims.h"

#include "memory/images/image.h"

mqy_result claim_describe(const char *what, const mqy_queue *queue, const mqy_view_desc *desc,
                          buffer_use *use)
{
    if (desc->image && (desc->buffer || desc->offset || desc->size))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: a view of an image takes no buffer, offset or size",
                    what);
    const mqy_buffer *buffer = desc->image ? image_buffer(desc->image) : desc->buffer;
    uint64_t size = desc->image ? buffer->size : desc->size;
    TRY(buffer_check_range(what, queue, buffer, desc->offset, size));
    mqy_access access = desc->access;
    mqy_access known = MQY_ACCESS_READ | MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD;
    if (access == 0 || (access & ~known) || ((access & MQY_ACCESS_DISCARD) && !(access & MQY_ACCESS_WRITE)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the access is 0x%x; give READ, WRITE or both, and DISCARD only with WRITE", what,
                    access);
    if (desc->flags != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: 0x%x is no set of flags", what, desc->flags);
    *use = use_of(queue, buffer, desc->offset, size);
    use->discards = (access & MQY_ACCESS_DISCARD) != 0;
    use->reads = !use->discards;
    use->writes = (access & MQY_ACCESS_WRITE) != 0;
    return MQY_OK;
}

static mqy_result check_one(const char *what, claim *open, const buffer_use *use, const mqy_queue *exempt)
{
    /* Of two that may write in different places, the later to end would undo the other's writes. */
    bool may_both_write = open->use.may_write && use->may_write && open->use.place != use->place;
    if (!(open->use.writes || use->writes || may_both_write) || (exempt && open->queue == exempt) ||
        !footprints_overlap(&open->use.bytes, &use->bytes))
        return MQY_OK;
    if (open->orphan)
        return open->orphan->settle(open);
    return FAIL(MQY_ERROR_BUSY, "%s: bytes [%" PRIu64 ", %" PRIu64 ") of %s are in a %s that %s; %s it first",
                what, open->use.bytes.begin, open->use.bytes.end, root_label(use->root),
                open->queue ? "view" : "mapping",
                open->use.writes ? "writes"
                : may_both_write ? "may write"
                                 : "reads",
                open->queue ? "end" : "unmap");
}

mqy_result claims_check(const char *what, const buffer_use *uses, size_t count, const mqy_queue *exempt)
{
    for (const buffer_use *use = uses; use < uses + count; use++) {
        const range_map *map = &use->root->claims;
        for (range_entry entry = {0}; map->count > 0 && footprint_find(&use->bytes, map, entry.end, &entry);)
            TRY(check_one(what, (claim *)(uintptr_t)entry.value, use, exempt));
        for (claim *open = use->root->overlapping_claims, *next; open; open = next) {
            next = open->next;
            TRY(check_one(what, open, use, exempt));
        }
    }
    return MQY_OK;
}

void claim_list(claim *self)
{
    root_buffer *root = self->use.root;
    const footprint *bytes = &self->use.bytes;
    range_entry other;
    self->is_in_map = !range_map_find(&root->claims, bytes->begin, bytes->end, &other) &&
                      range_map_reserve(&root->claims, 1) == MQY_OK;
    if (self->is_in_map) {
        range_map_assign(&root->claims, bytes->begin, bytes->end, (uintptr_t)self);
        return;
    }
    self->link = &root->overlapping_claims;
    self->next = *self->link;
    if (self->next)
        self->next->link = &self->next;
    *self->link = self;
}

void claim_unlist(claim *self)
{
    if (self->is_in_map) {
        range_map_assign(&self->use.root->claims, self->use.bytes.begin, self->use.bytes.end, 0);
    } else if (self->link) {
        *self->link = self->next;
        if (self->next)
            self->next->link = self->link;
    } else {
        return;
    }

    if (!root_has_claims(self->use.root))
        tier_take_back(self->use.root);
    memory_space *space = self->use.root->space;
    space->closed_claims++;
    if (space->claim_waiters > 0) {
        pthread_mutex_lock(&space->claims_lock);
        pthread_cond_broadcast(&space->claim_closed);
        pthread_mutex_unlock(&space->claims_lock);
    }
}

void claims_drop_all(root_buffer *root)
{
    while (root_has_claims(root)) {
        range_entry entry;
        bool is_in_map = range_map_find(&root->claims, 0, UINT64_MAX, &entry);
        claim *left = is_in_map ? (claim *)(uintptr_t)entry.value : root->overlapping_claims;
        left->orphan->drop(left);
    }
    range_map_clear(&root->claims);
}

void claims_init(memory_space *space)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&space->claim_closed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&space->claims_lock, NULL);
}

void claims_destroy(memory_space *space)
{
    pthread_cond_destroy(&space->claim_closed);
    pthread_mutex_destroy(&space->claims_lock);
}

struct timespec claims_deadline(uint64_t timeout_ms)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t nanoseconds = (uint64_t)now.tv_nsec + timeout_ms % 1000 * 1000000;
    uint64_t seconds = min_u64(timeout_ms / 1000, INT32_MAX) + nanoseconds / 1000000000;
    return (struct timespec){now.tv_sec + (time_t)seconds, (long)(nanoseconds % 1000000000)};
}

bool claims_await_close(memory_space *space, uint64_t before, const struct timespec *deadline)
{
    struct timespec now = claims_deadline(0);
    bool in_time =
        now.tv_sec < deadline->tv_sec || (now.tv_sec == deadline->tv_sec && now.tv_nsec < deadline->tv_nsec);
    pthread_mutex_lock(&space->claims_lock);
    space->claim_waiters++;
    while (in_time && space->closed_claims == before)
        in_time = pthread_cond_timedwait(&space->claim_closed, &space->claims_lock, deadline) == 0;
    space->claim_waiters--;
    pthread_mutex_unlock(&space->claims_lock);
    return in_time;
}
