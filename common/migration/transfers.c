#include "migration/transfers.h"

#include "cache/device_read.h"
#include "kernels/general_copy.h"
#include "migration/engines.h"
#include "pool/host_memory.h"
#include "queue/command_trace.h"
#include "queue/stream_calls.h"
#include "source/source.h"
#include "transfer/host_move.h"
#include "transfer/image_move.h"
#include "transfer/staged_copy.h"

/* About the longest that an unstaged read takes. A sleep would be much of its time. */
#define UNSTAGED_READ_NS UINT64_C(1000000)

typedef struct transfer {
    move work;
    copy_route route;
    bool settles, is_migration;
    char short_pattern[32];
} transfer;

/* A long pattern, or a list of pieces. */
typedef struct kept_bytes {
    object object;
    max_align_t bytes[];
} kept_bytes;

_Static_assert(sizeof(transfer) <= COMMAND_ARGUMENTS_SIZE, "a transfer must fit in its command");

move_end end_on_device(const memory_space *space, unsigned device, mqy_location at)
{
    return (move_end){.port = space->ports[device], .at = at, .devices = device_bit(device)};
}

move_end end_of_host_block(const pool_block *block)
{
    const host_slab *slab = block->location.memory;
    return (move_end){.at = {slab->address, block->location.offset}, .devices = slab->pinned_for};
}

mqy_result end_address(const move_end *end, void **address)
{
    void *start = end->at.memory;
    if (end->port)
        TRY(PORT_CALL(address, end->port, end->at.memory, &start));
    *address = start ? (char *)start + end->at.offset : NULL;
    return MQY_OK;
}

/* The stream was idle, so this takes no longer than a driver that blocks by itself. */
static mqy_result settle_read(const mqy_queue *queue)
{
    mqy_result result =
        stream_await(queue->port, queue_stream(queue), (backoff){.eager_ns = UNSTAGED_READ_NS});
    return result == MQY_ERROR_UNSUPPORTED ? MQY_OK : result;
}

/* NULL unless there is some to spare, which is pinned for all of those devices. queue may be NULL. */
static pool_block *try_pinned(memory_space *space, const mqy_queue *queue, uint64_t size, uint32_t devices)
{
    pool_block *block = NULL;
    tier *pinned = &space->tiers[PLACE_PINNED];
    if (size > 0 && !tier_has_waiters(pinned) &&
        pool_allocate(pinned->pool, &(pool_request){size, &block, .queue = queue}, 1) == MQY_OK &&
        (end_of_host_block(block).devices & devices) == devices)
        return block;
    pool_free(block);
    return NULL;
}

static mqy_result do_staged_move(const command *self, const move *work)
{
    bool counts = self->role != ROLE_FETCH;
    pool_block *relay = try_pinned(space_of(self->queue), NULL, staged_relay_size(work),
                                   work->to.devices | work->from.devices);
    staged_route route = {.relay = relay ? host_block_address(relay) : NULL};
    if (work->from.port)
        route.from_engine = engine_for_slots(self->queue, work, &work->from, counts && !work->to.port);
    if (work->to.port)
        route.to_engine = engine_for_slots(self->queue, work, &work->to, counts);
    mqy_result result = staged_copy_run(work, route);
    if (process_is_usable())
        pool_free(relay);
    else
        process_abandon(relay); /* the devices may still be using it */
    return result;
}

/* Puts those that the host can move by itself at the front, with its addresses, and returns their number. */
static size_t gather_in_place(const memory_space *space, unsigned device, mqy_file_segment *segments,
                              size_t count)
{
    size_t gathered = 0;
    for (size_t i = 0; i < count; i++) {
        mqy_file_segment segment = segments[i];
        if (segment.file_type == segment.device_type && host_can_use(space, device, segment.device.memory) &&
            PORT_CALL(address, space->ports[device], segment.device.memory, &segment.device.memory) ==
                MQY_OK) {
            segments[i] = segments[gathered];
            segments[gathered++] = segment;
        }
    }
    return gathered;
}

mqy_result transfer_file_segments(mqy_queue *queue, unsigned device, file_transfer *io,
                                  mqy_file_segment *segments, size_t count)
{
    const memory_space *space = space_of(queue);
    mqy_file_request *request = &io->request;
    request->segments = segments;
    request->count = device == NO_DEVICE ? count : gather_in_place(space, device, segments, count);
    if (request->count > 0)
        TRY(file_transfer_on_host(io));
    request->segments += request->count;
    request->count = count - request->count;
    if (request->count == 0)
        return MQY_OK;
    engines_for_file(queue, device, io);
    return file_transfer_on_port(io, space->ports[device]);
}

