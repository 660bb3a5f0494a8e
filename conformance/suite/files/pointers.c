/* Files read into plain pointers, and written from them. */
#include "support.h"

#define SIZE (80 * KIB)

/* Skips the test where the device lacks the kind. The context frees what is left. */
static uint8_t *allocate_holding(mqy_device *device, mqy_pointer_kind kind, const void *bytes)
{
    void *pointer;
    mqy_result result = mqy_pointer_allocate(the.context, device, kind, SIZE, &pointer);
    if (result == MQY_ERROR_UNSUPPORTED && device)
        UNSUPPORTED(kind == MQY_POINTER_SHARED ? FEATURE_SHARED_MEMORY : FEATURE_ADDRESSES);
    OK(result);
    OK(mqy_pointer_copy(the.queue, pointer, bytes, SIZE));
    OK(mqy_queue_finish(the.queue));
    return pointer;
}

static void assert_points_to(const void *pointer, const void *wanted)
{
    uint8_t *got = zero_bytes(SIZE);
    OK(mqy_pointer_copy(the.queue, got, pointer, SIZE));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, wanted, SIZE);
}

static mqy_segment pointer_segment(void *pointer, uint64_t offset, uint64_t file_offset, uint64_t size)
{
    mqy_segment segment = plain_segment(NULL, offset, file_offset, size);
    segment.pointer = pointer;
    return segment;
}

/* In one call with a buffer: plain, converted, strided, and cut short by the file's end. */
static void check_reads_into(uint8_t *pointer, uint8_t *bytes, mqy_file_flags route)
{
    sample_file file = new_sample_file(SIZE, route);
    specimen beside = new_specimen(100);
    uint64_t moved = 0;
    mqy_segment segments[] = {
        pointer_segment(pointer, 1, 4001, 70001),
        converting(pointer_segment(pointer, 70003, 7, 1002), MQY_DTYPE_F16, MQY_DTYPE_F32),
        in_rows(pointer_segment(pointer, 73000, 1, 700), 7, 301),
        converting(in_rows(pointer_segment(pointer, 74001, 2, 800), 16, 99), MQY_DTYPE_F64, MQY_DTYPE_BF16),
        pointer_segment(pointer, SIZE - 100, SIZE - 30, 100),
        plain_segment(beside.buffer, 0, 50, 100)};
    segments[4].transferred = &moved;
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        reference_read(segments[i].buffer ? beside.bytes : bytes, file.bytes, SIZE, &segments[i]);
    OK(mqy_file_read(the.queue, file.handle, segments, COUNT_OF(segments)));
    assert_points_to(pointer, bytes);
    assert_intact(the.queue, &beside);
    assert_int_equal(moved, 30);
}

static void check_writes_from(uint8_t *pointer, const uint8_t *bytes, mqy_file_flags route)
{
    sample_file file = new_sample_file(SIZE, route);
    specimen beside = new_specimen(100);
    mqy_segment segments[] = {
        pointer_segment(pointer, SIZE - 70001, 101, 70001),
        converting(pointer_segment(pointer, 3, 70102, 4000), MQY_DTYPE_F32, MQY_DTYPE_F8_E5M2),
        converting(pointer_segment(pointer, 5, 75001, 1002), MQY_DTYPE_F16, MQY_DTYPE_F64),
        converting(in_rows(pointer_segment(pointer, 9, 77001, 800), 16, 99), MQY_DTYPE_F32, MQY_DTYPE_BF16),
        in_rows(pointer_segment(pointer, 1, 77020, 70), 7, 198),
        plain_segment(beside.buffer, 0, 1, 100)};
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        reference_write(file.bytes, segments[i].buffer ? beside.bytes : bytes, &segments[i]);
    OK(mqy_file_write(the.queue, file.handle, segments, COUNT_OF(segments)));
    OK(mqy_queue_finish(the.queue));
    assert_file_intact(&file);
}

static void check_kind(mqy_device *device, mqy_pointer_kind kind)
{
    const mqy_file_flags routes[] = {0, MQY_FILE_ROUTE_DIRECT, MQY_FILE_ROUTE_MAPPED, MQY_FILE_ROUTE_DRIVER};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        uint8_t *bytes = finite_bytes(SIZE);
        uint8_t *pointer = allocate_holding(device, kind, bytes);
        check_writes_from(pointer, bytes, routes[i]);
        check_reads_into(pointer, bytes, routes[i]);
    }
}

TEST(pageable_memory_is_read_into_and_written_from)
{
    check_kind(NULL, MQY_POINTER_PAGEABLE);
}

TEST(pinned_memory_is_read_into_and_written_from)
{
    check_kind(NULL, MQY_POINTER_PINNED);
}

TEST(device_memory_is_read_into_and_written_from)
{
    check_kind(the.device, MQY_POINTER_DEVICE);
}

TEST(shared_memory_is_read_into_and_written_from)
{
    check_kind(the.device, MQY_POINTER_SHARED);
}

TEST(another_devices_memory_is_read_into_and_written_from)
{
    check_kind(the.partner, MQY_POINTER_DEVICE);
}

