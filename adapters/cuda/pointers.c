/* Finding out what memory an address lies in. */
#include "device.h"

typedef struct address_range {
    CUdeviceptr begin, end;
} address_range;

/* Zero where the driver has no answer. It writes up to 8 bytes, whatever the attribute. */
static uint64_t attribute_at(CUdeviceptr address, CUpointer_attribute asked)
{
    uint64_t answer = 0;
    cuda.cuPointerGetAttributes(1, &asked, (void *[]){&answer}, address);
    return answer;
}

/* Nothing promises that two contexts of one device share memory, so the driver is asked. */
static bool kernels_reach(const mqy_port *port, CUdeviceptr address, CUcontext owner)
{
    return !owner || owner == port->native_context ||
           attribute_at(address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER) != 0;
}

/* False for a hole, and for a mapping that cuMemSetAccess has not opened to the current context's device. */
static bool find_mapping(CUdeviceptr address, address_range *mapping)
{
    uint64_t access = 0;
    size_t size = 0;
    if (!attribute_at(address, CU_POINTER_ATTRIBUTE_MAPPED) ||
        (cuda.cuPointerGetAttribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, address) == CUDA_SUCCESS &&
         access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE) ||
        cuda.cuMemGetAddressRange(&mapping->begin, &size, address) != CUDA_SUCCESS)
        return false;
    mapping->end = mapping->begin + size;
    return address - mapping->begin < size;
}

/* The driver's range for cuMemMap's memory is the whole reservation. What work may touch is the unbroken run
 * of mappings around the address, which is empty in a hole. There may be thousands, so a span ends the
 * search. */
static address_range mapped_run(address_range reserved, CUdeviceptr address, uint64_t span)
{
    address_range run;
    address_range next;
    if (!find_mapping(address, &run))
        return (address_range){address, address};
    while (run.end < reserved.end && (span == 0 || run.end - address < span) && find_mapping(run.end, &next))
        run.end = next.end;
    while (span == 0 && run.begin > reserved.begin && find_mapping(run.begin - 1, &next))
        run.begin = next.begin;
    return (address_range){max_u64(run.begin, reserved.begin), min_u64(run.end, reserved.end)};
}

/* For memory that it does not know, the driver succeeds and leaves the range empty. */
mqy_result cuda_describe_pointer(const mqy_port *port, const void *pointer, uint64_t span,
                                 mqy_pointer_traits *traits)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_CONTEXT,
                                   CU_POINTER_ATTRIBUTE_MAPPED};
    CUdeviceptr address = (uintptr_t)pointer;
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUcontext owner = NULL;
    uint64_t is_mapped = 0;
    void *answers[] = {&type, &is_managed, &ordinal, &start, &size, &owner, &is_mapped};
    TRY(CUDA(cuPointerGetAttributes, COUNT_OF(asked), asked, answers, address));
    /* Where the device sees registered memory at another address, the range is that one. */
    if (address - start >= size || (type == 0 && is_mapped))
        return MQY_OK;
    traits->kind = is_managed                   ? MQY_POINTER_SHARED
                   : type == CU_MEMORYTYPE_HOST ? MQY_POINTER_PINNED
                                                : MQY_POINTER_DEVICE;
    address_range range = {start, start + size};
    traits->device_index = (uint32_t)ordinal;
    if (traits->kind == MQY_POINTER_DEVICE) {
        /* A hole is no device's. It counts as this one's, with no bytes, since the host must not touch it. */
        if (!is_mapped)
            traits->device_index = port->device_index;
        else if (!kernels_reach(port, address, owner))
            traits->device_index = UINT32_MAX;
        if (traits->device_index == port->device_index)
            range = mapped_run(range, address, span);
    }
    traits->start = (void *)(uintptr_t)range.begin;
    traits->memory = traits->start;
    traits->size = range.end - range.begin;
    return MQY_OK;
}
