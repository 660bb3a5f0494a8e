#include "memory/hazards.h"

enum {
    LEAST_USES_PER_SWEEP = 64
};

static void retain_command(uint64_t value)
{
    command_retain((command *)(uintptr_t)value);
}

static void release_command(uint64_t value)
{
    command_release((command *)(uintptr_t)value);
}

static const range_value_ops command_values = {retain_command, release_command};

void hazards_init(mqy_buffer *buffer)
{
    for (unsigned device = 0; device < buffer->space->device_count; device++)
        buffer->replicas[device].writers.ops = &command_values;
    buffer->uses_until_sweep = LEAST_USES_PER_SWEEP;
}

void hazards_free(mqy_buffer *buffer)
{
    for (unsigned device = 0; device < buffer->space->device_count; device++)
        range_map_clear(&buffer->replicas[device].writers);
    for (size_t i = 0; i < buffer->track_count; i++)
        range_map_clear(&buffer->tracks[i].readers);
    free(buffer->tracks);
}

static mqy_result depend_on_all(const range_map *map, uint64_t begin, uint64_t end, command *later,
                                bool reads)
{
    for (range_entry entry; range_map_find(map, begin, end, &entry); begin = entry.end)
        TRY(command_depend(later, hazard_command(entry), reads ? min_u64(entry.end, end) : 0));
    return MQY_OK;
}

mqy_result hazards_order_read(mqy_buffer *buffer, unsigned device, uint64_t begin, uint64_t end,
                              command *reader)
{
    return depend_on_all(&buffer->replicas[device].writers, begin, end, reader, true);
}

mqy_result hazards_order_fetch(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *fetch)
{
    return depend_on_all(&buffer->replicas[fetch->queue->device].writers, begin, end, fetch, false);
}

mqy_result hazards_order_write(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *writer)
{
    for (unsigned device = 0; device < buffer->space->device_count; device++)
        TRY(depend_on_all(&buffer->replicas[device].writers, begin, end, writer, false));
    for (size_t i = 0; i < buffer->track_count; i++)
        TRY(depend_on_all(&buffer->tracks[i].readers, begin, end, writer, false));
    return MQY_OK;
}

/* Returns how many entries are left. */
static size_t forget_settled(range_map *map, bool writers)
{
    range_entry entry;
    for (uint64_t at = 0; range_map_find(map, at, UINT64_MAX, &entry); at = entry.end) {
        if (command_is_settled(hazard_command(entry), writers ? entry.end : 0))
            range_map_assign(map, entry.begin, entry.end, 0);
    }
    return map->count;
}

/* Sweeps are as far apart as they are long, so their cost per use is constant. */
static void sweep(mqy_buffer *buffer)
{
    size_t left = 0;
    for (unsigned device = 0; device < buffer->space->device_count; device++)
        left += forget_settled(&buffer->replicas[device].writers, true);
    for (size_t i = 0; i < buffer->track_count; i++)
        left += forget_settled(&buffer->tracks[i].readers, false);
    buffer->uses_until_sweep = LEAST_USES_PER_SWEEP + left;
}

static reader_track *find_track(const mqy_buffer *buffer, const mqy_queue *queue)
{
    for (size_t i = 0; i < buffer->track_count; i++) {
        if (buffer->tracks[i].queue == queue)
            return &buffer->tracks[i];
    }
    return NULL;
}

static mqy_result claim_track(mqy_buffer *buffer, const mqy_queue *queue)
{
    for (size_t i = 0; i < buffer->track_count; i++) {
        if (buffer->tracks[i].readers.count == 0) {
            buffer->tracks[i].queue = queue;
            return MQY_OK;
        }
    }
    reader_track *tracks = realloc(buffer->tracks, (buffer->track_count + 1) * sizeof *tracks);
    if (!tracks)
        return FAIL_NO_MEMORY("a buffer's readers");
    buffer->tracks = tracks;
    tracks[buffer->track_count++] = (reader_track){.queue = queue, .readers = {.ops = &command_values}};
    return MQY_OK;
}

/* Erasing from an empty map takes nothing. */
static mqy_result reserve_in(range_map *map, size_t assignments, size_t erasures)
{
    return assignments > 0 || map->count > 0 ? range_map_reserve(map, assignments + erasures) : MQY_OK;
}

mqy_result hazards_reserve(mqy_buffer *buffer, const mqy_queue *queue, size_t reads, size_t writes)
{
    if (buffer->uses_until_sweep < reads + writes)
        sweep(buffer);
    else
        buffer->uses_until_sweep -= reads + writes;

    if (reads > 0 && !find_track(buffer, queue))
        TRY(claim_track(buffer, queue));
    for (size_t i = 0; i < buffer->track_count; i++)
        TRY(reserve_in(&buffer->tracks[i].readers, buffer->tracks[i].queue == queue ? reads : 0, writes));
    for (unsigned device = 0; device < buffer->space->device_count; device++) {
        bool own = device == queue->device;
        TRY(reserve_in(&buffer->replicas[device].writers, own ? writes : 0, own ? 0 : writes));
    }
    return MQY_OK;
}

void hazards_add_reader(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *reader)
{
    range_map_assign(&find_track(buffer, reader->queue)->readers, begin, end, (uintptr_t)reader);
}

void hazards_set_writer(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *writer)
{
    range_map_assign(&buffer->replicas[writer->queue->device].writers, begin, end, (uintptr_t)writer);
}

void hazards_replace_all(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *writer)
{
    for (unsigned device = 0; device < buffer->space->device_count; device++) {
        if (device != writer->queue->device)
            range_map_assign(&buffer->replicas[device].writers, begin, end, 0);
    }
    for (size_t i = 0; i < buffer->track_count; i++)
        range_map_assign(&buffer->tracks[i].readers, begin, end, 0);
    hazards_set_writer(buffer, begin, end, writer);
}
