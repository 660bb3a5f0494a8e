#include "runtime/limits.h"

#include "base/machine.h"
#include "base/settings.h"
#include "loader.h"
#include "planner/admission.h"

static mqy_result read_soft_limit(uint64_t given, setting_id setting, const mqy_device_traits *device,
                                  uint64_t by_default, pool_limits *limits)
{
    if (given == 0)
        TRY(setting_limit(setting, device, &given));
    limits->limit_is_set = given != 0;
    limits->limit = given ? given : by_default;
    return MQY_OK;
}

/* The rest is for the program itself, the page cache and the pools' slack. */
static uint64_t default_for_host(void)
{
    return machine_memory_size() / 4 * 3;
}

static mqy_result read_system_limit(uint64_t given, pool_limits *limits)
{
    return read_soft_limit(given, SETTING_SYSTEM_SOFT_LIMIT, NULL, default_for_host(), limits);
}

/* Pinned memory cannot be swapped. */
static mqy_result read_pinned_limit(uint64_t given, uint64_t system_limit, pool_limits *limits)
{
    return read_soft_limit(given, SETTING_PINNED_SOFT_LIMIT, NULL,
                           min_u64(machine_memory_size() / 2, system_limit), limits);
}

static mqy_result read_device_limit(uint64_t given, const mqy_device *device, pool_limits *limits)
{
    return read_soft_limit(given, SETTING_DEVICE_SOFT_LIMIT, &device->traits, NO_LIMIT, limits);
}

static mqy_result read_host_limits(const mqy_context_desc *desc, context_limits *limits)
{
    pool_limits *system = &limits->pools[PLACE_HOST];
    pool_limits *pinned = &limits->pools[PLACE_PINNED];
    limits->shared_by_host_tiers = default_for_host();
    TRY(read_system_limit(desc->system_soft_limit, system));
    TRY(read_pinned_limit(desc->pinned_soft_limit, system->limit, pinned));
    TRY(setting_limit(SETTING_POOL_MAX_CACHED_SYSTEM, NULL, &system->max_cached));
    return setting_limit(SETTING_POOL_MAX_CACHED_PINNED, NULL, &pinned->max_cached);
}

mqy_result limits_read(const mqy_context_desc *desc, context_limits *limits)
{
    TRY(read_host_limits(desc, limits));
    for (unsigned i = 0; i < desc->device_count; i++) {
        const mqy_device_traits *device = &desc->devices[i]->traits;
        pool_limits *own = &limits->pools[PLACE_FIRST_DEVICE + i];
        TRY(read_device_limit(desc->device_soft_limit, desc->devices[i], own));
        if (!desc->allocator)
            TRY(setting_limit(SETTING_POOL_MAX_CACHED, device, &own->max_cached));
    }
    return MQY_OK;
}

/* ---- Changing one ---- */

static mqy_result set_host_limit(changing_limits *self, memory_space *space, place changed, uint64_t given)
{
    pool *system = space->tiers[PLACE_HOST].pool;
    pool_limits of_system = {.limit = system->limit, .limit_is_set = system->limit_is_set};
    pool_limits of_pinned = {0};
    uint64_t given_pinned = changed == PLACE_PINNED ? given : self->given_pinned;
    if (changed == PLACE_HOST)
        TRY(read_system_limit(given, &of_system));
    TRY(read_pinned_limit(given_pinned, of_system.limit, &of_pinned));
    self->given_pinned = given_pinned;
    pool_set_limit(system, of_system);
    pool_set_limit(space->tiers[PLACE_PINNED].pool, of_pinned);
    return MQY_OK;
}

/* Pinned memory goes first, since it spills into system memory. */
static mqy_result change_on_host(changing_limits *self, memory_space *space, place changed, uint64_t given)
{
    latch_lock(&self->lock);
    mqy_result result = set_host_limit(self, space, changed, given);
    latch_unlock(&self->lock);
    TRY(result);
    file_pages_trim(&space->file_pages, UINT64_MAX);
    TRY(admission_keep_limit(space, &space->tiers[PLACE_PINNED]));
    return admission_keep_limit(space, &space->tiers[PLACE_HOST]);
}

mqy_result limits_change(changing_limits *self, memory_space *space, tier *changed, uint64_t given)
{
    TRY(space_prepare_write_backs(space, given != 0));
    if (changed->place < PLACE_FIRST_DEVICE)
        return change_on_host(self, space, changed->place, given);
    pool_limits limits = {0};
    TRY(read_device_limit(given, space->devices[changed->place - PLACE_FIRST_DEVICE], &limits));
    pool_set_limit(changed->pool, limits);
    return admission_keep_limit(space, changed);
}