TEST(the_callers_own_memory_takes_more_than_a_slot_at_any_alignment)
{
    const mqy_file_flags routes[] = {0, MQY_FILE_ROUTE_DIRECT};
    uint64_t size = slot_size() + BLOCK + 1;
    uint8_t *from = random_bytes(size);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = new_sample_file(0, routes[i]);
        uint8_t *to = zero_bytes(size + 1);
        mqy_segment out = pointer_segment(from, 0, 0, size);
        mqy_segment in = pointer_segment(to + 1, 0, 1, size - 1);
        OK(mqy_file_write(the.queue, file.handle, &out, 1));
        OK(mqy_file_read(the.queue, file.handle, &in, 1));
        OK(mqy_queue_finish(the.queue));
        assert_file_holds(file.path, from, size);
        assert_same_bytes(to + 1, from + 1, size - 1);
        assert_int_equal(to[0] | to[size], 0);
    }
}

TEST(pageable_memory_is_handed_from_command_to_command)
{
    for (uint64_t size = 16; size <= SIZE; size *= 70) {
        sample_file origin = new_sample_file(size, 0);
        sample_file copy = new_sample_file(0, 0);
        mqy_segment first = pointer_segment(zero_bytes(size), 0, 0, size);
        mqy_segment second = pointer_segment(zero_bytes(size), 0, 0, size);
        mqy_buffer *buffer = new_buffer(size);
        mqy_event *go = hold(the.queue);
        OK(mqy_file_read(the.queue, origin.handle, &first, 1));
        OK(mqy_buffer_write(the.queue, buffer, 0, size, first.pointer));
        OK(mqy_buffer_read(the.queue, buffer, 0, size, second.pointer));
        OK(mqy_file_write(the.queue, copy.handle, &second, 1));
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_file_holds(copy.path, origin.bytes, size);
    }
}

static void check_freed_while_pending(mqy_device *device, mqy_pointer_kind kind)
{
    sample_file origin = new_sample_file(SIZE, 0);
    sample_file copy = new_sample_file(0, 0);
    mqy_segment all = pointer_segment(allocate_holding(device, kind, zero_bytes(SIZE)), 0, 0, SIZE);
    mqy_event *go = hold(the.second_queue);
    OK(mqy_file_read(the.second_queue, origin.handle, &all, 1));
    OK(mqy_file_write(the.second_queue, copy.handle, &all, 1));
    OK(mqy_pointer_free(the.context, all.pointer));
    uint8_t *bytes = random_bytes(SIZE);
    uint8_t *next = allocate_holding(device, kind, bytes);
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.second_queue));
    assert_file_holds(copy.path, origin.bytes, SIZE);
    assert_points_to(next, bytes);
}

TEST(pending_transfers_keep_host_memory_that_is_freed)
{
    check_freed_while_pending(NULL, MQY_POINTER_PAGEABLE);
    check_freed_while_pending(NULL, MQY_POINTER_PINNED);
}

TEST(pending_transfers_keep_device_memory_that_is_freed)
{
    check_freed_while_pending(the.device, MQY_POINTER_DEVICE);
    check_freed_while_pending(the.partner, MQY_POINTER_DEVICE);
}

static void check_refusals(mqy_device *device, mqy_pointer_kind kind)
{
    sample_file file = new_sample_file(SIZE, 0);
    uint8_t *bytes = random_bytes(SIZE);
    uint8_t *pointer = allocate_holding(device, kind, bytes);
    mqy_segment overlapping[] = {pointer_segment(pointer, 10, 0, 10),
                                 pointer_segment(pointer + 19, 0, 50, 1)};
    FAILS(mqy_file_read(the.queue, file.handle, overlapping, 2), MQY_ERROR_INVALID_ARGUMENT, "overlap");

    const mqy_segment outside[] = {
        pointer_segment(pointer, SIZE - 1, 0, 2), pointer_segment(pointer + SIZE - 1, 0, 0, 2),
        pointer_segment(pointer, 2 * SIZE, 0, 2), pointer_segment(pointer + 8, UINT64_MAX - 3, 0, 2),
        converting(pointer_segment(pointer, SIZE - 3, 0, 2), MQY_DTYPE_F16, MQY_DTYPE_F32)};
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        FAILS(mqy_file_read(the.queue, file.handle, &outside[i], 1), MQY_ERROR_OUT_OF_RANGE, "segment 0");
        FAILS(mqy_file_write(the.queue, file.handle, &outside[i], 1), MQY_ERROR_OUT_OF_RANGE, "segment 0");
    }
    assert_points_to(pointer, bytes);
    assert_file_intact(&file);
}

TEST(host_ranges_that_overlap_or_leave_their_allocation_are_refused)
{
    check_refusals(NULL, MQY_POINTER_PINNED);
}

TEST(device_ranges_that_overlap_or_leave_their_allocation_are_refused)
{
    check_refusals(the.device, MQY_POINTER_DEVICE);
}

int run_file_pointers(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(pageable_memory_is_read_into_and_written_from),
        SPIED_CASE(pinned_memory_is_read_into_and_written_from),
        SPIED_CASE(device_memory_is_read_into_and_written_from),
        SPIED_CASE(shared_memory_is_read_into_and_written_from),
        SPIED_CASE(another_devices_memory_is_read_into_and_written_from),
        SPIED_CASE(the_callers_own_memory_takes_more_than_a_slot_at_any_alignment),
        SPIED_CASE(pageable_memory_is_handed_from_command_to_command),
        SPIED_CASE(pending_transfers_keep_host_memory_that_is_freed),
        SPIED_CASE(pending_transfers_keep_device_memory_that_is_freed),
        SPIED_CASE(host_ranges_that_overlap_or_leave_their_allocation_are_refused),
        SPIED_CASE(device_ranges_that_overlap_or_leave_their_allocation_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
