#include "device.h"
#include "cufile_driver.h"
#include "kernels.h"

#include <stdlib.h>

cuda_driver cuda;
const mqy_services *services;

enum {
    WIDEST_ALIGNED_NARROW_ROW = 255 /* from there on, the copy engine fills the link */
};

/* The headers before CUDA 12.8 lack these. */
enum {
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721
};

/* What cuda_enter changed on this thread. Uses of IN_CONTEXT never nest. */
static _Thread_local bool pushed_context;
static _Thread_local CUstreamCaptureMode capture_mode;

static mqy_result translate(CUresult result)
{
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return MQY_ERROR_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return MQY_ERROR_UNSUPPORTED;
    /* After these, the context takes no more work. */
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
        return MQY_ERROR_DEVICE_LOST;
    default:
        return MQY_ERROR_DRIVER;
    }
}

mqy_result cuda_result(const char *function, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return MQY_OK;
    if (result == CUDA_ERROR_NOT_READY)
        return MQY_NOT_READY;
    const char *name = NULL;
    const char *meaning = NULL;
    cuda.cuGetErrorName(result, &name);
    cuda.cuGetErrorString(result, &meaning);
    services->set_error("%s: %s (%s, %d)", function, meaning ? meaning : "failed", name ? name : "CUresult",
                        (int)result);
    return translate(result);
}

bool cuda_is_alive(const mqy_port *port)
{
    const cuda_device *device = port->state;
    /* A reset destroys every handle that we hold, and using one would crash. */
    unsigned long long id = 0;
    if (cuda.cuCtxGetId(device->context, &id) == CUDA_SUCCESS && id == device->context_id)
        return true;
    services->set_error("cuda:%u is lost: its context was reset. Create a new Memquay context",
                        port->device_index);
    return false;
}

bool cuda_make_current(const mqy_port *port)
{
    if (!cuda_is_alive(port))
        return false;
    CUcontext current = NULL;
    cuda.cuCtxGetCurrent(&current);
    pushed_context = current != port->native_context;
    return !pushed_context || CUDA(cuCtxPushCurrent, port->native_context) == MQY_OK;
}

mqy_result cuda_restore_current(mqy_result result)
{
    CUcontext popped;
    if (pushed_context)
        cuda.cuCtxPopCurrent(&popped);
    return result;
}

/* Else our allocations and queries would invalidate a graph capture on any other stream. */
static void relax_capture_mode(void)
{
    capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
}

bool cuda_enter(const mqy_port *port)
{
    if (!cuda_make_current(port))
        return false;
    relax_capture_mode();
    return true;
}

void cuda_enter_if_alive(const mqy_port *port)
{
    if (!cuda_make_current(port))
        pushed_context = false;
    relax_capture_mode();
}

mqy_result cuda_leave(mqy_result result)
{
    cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
    return cuda_restore_current(result);
}

static mqy_result device_count(uint32_t *count)
{
    int found = 0;
    TRY(CUDA(cuDeviceGetCount, &found));
    *count = (uint32_t)found;
    return MQY_OK;
}

/* The driver has no attribute for the function, which for a GPU is the first. */
static void find_pci_address(CUdevice ordinal, mqy_device_traits *traits)
{
    int domain;
    int bus;
    int slot;
    if (cuda.cuDeviceGetAttribute(&domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, ordinal) == CUDA_SUCCESS &&
        cuda.cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, ordinal) == CUDA_SUCCESS &&
        cuda.cuDeviceGetAttribute(&slot, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, ordinal) == CUDA_SUCCESS)
        set_pci_address(traits, (uint32_t)domain, (uint32_t)bus, (uint32_t)slot, 0);
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    CUdevice ordinal;
    size_t memory_size;
    TRY(CUDA(cuDeviceGet, &ordinal, (int)index));
    TRY(CUDA(cuDeviceGetName, traits->name, sizeof traits->name, ordinal));
    TRY(CUDA(cuDeviceTotalMem, &memory_size, ordinal));
    traits->memory_size = memory_size;
    traits->kind = MQY_DEVICE_GPU;
    traits->flags = MQY_DEVICE_IMAGES;
    traits->native = (void *)(intptr_t)ordinal;
    find_pci_address(ordinal, traits);
    cuda_describe_paging(ordinal, traits);
    /* The copy engine pauses when it changes streams, while kernels on several hide each other's gaps. */
    traits->copy_streams = 1;
    traits->convert_streams = 4;
    return MQY_OK;
}

static mqy_result check_borrowed_context(const cuda_device *device, uint32_t index)
{
    CUdevice owner;
    CUcontext popped;
    TRY(CUDA(cuCtxPushCurrent, device->context));
    mqy_result result = CUDA(cuCtxGetDevice, &owner);
    cuda.cuCtxPopCurrent(&popped);
    if (result != MQY_OK || owner == device->ordinal)
        return result;
    services->set_error("the context is of CUDA device %d, not %u", (int)owner, index);
    return MQY_ERROR_INVALID_ARGUMENT;
}

