/* Finding the devices of all platforms, and opening them. */
#include "device.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_PLATFORMS = 32,
    MOST_DEVICES = 256,
    LONGEST_DRIVER_PATTERN = 128,
    NARROW_ROW = 128,
    NARROW_UNALIGNED_ROW = 256
};

opencl_driver cl;
const mqy_services *services;

static cl_device_id ids[MOST_DEVICES];
static uint32_t id_count;

/* Why the latest device or platform was left out, though it is installed; or empty. */
static char trouble[256];

/* The version reads "OpenCL 1.2", then the vendor's own words. */
static bool is_usable(cl_device_id id)
{
    char version[1024] = "";
    cl_bool is_available = CL_FALSE;
    cl_bool is_little_endian = CL_FALSE;
    cl.clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    cl.clGetDeviceInfo(id, CL_DEVICE_AVAILABLE, sizeof is_available, &is_available, NULL);
    cl.clGetDeviceInfo(id, CL_DEVICE_ENDIAN_LITTLE, sizeof is_little_endian, &is_little_endian, NULL);
    const char *flaw = !is_available                           ? "unavailable"
                       : !is_little_endian                     ? "big-endian"
                       : strverscmp(version, "OpenCL 1.2") < 0 ? "older than OpenCL 1.2"
                                                               : NULL;
    if (flaw)
        snprintf(trouble, sizeof trouble, "an OpenCL device (%.128s) is left out: it is %s", version, flaw);
    return !flaw;
}

/* Khronos's loader cuts this list up within the environment, and child processes would lose drivers. */
static cl_int list_platforms(cl_platform_id *platforms, cl_uint *count)
{
    char *files = getenv("OCL_ICD_FILENAMES");
    size_t length = files ? strlen(files) : 0;
    cl_int status = cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, count);
    for (size_t i = 0; i < length; i++) {
        if (files[i] == '\0')
            files[i] = ':';
    }
    return status;
}

static void add_devices(cl_platform_id platform)
{
    cl_device_id found[MOST_DEVICES];
    cl_uint count = 0;
    cl_int status = cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, found, &count);
    if (status != CL_SUCCESS && status != CL_DEVICE_NOT_FOUND)
        snprintf(trouble, sizeof trouble, "an OpenCL platform is left out: clGetDeviceIDs gave error %d",
                 (int)status);
    for (size_t i = 0; status == CL_SUCCESS && i < min_u64(count, MOST_DEVICES) && id_count < MOST_DEVICES;
         i++) {
        if (is_usable(found[i]))
            ids[id_count++] = found[i];
    }
}

/* A loader that lacks functions is asked too: where it has no platform, nothing is amiss. One platform
 * without devices, or with a broken driver, hides no other. */
static mqy_result find_devices(void)
{
    const char *missing = opencl_driver_open(&cl);
    mqy_result opened =
        missing ? refuse_library("ICD loader for OpenCL 1.2 or later", OPENCL_LOADER_FILE, missing) : MQY_OK;
    if (!cl.clGetPlatformIDs)
        return opened;
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_int status = list_platforms(platforms, &count);
    if (status == CL_PLATFORM_NOT_FOUND_KHR || (status == CL_SUCCESS && count == 0))
        return REFUSE(MQY_ERROR_NOT_FOUND, "no OpenCL platform is installed; see /etc/OpenCL/vendors");
    TRY(opened);
    TRY(opencl_result("clGetPlatformIDs", status));
    for (size_t i = 0; i < min_u64(count, MOST_PLATFORMS); i++)
        add_devices(platforms[i]);
    if (trouble[0] && id_count == 0)
        return REFUSE(MQY_ERROR_DRIVER, "%s", trouble);
    if (trouble[0])
        services->log(MQY_LOG_ERROR, "%s", trouble);
    return MQY_OK;
}

static mqy_result device_count(uint32_t *count)
{
    *count = id_count;
    return MQY_OK;
}

/* A driver without cl_khr_pci_bus_info refuses the query. */
static void find_pci_address(cl_device_id id, mqy_device_traits *traits)
{
    cl_device_pci_bus_info_khr at;
    if (cl.clGetDeviceInfo(id, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof at, &at, NULL) == CL_SUCCESS)
        set_pci_address(traits, at.pci_domain, at.pci_bus, at.pci_device, at.pci_function);
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    char name[1024] = "";
    cl_device_type type;
    cl_bool has_images;
    TRY(OPENCL(clGetDeviceInfo, ids[index], CL_DEVICE_NAME, sizeof name - 1, name, NULL));
    TRY(OPENCL_INFO(clGetDeviceInfo, ids[index], CL_DEVICE_TYPE, &type));
    TRY(OPENCL_INFO(clGetDeviceInfo, ids[index], CL_DEVICE_GLOBAL_MEM_SIZE, &traits->memory_size));
    TRY(OPENCL_INFO(clGetDeviceInfo, ids[index], CL_DEVICE_IMAGE_SUPPORT, &has_images));
    snprintf(traits->name, sizeof traits->name, "%.*s", (int)sizeof traits->name - 1, name);
    traits->kind = type & CL_DEVICE_TYPE_CPU   ? MQY_DEVICE_CPU
                   : type & CL_DEVICE_TYPE_GPU ? MQY_DEVICE_GPU
                                               : MQY_DEVICE_ACCELERATOR;
    traits->flags = has_images ? MQY_DEVICE_IMAGES : 0;
    traits->native = ids[index];
    find_pci_address(ids[index], traits);
    /* A second stream fills the gaps between commands. On NVIDIA's driver, more only add waits. */
    traits->copy_streams = 2;
    traits->convert_streams = 2;
    return MQY_OK;
}

