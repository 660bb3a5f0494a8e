#include "working_set.h"

#include "output.h"
#include "scratch.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- Opening and closing ---- */

typedef struct buffer_name {
    char text[32];
} buffer_name;

static buffer_name name_of(uint64_t index)
{
    buffer_name name;
    snprintf(name.text, sizeof name.text, "layer %" PRIu64, index);
    return name;
}

static uint64_t device_limit(const set_plan *plan)
{
    return (plan->fit ? plan->fit : plan->count / OVERSUBSCRIPTION) * plan->size;
}

/* The user's settings must not move the buffers to another tier than the row names. */
static mqy_result open_context(const bench *self, const working_set *set, uint64_t limit,
                               mqy_context **context)
{
    mqy_context_desc desc = {.struct_size = sizeof desc,
                             .devices = &self->device.handle,
                             .device_count = 1,
                             .device_soft_limit = limit,
                             .pinned_soft_limit = UINT64_MAX,
                             .system_soft_limit = UINT64_MAX,
                             .cache_folder = set->cache_folder ? set->cache_folder : ""};
    return mqy_context_create(&desc, context);
}

static mqy_result write_persistent(const bench *self, const set_plan *plan, mqy_context *writer)
{
    /* Each is released only once the next has been made, so that making one overlaps writing another. */
    mqy_buffer *previous = NULL;
    mqy_result result = MQY_OK;
    for (uint64_t i = 0; i < plan->count && result == MQY_OK; i++) {
        buffer_name name = name_of(i);
        mqy_buffer_desc desc = {.struct_size = sizeof desc,
                                .size = plan->size,
                                .initial_data = self->mapped + i * plan->size,
                                .name = name.text,
                                .policy = MQY_POLICY_PERSISTENT};
        mqy_buffer *buffer = NULL;
        result = mqy_buffer_create(writer, &desc, &buffer);
        mqy_buffer_release(previous);
        previous = buffer;
    }
    mqy_buffer_release(previous);
    return result == MQY_OK ? mqy_context_sync(writer) : result;
}

static mqy_result fill_cache_folder(const bench *self, working_set *set)
{
    TRY(scratch_create_folder(self->folder, &set->cache_folder));
    mqy_context *writer;
    TRY(open_context(self, set, 0, &writer));
    mqy_result result = write_persistent(self, &set->plan, writer);
    mqy_context_release(writer);
    return result;
}

static mqy_result get_buffer(const bench *self, const working_set *set, uint64_t index, mqy_buffer **buffer)
{
    const set_plan *plan = &set->plan;
    if (plan->origin == FROM_CACHE_FOLDER)
        return mqy_buffer_find(set->context, name_of(index).text, buffer);
    mqy_source range = {.struct_size = sizeof range, .file = set->file, .file_offset = index * plan->size};
    mqy_buffer_desc desc = {.struct_size = sizeof desc,
                            .size = plan->size,
                            .policy = plan->writes ? MQY_POLICY_NORMAL : MQY_POLICY_IMMUTABLE};
    if (plan->origin == FROM_FILE)
        desc.source = &range;
    else
        desc.initial_data = self->mapped + range.file_offset;
    return mqy_buffer_create(set->context, &desc, buffer);
}

mqy_result working_set_open(const bench *self, set_plan plan, working_set *set)
{
    *set = (working_set){.plan = plan, .buffers = calloc(plan.count, sizeof(mqy_buffer *))};
    if (!set->buffers)
        return FAIL_NO_MEMORY("the list of buffers");
    if (plan.origin == FROM_CACHE_FOLDER)
        TRY(fill_cache_folder(self, set));
    TRY(open_context(self, set, device_limit(&plan), &set->context));
    TRY(bench_create_queue(self, set->context, self->device.handle, 0, &set->stream_owner, &set->queue));
    if (plan.origin == FROM_FILE)
        TRY(mqy_file_open(set->context, self->path, MQY_FILE_READ, &set->file));
    for (uint64_t i = 0; i < plan.count; i++)
        TRY(get_buffer(self, set, i, &set->buffers[i]));
    return MQY_OK;
}

void working_set_close(working_set *set)
{
    for (uint64_t i = 0; set->buffers && i < set->plan.count; i++)
        mqy_buffer_release(set->buffers[i]);
    free(set->buffers);
    mqy_file_release(set->file);
    mqy_queue_release(set->queue);
    mqy_queue_release(set->stream_owner);
    mqy_context_release(set->context);
    scratch_remove_folder(set->cache_folder);
}

/* ---- Using ---- */

/* A use's stamp is its number. Each round has its own place, so the check sees every use that there was. */
static uint64_t stamp_offset(const set_plan *plan, uint64_t use)
{
    return use / plan->count * sizeof use;
}

