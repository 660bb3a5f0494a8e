#include "adapter_support/embed.h"
#include "cuda/driver.h"
#include "cuda/kernels.h"
#include "raw_driver.h"

#define CUDA(function, ...) check(#function, cuda.function(__VA_ARGS__))

static cuda_driver cuda;
static CUdevice ordinal;
static CUcontext context;
static CUstream stream;
static CUstream return_stream; /* for an exchange's download */
static CUevent event;
static CUevent numbered_events[RAW_EVENT_COUNT];
static CUmodule module;
static CUfunction copy_kernel;

EMBED_FILE(kernel_image, KERNEL_IMAGE);

static mqy_result check(const char *function, CUresult result)
{
    const char *meaning = NULL;
    if (result == CUDA_SUCCESS)
        return MQY_OK;
    cuda.cuGetErrorString(result, &meaning);
    return FAIL(MQY_ERROR_DRIVER, "the baseline's %s: %s", function, meaning ? meaning : "failed");
}

static mqy_result enter(void)
{
    return CUDA(cuCtxPushCurrent, context);
}

static void leave(void)
{
    CUcontext popped;
    cuda.cuCtxPopCurrent(&popped);
}

static mqy_result open_device(const mqy_device_info *info)
{
    const char *missing = cuda_driver_open(&cuda);
    if (missing)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s", missing);
    TRY(CUDA(cuDeviceGet, &ordinal, (int)info->index));
    TRY(CUDA(cuDevicePrimaryCtxRetain, &context, ordinal));
    TRY(enter());
    TRY(CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    for (size_t i = 0; i < RAW_EVENT_COUNT; i++)
        TRY(CUDA(cuEventCreate, &numbered_events[i], CU_EVENT_DISABLE_TIMING));
    TRY(CUDA(cuModuleLoadData, &module, kernel_image));
    TRY(CUDA(cuModuleGetFunction, &copy_kernel, module, "copy_rows"));
    TRY(CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    return CUDA(cuStreamCreate, &return_stream, CU_STREAM_NON_BLOCKING);
}

static void close_device(void)
{
    cuda.cuStreamDestroy(return_stream);
    cuda.cuStreamDestroy(stream);
    cuda.cuModuleUnload(module);
    cuda.cuEventDestroy(event);
    for (size_t i = 0; i < RAW_EVENT_COUNT; i++)
        cuda.cuEventDestroy(numbered_events[i]);
    leave();
    cuda.cuDevicePrimaryCtxRelease(ordinal);
}

static mqy_result allocate(uint64_t size, char **device)
{
    CUdeviceptr pointer = 0;
    TRY(CUDA(cuMemAlloc, &pointer, size));
    *device = (char *)(uintptr_t)pointer;
    return MQY_OK;
}

static void deallocate(char *device)
{
    if (device)
        cuda.cuMemFree((uintptr_t)device);
}

static mqy_result allocate_pinned(uint64_t size, char **host)
{
    return CUDA(cuMemHostAlloc, (void **)host, size, 0);
}

static void deallocate_pinned(char *host)
{
    if (host)
        cuda.cuMemFreeHost(host);
}

static mqy_result upload(char *device, const char *host, uint64_t size)
{
    return CUDA(cuMemcpyHtoDAsync, (uintptr_t)device, host, size, stream);
}

static mqy_result download(char *host, const char *device, uint64_t size)
{
    return CUDA(cuMemcpyDtoHAsync, host, (uintptr_t)device, size, stream);
}

static mqy_result copy(char *to, const char *from, uint64_t size)
{
    return CUDA(cuMemcpyDtoDAsync, (uintptr_t)to, (uintptr_t)from, size, stream);
}

static mqy_result set(char *device, unsigned char value, uint64_t size)
{
    return CUDA(cuMemsetD8Async, (uintptr_t)device, value, size, stream);
}

static mqy_result copy_rect(const raw_rect *rect)
{
    CUDA_MEMCPY3D call = {
        .dstMemoryType = rect->direction == RECT_TO_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = rect->to,
        .dstDevice = (uintptr_t)rect->to,
        .dstPitch = rect->to_pitches.row,
        .dstHeight = rect->to_pitches.slice / rect->to_pitches.row,
        .srcMemoryType = rect->direction == RECT_TO_DEVICE ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = rect->from,
        .srcDevice = (uintptr_t)rect->from,
        .srcPitch = rect->from_pitches.row,
        .srcHeight = rect->from_pitches.slice / rect->from_pitches.row,
        .WidthInBytes = rect->extent.width,
        .Height = rect->extent.height,
        .Depth = rect->extent.depth,
    };
    return CUDA(cuMemcpy3DAsync, &call, stream);
}

static mqy_result synchronize(void)
{
    return CUDA(cuStreamSynchronize, stream);
}

static mqy_result allocate_in_order(uint64_t size, char **device)
{
    CUdeviceptr pointer = 0;
    TRY(CUDA(cuMemAllocAsync, &pointer, size, stream));
    *device = (char *)(uintptr_t)pointer;
    return MQY_OK;
}

static mqy_result deallocate_in_order(char *device)
{
    return CUDA(cuMemFreeAsync, (uintptr_t)device, stream);
}

static mqy_result launch_copy(void *chosen, mqy_location to, mqy_location from, uint64_t size)
{
    rows_job job = {{(uintptr_t)to.memory + to.offset, size, size},
                    {(uintptr_t)from.memory + from.offset, size, size},
                    size,
                    1,
                    1,
                    1};
    return CUDA(cuLaunchKernel, copy_kernel, 1, 1, 1, BLOCK_THREADS, 1, 1, 0, chosen ? chosen : stream,
                (void *[]){&job}, NULL);
}

static const raw_launcher launcher = {.launch_copy = launch_copy};

static mqy_result mark(void)
{
    return CUDA(cuEventRecord, event, stream);
}

static mqy_result await_mark(void)
{
    return CUDA(cuEventSynchronize, event);
}

static mqy_result exchange(char *device, char *host, uint64_t size)
{
    TRY(upload(device, host, size));
    TRY(CUDA(cuMemcpyDtoHAsync, host + size, (uintptr_t)(device + size), size, return_stream));
    TRY(CUDA(cuStreamSynchronize, return_stream));
    return synchronize();
}

static mqy_result free_memory(uint64_t *bytes)
{
    size_t total;
    return CUDA(cuMemGetInfo, bytes, &total);
}

static const raw_ordered ordered = {allocate_in_order, deallocate_in_order, mark, await_mark,
                                    exchange,          free_memory};

static mqy_result upload_signalling(unsigned number, char *device, const char *host, uint64_t size)
{
    TRY(upload(device, host, size));
    return CUDA(cuEventRecord, numbered_events[number], stream);
}

static mqy_result await_event(unsigned number)
{
    return CUDA(cuEventSynchronize, numbered_events[number]);
}

static const raw_events events = {upload_signalling, await_event, enter, leave};

#if CUDA_VERSION >= 13000
static struct {
    SYMBOL_MEMBER(cuMemcpyBatchAsync)
} newer;

static bool offers_batches(void)
{
    static const char *const names[] = {SYMBOL_NAME(cuMemcpyBatchAsync) NULL};
    return newer.cuMemcpyBatchAsync || !symbol_table_load(CUDA_DRIVER_FILE, names, &newer);
}

static mqy_result copy_batch(char **to, char **from, size_t *sizes, size_t count)
{
    CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    return check("cuMemcpyBatchAsync", newer.cuMemcpyBatchAsync((CUdeviceptr *)to, (CUdeviceptr *)from, sizes,
                                                                count, &in_order, &(size_t){0}, 1, stream));
}

#define BATCHES (&(const raw_batches){"cuMemcpyBatchAsync", offers_batches, copy_batch})
#else
#define BATCHES NULL
#endif

const raw_driver raw_cuda = {"cuda",
                             open_device,
                             close_device,
                             allocate,
                             deallocate,
                             allocate_pinned,
                             deallocate_pinned,
                             upload,
                             download,
                             copy,
                             set,
                             copy_rect,
                             synchronize,
                             &ordered,
                             &events,
                             &launcher,
                             .batches = BATCHES};