static mqy_result take_context(cuda_device *device, const mqy_port *port)
{
    TRY(CUDA(cuDeviceGet, &device->ordinal, (int)port->device_index));
    device->context = port->borrowed_context;
    TRY(port->borrowed_context ? check_borrowed_context(device, port->device_index)
                               : CUDA(cuDevicePrimaryCtxRetain, &device->context, device->ordinal));
    mqy_result result = CUDA(cuCtxGetId, device->context, &device->context_id);
    if (result != MQY_OK && !port->borrowed_context)
        cuda.cuDevicePrimaryCtxRelease(device->ordinal);
    return result;
}

bool cuda_has_attribute(CUdevice ordinal, CUdevice_attribute attribute)
{
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, attribute, ordinal);
    return value != 0;
}

/* Where a device uses the host's page tables, as on Grace Hopper, registering locks no page: a file that
 * shrank under a copy would fault the device, and end the process's context. Nor need a read into pageable
 * memory block there. */
static uint32_t host_memory_flags(CUdevice ordinal)
{
    if (cuda_has_attribute(ordinal, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES))
        return MQY_PORT_WRITES_EARLY;
    return cuda_has_attribute(ordinal, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED)
               ? MQY_PORT_PINS_FILES
               : 0;
}

static mqy_result open_device(mqy_port *port)
{
    cuda_device *device = malloc(sizeof *device);
    if (!device)
        return REFUSE_NO_MEMORY("a device");
    *device = (cuda_device){.clock_lock = PTHREAD_MUTEX_INITIALIZER};
    mqy_result result = take_context(device, port);
    if (result != MQY_OK) {
        free(device);
        return result;
    }
    port->state = device;
    port->native_context = device->context;
    if (cuda_enter(port)) {
        cuda_load_kernels(device);
        cuda_leave(MQY_OK);
    }
    cuda_open_paging(port);
    port->flags =
        MQY_PORT_FAILURES_LAST | MQY_PORT_UNPIN_WAITS | MQY_PORT_CALLS_HOST | MQY_PORT_KERNELS_READ_SLOTS;
    port->flags |= host_memory_flags(device->ordinal);
    port->flags |=
        device->module ? MQY_PORT_SCATTERS | MQY_PORT_COPIES_BLOCKS | MQY_PORT_BLOCKS_CROSS_LINK : 0;
    port->flags |= device->module ? MQY_PORT_CONVERTS_ON_DEVICE : 0;
    port->flags |= cufile_has_kernel_driver() ? MQY_PORT_HAS_STORAGE : 0;
    port->flags |= cuda_has_profiler() ? MQY_PORT_WANTS_RANGES : 0;
    port->engines = (mqy_engines){.compute_count = 1,
                                  .copy_count = 1,
                                  .longest_copy_pattern = sizeof(uint32_t),
                                  .narrow_row = WIDEST_ALIGNED_NARROW_ROW,
                                  .narrow_unaligned_row = WIDEST_TILED_ROW,
                                  .flags = MQY_ENGINES_COMPUTE_IS_LOCAL | MQY_ENGINES_COPY_HAS_IMAGES};
    return MQY_OK;
}

static mqy_result close_device(mqy_port *port)
{
    cuda_device *device = port->state;
    cufile_leave(port);
    if (device->anchor)
        (void)IN_CONTEXT(port, CUDA(cuEventDestroy, device->anchor));
    if (device->module)
        (void)IN_CONTEXT(port, CUDA(cuModuleUnload, device->module));
    /* A reset does not release the context, so this is due even after one. */
    mqy_result result = port->borrowed_context ? MQY_OK : CUDA(cuDevicePrimaryCtxRelease, device->ordinal);
    pthread_mutex_destroy(&device->clock_lock);
    free(device);
    return result;
}

/* A library that lacks functions is started too: where it has no GPU, nothing is amiss. */
static mqy_result start_driver(void)
{
    const char *missing = cuda_driver_open(&cuda);
    mqy_result opened =
        missing ? refuse_library("NVIDIA driver for CUDA 12 or later", CUDA_DRIVER_FILE, missing) : MQY_OK;
    CUresult started = cuda.cuInit ? cuda.cuInit(0) : CUDA_ERROR_NOT_INITIALIZED;
    if (started == CUDA_ERROR_STUB_LIBRARY)
        return REFUSE(MQY_ERROR_NOT_FOUND,
                      "no NVIDIA driver: " CUDA_DRIVER_FILE " is the CUDA toolkit's stub");
    if (started == CUDA_ERROR_NO_DEVICE)
        return REFUSE(MQY_ERROR_NOT_FOUND, "the NVIDIA driver found no device (CUDA_ERROR_NO_DEVICE)");
    TRY(opened);
    return cuda_result("cuInit", started);
}

mqy_result cuda_attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    TRY(start_driver());
    table->device_count = device_count;
    table->device_describe = device_describe;
    table->open = open_device;
    table->close = close_device;
    cuda_attach_streams(table);
    cuda_attach_memory(table);
    cuda_attach_pages(table);
    cuda_attach_conversion(table);
    cuda_attach_fill(table);
    cuda_attach_copies(table);
    cuda_attach_blocks(table);
    cuda_attach_interop(table);
    cuda_attach_images(table);
    cuda_attach_storage(table);
    cuda_attach_ranges(table);
    return MQY_OK;
}
