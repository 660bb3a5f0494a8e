#include "eviction/departure.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "migration/disk_copy.h"
#include "migration/write_back.h"
#include "residency/pages.h"
#include "residency/wide_uses.h"

typedef struct departure {
    memory_extent *leaving;
    root_buffer *root;
    place from;
    way_down *way;
    command *awaited;
    bool awaits_own_copy;
    bool is_disk_sure;
    fragment_list present;
    fragment_list only_here; /* the bytes that must be written back */
} departure;

static mqy_result await(departure *self, command *awaited, bool is_own_copy)
{
    if (!awaited)
        return MQY_OK;
    self->awaited = command_retain(awaited);
    self->awaits_own_copy = is_own_copy;
    return MQY_NOT_READY;
}

/* A save that waits for no other work is as good as a write-back. */
static mqy_result await_user(departure *self, command *user)
{
    cache_file *file = root_cache_file(self->root);
    bool is_save = user && file && file->save && file->save->queue == user->queue;
    return await(self, user, is_save && !queue_waits_for_others(user->queue));
}

static mqy_result note_failure(const departure *self, place to, mqy_result result)
{
    self->way->failed |= place_bit(to);
    way_note_failure(self->way, self->root, result);
    return result;
}

/* ---- Handing over the origin ---- */

/* Once the disk has failed in this call, the bytes go elsewhere or stay. */
static mqy_result await_disk(departure *self)
{
    TRY(await_user(self, disk_copy_pending_save(self->root)));
    if (self->way->failed & place_bit(PLACE_DISK))
        return MQY_OK;
    TRY(await(self, write_back_to_disk(self->root), true));
    mqy_result result = write_back_start_flush(self->leaving);
    if (result != MQY_OK)
        return note_failure(self, PLACE_DISK, result);
    return await(self, self->leaving->write_back.command, true);
}

/* The lowest other place with a good copy; else PLACE_ZERO. */
static place find_heir(const departure *self, const fragment *part)
{
    uint64_t others = part->good & ~place_bit(self->from) & ~(self->is_disk_sure ? 0 : place_bit(PLACE_DISK));
    for (; others != 0; others &= others - 1) {
        if (!place_is_lost(self->root->space, (place)__builtin_ctzll(others)))
            return (place)__builtin_ctzll(others);
    }
    return PLACE_ZERO;
}

/* Then a copy of it may be the last that can be read. */
static bool is_unsure(const departure *self, place origin)
{
    return origin == PLACE_DISK ? !self->is_disk_sure : place_is_lost(self->root->space, origin);
}

static mqy_result hand_over(departure *self, const fragment *part)
{
    coherence *maps = self->root->coherence;
    if (part->origin != self->from) {
        if (part->writer || !is_unsure(self, part->origin))
            return MQY_OK;
        TRY(validity_set_origin(maps, self->from, &part->bytes));
    }
    if (part->writer)
        return validity_move_loss(maps, &part->bytes, part->writer);
    place heir = find_heir(self, part);
    if (heir != PLACE_ZERO)
        return validity_set_origin(maps, heir, &part->bytes);
    TRY(await_user(self, part->arriving));
    if ((part->good & place_bit(PLACE_DISK)) && !self->is_disk_sure)
        TRY(await_disk(self));
    return fragment_list_add(&self->only_here, &(fragment){part->bytes, .origin = self->from});
}

static mqy_result hand_over_all(departure *self)
{
    root_buffer *root = self->root;
    self->is_disk_sure = disk_copy_is_sure(root); /* first, since a save may find damage until it ends */
    TRY(disk_copy_distrust_known(root));
    place origin;
    if (validity_has_one_origin(root->coherence, &origin) && origin != self->from && !is_unsure(self, origin))
        return MQY_OK; /* as for weights, which are only read */
    for (size_t i = 0; i < self->leaving->run_count; i++) {
        footprint run = extent_run_bytes(&self->leaving->runs[i]);
        TRY(survey_present(root->coherence, self->from, &run, &self->present));
    }
    for (size_t i = 0; i < self->present.count; i++)
        TRY(hand_over(self, &self->present.items[i]));
    return MQY_OK;
}

