#include "transfer/staged_copy.h"

#include "adapter_support/doubling.h"
#include "base/eager_lock.h"
#include "base/workers.h"
#include "kernels/block_list.h"
#include "transfer/copy_path.h"
#include "transfer/host_move.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

/* Pinning a relay takes about as long as copying this much. */
#define SMALLEST_RELAYED (32 * MIB)
/* For the part of a piece with which a chunk ends, and for aligning the list behind the chunk's bytes. */
#define SPARE_FOR_LIST (2 * sizeof(move_piece))

typedef struct staged_copy {
    const move *work;
    mqy_port *port; /* whose slots it uses */
    uint64_t chunk_size;
    uint64_t room_per_piece; /* that a chunk leaves for the list */
    staged_route route;
} staged_copy;

/* Chunks are equal cuts through the packed bytes, with each piece's room ahead of its own. */
static uint64_t chunk_begin(const staged_copy *copy, uint64_t chunk)
{
    const move *work = copy->work;
    uint64_t cut = chunk * copy->chunk_size;
    if (copy->room_per_piece == 0)
        return min_u64(cut, move_size(work));
    size_t low = 0;
    for (size_t high = work->piece_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (work->pieces[middle].packed_end + (middle + 1) * copy->room_per_piece > cut)
            high = middle;
        else
            low = middle + 1;
    }
    uint64_t start = listed_block_start(work->pieces, low);
    return low == work->piece_count ? start
                                    : max_u64(start, cut - min_u64(cut, (low + 1) * copy->room_per_piece));
}

static move_hop hop_of(const staged_copy *copy, uint64_t chunk, hop_kind kind, void *packed)
{
    return (move_hop){copy->work, chunk_begin(copy, chunk), chunk_begin(copy, chunk + 1), kind, packed};
}

static mqy_result put_listed(mqy_port *port, const mqy_slot *slot, mqy_engine engine, const move_hop *hop,
                             void *room)
{
    move list = move_hop_list(hop, room);
    return (slot->pin ? move_pinned_list_on_stream : move_on_stream)(port, slot->stream, engine, &list);
}

/* Moves a chunk between one end and the slot, where it lies packed. */
static mqy_result move_chunk(const staged_copy *copy, uint64_t chunk, const mqy_slot *slot, hop_kind kind)
{
    move_hop hop = hop_of(copy, chunk, kind, slot->host);
    mqy_port *port = kind == HOP_PACKING ? copy->work->from.port : copy->work->to.port;
    if (!port)
        return host_move_hop(&hop);
    mqy_engine engine = kind == HOP_PACKING ? copy->route.from_engine : copy->route.to_engine;
    if (copy->room_per_piece > 0)
        return put_listed(port, slot, engine, &hop,
                          (char *)slot->host + round_up(hop.end - hop.begin, _Alignof(move_piece)));
    for (uint64_t at = hop.begin; at < hop.end;) {
        move part = move_hop_part(&hop, at);
        TRY(move_on_stream(port, slot->stream, engine, &part));
        at += move_size(&part);
    }
    return MQY_OK;
}

static mqy_result source_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    return move_chunk(argument, chunk, slot, HOP_PACKING);
}

/* The calling worker's slot, with its lane's part of the relay for memory if there is one. */
static mqy_slot relayed(const staged_copy *copy, const mqy_slot *slot)
{
    mqy_slot moved = *slot;
    if (copy->route.relay) {
        uint64_t lane = (uint64_t)(staging_held_lane(copy->port) - staged_port_of(copy->port)->lanes);
        moved.host = copy->route.relay + lane * SLOTS_PER_LANE * copy->port->slot_size + slot->pin_offset;
    }
    return moved;
}

static mqy_result slot_to_destination(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    mqy_slot source = relayed(argument, slot);
    return move_chunk(argument, chunk, &source, HOP_UNPACKING);
}

/* It uses this worker's lane on the source. Each driver has pinned only its own
 * slots, so without a relay the bytes pass through both. */
