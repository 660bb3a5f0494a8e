/* Reservations and pages, through the driver's virtual memory calls. A reservation's handle is its address.
 * Neither belongs to a context, so a reset frees neither, and the slots that undo them still work after one.
 */
#include "device.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_GRANULE (2 * MIB)

/* Only sharing needs these. The second version of the first tells the instances of one GPU apart. */
/* clang-format off */
#define EACH_SHARING_FUNCTION(X) \
    X(cuDeviceGetUuid_v2) X(cuMemExportToShareableHandle) X(cuMemImportFromShareableHandle)
/* clang-format on */

static struct {
    EACH_SHARING_FUNCTION(SYMBOL_MEMBER)
} sharing;

static bool has_page_slots, has_sharing_functions;

/* What a page is asked to allow, beyond the device's own work. The higher bit is given up last. */
enum {
    USE_RDMA = 1, /* as memory from cuMemAlloc does, for network cards and GPUDirect Storage */
    USE_EXPORT = 2
};

typedef struct cuda_page {
    CUmemGenericAllocationHandle handle;
    bool is_imported;
} cuda_page;

static bool can_page(CUdevice ordinal)
{
    return has_page_slots &&
           cuda_has_attribute(ordinal, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
}

static bool can_export(CUdevice ordinal)
{
    return has_sharing_functions &&
           cuda_has_attribute(ordinal, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);
}

void cuda_describe_paging(CUdevice ordinal, mqy_device_traits *traits)
{
    if (!can_page(ordinal))
        return;
    traits->flags |= MQY_DEVICE_PAGING;
    CUuuid uuid;
    if (can_export(ordinal) && sharing.cuDeviceGetUuid_v2(&uuid, ordinal) == CUDA_SUCCESS) {
        traits->flags |= MQY_DEVICE_SHARING;
        memcpy(traits->uuid, uuid.bytes, sizeof traits->uuid);
    }
}

static CUmemLocation location_of(const mqy_port *port)
{
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, ((const cuda_device *)port->state)->ordinal};
}

static CUmemAllocationProp properties_of(const mqy_port *port, unsigned uses)
{
    return (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes =
            uses & USE_EXPORT ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
        .location = location_of(port),
        .allocFlags.gpuDirectRDMACapable = (uses & USE_RDMA) != 0,
    };
}

void cuda_open_paging(mqy_port *port)
{
    cuda_device *device = port->state;
    if (!can_page(device->ordinal))
        return;
    device->page_uses = can_export(device->ordinal) ? USE_EXPORT : 0;
    if (cuda_has_attribute(device->ordinal, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED))
        device->page_uses |= USE_RDMA;
    CUmemAllocationProp properties = properties_of(port, device->page_uses);
    size_t granule;
    CUresult result =
        cuda.cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    port->page_granule = result == CUDA_SUCCESS ? granule : USUAL_GRANULE;
}

static mqy_result reserve(const mqy_port *port, uint64_t size, void **memory)
{
    CUdeviceptr start = 0;
    CUresult result = cuda.cuMemAddressReserve(&start, size, port->page_granule, 0, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_INVALID_VALUE)
        return REFUSE(MQY_ERROR_OUT_OF_MEMORY, "cuda:%u has no room for %" PRIu64 " bytes of addresses",
                      port->device_index, size);
    *memory = (void *)(uintptr_t)start;
    return cuda_result("cuMemAddressReserve", result);
}

static mqy_result addresses_reserve(mqy_port *port, uint64_t size, void **memory)
{
    return IN_CONTEXT(port, reserve(port, size, memory));
}

static mqy_result addresses_free(mqy_port *port, void *memory, uint64_t size)
{
    return EVEN_AFTER_RESET(port, CUDA(cuMemAddressFree, (uintptr_t)memory, size));
}

/* A sandbox or a virtual machine may refuse a use that the device has, so those are given up in turn. */
static mqy_result create(const mqy_port *port, uint64_t size, CUmemGenericAllocationHandle *handle)
{
    unsigned wanted = ((const cuda_device *)port->state)->page_uses;
    for (unsigned uses = wanted;; uses = (uses - 1) & wanted) {
        CUmemAllocationProp properties = properties_of(port, uses);
        CUresult result = cuda.cuMemCreate(handle, size, &properties, 0);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            return cuda_fail_no_room(port, size);
        if (result == CUDA_SUCCESS || uses == 0)
            return cuda_result("cuMemCreate", result);
    }
}

static mqy_result hand_over(cuda_page *made, mqy_result result, void **page)
{
    if (result == MQY_OK)
        *page = made;
    else
        free(made);
    return result;
}

static mqy_result page_create(mqy_port *port, uint64_t size, void **page)
{
    cuda_page *made = calloc(1, sizeof *made);
    if (!made)
        return REFUSE_NO_MEMORY("a page");
    return hand_over(made, IN_CONTEXT(port, create(port, size, &made->handle)), page);
}

static mqy_result page_destroy(mqy_port *port, void *page, uint64_t size)
{
    (void)size;
    CUmemGenericAllocationHandle handle = ((cuda_page *)page)->handle;
    free(page);
    return EVEN_AFTER_RESET(port, CUDA(cuMemRelease, handle));
}

