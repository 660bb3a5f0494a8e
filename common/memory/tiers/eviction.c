#include "memory/tiers/eviction.h"

#include "base/log.h"
#include "memory/tiers/disk_copy.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/fetch.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/sources.h"
#include "memory/tracking/validity.h"

typedef struct departure {
    root_buffer *root;
    place from;
    way_down *way;
    command *awaited;
    bool is_disk_sure;
    fragment_list only_here; /* the bytes that must be written down */
} departure;

/* ---- What is in the way ---- */

static command *unfinished_user(const pool_block *block)
{
    for (size_t i = 0; i < block->users.count; i++) {
        if (!command_poll(block->users.links[i].command))
            return block->users.links[i].command;
    }
    return block->last_use && !command_poll(block->last_use) ? block->last_use : NULL;
}

static command *unfinished_in(const replica *copy)
{
    command *user = copy->block ? unfinished_user(copy->block) : NULL;
    for (range_entry entry = {0}; !user && range_map_find(&copy->writers, entry.end, UINT64_MAX, &entry);) {
        if (!command_poll(hazard_command(entry)))
            user = hazard_command(entry);
    }
    return user;
}

static mqy_result await(departure *self, command *awaited)
{
    if (!awaited)
        return MQY_OK;
    self->awaited = command_retain(awaited);
    return MQY_NOT_READY;
}

static void note_failure(way_down *way, const root_buffer *root, place to, mqy_result result)
{
    way->failed |= place_bit(to);
    mqy_set_last_error("%s could not be evicted, and stays where it is: %s", root_label(root),
                       mqy_last_error());
    log_line(MQY_LOG_ERROR, "%s", mqy_last_error());
    failure_keep_first(&root->space->eviction_failure, result);
    if (!way->cause)
        way->cause = failure_capture(result);
}

static mqy_result create_job(memory_space *space, place from, place to, mqy_queue **job)
{
    place copier = to >= PLACE_FIRST_DEVICE ? to : from;
    return space_create_job(
        space, copier >= PLACE_FIRST_DEVICE ? copier - PLACE_FIRST_DEVICE : space_working_device(space, 0),
        job);
}

/* Once the disk has failed in this call, the bytes go elsewhere or stay. */
static mqy_result await_disk(departure *self)
{
    root_buffer *root = self->root;
    TRY(await(self, disk_copy_pending_save(root)));
    if (self->way->failed & place_bit(PLACE_DISK))
        return MQY_OK;
    mqy_queue *queue = NULL;
    mqy_result result = create_job(root->space, self->from, PLACE_DISK, &queue);
    if (result == MQY_OK)
        result = disk_copy_start_flush(root, queue, &root->write_down.copy);
    mqy_queue_release(queue);
    if (result != MQY_OK) {
        note_failure(self->way, root, PLACE_DISK, result);
        return result;
    }
    root->write_down.from = self->from;
    root->write_down.to = PLACE_DISK;
    return await(self, root->write_down.copy);
}

/* ---- Handing over the origin ---- */

/* A place with a good copy of the stretch's start, which it shortens to suit; else PLACE_ZERO. */
static mqy_result find_heir(departure *self, range_entry *stretch, place *heir)
{
    command *arriving = NULL;
    bool is_on_unsure_disk = false;
    for (*heir = PLACE_SOURCE; *heir < place_count(self->root); (*heir)++) {
        if (*heir == self->from || !(stretch->value & place_bit(*heir)) ||
            place_is_lost(self->root->space, *heir))
            continue;
        command *writer = hazards_doubtful_writer(self->root, *heir, stretch->begin, &stretch->end);
        if (writer)
            arriving = writer->failure ? arriving : writer;
        else if (*heir == PLACE_DISK && !self->is_disk_sure)
            is_on_unsure_disk = true;
        else
            return MQY_OK;
    }
    *heir = PLACE_ZERO;
    TRY(await(self, arriving));
    return is_on_unsure_disk ? await_disk(self) : MQY_OK;
}

/* Lost bytes need no memory. Their writer goes on marking them, in the place that has none. */
static mqy_result move_loss(root_buffer *root, range_entry stretch, command *writer)
{
    TRY(range_map_reserve(&root->replicas[PLACE_ZERO].writers, 1));
    hazards_set_writer(root, PLACE_ZERO, stretch.begin, stretch.end, writer);
    range_map_assign(&root->validity, stretch.begin, stretch.end, 0);
    return MQY_OK;
}

