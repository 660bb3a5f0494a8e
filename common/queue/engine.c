#include "queue/engine.h"

enum {
    ALIGNED_ROW = 16
};

static bool copy_engine_can(const engine_task *task, const mqy_engines *engines)
{
    if (task->operation != OPERATION_FILL)
        return task->operation == OPERATION_COPY;
    uint64_t size = task->pattern_size;
    return size <= engines->longest_copy_pattern && ((size | task->alignment_bits) & (size - 1)) == 0;
}

static bool compute_engine_can(const engine_task *task, const mqy_engines *engines)
{
    bool is_remote = task->far_end == FAR_END_PEER || task->far_end == FAR_END_PAGEABLE;
    if (task->has_image && (engines->flags & MQY_ENGINES_COPY_HAS_IMAGES))
        return false;
    return engines->compute_count > 0 && !(is_remote && (engines->flags & MQY_ENGINES_COMPUTE_IS_LOCAL));
}

/* A copy engine takes a fixed time for each row, and ragged slices and blocks take a call each. */
static bool has_narrow_rows(const engine_task *task, const mqy_engines *engines)
{
    bool is_aligned = task->alignment_bits % ALIGNED_ROW == 0;
    uint64_t narrow = is_aligned ? engines->narrow_row : engines->narrow_unaligned_row;
    return task->is_list ||
           (task->extent.height > 1 && (task->extent.width <= narrow || task->has_ragged_slices));
}

static bool stays_on_devices(const engine_task *task)
{
    return task->far_end == FAR_END_DEVICE || task->far_end == FAR_END_PEER;
}

/* Its index is not chosen yet. */
static engine_choice on(bool copy_engine, const char *reason)
{
    return (engine_choice){{copy_engine ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE, 0}, reason};
}

static engine_choice preferred_kind(const engine_task *task, const mqy_engines *engines,
                                    const engine_policy *policy)
{
    const char *narrow =
        task->is_list ? "a kernel is faster for such blocks" : "a kernel is faster for such rows";
    if (engines->flags & MQY_ENGINES_DRIVER_PICKS) {
        bool is_drivers = stays_on_devices(task) ? task->extent.height == 1 && !task->is_list
                                                 : !has_narrow_rows(task, engines);
        return on(is_drivers, is_drivers ? "the driver's own command suits it" : narrow);
    }
    if (task->operation == OPERATION_FILL)
        return on(policy->fills == MQY_ENGINE_COPY, "it is the queue's engine for fills");
    if (stays_on_devices(task))
        return on(policy->device_copies == MQY_ENGINE_COPY, "it is the queue's engine for device copies");
    if (policy->host_copies != MQY_ENGINE_DEFAULT)
        return on(policy->host_copies == MQY_ENGINE_COPY, "it is the queue's engine for host copies");
    if (task->is_integrated)
        return on(false, "the device is integrated");
    /* Only pinned rows are in reach of our kernels. */
    if (task->far_end == FAR_END_PINNED && has_narrow_rows(task, engines))
        return on(false, narrow);
    return on(true, "it crosses the link");
}

engine_choice engine_choose(const engine_task *task, const mqy_engines *engines, const engine_policy *policy,
                            unsigned rotation)
{
    uint64_t wanted = engines->flags & MQY_ENGINES_DRIVER_PICKS ? 1 : policy->copy_engines;
    uint64_t allowed = engines_among(wanted, engines->copy_count);
    engine_choice choice;
    if (!compute_engine_can(task, engines))
        choice = on(true, "no compute engine can do it");
    else if (!allowed)
        choice = on(false, "the queue has no copy engine");
    else if (!copy_engine_can(task, engines))
        choice = on(false, "no copy engine can do it");
    else
        choice = preferred_kind(task, engines, policy);
    if (choice.engine.kind == MQY_ENGINE_COPY)
        choice.engine.index = allowed ? engine_in_rotation(allowed, rotation) : 0;
    else if (policy->compute_index < engines->compute_count)
        choice.engine.index = policy->compute_index;
    return choice;
}