/* By the adapter's own route, which converts on the device. */
static mqy_result load_segments(void *argument, const watched_file *file, mqy_file_segment *segments,
                                size_t count)
{
    command *running = argument;
    mqy_queue *queue = running->queue;
    file_transfer fetch;
    file_transfer_init(&fetch, running, file, false);
    fetch.is_fetch = true;
    fetch.is_repeated = space_is_swept(space_of(queue), queue->device);
    return transfer_file_segments(queue, queue->device, &fetch, segments, count);
}

static mqy_result load_from_cache(const command *self, const move *work)
{
    mqy_engine engine = engine_for_slots(self->queue, work, &work->to, false);
    bool has_arrived;
    TRY(cache_load(work, &space_of(self->queue)->file_pages, engine, &has_arrived));
    return has_arrived ? MQY_OK : do_staged_move(self, work);
}

static move_end packed_in_scratch(const move *work)
{
    return (move_end){
        .at = work->scratch, .pitches = packed_pitches(work->extent), .devices = work->to.devices};
}

static void pack_source(void *argument)
{
    const move *work = argument;
    move_on_host(&(move){packed_in_scratch(work), work->from, .extent = work->extent});
}

/* A busy stream takes the bytes itself, when it gets there. */
static mqy_result do_bounced_write(command *self, const move *work)
{
    mqy_queue *queue = self->queue;
    move hop = {work->to, packed_in_scratch(work), .extent = work->extent};
    if (self->mode == RUN_WHEN_IDLE || stream_query(queue->port, queue_stream(queue)) == MQY_OK)
        pack_source((move *)work);
    else
        TRY(command_call_on_stream(self, pack_source, (move *)work));
    return move_on_stream(queue->port, queue_stream(queue), engine_for_move(queue, &hop, true), &hop);
}

static mqy_result do_listed_move(const command *self, const move *work)
{
    mqy_engine engine = engine_for_list(self->queue, work, self->role != ROLE_FETCH);
    return self->mode == RUN_ON_HOST
               ? staged_list_run(engine, work)
               : move_pinned_list_on_stream(move_port(work), queue_stream(self->queue), engine, work);
}

static mqy_result do_move(command *self, const transfer *plan)
{
    const move *work = &plan->work;
    mqy_port *port = move_port(work);
    if (plan->route == ROUTE_HOST)
        return host_move_run(work);
    if (port == self->queue->port && source_suits_device(work))
        return source_load(work, load_segments, self);
    if (port == self->queue->port && cache_suits_device(work) &&
        space_is_swept(space_of(self->queue), self->queue->device))
        return load_from_cache(self, work);
    if (plan->route == ROUTE_STAGED)
        return do_staged_move(self, work);
    if (plan->route == ROUTE_BOUNCED)
        return do_bounced_write(self, work);
    if (plan->route == ROUTE_LISTED || plan->route == ROUTE_LIST_STAGED)
        return do_listed_move(self, work);
    mqy_engine engine = engine_for_move(self->queue, work, self->role != ROLE_FETCH);
    if (self->mode == RUN_ON_HOST)
        return staged_stream_run(port, engine, work);
    TRY(move_on_stream(port, queue_stream(self->queue), engine, work));
    return plan->settles ? settle_read(self->queue) : MQY_OK;
}

static const char *range_name(const transfer *plan)
{
    const move *work = &plan->work;
    if (work->pattern)
        return "fill";
    if (plan->is_migration)
        return "migration";
    return !work->to.port == !work->from.port ? "copy" : work->to.port ? "write" : "read";
}

mqy_result transfer_run(command *self)
{
    const transfer *plan = command_arguments(self);
    memory_space *space = space_of(self->queue);
    if (move_size(&plan->work) == 0)
        return MQY_OK;
    mqy_port *port = self->queue->port;
    port_begin_range(port, range_name(plan), move_size(&plan->work));
    mqy_result result = do_move(self, plan);
    port_end_range(port);
    TRY(result);
    if (self->trace)
        self->trace->bytes = move_size(&plan->work);
    if (plan->is_migration)
        space->counters.migrated_bytes += move_size(&plan->work);
    return MQY_OK;
}

static mqy_result keep_bytes(command *self, uint64_t size, const char *what, void **bytes)
{
    kept_bytes *kept = malloc(sizeof *kept + size);
    if (!kept)
        return FAIL_NO_MEMORY(what);
    object_init(&kept->object, object_free);
    self->kept = &kept->object;
    *bytes = kept->bytes;
    return MQY_OK;
}

static mqy_result keep_pattern(command *self, transfer *plan)
{
    void *copy = plan->short_pattern;
    if (plan->work.pattern_size > sizeof plan->short_pattern)
        TRY(keep_bytes(self, plan->work.pattern_size, "a fill's pattern", &copy));
    plan->work.pattern = memcpy(copy, plan->work.pattern, plan->work.pattern_size);
    return MQY_OK;
}