static mqy_result check_borrowed_context(const mqy_port *port)
{
    cl_device_id members[MOST_DEVICES];
    size_t size;
    TRY(OPENCL(clGetContextInfo, port->borrowed_context, CL_CONTEXT_DEVICES, sizeof members, members, &size));
    for (size_t i = 0; i < size / sizeof(cl_device_id); i++) {
        if (members[i] == ids[port->device_index])
            return MQY_OK;
    }
    return REFUSE(MQY_ERROR_INVALID_ARGUMENT, "the cl_context does not have the device");
}

static mqy_result create_context(opencl_device *device)
{
    cl_platform_id platform;
    TRY(OPENCL_INFO(clGetDeviceInfo, device->id, CL_DEVICE_PLATFORM, &platform));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int status;
    device->context = cl.clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
    return opencl_result("clCreateContext", status);
}

static bool has_nvidias_driver(cl_device_id id)
{
    cl_platform_id platform;
    char name[64] = "";
    if (cl.clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) == CL_SUCCESS)
        cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    return strcmp(name, "NVIDIA CUDA") == 0;
}

static mqy_result set_up(const mqy_port *port, opencl_device *device)
{
    cl_device_type type;
    TRY(OPENCL_INFO(clGetDeviceInfo, device->id, CL_DEVICE_TYPE, &type));
    TRY(OPENCL_INFO(clGetDeviceInfo, device->id, CL_DEVICE_GLOBAL_MEM_SIZE, &device->memory_size));
    TRY(OPENCL_INFO(clGetDeviceInfo, device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &device->largest_allocation));
    device->is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0;
    bool is_nvidia = has_nvidias_driver(device->id);
    device->refuses_1d_arrays = is_nvidia;
    /* The specification does not promise it, so it holds only for a driver on which the suite has shown it.
     */
    device->queues_share_memory = is_nvidia;
    TRY(port->borrowed_context ? check_borrowed_context(port) : create_context(device));
    cl_int status;
    device->service_queue = cl.clCreateCommandQueue(device->context, device->id, 0, &status);
    return opencl_result("clCreateCommandQueue", status);
}

static mqy_result close_device(mqy_port *port)
{
    opencl_device *device = port->state;
    opencl_release_kernels(device);
    if (device->service_queue)
        cl.clReleaseCommandQueue(device->service_queue);
    if (device->context && !port->borrowed_context)
        cl.clReleaseContext(device->context);
    pthread_mutex_destroy(&device->uses.lock);
    pthread_mutex_destroy(&device->images_lock);
    pthread_mutex_destroy(&device->kernels_lock);
    free(device);
    return MQY_OK;
}

static mqy_result open_device(mqy_port *port)
{
    opencl_device *device = malloc(sizeof *device);
    if (!device)
        return REFUSE_NO_MEMORY("a device");
    *device = (opencl_device){.id = ids[port->device_index],
                              .context = port->borrowed_context,
                              .uses.lock = PTHREAD_MUTEX_INITIALIZER,
                              .images_lock = PTHREAD_MUTEX_INITIALIZER,
                              .kernels_lock = PTHREAD_MUTEX_INITIALIZER};
    port->state = device;
    mqy_result result = set_up(port, device);
    if (result != MQY_OK) {
        close_device(port);
        return result;
    }
    port->native_context = device->context;
    port->flags = device->is_cpu ? MQY_PORT_WRITES_IN_ORDER : MQY_PORT_WRITES_EARLY; /* as NVIDIA's do */
    port->flags |= MQY_PORT_PACKED_IMAGE_COPIES; /* a copy between a buffer and an image takes no pitches */
    port->flags |= MQY_PORT_SCATTERS | MQY_PORT_COPIES_BLOCKS | MQY_PORT_PAUSES_STREAMS;
    port->flags |= MQY_PORT_CONVERTS_ON_DEVICE;
    port->flags |= device->queues_share_memory ? 0 : MQY_PORT_WHOLE_ALLOCATIONS;
    /* NVIDIA's fill has a seventh of our kernel's speed, and past 2 GiB it faults or fills elsewhere. */
    port->engines = (mqy_engines){.compute_count = 1,
                                  .copy_count = 1,
                                  .longest_copy_pattern = device->is_cpu ? LONGEST_DRIVER_PATTERN : 0,
                                  .narrow_row = NARROW_ROW,
                                  .narrow_unaligned_row = NARROW_UNALIGNED_ROW,
                                  .flags = MQY_ENGINES_COMPUTE_IS_LOCAL | MQY_ENGINES_DRIVER_PICKS |
                                           MQY_ENGINES_COPY_HAS_IMAGES};
    return MQY_OK;
}

mqy_result opencl_attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    TRY(find_devices());
    table->device_count = device_count;
    table->device_describe = device_describe;
    table->open = open_device;
    table->close = close_device;
    opencl_attach_streams(table);
    opencl_attach_memory(table);
    opencl_attach_copies(table);
    opencl_attach_blocks(table);
    opencl_attach_fill_and_convert(table);
    opencl_attach_images(table);
    return MQY_OK;
}
