/* Submitting a command, and recording its uses. */
#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "planner/partial_write.h"
#include "planner/prepare.h"

static mqy_result reserve_user(void *unused, const buffer_use *use)
{
    (void)unused;
    extent_run at = use_find(use);
    if (!at.extent)
        return MQY_OK;
    return use_is_wide(use, &at) ? wide_use_reserve_user(use->root->residency, use->place, &use->bytes)
                                 : command_list_reserve(&at.extent->block->users);
}

/* For uses of one root. */
static mqy_result reserve(command *user, const buffer_use *uses, size_t count, command_list *tails)
{
    change_count reads = {0};
    change_count writes = {0};
    size_t tail_runs = 0;
    bool changes_validity = false;
    coherence *maps = uses->root->coherence;
    for (const buffer_use *use = uses; use < uses + count; use++) {
        change_count_add(use->writes ? &writes : &reads, &use->bytes);
        changes_validity |= use->writes && !validity_is_only_in(maps, use->place, &use->bytes);
        TRY(use_visit_spans(use, reserve_user, NULL));
        if (use->written)
            TRY(partial_write_create_tails(user, use, tails, &tail_runs));
    }
    if (changes_validity)
        TRY(validity_reserve_writes(maps, uses->place, writes));
    if (tail_runs > 0)
        writes = (change_count){writes.rect, .runs = writes.runs + tail_runs};
    return hazards_reserve(maps, user->queue, reads, uses->place, writes);
}

/* A mapping may be open there beside a view that may write. */
static bool leaves_stale(const buffer_use *write, place where)
{
    const residency *memory = write->root->residency;
    return residency_first(memory, where) && write->place != where && residency_home(memory) != where &&
           !(write->may_write && residency_pins(memory) > 1);
}

bool use_leaves_host_stale(const buffer_use *write)
{
    return footprint_is_all(&write->bytes, write->root->size) &&
           (leaves_stale(write, PLACE_HOST) || leaves_stale(write, PLACE_PINNED));
}

static void drop_stale_extents(plan *self, const buffer_use *write)
{
    for (place where = PLACE_HOST; where < PLACE_FIRST_DEVICE; where++) {
        while (leaves_stale(write, where))
            supply_remove_extent(&self->spare, residency_first(write->root->residency, where));
    }
}

typedef struct new_user {
    command *user;
    bool is_noted;
} new_user;

static mqy_result add_user(void *argument, const buffer_use *use)
{
    const new_user *added = argument;
    extent_run at = use_find(use);
    if (at.extent && use_is_wide(use, &at)) {
        wide_use_add_user(use->root->residency, use->place, &use->bytes, added->user);
    } else if (at.extent) {
        command_list_keep_latest(&at.extent->block->users, added->user);
        if (!added->is_noted)
            extent_note(at.extent, USE_GOES_ON);
    }
    return MQY_OK;
}

static void record(plan *self, command *user, const buffer_use *use, bool is_noted)
{
    coherence *maps = use->root->coherence;
    (void)use_visit_spans(use, add_user, &(new_user){user, is_noted});
    if (!use->writes) {
        hazards_note_read(maps, &use->bytes, user);
        return;
    }
    /* A view that may write has not waited for those that read beside it. */
    (use->may_write ? hazards_set_writer : hazards_note_write)(maps, use->place, &use->bytes, user);
    if (!validity_is_only_in(maps, use->place, &use->bytes))
        validity_note_write(maps, use->place, &use->bytes);
    /* Without the memory to note that, the bytes count as changed. */
    if (use->keeps_source && validity_reserve_copies(maps, PLACE_SOURCE, (change_count){.runs = 1}) == MQY_OK)
        validity_note_copy(maps, PLACE_SOURCE, &use->bytes);
    if (use_leaves_host_stale(use))
        drop_stale_extents(self, use);
}

/* The maps take rects and lists first. */
static void record_all(plan *self, command *user, const buffer_use *uses, size_t count)
{
    bool are_noted = self->operands == uses; /* the eviction policy has only just been told of them */
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (use->bytes.width)
            record(self, user, use, are_noted);
    }
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (!use->bytes.width)
            record(self, user, use, are_noted);
    }
}

mqy_result plan_commit(plan *self, command *user, const buffer_use *uses, size_t count)
{
    command_list tails = {0};
    mqy_result result = MQY_OK;
    for (size_t first = 0, end = 1; result == MQY_OK && first < count; end++) {
        if (end == count || use_starts_root(uses, end)) {
            result = reserve(user, uses + first, end - first, &tails);
            first = end;
        }
    }
    if (result == MQY_OK)
        result = queue_submit(user);
    if (result == MQY_OK)
        record_all(self, user, uses, count);
    if (result == MQY_OK && tails.count > 0)
        partial_write_submit_tails(&tails);
    if (tails.links)
        command_list_free(&tails);
    return result;
}