static copy_path path_on(const mqy_queue *queue, const move *work, source_timing timing, bool can_bounce)
{
    return copy_path_choose(work, &(copy_site){queue->port, queue->reach, timing, can_bounce});
}

static void follow(command *self, copy_path path)
{
    transfer *plan = command_arguments(self);
    plan->route = path.route;
    plan->settles = path.settles;
    self->mode = path.mode;
    /* Commands that share a fence fail together, and a fetch's failure must lose nothing. */
    self->is_brief = path.is_brief && self->role != ROLE_FETCH;
}

static bool is_write(const move *work)
{
    return work->to.port && !work->from.port && !work->pattern;
}

static source_timing timing_of(mqy_queue *queue, const move *work)
{
    return is_write(work) && queue_sources_may_be_late(queue) ? BYTES_AFTER_STREAM : BYTES_READY;
}

copy_path transfer_path(mqy_queue *queue, const move *work)
{
    return path_on(queue, work, timing_of(queue, work), true);
}

void transfer_expect_late_source(command *self)
{
    follow(self, path_on(self->queue, transfer_move(self), BYTES_AFTER_DEPENDENCIES, false));
}

mqy_result transfer_create(mqy_queue *queue, command_role role, const move *work, command **created)
{
    command *self;
    TRY(command_create(queue, role, &self));
    transfer *plan = command_arguments(self);
    plan->work = *work;
    plan->is_migration = false;
    follow(self, path_on(queue, work, BYTES_READY, false));
    self->run = transfer_run;
    mqy_result result = work->pattern && !work->pieces ? keep_pattern(self, plan) : MQY_OK;
    if (result == MQY_OK)
        *created = self;
    else
        command_release(self);
    return result;
}

/* Without pinned memory, the write takes a slower path. */
pool_block *transfer_settle_path(command *self)
{
    mqy_queue *queue = self->queue;
    move *work = transfer_move(self);
    if (!is_write(work))
        return NULL;
    pool_block *bounce = NULL;
    copy_path path = transfer_path(queue, work);
    if (path.route == ROUTE_BOUNCED) {
        bounce = try_pinned(space_of(queue), queue, move_size(work), work->to.devices);
        if (bounce)
            work->scratch = end_of_host_block(bounce).at;
        else
            path = path_on(queue, work, BYTES_AFTER_STREAM, false);
    }
    follow(self, path);
    self->takes_more = path.takes_more;
    return bounce;
}

mqy_result transfer_make_pieces(command *self, move_piece **pieces, pool_block **bounce)
{
    mqy_queue *queue = self->queue;
    move *work = transfer_move(self);
    uint64_t size = work->piece_count * sizeof **pieces;
    copy_path path = transfer_path(queue, work);
    /* The list is written now, so it cannot take a block that the queue is still using. */
    *bounce = path.route == ROUTE_LISTED ? try_pinned(space_of(queue), NULL, size, device_bit(queue->device))
                                         : NULL;
    if (*bounce)
        *pieces = (void *)host_block_address(*bounce);
    else
        TRY(keep_bytes(self, size, "a list's blocks", (void **)pieces));
    work->pieces = *pieces;
    follow(self, *bounce ? path : path_on(queue, work, timing_of(queue, work), false));
    return MQY_OK;
}

void transfer_free_bounce(command *self, pool_block *bounce, bool is_submitted)
{
    if (bounce && is_submitted)
        pool_block_add_user(bounce, self);
    pool_free(bounce);
}

mqy_result transfer_take_scratch(command *self, supply *spare, pool_block **scratch)
{
    transfer *plan = command_arguments(self);
    *scratch = NULL;
    if (plan->route != ROUTE_SCRATCH)
        return MQY_OK;
    const mqy_queue *user = queue_is_job(self->queue) ? NULL : self->queue;
    TRY(supply_lend(spare,
                    (shortage){image_move_scratch_size(&plan->work), tier_of(self->queue), .queue = user},
                    scratch));
    plan->work.scratch = (*scratch)->location;
    return MQY_OK;
}

mqy_result transfer_submit(command *self, supply *spare)
{
    pool_block *scratch;
    TRY(transfer_take_scratch(self, spare, &scratch));
    TRY(queue_submit(self));
    if (scratch)
        pool_block_add_user(scratch, self);
    return MQY_OK;
}

void transfer_count_as_migration(command *self)
{
    ((transfer *)command_arguments(self))->is_migration = true;
}

move *transfer_move(command *self)
{
    return &((transfer *)command_arguments(self))->work;
}

mqy_result fill_check(const char *what, uint64_t size, const void *pattern, size_t pattern_size)
{
    if (!pattern || pattern_size == 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the pattern is %s", what,
                    pattern ? "of 0 bytes" : "NULL");
    if (size % pattern_size != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: %" PRIu64 " bytes are not a multiple of the pattern's %zu", what, size,
                    pattern_size);
    return MQY_OK;
}