/* ---- Writing back ---- */

static mqy_result start_write_back(departure *self)
{
    place to;
    TRY(destination_choose(self->leaving, &self->only_here, self->way, &to));
    if (to == PLACE_DISK)
        TRY(await(self, write_back_to_disk(self->root), true));
    mqy_result result = write_back_start(self->leaving, to, &self->only_here);
    if (result != MQY_OK)
        return note_failure(self, to, result);
    return await(self, self->leaving->write_back.command, true);
}

static mqy_result end_write_back(departure *self, memory_extent *from)
{
    write_back latest = from->write_back;
    if (!command_poll(latest.command) || (from != self->leaving && write_back_is_wanted(from)))
        return await(self, latest.command, true);
    const failure *cause = latest.command->failure;
    if (cause && from == self->leaving)
        TRY(disk_copy_distrust_after(self->root, cause));
    if (cause)
        (void)note_failure(self, latest.to, failure_raise(cause));
    extent_set_write_back(from, NULL, PLACE_ZERO);
    return MQY_OK;
}

/* ---- Leaving ---- */

static bool is_on_another_device(const departure *self)
{
    for (place where = PLACE_FIRST_DEVICE; where < space_place_count(self->root->space); where++) {
        if (where != self->from && residency_first(self->root->residency, where))
            return true;
    }
    return false;
}

/* The other pages of a root that is pinned are written back instead. */
static bool must_discard(const departure *self)
{
    const root_buffer *root = self->root;
    if (root->policy != MQY_POLICY_SCRATCH || self->way->keeps_scratch || residency_pins(root->residency) > 0)
        return false;
    return self->only_here.count > 0 || (self->from >= PLACE_FIRST_DEVICE && !self->leaving->block->is_page &&
                                         !is_on_another_device(self));
}

/* No command orders this write, so it waits until the root is idle everywhere. */
static mqy_result discard(departure *self)
{
    TRY(root_collect_uses(self->root));
    TRY(await_user(self, root_unfinished_user(self->root)));
    validity_discard(self->root->coherence);
    return MQY_OK;
}

static mqy_result leave(const departure *self)
{
    memory_extent *leaving = self->leaving;
    for (size_t i = 0; i < leaving->run_count; i++) {
        footprint run = extent_run_bytes(&leaving->runs[i]);
        TRY(validity_forget(self->root->coherence, self->from, &run));
        TRY(hazards_forget_writers(self->root->coherence, self->from, &run));
    }
    TRY(extent_vacate(leaving));
    self->root->space->counters.evicted_bytes += leaving->size;
    extent_remove(leaving);
    return MQY_OK;
}

static mqy_result take_step(departure *self)
{
    TRY(extent_collect_uses(self->leaving));
    for (memory_extent *from; (from = write_back_find(self->leaving));)
        TRY(end_write_back(self, from));
    TRY(await_user(self, extent_unfinished_user(self->leaving)));
    TRY(hand_over_all(self));
    if (must_discard(self))
        TRY(discard(self));
    else if (self->only_here.count > 0)
        return start_write_back(self);
    return leave(self);
}

departure_state departure_step(memory_extent *leaving, way_down *way, command **awaited)
{
    departure self = {leaving, root_of(leaving), leaving->place, .way = way};
    mqy_result result = take_step(&self);
    fragment_list_free(&self.present);
    fragment_list_free(&self.only_here);
    *awaited = self.awaited;
    if (result != MQY_NOT_READY)
        return result == MQY_OK ? DEPARTURE_DONE : DEPARTURE_IMPOSSIBLE;
    return !self.awaited ? DEPARTURE_NEEDS_ROOM : self.awaits_own_copy ? DEPARTURE_COPYING : DEPARTURE_IN_USE;
}