static mqy_result use_next(working_set *set)
{
    const set_plan *plan = &set->plan;
    uint64_t use = set->uses++;
    mqy_buffer *buffer = set->buffers[use % plan->count];
    if (plan->ahead > 0)
        TRY(mqy_buffer_prefetch(set->queue, set->buffers[(use + plan->ahead) % plan->count], 0, plan->size));
    mqy_access access = MQY_ACCESS_READ | (plan->writes ? MQY_ACCESS_WRITE : 0);
    mqy_view *view;
    TRY(mqy_buffer_acquire(set->queue, buffer, 0, plan->size, access, &view));
    TRY(mqy_view_end(view));
    if (!plan->writes)
        return MQY_OK;
    /* Not every adapter's view has an address, so a command makes the change, on the device. */
    return mqy_buffer_fill(set->queue, buffer, stamp_offset(plan, use), sizeof use, &use, sizeof use);
}

static mqy_result check_moved(const char *verb, uint64_t moved, uint64_t needed)
{
    if (moved < needed)
        return FAIL(MQY_ERROR_IO, "only %" PRIu64 " of %" PRIu64 " bytes were %s", moved, needed, verb);
    return MQY_OK;
}

static mqy_result check_traffic(const working_set *set, const mqy_stats *before, uint64_t bytes)
{
    mqy_stats now = {.struct_size = sizeof now};
    TRY(mqy_context_stats(set->context, &now));
    if (now.peak_device_bytes > device_limit(&set->plan))
        return FAIL(MQY_ERROR_IO, "the device held %" PRIu64 " bytes, above its limit of %" PRIu64,
                    now.peak_device_bytes, device_limit(&set->plan));
    if (!set->plan.writes && now.written_back_bytes > 0)
        return FAIL(MQY_ERROR_IO, "%" PRIu64 " unchanged bytes were written back", now.written_back_bytes);
    if (!set->is_warm)
        return MQY_OK;
    uint64_t written_back = now.written_back_bytes - before->written_back_bytes;
    TRY(check_moved("evicted", now.evicted_bytes - before->evicted_bytes, bytes));
    /* The run before may have written back a victim that it then did not need. */
    return check_moved("written back", written_back, set->plan.writes ? bytes - set->plan.size : 0);
}

static mqy_result count_fetched(const working_set *set, const mqy_stats *before, uint64_t *fetched)
{
    mqy_stats now = {.struct_size = sizeof now};
    TRY(mqy_context_stats(set->context, &now));
    uint64_t moved = now.migrated_bytes - before->migrated_bytes;
    *fetched = (moved - min_u64(moved, now.written_back_bytes - before->written_back_bytes)) / set->plan.size;
    return MQY_OK;
}

/* A whole pass has to fetch some, since they do not fit. */
static mqy_result use_until_fetched(working_set *set, const mqy_stats *before, uint64_t count)
{
    for (uint64_t fetched = 0, first_use = set->uses; fetched < count;) {
        if (set->uses - first_use > 2 * count + set->plan.count)
            return check_moved("fetched", fetched * set->plan.size, count * set->plan.size);
        for (uint64_t i = fetched; i < count; i++)
            TRY(use_next(set));
        TRY(count_fetched(set, before, &fetched));
    }
    return MQY_OK;
}

mqy_result working_set_move(working_set *set, uint64_t count, double *seconds)
{
    mqy_stats before = {.struct_size = sizeof before};
    TRY(mqy_context_stats(set->context, &before));
    double start = seconds_now();
    TRY(use_until_fetched(set, &before, count));
    TRY(mqy_queue_finish(set->queue));
    *seconds = seconds_now() - start;
    TRY(check_traffic(set, &before, count * set->plan.size));
    set->is_warm |= count >= set->plan.count;
    return MQY_OK;
}

mqy_result working_set_pass(working_set *set, uint64_t *fetched, double *seconds)
{
    mqy_stats before = {.struct_size = sizeof before};
    TRY(mqy_context_stats(set->context, &before));
    double start = seconds_now();
    for (uint64_t i = 0; i < set->plan.count; i++)
        TRY(use_next(set));
    TRY(mqy_queue_finish(set->queue));
    *seconds = seconds_now() - start;
    TRY(check_traffic(set, &before, 0));
    return count_fetched(set, &before, fetched);
}

/* ---- Checking ---- */

static mqy_result check_buffer(const bench *self, const working_set *set, uint64_t index)
{
    const set_plan *plan = &set->plan;
    TRY(read_back(set->queue, set->buffers[index], 0, plan->size, self->pageable));
    uint64_t stamped = 0;
    for (uint64_t use = index; plan->writes && use < set->uses; use += plan->count) {
        if (memcmp(self->pageable + stamp_offset(plan, use), &use, sizeof use) != 0)
            return FAIL(MQY_ERROR_IO, "buffer %" PRIu64 " has lost a change", index);
        stamped += sizeof use;
    }
    return bench_compare(self, self->pageable + stamped, index * plan->size + stamped, plan->size - stamped);
}

mqy_result working_set_check(const bench *self, working_set *set, uint64_t first, uint64_t count)
{
    set->is_warm = false;
    for (uint64_t i = first; i < first + count; i++)
        TRY(check_buffer(self, set, i % set->plan.count));
    return MQY_OK;
}
