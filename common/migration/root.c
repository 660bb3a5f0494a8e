#include "migration/root.h"

#include "coherence/hazards.h"
#include "coherence/open_uses.h"
#include "coherence/validity.h"
#include "migration/backing.h"
#include "migration/transfers.h"
#include "pool/pages.h"
#include "residency/pages.h"
#include "residency/wide_uses.h"

_Static_assert(offsetof(root_buffer, lock) == 0, "root_of finds a root by its lock");

size_t root_parts_size(const memory_space *space)
{
    return sizeof(backing) + residency_size(space) + coherence_size(space_place_count(space));
}

static void free_storage(object *storage)
{
    free(CONTAINER_OF(storage, root_buffer, storage));
}

void root_init(root_buffer *self, char *parts)
{
    object_init(&self->storage, free_storage);
    self->lock.rank = RANK_BUFFER;
    self->backing = (backing *)parts;
    parts += sizeof(backing);
    self->residency = residency_init(parts, self->space, &self->lock, self->size);
    parts += residency_size(self->space);
    self->coherence = coherence_init(parts, &self->lock, self->size, space_place_count(self->space));
}

void root_clear(root_buffer *self)
{
    residency_clear(self->residency);
    coherence_clear(self->coherence);
    command_release(self->backing->disk_write_back);
    object_release((object *)self->backing->source);
    object_release((object *)self->backing->file);
    object_release(&self->storage);
}

/* ---- Its stores ---- */

source *root_source(const root_buffer *self)
{
    return self->backing->source;
}

cache_file *root_cache_file(const root_buffer *self)
{
    assert_held(&self->lock);
    return self->backing->file;
}

mqy_result root_start_in_source(root_buffer *self, source *from)
{
    self->backing->source = from;
    for (range_entry covered = {0}; self->size > 0 && source_next_range(from, covered.end, &covered);)
        TRY(validity_write(self->coherence, PLACE_SOURCE, &(footprint){.begin = covered.begin, covered.end}));
    return MQY_OK;
}

mqy_result root_start_in_cache_file(root_buffer *self, cache_file *file)
{
    footprint all = root_bytes(self);
    self->backing->file = file;
    return self->size > 0 ? validity_write(self->coherence, PLACE_DISK, &all) : MQY_OK;
}

mqy_result root_need_cache_file(root_buffer *self)
{
    return root_cache_file(self) ? MQY_OK
                                 : cache_file_create(self->space->folder, self->size, &self->backing->file);
}

move_end root_end(const root_buffer *self, place where, const extent_run *at)
{
    if (where == PLACE_ZERO)
        return host_end(NULL);
    if (where < PLACE_HOST) {
        store *bytes = where == PLACE_SOURCE ? &self->backing->source->store : &self->backing->file->store;
        return (move_end){.at = {bytes, at->offset}, .is_store = true};
    }
    const pool_block *block = at->extent->block;
    move_end end = where < PLACE_FIRST_DEVICE
                       ? end_of_host_block(block)
                       : end_on_device(self->space, where - PLACE_FIRST_DEVICE, block_location(block));
    end.is_image = block->is_image;
    end.at.offset += at->offset;
    return end;
}

mqy_location root_location(const root_buffer *self, place where, const extent_run *at)
{
    if (where < PLACE_FIRST_DEVICE)
        return root_end(self, where, at).at;
    mqy_location start = block_location(at->extent->block);
    return (mqy_location){start.memory, start.offset + at->offset};
}

/* ---- Its users ---- */

bool extent_is_pinned(const memory_extent *self)
{
    const root_buffer *root = root_of(self);
    if (residency_pins(root->residency) == 0)
        return false;
    bool is_pinned = !pages_are_used(root->residency);
    for (const extent_run *run = self->runs; run < self->runs + self->run_count && !is_pinned; run++)
        is_pinned = open_uses_need(root->coherence, self->place, run->begin, run->end);
    return is_pinned;
}

static mqy_result stop_at_unfinished(void *found, const footprint *part, command *writer)
{
    (void)part;
    if (command_poll(writer))
        return MQY_OK;
    *(command **)found = writer;
    return MQY_NOT_READY;
}

static command *unfinished_writer(const root_buffer *self, place where, footprint bytes)
{
    command *found = NULL;
    (void)hazards_visit_writers(self->coherence, where, &bytes, stop_at_unfinished, &found);
    return found;
}

/* A writer that only carries another's fate is no user of the block. */
command *extent_unfinished_user(const memory_extent *self)
{
    command *user = pool_block_unfinished_user(self->block);
    for (size_t i = 0; i < self->run_count && !user; i++)
        user = unfinished_writer(root_of(self), self->place, extent_run_bytes(&self->runs[i]));
    return user;
}

mqy_result root_collect_uses(const root_buffer *self)
{
    for (place where = PLACE_FIRST_DEVICE; where < space_place_count(self->space); where++) {
        for (memory_extent *each = residency_first(self->residency, where); each; each = each->next)
            TRY(extent_collect_uses(each));
    }
    return MQY_OK;
}

command *root_unfinished_user(const root_buffer *self)
{
    command *user = NULL;
    for (place where = 0; where < space_place_count(self->space) && !user && self->size > 0; where++) {
        for (const memory_extent *each = residency_first(self->residency, where); each && !user;
             each = each->next)
            user = pool_block_unfinished_user(each->block);
        if (!user)
            user = unfinished_writer(self, where, root_bytes(self));
    }
    return user;
}