static mqy_result grant(const mqy_port *user, const mqy_page_mapping *mapping)
{
    CUmemAccessDesc access = {location_of(user), mapping->flags & MQY_PAGE_READ_ONLY
                                                     ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                                     : CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return CUDA(cuMemSetAccess, cuda_pointer(mapping->at), mapping->size, &access, 1);
}

/* Peer access between contexts does not cover mappings. */
static mqy_result grant_all(const mqy_port *port, const mqy_page_mapping *mapping)
{
    TRY(grant(port, mapping));
    for (size_t i = 0; i < mapping->peer_count; i++) {
        if (location_of(mapping->peers[i]).id != location_of(port).id)
            TRY(grant(mapping->peers[i], mapping));
    }
    return MQY_OK;
}

static mqy_result refuse_descriptor(const mqy_port *port, uint64_t size, const char *function,
                                    CUresult result)
{
    const char *name = NULL;
    cuda.cuGetErrorName(result, &name);
    return REFUSE(MQY_ERROR_FORMAT,
                  "the descriptor is not a page of %" PRIu64 " bytes on cuda:%u (%s: %s, %d)", size,
                  port->device_index, function, name ? name : "CUresult", (int)result);
}

static mqy_result map(const mqy_port *port, const mqy_page_mapping *mapping)
{
    const cuda_page *page = mapping->page;
    CUresult mapped = cuda.cuMemMap(cuda_pointer(mapping->at), mapping->size, 0, page->handle, 0);
    /* Nothing else tells an import's size: the driver maps only the whole of it. */
    if (page->is_imported && (mapped == CUDA_ERROR_INVALID_VALUE || mapped == CUDA_ERROR_NOT_SUPPORTED))
        return refuse_descriptor(port, mapping->size, "cuMemMap", mapped);
    TRY(cuda_result("cuMemMap", mapped));
    mqy_result result = grant_all(port, mapping);
    if (result != MQY_OK)
        cuda.cuMemUnmap(cuda_pointer(mapping->at), mapping->size);
    return result;
}

static mqy_result page_map(mqy_port *port, const mqy_page_mapping *mapping)
{
    return IN_CONTEXT(port, map(port, mapping));
}

static mqy_result page_unmap(mqy_port *port, const mqy_page_mapping *mapping)
{
    return EVEN_AFTER_RESET(port, CUDA(cuMemUnmap, cuda_pointer(mapping->at), mapping->size));
}

/* The driver has no result of its own for this cause. */
static mqy_result check_descriptor_is_free(const mqy_port *port)
{
    char cause[128];
    int spare = open("/", O_PATH | O_CLOEXEC);
    if (spare < 0 && (errno == EMFILE || errno == ENFILE))
        return REFUSE(MQY_ERROR_IO, "cuda:%u cannot get a descriptor for a page: %s", port->device_index,
                      strerror_r(errno, cause, sizeof cause));
    if (spare >= 0)
        close(spare);
    return MQY_OK;
}

static mqy_result export_page(const mqy_port *port, const cuda_page *page, int *descriptor)
{
    CUresult result = sharing.cuMemExportToShareableHandle(descriptor, page->handle,
                                                           CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    if (result == CUDA_SUCCESS) {
        fcntl(*descriptor, F_SETFD, FD_CLOEXEC);
        return MQY_OK;
    }
    TRY(check_descriptor_is_free(port));
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_PERMITTED)
        return REFUSE(MQY_ERROR_UNSUPPORTED,
                      "the driver does not let cuda:%u share this memory (CUresult %d)", port->device_index,
                      (int)result);
    return cuda_result("cuMemExportToShareableHandle", result);
}

static mqy_result page_export(mqy_port *port, const mqy_page_mapping *mapping, int *descriptor)
{
    return IN_CONTEXT(port, export_page(port, mapping->page, descriptor));
}

static mqy_result import_page(const mqy_port *port, int descriptor, uint64_t size, cuda_page *page)
{
    const char *function = "cuMemImportFromShareableHandle";
    page->is_imported = true;
    CUresult imported = sharing.cuMemImportFromShareableHandle(&page->handle, (void *)(intptr_t)descriptor,
                                                               CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    mqy_result result = cuda_result(function, imported);
    if (result == MQY_OK || result == MQY_ERROR_OUT_OF_MEMORY || result == MQY_ERROR_DEVICE_LOST)
        return result;
    TRY(check_descriptor_is_free(port));
    return refuse_descriptor(port, size, function, imported);
}

static mqy_result page_import(mqy_port *port, int descriptor, uint64_t size, void **page)
{
    cuda_page *made = calloc(1, sizeof *made);
    if (!made)
        return REFUSE_NO_MEMORY("a page");
    return hand_over(made, IN_CONTEXT(port, import_page(port, descriptor, size, made)), page);
}

void cuda_attach_pages(mqy_adapter_table *table)
{
    has_page_slots = MQY_HAS_MEMBER(mqy_adapter_table, table, page_import);
    if (!has_page_slots)
        return;
    table->addresses_reserve = addresses_reserve;
    table->addresses_free = addresses_free;
    table->page_create = page_create;
    table->page_destroy = page_destroy;
    table->page_map = page_map;
    table->page_unmap = page_unmap;
    static const char *const names[] = {EACH_SHARING_FUNCTION(SYMBOL_NAME) NULL};
    has_sharing_functions = !symbol_table_load(CUDA_DRIVER_FILE, names, &sharing);
    if (has_sharing_functions) {
        table->page_export = page_export;
        table->page_import = page_import;
    }
}
