#include "migration/engines.h"

#include "base/log.h"
#include "base/workers.h"
#include "kernels/general_copy.h"
#include "queue/command_trace.h"
#include "transfer/copy_path.h"

static const char *name_of(const engine_task *task)
{
    static const char *const copies[] = {[FAR_END_DEVICE] = "copy on the device",
                                         [FAR_END_PEER] = "copy from a peer",
                                         [FAR_END_PINNED] = "copy with pinned memory",
                                         [FAR_END_PAGEABLE] = "copy with pageable memory"};
    if (task->operation == OPERATION_COPY)
        return copies[task->far_end];
    return task->operation == OPERATION_FILL ? "fill" : "conversion";
}

static void count_command(memory_space *space, mqy_engine engine)
{
    atomic_fetch_add_explicit(engine.kind == MQY_ENGINE_COPY ? &space->counters.copy_commands
                                                             : &space->counters.compute_commands,
                              1, memory_order_relaxed);
}

static mqy_engine take_engine(mqy_queue *queue, unsigned device, engine_task *task, bool counts)
{
    memory_space *space = space_of(queue);
    task->is_integrated = (space->integrated & device_bit(device)) != 0;
    engine_choice choice = queue_choose_engine(queue, task, &space->ports[device]->engines);
    mqy_engine engine = choice.engine;
    bool is_copy = engine.kind == MQY_ENGINE_COPY;
    if (counts)
        count_command(space, engine);
    if (trace_is_on)
        command_trace_add_engine(
            (engine_note){space->selectors[device], engine, name_of(task), choice.reason});
    if (log_wants(MQY_LOG_DEBUG))
        log_line(MQY_LOG_DEBUG, "%s: %s, %" PRIu64 " bytes: %s engine %u", space->selectors[device],
                 name_of(task), task->extent.width * task->extent.height * task->extent.depth,
                 is_copy ? "copy" : "compute", engine.index);
    return engine;
}

static unsigned device_of(const move_end *end)
{
    return (unsigned)__builtin_ctz(end->devices);
}

static void add_rows(engine_task *task, const move_end *end)
{
    if (task->extent.height == 1)
        return;
    uint64_t start = end->port ? end->at.offset : (uintptr_t)move_address(end);
    task->alignment_bits |= task->extent.width | start | end->pitches.row | end->pitches.slice;
    task->has_ragged_slices |= task->extent.depth > 1 && end->pitches.slice % end->pitches.row != 0;
}

static far_end far_end_of(const move *work)
{
    if (!work->to.port || !work->from.port)
        return move_is_pinned(work) ? FAR_END_PINNED : FAR_END_PAGEABLE;
    if (work->to.port != work->from.port)
        return FAR_END_PEER;
    return work->to.is_shared || work->from.is_shared ? FAR_END_PINNED : FAR_END_DEVICE;
}

/* The caller's own allocation may start anywhere. Memory without addresses is aligned at offset 0. */
static uint64_t address_of(const move_end *end)
{
    void *start = NULL;
    (void)PORT_CALL(address, end->port, end->at.memory, &start);
    return (uintptr_t)start + end->at.offset;
}

mqy_engine engine_for_move(mqy_queue *queue, const move *work, bool counts)
{
    engine_task task = {.extent = work->extent, .pattern_size = work->pattern_size};
    if (work->pattern) {
        task.operation = OPERATION_FILL;
        /* An image is filled from scratch memory, which is aligned. */
        task.alignment_bits = work->pattern_size > 1 && !work->to.is_image ? address_of(&work->to) : 0;
    } else if (move_has_image(work)) {
        task = (engine_task){OPERATION_COPY, far_end_of(work), linear_extent(move_size(work)),
                             .has_image = true};
    } else {
        task.far_end = far_end_of(work);
        add_rows(&task, &work->to);
        add_rows(&task, &work->from);
    }
    return take_engine(queue, device_of(work->to.port ? &work->to : &work->from), &task, counts);
}

mqy_engine engine_for_list(mqy_queue *queue, const move *work, bool counts)
{
    engine_task task = {OPERATION_COPY, far_end_of(work), work->extent, .is_list = true};
    return take_engine(queue, device_of(work->to.port ? &work->to : &work->from), &task, counts);
}

mqy_engine engine_for_slots(mqy_queue *queue, const move *work, const move_end *end, bool counts)
{
    move hop = {*end, *end, .extent = work->extent};
    hop.from.pitches = packed_pitches(work->extent);
    move_simplify(&hop);
    engine_task task = {
        OPERATION_COPY, FAR_END_PINNED, end->is_image ? linear_extent(move_size(work)) : hop.extent,
        .is_list = copy_path_has_kernel_for_slots(work, end->port), .has_image = end->is_image};
    add_rows(&task, &hop.to);
    return take_engine(queue, device_of(end), &task, counts);
}

/* Choosing anew would be a tenth of Memquay's work in such a write. */
mqy_engine engine_for_small_write(mqy_queue *queue, uint64_t size)
{
    mqy_engine *known = queue_small_write_engine(queue);
    if (known->kind != MQY_ENGINE_DEFAULT) {
        count_command(space_of(queue), *known);
        return *known;
    }
    engine_task task = {OPERATION_COPY, FAR_END_PAGEABLE, .extent = linear_extent(size)};
    mqy_engine engine = take_engine(queue, queue->device, &task, true);
    if (queue->port->engines.copy_count <= 1 && !log_wants(MQY_LOG_DEBUG))
        *known = engine;
    return engine;
}

void engines_for_file(mqy_queue *queue, unsigned device, file_transfer *transfer)
{
    memory_space *space = space_of(queue);
    mqy_file_request *request = &transfer->request;
    engine_task copy = {OPERATION_COPY, FAR_END_PINNED, .extent = linear_extent(0)};
    engine_task convert = {OPERATION_CONVERT, FAR_END_PINNED, .extent = linear_extent(0)};
    size_t copy_count = 0;
    for (const mqy_file_segment *segment = request->segments; segment < request->segments + request->count;
         segment++) {
        bool is_copy = transfer->writes || segment->file_type == segment->device_type;
        (is_copy ? &copy : &convert)->extent.width += segment->file_size;
        copy_count += is_copy;
    }
    file_task task = {transfer->writes,
                      request->flags,
                      copy_count,
                      copy.extent.width,
                      convert.extent.width,
                      .is_repeated = transfer->is_repeated,
                      .has_pinned_pages =
                          !transfer->writes &&
                          file_pages_include(&space->file_pages, space->ports[device], request->descriptor),
                      .expects_kernels = transfer->is_fetch || queues_with_lent_streams > 0,
                      .wants_copy_engine = queue->engines.host_copies == MQY_ENGINE_COPY,
                      .workers = workers_count()};
    transfer->path = file_path_choose(&task, space->ports[device]);
    transfer->pages = &space->file_pages;
    transfer->device_pool = space->tiers[PLACE_FIRST_DEVICE + device].pool;
    if (transfer->path.scatters || transfer->path.shares_link)
        convert.extent.width += copy.extent.width;
    if (transfer->path.tries_scratch)
        copy.extent.width += task.convert_size;
    bool counts = !transfer->is_fetch;
    bool converts = convert.extent.width > 0;
    if (converts)
        request->convert_engine = take_engine(queue, device, &convert, counts);
    if (copy.extent.width > 0)
        request->copy_engine = take_engine(queue, device, &copy, counts && !converts);
    if (!converts)
        request->convert_engine = request->copy_engine;
    else if (copy.extent.width == 0)
        request->copy_engine = request->convert_engine;
}