/* For a stretch whose origin is the place that the root is leaving. It may shorten it. */
static mqy_result hand_over(departure *self, range_entry *stretch)
{
    root_buffer *root = self->root;
    TRY(range_map_reserve(&root->validity, 1));
    command *failed = hazards_doubtful_writer(root, self->from, stretch->begin, &stretch->end);
    if (failed)
        return move_loss(root, *stretch, failed);
    place heir;
    TRY(find_heir(self, stretch, &heir));
    if (heir == PLACE_ZERO)
        return fragment_list_add(&self->only_here,
                                 (fragment){stretch->begin, stretch->end, stretch->value, self->from, NULL});
    range_map_assign(&root->validity, stretch->begin, stretch->end, with_origin(stretch->value, heir));
    return MQY_OK;
}

/* If the place that the root is leaving has a good copy of the stretch's start, it becomes the origin. It may
 * shorten the stretch. */
static mqy_result take_over(const departure *self, range_entry *stretch)
{
    root_buffer *root = self->root;
    if (hazards_doubtful_writer(root, self->from, stretch->begin, &stretch->end))
        return MQY_OK;
    TRY(range_map_reserve(&root->validity, 1));
    stretch->value = with_origin(stretch->value, self->from);
    range_map_assign(&root->validity, stretch->begin, stretch->end, stretch->value);
    return MQY_OK;
}

/* Then it may be the last that can be read. */
static bool is_copy_of_unsure_origin(const departure *self, uint64_t validity)
{
    place origin = origin_of(validity);
    if (!(validity & place_bit(self->from)) || origin == self->from)
        return false;
    return origin == PLACE_DISK ? !self->is_disk_sure : place_is_lost(self->root->space, origin);
}

static mqy_result hand_over_all(departure *self)
{
    root_buffer *root = self->root;
    footprint all = footprint_linear(0, root->whole.size);
    TRY(backlog_flush(root));
    hazards_forget_settled(root, &all);
    self->is_disk_sure = disk_copy_is_sure(root); /* first, since a save may find damage until it ends */
    TRY(disk_copy_distrust_known(root));
    for (range_entry stretch = {0}; stretch.end < all.end;) {
        stretch = range_map_stretch(&root->validity, stretch.end, all.end);
        if (is_copy_of_unsure_origin(self, stretch.value))
            TRY(take_over(self, &stretch));
        if (origin_of(stretch.value) == self->from)
            TRY(hand_over(self, &stretch));
    }
    return MQY_OK;
}

/* ---- Writing down ---- */

/* Where memory cannot be had, the next place down is tried. */
static bool take_block(const departure *self, place to)
{
    root_buffer *root = self->root;
    tier *below = &root->space->tiers[to];
    pool_request request = {root->whole.size, &root->replicas[to].block, .never_waits = true};
    if (pool_allocate(below->pool, &request, 1) != MQY_OK) {
        log_line(MQY_LOG_INFO, "%s skips a tier: %s", root_label(root), mqy_last_error());
        self->way->failed |= place_bit(to);
        return false;
    }
    tier_enter(below, root, to, true);
    return true;
}

/* MQY_NOT_READY if the tier has to make room first, and MQY_ERROR_OUT_OF_MEMORY, without words, if it cannot.
 */
static mqy_result enter_tier(const departure *self, place to)
{
    const tier *below = &self->root->space->tiers[to];
    uint64_t size = self->root->whole.size;
    if (to >= self->from || (self->way->failed & place_bit(to)))
        return MQY_ERROR_OUT_OF_MEMORY;
    if (self->root->replicas[to].block)
        return MQY_OK;
    if (tier_excess(below, size) == 0)
        return take_block(self, to) ? MQY_OK : MQY_ERROR_OUT_OF_MEMORY;
    if (size > below->limit || (self->way->full & place_bit(to)))
        return MQY_ERROR_OUT_OF_MEMORY;
    self->way->demand[to] += size;
    return MQY_NOT_READY;
}

/* It returns as enter_tier does. */
static mqy_result choose_destination(const departure *self, place *to)
{
    root_buffer *root = self->root;
    const way_down *way = self->way;
    bool has_folder = root->space->folder != NULL;
    bool has_disk = has_folder && !(way->failed & place_bit(PLACE_DISK));
    bool goes_home = root->home == PLACE_HOST;
    mqy_result result = MQY_ERROR_OUT_OF_MEMORY;
    *to = root->home;
    if (root->home_address && *to >= PLACE_FIRST_DEVICE && !(way->failed & place_bit(*to)))
        return MQY_OK; /* its host memory is an integrated device's too */
    *to = PLACE_PINNED;
    if (!goes_home)
        result = enter_tier(self, *to);
    if (result == MQY_ERROR_OUT_OF_MEMORY && (goes_home || !(root->skips_system_memory && has_disk))) {
        *to = PLACE_HOST;
        result = enter_tier(self, *to);
    }
    if (result != MQY_ERROR_OUT_OF_MEMORY)
        return result;
    *to = has_disk ? PLACE_DISK : PLACE_HOST;
    bool may_exceed_system_limit =
        (!has_folder || way->is_urgent) && self->from > PLACE_HOST && !(way->failed & place_bit(PLACE_HOST));
    return has_disk || (may_exceed_system_limit && take_block(self, PLACE_HOST)) ? MQY_OK : result;
}

