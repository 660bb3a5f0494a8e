/* Uses of reservations and physical memory that the stand-in must reject, and a few that it must not. */
#include "rig.h"

#define GRANULE (2 * MIB)

static CUdeviceptr start;

static void reserve(void)
{
    OK(cuMemAddressReserve(&start, 4 * GRANULE, 0, 0, 0));
}

static CUmemGenericAllocationHandle create(void)
{
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle memory;
    OK(cuMemCreate(&memory, GRANULE, &kind, 0));
    return memory;
}

static CUmemGenericAllocationHandle map(CUdeviceptr at, CUmemAccess_flags flags)
{
    CUmemGenericAllocationHandle memory = create();
    OK(cuMemMap(at, GRANULE, 0, memory, 0));
    OK(cuMemSetAccess(at, GRANULE, &(CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, 0}, flags}, 1));
    return memory;
}

static CUmemGenericAllocationHandle reserve_and_map(CUmemAccess_flags flags)
{
    reserve();
    return map(start, flags);
}

static void export(CUmemGenericAllocationHandle memory)
{
    int descriptor;
    OK(cuMemExportToShareableHandle(&descriptor, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
}

static void unmap_beside_pending_work(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    map(start + GRANULE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    close_gate(rig.stream);
    OK(cuMemsetD8Async(start + GRANULE, 'a', 2, rig.stream));
    OK(cuMemUnmap(start, GRANULE));
    open_gate();
    assert_device_holds(start + GRANULE, "aa");
}

static void unmap_under_a_pending_read(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READ);
    close_gate(rig.stream);
    OK(cuMemcpyDtoDAsync(rig.on_device, start, 1, rig.stream));
    cuMemUnmap(start, GRANULE);
}

static void unmap_twice(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READ);
    OK(cuMemUnmap(start, GRANULE));
    cuMemUnmap(start, GRANULE);
}

static void run_into_a_hole(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    cuMemsetD8Async(start + GRANULE - 1, 0, 2, rig.stream);
}

static void use_a_mapping_without_access(void)
{
    reserve();
    OK(cuMemMap(start, GRANULE, 0, create(), 0));
    cuMemsetD8Async(start, 0, 1, rig.stream);
}

static void copy_from_a_mapping_that_is_closed_to_the_peer(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    OK(cuCtxPushCurrent(rig.peer_context));
    OK(cuCtxEnablePeerAccess(rig.context, 0));
    cuMemcpyPeerAsync(rig.on_peer, rig.peer_context, start, rig.context, 1, NULL);
}

static void write_a_read_only_mapping(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READ);
    cuMemsetD8Async(start, 0, 1, rig.stream);
}

static void write_after_an_export(void)
{
    export(reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    cuMemsetD8Async(start, 0, 1, rig.stream);
}

static void export_under_a_pending_write(void)
{
    CUmemGenericAllocationHandle memory = reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    close_gate(rig.stream);
    OK(cuMemsetD8Async(start, 0, 1, rig.stream));
    export(memory);
}

static void map_at_two_addresses(void)
{
    CUmemGenericAllocationHandle memory = reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READ);
    cuMemMap(start + GRANULE, GRANULE, 0, memory, 0);
}

static void release_mapped_memory_twice(void)
{
    CUmemGenericAllocationHandle memory = reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READ);
    OK(cuMemRelease(memory));
    cuMemRelease(memory);
}

static void free_addresses_that_are_mapped(void)
{
    reserve_and_map(CU_MEM_ACCESS_FLAGS_PROT_READ);
    cuMemAddressFree(start, 4 * GRANULE);
}

static void leave_physical_memory_to_a_reset(void)
{
    create();
    OK(cuDevicePrimaryCtxReset(0));
    cuDevicePrimaryCtxRelease(0);
}

const scenario reservations[] = {
    PASSES(unmap_beside_pending_work, "peers"),
    BREAKS("memory-in-use", unmap_under_a_pending_read, "peers"),
    BREAKS("bad-free", unmap_twice, "peers"),
    BREAKS("unmapped-memory", run_into_a_hole, "peers"),
    BREAKS("unmapped-memory", use_a_mapping_without_access, "peers"),
    BREAKS("unmapped-memory", copy_from_a_mapping_that_is_closed_to_the_peer, "peers"),
    BREAKS("read-only", write_a_read_only_mapping, "peers"),
    BREAKS("read-only", write_after_an_export, "peers"),
    BREAKS("read-only", export_under_a_pending_write, "peers"),
    BREAKS("mapped-twice", map_at_two_addresses, "peers"),
    BREAKS("stale-handle", release_mapped_memory_twice, "peers"),
    BREAKS("live-children", free_addresses_that_are_mapped, "peers"),
    BREAKS("live-children", leave_physical_memory_to_a_reset, "peers"),
    {0},
};
