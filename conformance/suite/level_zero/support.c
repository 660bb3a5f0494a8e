#include "support.h"

#include "suite/pools/support.h"

#include "suite/topics.h"

level_zero_driver ze;

static ze_driver_handle_t first_driver(void)
{
    ze_driver_handle_t driver;
    ZE(zeDriverGet, &(uint32_t){1}, &driver);
    return driver;
}

take_census_function *find_census(void)
{
    take_census_function *take = NULL;
    ze_result_t result =
        ze.zeDriverGetExtensionFunctionAddress(first_driver(), TAKE_CENSUS_NAME, (void **)&take);
    return result == ZE_RESULT_SUCCESS ? take : NULL;
}

bool is_software_driver(void)
{
    return find_census() != NULL;
}

ze_context_handle_t ze_context_in_use(void)
{
    void *native;
    OK(mqy_context_native(the.context, the.device, &native));
    return native;
}

ze_context_handle_t create_ze_context(void)
{
    ze_context_handle_t context;
    ZE(zeContextCreate, first_driver(), &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC},
       &context);
    return context;
}

char *allocate_ze_device_memory(ze_context_handle_t context, uint64_t size)
{
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
                                                       NULL, ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_device_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                       .pNext = size > 2 * GIB ? &relaxed : NULL};
    void *memory;
    ZE(zeMemAllocDevice, context, &desc, size, 0, device_info(the.device).native, &memory);
    return memory;
}

uint32_t driver_build(void)
{
    ze_driver_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    ZE(zeDriverGetProperties, first_driver(), &properties);
    return properties.driverVersion - 0x01030000;
}

/* Before its release 22.49, Intel's driver for an integrated device finishes each command in its append. */
static bool appends_wait(void)
{
    return driver_build() < RELEASE_22_49 && device_is_integrated() && !is_software_driver();
}

native_gate create_event_with(ze_event_pool_flags_t flags, ze_event_scope_flags_t signal_scope)
{
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, flags, 1};
    ze_event_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .signal = signal_scope};
    native_gate gate;
    ZE(zeEventPoolCreate, ze_context_in_use(), &pool_desc, 0, NULL, &gate.pool);
    ZE(zeEventCreate, gate.pool, &desc, &gate.event);
    return gate;
}

native_gate create_gate(void)
{
    if (appends_wait())
        UNSUPPORTED(FEATURE_RECENT_DRIVER); /* a list cannot be stalled */
    return create_event_with(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, ZE_EVENT_SCOPE_FLAG_HOST);
}

void destroy_gate(native_gate gate)
{
    ZE(zeEventDestroy, gate.event);
    ZE(zeEventPoolDestroy, gate.pool);
}

ze_command_list_handle_t create_list(uint32_t ordinal)
{
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .ordinal = ordinal,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_list_handle_t list;
    ZE(zeCommandListCreateImmediate, ze_context_in_use(), device_info(the.device).native, &desc, &list);
    return list;
}

ze_command_list_handle_t native_list(mqy_queue *queue)
{
    void *native;
    OK(mqy_queue_native(queue, &native));
    return native;
}

void signal_release(void *event, mqy_result result)
{
    (void)result;
    mqy_event_signal(event);
}

static native_gate stall_gate;
static mqy_event *past_gate;

static void stop_list(mqy_context *context, mqy_queue *queue)
{
    (void)context;
    stall_gate = create_gate();
    ZE(zeCommandListAppendBarrier, native_list(queue), NULL, 1, &stall_gate.event);
    OK(mqy_queue_record(queue, &past_gate));
}

static void let_list_go(void)
{
    ZE(zeEventHostSignal, stall_gate.event);
    OK(mqy_event_wait(past_gate));
    mqy_event_release(past_gate);
    destroy_gate(stall_gate);
}

int run_level_zero(void)
{
    assert_null(level_zero_driver_open(&ze));
    /* Intel's driver runs all lists of an engine in one sequence. */
    stall_method method = {stop_list, let_list_go, .is_native = true, .stops_engine = !is_software_driver()};
    return run_level_zero_handles() + run_level_zero_events() + run_level_zero_memory() +
           run_level_zero_images() + run_level_zero_large() + run_with_stalls(&method);
}