static mqy_result start_copy(departure *self, place to)
{
    root_buffer *root = self->root;
    if (to == PLACE_DISK) {
        TRY(root_need_cache_file(root));
        disk_copy_file(root)->has_spilled = true;
    }
    root_touch(root, to);
    buffer_use use = {root, footprint_linear(0, root->whole.size), .place = to};
    mqy_queue *job;
    TRY(create_job(root->space, self->from, to, &job));
    mqy_result result = fetch_fragments(job, &use, &self->only_here, &root->write_down.copy);
    mqy_queue_release(job);
    TRY(result);
    root->write_down.from = self->from;
    root->write_down.to = to;
    for (size_t i = 0; i < self->only_here.count; i++)
        root->space->written_back_bytes += self->only_here.items[i].end - self->only_here.items[i].begin;
    return MQY_OK;
}

static mqy_result write_down(departure *self)
{
    place to;
    TRY(choose_destination(self, &to));
    mqy_result result = start_copy(self, to);
    if (result == MQY_OK)
        return await(self, self->root->write_down.copy);
    note_failure(self->way, self->root, to, result);
    return result;
}

static mqy_result end_write_down(departure *self)
{
    root_buffer *root = self->root;
    command *copy = root->write_down.copy;
    if (!copy)
        return MQY_OK;
    /* The copy makes its destination look dispensable, so the place that it has left gets the next step. */
    mqy_result result =
        !command_poll(copy) || root->write_down.from != self->from ? await(self, copy) : MQY_OK;
    if (self->awaited && !command_is_complete(copy))
        return result;
    const failure *cause = copy->failure;
    if (cause && !self->awaited)
        TRY(disk_copy_distrust_after(root, cause));
    if (cause)
        note_failure(self->way, root, root->write_down.to, failure_raise(cause));
    command_release(copy);
    root->write_down.copy = NULL;
    return result;
}

/* ---- Leaving ---- */

static bool is_on_another_device(const root_buffer *root, place from)
{
    for (place where = PLACE_FIRST_DEVICE; where < place_count(root); where++) {
        if (where != from && root->replicas[where].block)
            return true;
    }
    return false;
}

static bool must_discard(const departure *self)
{
    return self->root->policy == MQY_POLICY_SCRATCH &&
           (self->only_here.count > 0 ||
            (self->from >= PLACE_FIRST_DEVICE && !is_on_another_device(self->root, self->from)));
}

/* No command orders this write, so it waits until the root is idle everywhere. */
static mqy_result discard(departure *self)
{
    root_buffer *root = self->root;
    for (place where = 0; where < place_count(root); where++)
        TRY(await(self, unfinished_in(&root->replicas[where])));
    TRY(backlog_flush(root));
    for (place where = 0; where < place_count(root); where++)
        range_map_clear(&root->replicas[where].writers);
    range_map_assign(&root->validity, 0, root->whole.size, 0);
    root->produce = NULL;
    root->was_discarded = true;
    return MQY_OK;
}

static mqy_result leave(const departure *self)
{
    root_buffer *root = self->root;
    place from = self->from;
    for (range_entry entry = {0}; range_map_find(&root->validity, entry.end, UINT64_MAX, &entry);) {
        TRY(range_map_reserve(&root->validity, 1));
        range_map_assign(&root->validity, entry.begin, entry.end, entry.value & ~place_bit(from));
    }
    range_map_clear(&root->replicas[from].writers);
    tier_leave(root, from);
    root->replicas[from].block->next = self->way->vacated;
    self->way->vacated = root->replicas[from].block;
    root->replicas[from].block = NULL;
    if (root->home == from)
        root->home = PLACE_ZERO; /* it was adopted */
    root->space->evicted_bytes += root->whole.size;
    return MQY_OK;
}

static mqy_result take_step(departure *self)
{
    TRY(end_write_down(self));
    TRY(await(self, unfinished_in(&self->root->replicas[self->from])));
    TRY(hand_over_all(self));
    if (must_discard(self))
        TRY(discard(self));
    else if (self->only_here.count > 0)
        return write_down(self);
    return leave(self);
}

eviction_outcome eviction_step(root_buffer *root, place from, way_down *way, command **awaited)
{
    departure self = {root, from, .way = way};
    mqy_result result = take_step(&self);
    fragment_list_free(&self.only_here);
    *awaited = self.awaited;
    return result == MQY_OK          ? EVICTION_DONE
           : result == MQY_NOT_READY ? EVICTION_UNDER_WAY
                                     : EVICTION_IMPOSSIBLE;
}
