/* Building and launching our kernels. The driver compiles SPIR-V, so only a device that needs it pays. */
#include "streams.h"

EMBED_FILE(kernel_module, KERNEL_MODULE);

typedef struct kernel_call {
    level_zero_device *device;
    const portable_launch *launch;
} kernel_call;

static ze_result_t create_kernel(level_zero_device *device, portable_kernel kernel)
{
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC,
                             .pKernelName = portable_kernel_name(kernel)};
    ze_result_t result = ze.zeKernelCreate(device->module, &desc, &device->kernels[kernel]);
    return result == ZE_RESULT_SUCCESS
               ? ze.zeKernelSetGroupSize(device->kernels[kernel], PORTABLE_GROUP_SIZE, 1, 1)
               : result;
}

/* It asks for no build log: where the loader wraps handles, reading that of a failed build crashes. */
static void build(level_zero_device *device)
{
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .format = ZE_MODULE_FORMAT_IL_SPIRV,
                             .inputSize = EMBEDDED_SIZE(kernel_module),
                             .pInputModule = kernel_module,
                             .pBuildFlags = "-ze-opt-greater-than-4GB-buffer-required"};
    ze_result_t result =
        ze.zeModuleCreate(device->context, device->entry->handle, &desc, &device->module, NULL);
    for (portable_kernel kernel = 0; kernel < PORTABLE_KERNEL_COUNT && result == ZE_RESULT_SUCCESS; kernel++)
        result = create_kernel(device, kernel);
    device->has_kernels = result == ZE_RESULT_SUCCESS;
    if (!device->has_kernels)
        services->log(MQY_LOG_WARNING,
                      "Memquay's kernels cannot be built, so conversions, fills and rects go slower: Level "
                      "Zero error 0x%x",
                      (unsigned)result);
}

bool level_zero_has_kernels(level_zero_device *device)
{
    pthread_mutex_lock(&device->kernels_lock);
    if (!device->build_was_tried)
        build(device);
    device->build_was_tried = true;
    bool has_kernels = device->has_kernels;
    pthread_mutex_unlock(&device->kernels_lock);
    return has_kernels;
}

static mqy_result append_locked(append_point *point, ze_kernel_handle_t kernel, const portable_launch *launch)
{
    ze_group_count_t groups = {(uint32_t)divide_up(launch->items, PORTABLE_GROUP_SIZE), 1, 1};
    TRY(ZE(zeKernelSetArgumentValue, kernel, 0, sizeof(void *), &launch->to));
    TRY(ZE(zeKernelSetArgumentValue, kernel, 1, sizeof(void *), &launch->from));
    TRY(ZE(zeKernelSetArgumentValue, kernel, 2, launch->job_size, &launch->job));
    if (launch->list)
        TRY(ZE(zeKernelSetArgumentValue, kernel, 3, sizeof(void *), &launch->list));
    return APPEND(zeCommandListAppendLaunchKernel, point, kernel, &groups);
}

static mqy_result append_launch(append_point *point, const void *work)
{
    const kernel_call *call = work;
    pthread_mutex_lock(&call->device->kernels_lock);
    mqy_result result = append_locked(point, call->device->kernels[call->launch->kernel], call->launch);
    pthread_mutex_unlock(&call->device->kernels_lock);
    return result;
}

mqy_result level_zero_launch(mqy_port *port, void *stream, mqy_engine engine, const portable_launch *launch)
{
    return stream_put(port, stream, engine, append_launch, &(kernel_call){port->state, launch});
}

void level_zero_release_kernels(level_zero_device *device)
{
    for (size_t i = 0; i < PORTABLE_KERNEL_COUNT; i++) {
        if (device->kernels[i])
            ze.zeKernelDestroy(device->kernels[i]);
    }
    if (device->module)
        ze.zeModuleDestroy(device->module);
}
