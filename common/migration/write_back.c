#include "migration/write_back.h"

#include "cache/flushing.h"
#include "migration/backing.h"
#include "migration/fetch.h"
#include "residency/wide_uses.h"

static memory_extent *find_in(const root_buffer *root, place where, const extent_run *run)
{
    extent_walk walk = {run->begin, .end = run->end};
    while (residency_next(root->residency, where, &walk) && !walk.extent->write_back.command)
        continue;
    return walk.extent;
}

memory_extent *write_back_find(memory_extent *beside)
{
    const root_buffer *root = root_of(beside);
    if (!residency_has_write_backs(root->residency))
        return NULL;
    memory_extent *found = beside->write_back.command ? beside : NULL;
    for (place where = PLACE_HOST; where < space_place_count(root->space) && !found; where++) {
        for (size_t i = 0; i < beside->run_count && where != beside->place && !found; i++)
            found = find_in(root, where, &beside->runs[i]);
    }
    return found;
}

bool write_back_is_wanted(memory_extent *from)
{
    return from->write_back.is_wanted && from->holds == 0 && from->may_leave && from->tier &&
           !extent_has_wide_uses(from) && !extent_is_pinned(from);
}

command *write_back_to_disk(const root_buffer *root)
{
    assert_held(&root->lock);
    command *latest = root->backing->disk_write_back;
    return latest && !command_poll(latest) ? latest : NULL;
}

/* It takes over the reference. */
static void remember(command *done, memory_extent *from, place to)
{
    extent_set_write_back(from, done, to);
    if (to != PLACE_DISK)
        return;
    backing *below = root_of(from)->backing;
    command_release(below->disk_write_back);
    below->disk_write_back = command_retain(done);
}

static mqy_result create_job(const memory_extent *from, place to, mqy_queue **job)
{
    place copier = to >= PLACE_FIRST_DEVICE ? to : from->place;
    return queue_create_job(space_background_for(root_of(from)->space, copier), NULL, job);
}

mqy_result write_back_start(memory_extent *from, place to, const fragment_list *parts)
{
    root_buffer *root = root_of(from);
    if (to == PLACE_DISK) {
        TRY(root_need_cache_file(root));
        root_cache_file(root)->has_spilled = true;
    }
    mqy_queue *job;
    command *done;
    TRY(create_job(from, to, &job));
    mqy_result result = fetch_fragments(root, job, from->place, to, parts, &done);
    mqy_queue_release(job);
    TRY(result);
    remember(done, from, to);
    for (size_t i = 0; i < parts->count; i++)
        root->space->counters.written_back_bytes += footprint_size(&parts->items[i].bytes);
    return MQY_OK;
}

static mqy_result flush_file(command *self)
{
    return flushing_run((cache_file *)self->kept);
}

static mqy_result submit_flush(memory_extent *from, mqy_queue *job)
{
    root_buffer *root = root_of(from);
    command *flush;
    TRY(command_create(job, ROLE_SUPPORT, &flush));
    flush->mode = RUN_ON_HOST;
    flush->run = flush_file;
    flush->kept = object_retain(&root_cache_file(root)->store.object);
    remember(flush, from, PLACE_DISK);
    return queue_submit(flush); /* a job refuses nothing */
}

mqy_result write_back_start_flush(memory_extent *from)
{
    mqy_queue *job;
    TRY(create_job(from, PLACE_DISK, &job));
    mqy_result result = submit_flush(from, job);
    mqy_queue_release(job);
    return result;
}
