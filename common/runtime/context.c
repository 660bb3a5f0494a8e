#include "runtime/context.h"

#include "base/log.h"
#include "base/sized_struct.h"
#include "eviction/evictor.h"
#include "objects/pointers/allocations.h"
#include "objects/saving.h"
#include "planner/planner.h"
#include "pool/host_memory.h"
#include "queue/callers_code.h"
#include "runtime/limits.h"
#include "runtime/ports.h"
#include "transfer/staging.h"

static void destroy_space(memory_space *space)
{
    evictor_destroy(space->evictor);
    for (unsigned device = 0; device < space->device_count; device++)
        background_drain(space->backgrounds[device]);
    for (unsigned device = 0; device < space->device_count; device++)
        background_destroy(space->backgrounds[device]);
    registry_unlist(space->registry); /* only now, so that exit waits for its saves too */
    saving_forget_all(space);
    range_map_clear(&space->registry->catalog);
    object_release((object *)space->folder);
    allocations_free_all(space);
    if (space->file_pages.pool)
        file_pages_trim(&space->file_pages, 0);
    /* A pool may still hold commands of another device, so no port closes before all pools are gone. */
    for (place where = PLACE_HOST; where < space_place_count(space) && space->tiers[where].pool; where++)
        pool_destroy(space->tiers[where].pool);
    for (unsigned i = 0; i < space->device_count; i++)
        port_release(space->ports[i]);
    free(space->planner);
    free(space);
}

static bool destroy_on_reaper(reaper_job *job)
{
    if (!process_begin_teardown())
        return false;
    destroy_space(&CONTAINER_OF(job, mqy_context, destruction)->space);
    process_end_teardown();
    return true;
}

/* This thread may be running one of the jobs that the destruction waits for. */
static void context_destroy(object *self)
{
    mqy_context *context = (mqy_context *)self;
    if (!callers_code_runs_in(self) && !background_is_completing_here()) {
        destroy_space(&context->space);
    } else if (reaper_start() == MQY_OK) {
        context->destruction.step = destroy_on_reaper;
        reaper_add(&context->destruction);
    }
}

static mqy_result check_desc(const mqy_context_desc *desc)
{
    if (desc->device_count == 0 || desc->device_count > MOST_DEVICES || !desc->devices)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_context_create: a context has 1 to %d devices, not %zu",
                    MOST_DEVICES, desc->devices ? desc->device_count : 0);
    for (size_t i = 0; i < desc->device_count; i++) {
        if (!desc->devices[i])
            return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_context_create: device %zu is NULL", i);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (desc->devices[earlier] == desc->devices[i])
                return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_context_create: %s is listed twice",
                            desc->devices[i]->selector);
        }
    }
    return MQY_OK;
}

static void connect_peers(memory_space *space)
{
    for (unsigned i = 0; i < space->device_count; i++) {
        mqy_port *port = space->ports[i];
        for (unsigned other = 0; other < space->device_count; other++) {
            mqy_port *peer = space->ports[other];
            if (peer == port || (peer->table == port->table && PORT_CALL(connect, port, peer) == MQY_OK))
                space->reach[i] |= device_bit(other);
        }
    }
}

static mqy_result keep_allocator(mqy_context *context, const mqy_allocator *given)
{
    TRY(STRUCT_READ(mqy_allocator, &context->allocator, given));
    if (!context->allocator.allocate || !context->allocator.deallocate)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_context_create: the allocator needs both of its functions");
    return MQY_OK;
}

static mqy_result open_devices(memory_space *space, const mqy_context_desc *desc)
{
    for (unsigned i = 0; i < desc->device_count; i++) {
        mqy_device *device = desc->devices[i];
        TRY(port_acquire(device, desc->native_contexts ? desc->native_contexts[i] : NULL, &space->ports[i]));
        space->devices[i] = device;
        space->selectors[i] = device->selector;
        space->memory_sizes[i] = device->traits.memory_size;
        if (device->traits.flags & MQY_DEVICE_INTEGRATED)
            space->integrated |= device_bit(i);
        if (device->traits.flags & MQY_DEVICE_IMAGES)
            space->with_images |= device_bit(i);
        if ((device->traits.flags & MQY_DEVICE_PAGING) && space->ports[i]->page_granule > 0 &&
            !desc->allocator)
            space->with_paging |= device_bit(i);
        space->device_count++;
    }
    connect_peers(space);
    for (unsigned i = 0; i < space->device_count; i++) {
        queue_site site = space_site(space, i);
        TRY(background_create(&site, &space->backgrounds[i]));
    }
    return MQY_OK;
}

static void init_pool(mqy_context *context, place where, pool *self, pool_limits limits)
{
    memory_space *space = &context->space;
    if (where == PLACE_HOST) {
        pool_init(self, &system_memory, NULL, 0, limits);
    } else if (where == PLACE_PINNED) {
        pool_init(self, &pinned_memory, space->ports, space->device_count, limits);
        self->node = staging_common_node(space->ports, space->device_count);
    } else {
        unsigned device = where - PLACE_FIRST_DEVICE;
        pool_init(self, context->allocator.allocate ? &callers_memory : &device_memory, &space->ports[device],
                  1, limits);
        self->allocator = &context->allocator;
        self->device = space->devices[device];
    }
}

