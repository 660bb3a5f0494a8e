/* Checking the caller's pointers and handles. */
#include "device.h"

static mqy_result identify(mqy_port *port, const void *pointer, mqy_pointer_traits *traits)
{
    uint64_t span = MQY_HAS_MEMBER(mqy_pointer_traits, traits, span) ? traits->span : 0;
    return IN_CONTEXT(port, cuda_describe_pointer(port, pointer, span, traits));
}

static bool is_from_mem_map(const void *memory)
{
    CUmemGenericAllocationHandle handle;
    if (cuda.cuMemRetainAllocationHandle(&handle, (void *)memory) != CUDA_SUCCESS)
        return false;
    cuda.cuMemRelease(handle);
    return true;
}

static mqy_result check_memory(const mqy_port *port, const char *memory, uint64_t size, bool owned)
{
    mqy_pointer_traits traits = {0};
    TRY(cuda_describe_pointer(port, memory, size, &traits));
    bool is_devices = traits.kind == MQY_POINTER_DEVICE && traits.device_index == port->device_index;
    if (!is_devices && traits.kind != MQY_POINTER_SHARED)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "%p is not memory of cuda:%u, in the context that is in use", (const void *)memory,
                      port->device_index);
    if (owned && is_from_mem_map(memory))
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "%p cannot be freed: it is mapped with cuMemMap. Wrap it without MQY_NATIVE_OWNED",
                      (const void *)memory);
    return check_fits_allocation(memory, size, owned, &traits);
}

static mqy_result check_stream(const mqy_port *port, CUstream stream)
{
    if (stream == CU_STREAM_PER_THREAD)
        return REFUSE(MQY_ERROR_UNSUPPORTED,
                      "CU_STREAM_PER_THREAD would be another stream on Memquay's own threads");
    CUcontext context;
    TRY(CUDA(cuStreamGetCtx, stream, &context));
    if (context != port->native_context)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the stream is of another CUDA context than the one in use on cuda:%u",
                      port->device_index);
    return MQY_OK;
}

static mqy_result adopt(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size, void **handle)
{
    (void)handle;
    if (kind == MQY_NATIVE_EVENT)
        return MQY_OK; /* a stream can wait for an event of any context */
    return IN_CONTEXT(port, kind == MQY_NATIVE_STREAM
                                ? check_stream(port, native)
                                : check_memory(port, native, size, kind == MQY_NATIVE_OWNED_MEMORY));
}

void cuda_attach_interop(mqy_adapter_table *table)
{
    table->identify = identify;
    table->adopt = adopt;
}
