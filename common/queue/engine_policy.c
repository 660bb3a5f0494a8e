/* A queue's engines, from its descriptor and the settings. */
#include "base/log.h"
#include "base/settings.h"
#include "queue/engine.h"

static mqy_result check_kind(const char *field, mqy_engine_kind kind)
{
    if ((unsigned)kind > MQY_ENGINE_COPY)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_queue_create: %s is %d, which is no kind of engine",
                    field, (int)kind);
    return MQY_OK;
}

static mqy_result check_mask(const char *kind, uint64_t mask, uint32_t count)
{
    if (mask && !engines_among(mask, count))
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "mqy_queue_create: %s_engine_mask is 0x%" PRIx64 ", but the device has %u %s engine(s)",
                    kind, mask, count, kind);
    return MQY_OK;
}

static mqy_engine_kind kind_for(mqy_engine_kind asked, setting_id use_copy_engine)
{
    if (asked != MQY_ENGINE_DEFAULT)
        return asked;
    return setting_number(use_copy_engine) ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE;
}

/* One setting serves all devices, so an index that this one lacks is no error. */
static uint32_t compute_index_for(uint64_t mask, const mqy_engines *engines, unsigned rotation)
{
    uint64_t allowed =
        engines_among(mask ? mask : setting_number(SETTING_USE_COMPUTE_ENGINE), engines->compute_count);
    if (!allowed && engines->compute_count > 0)
        log_line(MQY_LOG_WARNING, "the device has %u compute engine(s), so not engine %s; using engine 0",
                 engines->compute_count, setting_text(SETTING_USE_COMPUTE_ENGINE));
    return allowed ? engine_in_rotation(allowed, rotation) : 0;
}

static uint64_t copy_engines_by_settings(const mqy_engines *engines)
{
    bool are_on = setting_number(SETTING_USE_COPY_ENGINE_FOR_IN_ORDER_QUEUE) != 0;
    uint64_t mask = are_on ? setting_number(SETTING_USE_COPY_ENGINE) : 0;
    if (mask && engines->compute_count > 0 && engines->copy_count > 0 &&
        !engines_among(mask, engines->copy_count))
        log_line(MQY_LOG_WARNING, "the device has %u copy engine(s), so none in %s; using its compute engine",
                 engines->copy_count, setting_text(SETTING_USE_COPY_ENGINE));
    return mask;
}

/* A queue that asks for a copy engine gets one for that work, even where the settings allow none. */
static void allow_main_engine_where_asked(const mqy_queue_desc *desc, engine_policy *policy)
{
    policy->copy_engines = 1;
    policy->host_copies = desc->host_copy_engine == MQY_ENGINE_COPY ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE;
    policy->device_copies =
        desc->device_copy_engine == MQY_ENGINE_COPY ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE;
    policy->fills = desc->fill_engine == MQY_ENGINE_COPY ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE;
}

mqy_result engine_policy_create(const mqy_queue_desc *desc, const mqy_engines *engines, unsigned rotation,
                                engine_policy *policy)
{
    TRY(check_kind("host_copy_engine", desc->host_copy_engine));
    TRY(check_kind("device_copy_engine", desc->device_copy_engine));
    TRY(check_kind("fill_engine", desc->fill_engine));
    TRY(check_mask("compute", desc->compute_engine_mask, engines->compute_count));
    TRY(check_mask("copy", desc->copy_engine_mask, engines->copy_count));
    *policy = (engine_policy){
        .host_copies = desc->host_copy_engine,
        .device_copies = kind_for(desc->device_copy_engine, SETTING_USE_COPY_ENGINE_FOR_D2D_COPY),
        .fills = kind_for(desc->fill_engine, SETTING_USE_COPY_ENGINE_FOR_FILL),
        .compute_index = compute_index_for(desc->compute_engine_mask, engines, rotation),
        .copy_engines = desc->copy_engine_mask ? desc->copy_engine_mask : copy_engines_by_settings(engines),
    };
    if (!engines_among(policy->copy_engines, engines->copy_count))
        allow_main_engine_where_asked(desc, policy);
    return MQY_OK;
}