static void init_tiers(mqy_context *context, const context_limits *limits)
{
    memory_space *space = &context->space;
    for (place where = PLACE_HOST; where < space_place_count(space); where++) {
        tier *self = &space->tiers[where];
        *self = (tier){where, .pool = &context->pools[where - PLACE_HOST]};
        init_pool(context, where, self->pool, limits->pools[where]);
        if (where < PLACE_FIRST_DEVICE) {
            self->sibling = &space->tiers[where == PLACE_HOST ? PLACE_PINNED : PLACE_HOST];
            self->shared_limit = limits->shared_by_host_tiers;
            self->pool->file_pages = &space->file_pages;
        }
    }
    space->file_pages.pool = space->tiers[PLACE_PINNED].pool;
}

static mqy_result open_folder(memory_space *space, const mqy_context_desc *desc)
{
    const char *path = desc->cache_folder ? desc->cache_folder : setting_text(SETTING_CACHE_FOLDER);
    if (!path[0])
        return MQY_OK;
    TRY(folder_open(path, true, &space->folder));
    uint64_t freed_bytes = 0;
    if (folder_clean(space->folder, &freed_bytes) != MQY_OK)
        log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
    return MQY_OK;
}

static mqy_result set_up(mqy_context *context, const mqy_context_desc *desc, const context_limits *limits)
{
    memory_space *space = &context->space;
    if (desc->allocator)
        TRY(keep_allocator(context, desc->allocator));
    TRY(open_devices(space, desc));
    init_tiers(context, limits);
    context->limits = (changing_limits){{.rank = RANK_LIMITS}, desc->pinned_soft_limit};
    TRY(evictor_create(space, &space->evictor));
    TRY(planner_create(space, &space->planner));
    return open_folder(space, desc);
}

mqy_result context_find_device(const char *what, const mqy_context *context, const mqy_device *device,
                               unsigned *position)
{
    TRY(process_check());
    if (!context || !device)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", what, context ? "device" : "context");
    for (*position = 0; *position < context->space.device_count; (*position)++) {
        if (context->space.devices[*position] == device)
            return MQY_OK;
    }
    return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s is not in the context", what, device->selector);
}

mqy_result mqy_context_create(const mqy_context_desc *desc, mqy_context **context)
{
    REQUIRE(context);
    *context = NULL;
    REQUIRE(desc);
    TRY(process_check());
    mqy_context_desc ours;
    TRY(STRUCT_READ(mqy_context_desc, &ours, desc));
    TRY(check_desc(&ours));
    context_limits limits = {0};
    TRY(limits_read(&ours, &limits));
    mqy_context *created =
        calloc(1, sizeof *created + (PLACE_FIRST_DEVICE - PLACE_HOST + ours.device_count) * sizeof(pool));
    if (!created)
        return FAIL_NO_MEMORY("a context");
    object_init(&created->space.object, context_destroy);
    registry_open(&created->objects, &created->space);
    mqy_result result = set_up(created, &ours, &limits);
    if (result == MQY_OK)
        *context = created;
    else
        context_destroy(&created->space.object);
    return result;
}

void mqy_context_retain(mqy_context *context)
{
    object_retain((object *)context);
}

void mqy_context_release(mqy_context *context)
{
    object_release((object *)context);
}

mqy_result mqy_context_sync(mqy_context *context)
{
    REQUIRE(context);
    TRY(process_check());
    mqy_result result = saving_sync(&context->space);
    failure *unreported = evictor_take_failure(context->space.evictor);
    if (result == MQY_OK)
        result = failure_raise(unreported);
    failure_release(unreported);
    return result;
}

mqy_result mqy_context_stats(mqy_context *context, mqy_stats *stats)
{
    REQUIRE(context);
    REQUIRE(stats);
    TRY(process_check());
    const memory_space *space = &context->space;
    mqy_stats ours = {
        .struct_size = sizeof ours,
        .migrated_bytes = space->counters.migrated_bytes,
        .spilled_bytes = space->folder ? space->folder->spilled_bytes : 0,
        .device_bytes = space->counters.device_bytes,
        .peak_device_bytes = space->counters.peak_device_bytes,
        .copy_engine_commands = space->counters.copy_commands,
        .compute_engine_commands = space->counters.compute_commands,
        .pinned_bytes = space->tiers[PLACE_PINNED].bytes,
        .system_bytes = space->tiers[PLACE_HOST].bytes,
        .evicted_bytes = space->counters.evicted_bytes,
        .written_back_bytes = space->counters.written_back_bytes,
    };
    for (unsigned i = 0; i < space->device_count; i++)
        ours.staging_bytes += staged_port_of(space->ports[i])->slot_bytes;
    return STRUCT_WRITE(mqy_stats, stats, &ours);
}

mqy_result mqy_context_native(mqy_context *context, mqy_device *device, void **native)
{
    REQUIRE(native);
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    *native = context->space.ports[position]->native_context;
    return MQY_OK;
}
