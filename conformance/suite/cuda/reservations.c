/* Memory that the caller has mapped with cuMemMap, as PyTorch's expandable segments are. */
#include "support.h"

/* A granule each: '#' is mapped, '.' is a hole, and 'x' is mapped but closed to the device. */
static const char layout[] = ".###.#x#..";

typedef struct reservation {
    CUcontext context;
    char *start;
    size_t granule;
} reservation;

static char *granule_at(const reservation *self, size_t index)
{
    return self->start + index * self->granule;
}

static reservation reserve_and_map(void)
{
    reservation self = {enter_primary_context(), NULL, 0};
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = {CU_MEM_LOCATION_TYPE_DEVICE, ordinal}};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr start;
    CUDA(cuMemGetAllocationGranularity, &self.granule, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    CUDA(cuMemAddressReserve, &start, strlen(layout) * self.granule, 0, 0, 0);
    self.start = (char *)(uintptr_t)start;
    for (size_t i = 0; layout[i]; i++) {
        CUmemGenericAllocationHandle memory;
        if (layout[i] == '.')
            continue;
        CUDA(cuMemCreate, &memory, self.granule, &kind, 0);
        CUDA(cuMemMap, (uintptr_t)granule_at(&self, i), self.granule, 0, memory, 0);
        CUDA(cuMemRelease, memory);
        if (layout[i] == '#')
            CUDA(cuMemSetAccess, (uintptr_t)granule_at(&self, i), self.granule, &access, 1);
    }
    return self;
}

static void unmap_and_free(const reservation *self)
{
    for (size_t i = 0; layout[i]; i++) {
        if (layout[i] != '.')
            CUDA(cuMemUnmap, (uintptr_t)granule_at(self, i), self->granule);
    }
    CUDA(cuMemAddressFree, (uintptr_t)self->start, strlen(layout) * self->granule);
    leave_primary_context(self->context);
}

static void assert_driver_reads(const char *memory, const uint8_t *wanted, uint64_t size)
{
    uint8_t *got = zero_bytes(size);
    CUDA(cuMemcpyDtoHAsync, got, (uintptr_t)memory, size, NULL);
    CUDA(cuStreamSynchronize, NULL);
    assert_same_bytes(got, wanted, size);
}

TEST(a_mapped_pointers_allocation_is_its_unbroken_run_of_mappings)
{
    reservation memory = reserve_and_map();
    const size_t runs[][3] = {{1, 1, 3}, {2, 1, 3}, {3, 1, 3}, {5, 5, 1}, {7, 7, 1}}; /* in, first, count */
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        mqy_pointer_info info = {.struct_size = sizeof info};
        OK(mqy_pointer_describe(the.context, granule_at(&memory, runs[i][0]) + 5, &info));
        assert_int_equal(info.kind, MQY_POINTER_DEVICE);
        assert_ptr_equal(info.device, the.device);
        assert_ptr_equal(info.start, granule_at(&memory, runs[i][1]));
        assert_int_equal(info.size, runs[i][2] * memory.granule);
    }
    unmap_and_free(&memory);
}

TEST(transfers_cross_from_one_mapping_into_the_next)
{
    reservation memory = reserve_and_map();
    uint64_t granule = memory.granule;
    char *run = granule_at(&memory, 1);
    uint8_t *data = random_bytes(3 * granule);
    uint8_t *got = zero_bytes(3 * granule);
    OK(mqy_pointer_copy(the.queue, run, copy_of(data, 3 * granule), 3 * granule));
    OK(mqy_pointer_fill(the.queue, run + granule - 4, 9, "abc", 3));
    memcpy(data + granule - 4, "abcabcabc", 9); /* NOLINT(bugprone-not-null-terminated-result) */
    OK(mqy_pointer_copy(the.queue, run + 2 * granule - 99, run + granule - 50, 200));
    memcpy(data + 2 * granule - 99, data + granule - 50, 200);
    OK(mqy_pointer_copy(the.queue, got, run, 3 * granule));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, data, 3 * granule);

    mqy_wrap_desc desc = {sizeof desc, the.device, run + 256, .size = 3 * granule - 256};
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    OK(mqy_buffer_fill(the.queue, buffer, 0, 2 * granule, "x", 1));
    memset(data + 256, 'x', 2 * granule);
    mqy_buffer_release(buffer);
    assert_driver_reads(run, data, 3 * granule);
    unmap_and_free(&memory);
}

/* Any of these would fault the device or the host. */
TEST(a_range_that_touches_a_hole_or_a_closed_mapping_is_refused)
{
    reservation memory = reserve_and_map();
    uint8_t *host = zero_bytes(8);
    for (size_t i = 1; layout[i]; i++) {
        if (layout[i - 1] == '#' && layout[i] == '#')
            continue;
        char *edge = granule_at(&memory, i) - 4;
        mqy_wrap_desc desc = {sizeof desc, the.device, edge, .size = 8};
        mqy_buffer *buffer;
        FAILS(mqy_pointer_fill(the.queue, edge, 8, "x", 1), MQY_ERROR_OUT_OF_RANGE, "do not fit");
        FAILS(mqy_pointer_copy(the.queue, host, edge, 8), MQY_ERROR_OUT_OF_RANGE, "do not fit");
        FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_OUT_OF_RANGE, "do not fit");
    }
    OK(mqy_queue_finish(the.queue));
    unmap_and_free(&memory);
}

TEST(mapped_memory_cannot_be_handed_over)
{
    reservation memory = reserve_and_map();
    mqy_wrap_desc desc = {sizeof desc, the.device, granule_at(&memory, 1), .size = 8,
                          .flags = MQY_NATIVE_OWNED};
    mqy_buffer *buffer;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "cuMemMap");
    unmap_and_free(&memory);
}

/* The driver's pool is made of mappings too, but cuMemFree takes its memory. */
TEST(memory_from_the_drivers_pool_is_one_allocation)
{
    CUcontext primary = enter_primary_context();
    uint64_t size = 70 * MIB;
    CUdeviceptr memory;
    CUDA(cuMemAllocAsync, &memory, size, NULL);
    CUDA(cuStreamSynchronize, NULL);
    char *start = (char *)(uintptr_t)memory;
    mqy_pointer_info info = {.struct_size = sizeof info};
    OK(mqy_pointer_describe(the.context, start + size - 1, &info));
    assert_ptr_equal(info.start, start);
    assert_int_equal(info.size, size);
    mqy_wrap_desc desc = {sizeof desc, the.device, start, .size = size, .flags = MQY_NATIVE_OWNED};
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    mqy_buffer_release(buffer);
    leave_primary_context(primary);
}

int run_cuda_reservations(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_mapped_pointers_allocation_is_its_unbroken_run_of_mappings),
        CASE(transfers_cross_from_one_mapping_into_the_next),
        CASE(a_range_that_touches_a_hole_or_a_closed_mapping_is_refused),
        CASE(mapped_memory_cannot_be_handed_over),
        CASE(memory_from_the_drivers_pool_is_one_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
