#include "migration/write_back.h"

#include "cache/flushing.h"
#include "migration/backing.h"
#include "migration/fetch.h"

write_back write_back_latest(const root_buffer *root)
{
    assert_held(&root->lock);
    return root->backing->latest;
}

memory_extent *write_back_owner(const root_buffer *root)
{
    write_back latest = write_back_latest(root);
    if (!latest.command)
        return NULL;
    memory_extent *found =
        residency_find(root->residency, latest.from_place, latest.from_begin, root->size).extent;
    bool is_unused = found == latest.from && found->holds == 0 && found->uses.last_used == latest.from_stamp;
    return is_unused && found->may_leave ? found : NULL;
}

/* It takes over the reference. */
static void remember(command *done, const memory_extent *from, place to)
{
    root_of(from)->backing->latest =
        (write_back){done, from, to, from->place, from->runs->begin, from->uses.last_used};
}

void write_back_forget(root_buffer *root)
{
    command_release(write_back_latest(root).command);
    root->backing->latest = (write_back){0};
}

static mqy_result create_job(const memory_extent *from, place to, mqy_queue **job)
{
    place copier = to >= PLACE_FIRST_DEVICE ? to : from->place;
    return queue_create_job(space_background_for(root_of(from)->space, copier), NULL, job);
}

mqy_result write_back_start(const memory_extent *from, place to, const fragment_list *parts)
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

static mqy_result submit_flush(const memory_extent *from, mqy_queue *job)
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

mqy_result write_back_start_flush(const memory_extent *from)
{
    mqy_queue *job;
    TRY(create_job(from, PLACE_DISK, &job));
    mqy_result result = submit_flush(from, job);
    mqy_queue_release(job);
    return result;
}
