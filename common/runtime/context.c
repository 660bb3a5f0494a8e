#include "runtime/context.h"

#include "base/log.h"
#include "base/sized_struct.h"
#include "memory/allocations.h"
#include "memory/spaces.h"
#include "memory/tiers/room.h"
#include "memory/tiers/saving.h"
#include "memory/tracking/claims.h"
#include "pool/host_memory.h"
#include "queue/callers_code.h"
#include "runtime/ports.h"
#include "transfer/staging.h"

typedef struct tier_limits {
    uint64_t soft;
    uint64_t max_cached; /* of its pool */
} tier_limits;

/* It waits for the copies and saves that are under way. */
static void close_tiers(memory_space *space)
{
    watch_cancel(&space->watch);
    for (unsigned device = 0; device < space->device_count; device++)
        background_drain(space->backgrounds[device]);
    for (unsigned device = 0; device < space->device_count; device++)
        background_destroy(space->backgrounds[device]);
    spaces_remove(space); /* only now, so that exit waits for its saves too */
    for (place where = PLACE_HOST; where < PLACE_FIRST_DEVICE + space->device_count; where++)
        range_map_clear(&space->tiers[where].by_age);
    saving_forget_all(space);
    range_map_clear(&space->catalog);
    failure_release(space->eviction_failure);
    object_release((object *)space->folder);
}

static void destroy_space(memory_space *space)
{
    close_tiers(space);
    allocations_free_all(space);
    /* A pool may still hold commands of another device, so no port closes before all pools are gone. */
    pool_destroy(&space->system_pool);
    pool_destroy(&space->pinned_pool);
    for (unsigned i = 0; i < space->device_count; i++)
        pool_destroy(&space->pools[i]);
    for (unsigned i = 0; i < space->device_count; i++)
        port_release(space->ports[i]);
    claims_destroy(space);
    free(space);
}

static bool destroy_on_reaper(reaper_job *job)
{
    if (!process_begin_teardown())
        return false;
    destroy_space((memory_space *)((char *)job - offsetof(memory_space, destruction)));
    process_end_teardown();
    return true;
}

