#include "limit_checks.h"

mqy_pool_info pool_of_tier(mqy_context *context, mqy_device *device, mqy_pointer_kind kind)
{
    mqy_pool_info info = {.struct_size = sizeof info};
    OK(mqy_pool_describe(context, device, kind, &info));
    return info;
}

void assert_limit_held(mqy_context *context, mqy_device *device, mqy_pointer_kind kind, uint64_t must_stay)
{
    mqy_pool_info pool = pool_of_tier(context, device, kind);
    uint64_t excess = pool.peak_held_bytes - min_u64(pool.peak_held_bytes, pool.limit_bytes);
    const char *host_name = kind == MQY_POINTER_PINNED ? "pinned" : "system";
    if (excess > max_u64(pool.limit_bytes / 10, 2 * MIB) + must_stay)
        fail_msg("the %s pool has held %" PRIu64 " bytes, of which %" PRIu64
                 " were live, with a limit of %" PRIu64,
                 device ? device_info(device).selector : host_name, pool.peak_held_bytes,
                 pool.peak_live_bytes, pool.limit_bytes);
}

void assert_all_limits_held(void)
{
    assert_limit_held(the.context, the.device, MQY_POINTER_DEVICE, 0);
    assert_limit_held(the.context, NULL, MQY_POINTER_PINNED, 0);
    assert_limit_held(the.context, NULL, MQY_POINTER_PAGEABLE, 0);
}
