#include "runtime/limits.h"

#include "base/machine.h"
#include "base/settings.h"
#include "loader.h"

static mqy_result read_soft_limit(uint64_t given, setting_id setting, const mqy_device_traits *device,
                                  uint64_t by_default, pool_limits *limits)
{
    if (given == 0)
        TRY(setting_limit(setting, device, &given));
    limits->limit_is_set = given != 0;
    limits->limit = given ? given : by_default;
    return MQY_OK;
}

/* The rest is for the program itself, the page cache and the pools' slack. Pinned memory cannot be swapped.
 */
static mqy_result read_host_limits(const mqy_context_desc *desc, context_limits *limits)
{
    pool_limits *system = &limits->pools[PLACE_HOST];
    pool_limits *pinned = &limits->pools[PLACE_PINNED];
    uint64_t memory = machine_memory_size();
    limits->shared_by_host_tiers = memory / 4 * 3;
    TRY(read_soft_limit(desc->system_soft_limit, SETTING_SYSTEM_SOFT_LIMIT, NULL,
                        limits->shared_by_host_tiers, system));
    TRY(read_soft_limit(desc->pinned_soft_limit, SETTING_PINNED_SOFT_LIMIT, NULL,
                        min_u64(memory / 2, system->limit), pinned));
    TRY(setting_limit(SETTING_POOL_MAX_CACHED_SYSTEM, NULL, &system->max_cached));
    return setting_limit(SETTING_POOL_MAX_CACHED_PINNED, NULL, &pinned->max_cached);
}

mqy_result limits_read(const mqy_context_desc *desc, context_limits *limits)
{
    TRY(read_host_limits(desc, limits));
    for (unsigned i = 0; i < desc->device_count; i++) {
        const mqy_device_traits *device = &desc->devices[i]->traits;
        pool_limits *own = &limits->pools[PLACE_FIRST_DEVICE + i];
        TRY(read_soft_limit(desc->device_soft_limit, SETTING_DEVICE_SOFT_LIMIT, device, NO_LIMIT, own));
        if (!desc->allocator)
            TRY(setting_limit(SETTING_POOL_MAX_CACHED, device, &own->max_cached));
    }
    return MQY_OK;
}
