#include "memory/validity.h"

#include "memory/hazards.h"
#include "memory/transfers.h"

/* A value in the validity map has a bit for each device on which the range is valid, and above them its
 * origin: the place where it was last written, and where it therefore is valid too. A range that was
 * never written has no entry, and so has the origin zero. */
enum {
    ORIGIN_ZERO,
    ORIGIN_SYSTEM,
    ORIGIN_FIRST_DEVICE
};

static uint64_t device_bit(unsigned device)
{
    return UINT64_C(1) << device;
}

static uint64_t with_origin(unsigned origin)
{
    return (uint64_t)origin << MOST_DEVICES;
}

static unsigned origin_of(uint64_t value)
{
    return (unsigned)(value >> MOST_DEVICES);
}

mqy_result validity_start_in_system(mqy_buffer *buffer)
{
    TRY(range_map_reserve(&buffer->validity, 1));
    range_map_assign(&buffer->validity, 0, buffer->size, with_origin(ORIGIN_SYSTEM));
    return MQY_OK;
}

void validity_note_write(mqy_buffer *buffer, unsigned device, uint64_t begin, uint64_t end)
{
    range_map_assign(&buffer->validity, begin, end,
                     with_origin(ORIGIN_FIRST_DEVICE + device) | device_bit(device));
    if (end - begin == buffer->size) {
        object_release((object *)buffer->system);
        buffer->system = NULL;
    }
}

/* A fetch that failed leaves its destination invalid, so the next use tries again. */
static mqy_result undo_failed_fetches(mqy_buffer *buffer, unsigned device, uint64_t begin, uint64_t end)
{
    const range_map *writers = &buffer->replicas[device].writers;
    for (range_entry entry; range_map_find(writers, begin, end, &entry); begin = entry.end) {
        const command *writer = hazard_command(entry);
        if (writer->role != ROLE_FETCH || !command_lost(writer, entry.end))
            continue;
        entry.begin = max_u64(entry.begin, writer->intact_below); /* a view may be writing to the rest */
        for (uint64_t at = entry.begin; at < entry.end;) {
            range_entry stretch = range_map_stretch(&buffer->validity, at, entry.end);
            TRY(range_map_reserve(&buffer->validity, 1));
            range_map_assign(&buffer->validity, at, stretch.end, stretch.value & ~device_bit(device));
            at = stretch.end;
        }
    }
    return MQY_OK;
}

/* Where a fetch from the device must stop, so that a writer's failure takes only its own bytes along. */
static uint64_t end_of_shared_fate(const mqy_buffer *buffer, unsigned device, uint64_t begin, uint64_t end)
{
    range_entry entry;
    for (uint64_t at = begin; range_map_find(&buffer->replicas[device].writers, at, end, &entry);
         at = entry.end) {
        if (!command_is_settled(hazard_command(entry), entry.end))
            return entry.begin > begin ? entry.begin : min_u64(entry.end, end);
    }
    return end;
}

/* Where the source's writer has lost only its later bytes, the earlier ones still go across, for the
 * readers that want no more. */
static void salvage_intact_bytes(command *fetch)
{
    transfer *move = command_arguments(fetch);
    const command_link *source = fetch->dependencies.links;
    if (fetch->dependencies.count == 0 || !command_lost(source->command, source->read_end))
        return;
    uint64_t begin = source->read_end - move->size;
    uint64_t intact_below = source->command->intact_below;
    if (intact_below <= begin)
        return;
    move->size = intact_below - begin;
    if (fetch->run(fetch) == MQY_OK)
        fetch->intact_below = intact_below;
}

static mqy_result submit_fetch(command *fetch, mqy_buffer *buffer, range_entry range)
{
    unsigned device = fetch->queue->device;
    transfer *move = command_arguments(fetch);
    command_list *users = &buffer->replicas[device].block->users;
    command_list *source_users = NULL;
    move->to = buffer_location(buffer, device, range.begin);
    if (move->kind == TRANSFER_WRITE) {
        move->host = buffer->system->bytes + range.begin;
        fetch->kept = object_retain(&buffer->system->object);
    } else if (move->kind == TRANSFER_RELAY) {
        unsigned source = origin_of(range.value) - ORIGIN_FIRST_DEVICE;
        move->from = buffer_location(buffer, source, range.begin);
        move->from_port = buffer->space->pools[source].port;
        fetch->prepare = salvage_intact_bytes;
        source_users = &buffer->replicas[source].block->users;
        TRY(command_list_reserve(source_users));
        TRY(hazards_order_read(buffer, source, range.begin, range.end, fetch));
    }
    TRY(hazards_order_fetch(buffer, range.begin, range.end, fetch));
    TRY(command_list_reserve(users));
    TRY(range_map_reserve(&buffer->validity, 1));
    TRY(hazards_reserve(buffer, fetch->queue, 0, 1));
    TRY(queue_submit(fetch));

    /* As a writer it also guards its source, since a write waits for the writers on every device. */
    hazards_set_writer(buffer, range.begin, range.end, fetch);
    range_map_assign(&buffer->validity, range.begin, range.end, range.value | device_bit(device));
    command_list_keep_latest(users, fetch);
    if (source_users)
        command_list_keep_latest(source_users, fetch);
    return MQY_OK;
}

/* Fetches the start of the range, and shortens the range to that. */
static mqy_result fetch_from_origin(mqy_queue *queue, mqy_buffer *buffer, range_entry *range)
{
    unsigned origin = origin_of(range->value);
    transfer_kind kind = origin == ORIGIN_ZERO ? TRANSFER_ZERO : TRANSFER_WRITE;
    if (origin >= ORIGIN_FIRST_DEVICE) {
        kind = TRANSFER_RELAY;
        range->end = end_of_shared_fate(buffer, origin - ORIGIN_FIRST_DEVICE, range->begin, range->end);
    }
    command *fetch;
    TRY(transfer_create(queue, ROLE_FETCH, kind, range->end - range->begin, &fetch));
    mqy_result result = submit_fetch(fetch, buffer, *range);
    command_release(fetch);
    return result;
}

mqy_result validity_fetch(mqy_queue *queue, mqy_buffer *buffer, uint64_t begin, uint64_t end)
{
    TRY(undo_failed_fetches(buffer, queue->device, begin, end));
    while (begin < end) {
        range_entry range = range_map_stretch(&buffer->validity, begin, end);
        if (!(range.value & device_bit(queue->device)))
            TRY(fetch_from_origin(queue, buffer, &range));
        begin = range.end;
    }
    return MQY_OK;
}