/* A produce function may run on one of the queues that this waits for. */
static void context_destroy(object *self)
{
    memory_space *space = (memory_space *)self;
    if (!callers_code_runs_in(self) && !background_is_completing_here()) {
        destroy_space(space);
    } else if (reaper_start() == MQY_OK) {
        space->destruction.step = destroy_on_reaper;
        reaper_add(&space->destruction);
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

static mqy_result read_soft_limit(uint64_t given, setting_id setting, const mqy_device_traits *device,
                                  uint64_t *limit)
{
    if (given == 0)
        TRY(setting_limit(setting, device, &given));
    *limit = given ? given : NO_LIMIT;
    return MQY_OK;
}

/* A setting that the descriptor overrides is not read, so a mistake in it does no harm. */
static mqy_result read_limits(const mqy_context_desc *desc, tier_limits limits[MOST_PLACES])
{
    TRY(read_soft_limit(desc->system_soft_limit, SETTING_SYSTEM_SOFT_LIMIT, NULL, &limits[PLACE_HOST].soft));
    TRY(read_soft_limit(desc->pinned_soft_limit, SETTING_PINNED_SOFT_LIMIT, NULL,
                        &limits[PLACE_PINNED].soft));
    TRY(setting_limit(SETTING_POOL_MAX_CACHED_SYSTEM, NULL, &limits[PLACE_HOST].max_cached));
    TRY(setting_limit(SETTING_POOL_MAX_CACHED_PINNED, NULL, &limits[PLACE_PINNED].max_cached));
    for (unsigned i = 0; i < desc->device_count; i++) {
        const mqy_device_traits *device = &desc->devices[i]->traits;
        tier_limits *own = &limits[PLACE_FIRST_DEVICE + i];
        TRY(read_soft_limit(desc->device_soft_limit, SETTING_DEVICE_SOFT_LIMIT, device, &own->soft));
        if (!desc->allocator)
            TRY(setting_limit(SETTING_POOL_MAX_CACHED, device, &own->max_cached));
    }
    return MQY_OK;
}

static void init_device_pool(mqy_context *context, unsigned position, uint64_t max_cached)
{
    memory_space *space = &context->space;
    pool *self = &context->pools[position];
    bool is_callers = context->allocator.allocate != NULL;
    pool_init(self, is_callers ? &callers_memory : &device_memory, &space->ports[position], 1, max_cached);
    self->allocator = &context->allocator;
    self->device = space->devices[position];
}

static mqy_result open_devices(mqy_context *context, const mqy_context_desc *desc, const tier_limits *limits)
{
    memory_space *space = &context->space;
    if (desc->allocator)
        TRY(keep_allocator(context, desc->allocator));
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
        init_device_pool(context, i, limits[PLACE_FIRST_DEVICE + i].max_cached);
        space->device_count++;
    }
    pool_init(&space->pinned_pool, &pinned_memory, space->ports, space->device_count,
              limits[PLACE_PINNED].max_cached);
    space->pinned_pool.node = staging_common_node(space->ports, space->device_count);
    pool_init(&space->system_pool, &system_memory, NULL, 0, limits[PLACE_HOST].max_cached);
    connect_peers(space);
    for (unsigned i = 0; i < space->device_count; i++) {
        queue_site site = space_site(space, i);
        TRY(background_create(&site, &space->backgrounds[i]));
    }
    return MQY_OK;
}

static void init_tier(memory_space *space, place where, pool *source, const tier_limits *limits)
{
    space->tiers[where] = (tier){space, where, source, .limit = limits[where].soft};
    source->counts.limit_bytes = limits[where].soft;
    source->evict = room_evict_for_pool;
    source->owner = &space->tiers[where];
}

static mqy_result open_tiers(memory_space *space, const mqy_context_desc *desc, const tier_limits *limits)
{
    space->clock = 1; /* a stamp of 0 is none */
    space->watch = (watch){room_visit, .owner = space};
    init_tier(space, PLACE_HOST, &space->system_pool, limits);
    init_tier(space, PLACE_PINNED, &space->pinned_pool, limits);
    for (unsigned i = 0; i < space->device_count; i++)
        init_tier(space, PLACE_FIRST_DEVICE + i, &space->pools[i], limits);
    const char *path = desc->cache_folder ? desc->cache_folder : setting_text(SETTING_CACHE_FOLDER);
    if (!path[0])
        return MQY_OK;
    TRY(folder_open(path, true, &space->folder));
    uint64_t freed_bytes = 0;
    if (folder_clean(space->folder, &freed_bytes) != MQY_OK)
        log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
    return MQY_OK;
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
    tier_limits limits[MOST_PLACES] = {0};
    TRY(read_limits(&ours, limits));
    mqy_context *created = calloc(1, sizeof *created + ours.device_count * sizeof(pool));
    if (!created)
        return FAIL_NO_MEMORY("a context");
    object_init(&created->space.object, context_destroy);
    created->space.pools = created->pools;
    claims_init(&created->space);
    spaces_add(&created->space);
    mqy_result result = open_devices(created, &ours, limits);
    if (result == MQY_OK)
        result = open_tiers(&created->space, &ours, limits);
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
    failure *unreported = atomic_exchange(&context->space.eviction_failure, NULL);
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
        .migrated_bytes = space->migrated_bytes,
        .spilled_bytes = space->folder ? space->folder->spilled_bytes : 0,
        .device_bytes = space->device_bytes,
        .peak_device_bytes = space->peak_device_bytes,
        .copy_engine_commands = space->copy_commands,
        .compute_engine_commands = space->compute_commands,
        .pinned_bytes = space->tiers[PLACE_PINNED].bytes,
        .system_bytes = space->tiers[PLACE_HOST].bytes,
        .evicted_bytes = space->evicted_bytes,
        .written_back_bytes = space->written_back_bytes,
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