static mqy_result other_device_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    mqy_port *port = copy->work->from.port;
    staging_lane *lane = staging_held_lane(port);
    pipeline_land(&lane->flights[0], NULL);
    mqy_slot first_stop = lane->slots[0];
    if (copy->route.relay)
        first_stop.host = relayed(copy, slot).host;
    lock_eagerly(&lane->stream->lock);
    mqy_result read = move_chunk(copy, chunk, &first_stop, HOP_PACKING);
    mqy_result armed = fence_arm(port, &lane->flights[0].done, lane->stream->native);
    latch_unlock(&lane->stream->lock);
    TRY(armed);
    TRY(fence_await(port, &lane->flights[0].done, (backoff){0}));
    TRY(read);
    if (!copy->route.relay)
        memcpy(slot->host, first_stop.host, chunk_begin(copy, chunk + 1) - chunk_begin(copy, chunk));
    return MQY_OK;
}

uint64_t staged_relay_size(const move *work)
{
    bool pays = work->to.port && work->from.port && move_size(work) >= SMALLEST_RELAYED;
    return pays ? workers_count() * SLOTS_PER_LANE * work->to.port->slot_size : 0;
}

/* In whole rows where they fit. */
static uint64_t chunk_size_for(const move *work, const mqy_port *port)
{
    uint64_t size = staging_chunk_size(port, move_size(work));
    uint64_t width = work->extent.width;
    return work->extent.height > 1 && width <= size ? size - size % width : size;
}

static mqy_result run_in_chunks(const move *work, staged_route route)
{
    staged_copy copy = {.work = work, .port = move_port(work), .route = route};
    copy.chunk_size = chunk_size_for(work, copy.port);
    if (copy_path_lists_in_slots(work)) {
        copy.chunk_size -= SPARE_FOR_LIST;
        copy.room_per_piece = sizeof(move_piece);
    }
    uint64_t room = move_size(work) + work->piece_count * copy.room_per_piece;
    mqy_pipeline steps = {.struct_size = sizeof steps,
                          .argument = &copy,
                          .chunk_count = divide_up(room, copy.chunk_size),
                          .flags =
                              copy_path_has_kernel_for_slots(work, copy.port) ? MQY_PIPELINE_CONVERTS : 0};
    if (work->to.port) {
        steps.fill = work->from.port ? other_device_to_slot : source_to_slot;
        steps.submit = slot_to_destination;
    } else {
        steps.submit = source_to_slot;
        steps.drain = slot_to_destination;
    }
    return pipeline_run_between(copy.port, work->to.port ? work->from.port : NULL, &steps);
}

static mqy_result repeat_pattern(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    const move *work = copy->work;
    (void)chunk;
    mqy_fill_segment rest = {work->to.at, move_size(work), NULL, work->pattern_size, copy->route.to_engine};
    return PROCESS_GUARD(fill_by_doubling(copy->port, slot->stream, &rest));
}

mqy_result staged_copy_run(const move *work, staged_route route)
{
    if (!work->pattern || work->pieces)
        return run_in_chunks(work, route);
    move first = {work->to, host_end(work->pattern), .extent = linear_extent(work->pattern_size)};
    TRY(run_in_chunks(&first, route));
    staged_copy fill = {.work = work, .port = work->to.port, .route = route};
    return pipeline_run(fill.port, &(mqy_pipeline){sizeof(mqy_pipeline), &fill, 1, .submit = repeat_pattern});
}

static mqy_result put_whole(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    (void)chunk;
    return move_on_stream(copy->port, slot->stream, copy->route.to_engine, copy->work);
}

mqy_result staged_stream_run(mqy_port *port, mqy_engine engine, const move *work)
{
    staged_copy copy = {.work = work, .port = port, .route.to_engine = engine};
    mqy_pipeline steps = {
        .struct_size = sizeof steps, .argument = &copy, .chunk_count = 1, .submit = put_whole};
    return pipeline_run(port, &steps);
}

/* Here a chunk is as many whole pieces as a slot can list. */
static mqy_result put_part_of_list(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    const move *work = copy->work;
    size_t beyond = min_u64((chunk + 1) * copy->chunk_size, work->piece_count);
    move_hop hop = {work, listed_block_start(work->pieces, chunk * copy->chunk_size),
                    listed_block_start(work->pieces, beyond), .kind = HOP_DIRECT};
    return put_listed(copy->port, slot, copy->route.to_engine, &hop, slot->host);
}

mqy_result staged_list_run(mqy_engine engine, const move *work)
{
    staged_copy copy = {work, move_port(work), move_port(work)->slot_size / sizeof(move_piece),
                        .route.to_engine = engine};
    mqy_pipeline steps = {sizeof steps, &copy, divide_up(work->piece_count, copy.chunk_size),
                          .submit = put_part_of_list};
    return pipeline_run(copy.port, &steps);
}
