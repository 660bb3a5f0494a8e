/* Tensors lent by DLPack. The numbers of types and devices are those of its header, version 1.1. */
#include "suite/spilling/support.h"
#include "suite/topics.h"
#include "support.h"

#include <memquay/dlpack.h>

#include <dlpack/dlpack.h>
#include <pthread.h>
#include <stdlib.h>

#define READ_WRITE (MQY_ACCESS_READ | MQY_ACCESS_WRITE)

static bool has_addresses(void)
{
    mqy_view *view;
    mqy_buffer *probe = create_buffer(the.context, 1, NULL);
    OK(mqy_buffer_acquire(the.queue, probe, 0, 1, MQY_ACCESS_READ, &view));
    bool has_address = mqy_view_address(view) != NULL;
    OK(mqy_view_cancel(view));
    mqy_buffer_release(probe);
    return has_address;
}

/* 0 where DLPack has none. */
static int expected_device_type(void)
{
    const char *adapter = device_info(the.device).adapter;
    if (device_info(the.device).parent)
        return 0;
    if (strcmp(adapter, "cuda") == 0)
        return 2;
    if (strcmp(adapter, "opencl") == 0)
        return 4;
    if (strcmp(adapter, "level_zero") == 0)
        return 14;
    return (strcmp(adapter, "host") == 0 || device_is_integrated()) && has_addresses();
}

static void need_dlpack(void)
{
    if (expected_device_type() == 0)
        UNSUPPORTED(FEATURE_DLPACK); /* the first test checks the refusal */
}

/* Loads the checkpoint's one tensor, and releases the checkpoint. The caller releases the buffer. */
static DLManagedTensor *lend(mqy_checkpoint *checkpoint, const mqy_checkpoint_load_desc *desc,
                             mqy_access access, mqy_buffer **buffer)
{
    uint64_t shape[3];
    mqy_tensor_info info = {.struct_size = sizeof info};
    DLManagedTensor *lent;
    OK(mqy_checkpoint_load(the.queue, checkpoint, desc, buffer));
    OK(mqy_checkpoint_loaded_tensor(checkpoint, 0, desc, shape, COUNT_OF(shape), &info));
    OK(mqy_dlpack_export(the.queue, *buffer, &info, access, &lent));
    OK(mqy_queue_finish(the.queue));
    mqy_checkpoint_release(checkpoint);
    return lent;
}

/* Stands in for the consumer: it has a context of its own, and knows only the tensor. */
static void consume(const DLTensor *tensor, uint64_t size, const void *wanted, const void *replacement)
{
    mqy_wrap_desc desc = {.struct_size = sizeof desc,
                          .device = the.device,
                          .memory = tensor->data,
                          .offset = tensor->byte_offset,
                          .size = size};
    mqy_context *context = open_context();
    mqy_queue *queue;
    mqy_buffer *buffer;
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_buffer_wrap(context, &desc, &buffer));
    assert_contents(queue, buffer, 0, size, wanted);
    if (replacement)
        OK(mqy_buffer_write(queue, buffer, 0, size, replacement));
    OK(mqy_queue_finish(queue));
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

static mqy_tensor_info bytes_of_shape(const uint64_t *shape, size_t rank)
{
    return (mqy_tensor_info){
        .struct_size = sizeof(mqy_tensor_info), .name = "t", .type_name = "U8", .shape = shape, .rank = rank};
}

TEST(the_device_has_its_dlpack_type_or_is_refused)
{
    mqy_buffer *buffer = new_buffer_with("a", 1);
    mqy_tensor_info info = bytes_of_shape(NULL, 0);
    DLManagedTensor *lent;
    int type = expected_device_type();
    if (type == 0) {
        FAILS(mqy_dlpack_export(the.queue, buffer, &info, READ_WRITE, &lent), MQY_ERROR_UNSUPPORTED,
              device_info(the.device).selector);
        assert_null(lent);
    } else {
        OK(mqy_dlpack_export(the.queue, buffer, &info, READ_WRITE, &lent));
        assert_int_equal(lent->dl_tensor.device.device_type, type);
        assert_int_equal(lent->dl_tensor.device.device_id, type == 1 ? 0 : device_info(the.device).index);
        lent->deleter(lent);
    }
    assert_contents(the.second_queue, buffer, 0, 1, "a");
}

TEST(a_converted_slice_is_lent_with_no_copy)
{
    need_dlpack();
    const uint16_t all[] = {0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0, 0x40c0};
    mqy_checkpoint_load_desc desc = {
        .struct_size = sizeof desc, .type = MQY_DTYPE_F32, .slice_count = 2, .slice_dimension = 2};
    mqy_buffer *buffer;
    DLManagedTensor *lent =
        lend(open_one_tensor("BF16", "[2,1,3]", all, 12), &desc, MQY_ACCESS_READ, &buffer);
    const DLTensor *tensor = &lent->dl_tensor;
    assert_int_equal(tensor->ndim, 3);
    assert_memory_equal(tensor->shape, ((const int64_t[]){2, 1, 2}), 24);
    assert_memory_equal(tensor->strides, ((const int64_t[]){2, 2, 1}), 24);
    assert_int_equal(tensor->dtype.code, 2);
    assert_int_equal(tensor->dtype.bits, 32);
    consume(&lent->dl_tensor, 16, (const float[]){1, 2, 4, 5}, NULL);

    mqy_view *view;
    OK(mqy_buffer_acquire(the.second_queue, keep_buffer(buffer), 0, 16, MQY_ACCESS_READ, &view));
    void *data = mqy_view_address(view);
    uint64_t offset = 0;
    if (tensor->device.device_type == kDLOpenCL)
        OK(mqy_view_native(view, &data, &offset));
    assert_ptr_equal(tensor->data, data);
    assert_int_equal(tensor->byte_offset, offset);
    OK(mqy_view_end(view));
    lent->deleter(lent);
}

TEST(every_type_of_the_format_has_its_code)
{
    static const struct {
        const char *name;
        unsigned code, bits;
    } types[] = {
        {"I8", 0, 8},       {"I16", 0, 16},         {"I32", 0, 32},     {"I64", 0, 64},
        {"U8", 1, 8},       {"U16", 1, 16},         {"U32", 1, 32},     {"U64", 1, 64},
        {"F16", 2, 16},     {"F32", 2, 32},         {"F64", 2, 64},     {"BF16", 4, 16},
        {"C64", 5, 64},     {"BOOL", 6, 8},         {"F8_E4M3", 10, 8}, {"F8_E4M3FNUZ", 11, 8},
        {"F8_E5M2", 12, 8}, {"F8_E5M2FNUZ", 13, 8}, {"F8_E8M0", 14, 8}, {"F6_E2M3", 15, 6},
        {"F6_E3M2", 16, 6}, {"F4", 17, 4},
    };
    need_dlpack();
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        mqy_buffer *buffer;
        mqy_checkpoint *checkpoint = open_one_tensor(types[i].name, "[8]", zero_bytes(64), types[i].bits);
        DLManagedTensor *lent = lend(checkpoint, NULL, MQY_ACCESS_READ, &buffer);
        mqy_buffer_release(buffer);
        assert_int_equal(lent->dl_tensor.dtype.code, types[i].code);
        assert_int_equal(lent->dl_tensor.dtype.bits, types[i].bits);
        assert_int_equal(lent->dl_tensor.dtype.lanes, types[i].bits == 4 ? 2 : 1);
        assert_int_equal(lent->dl_tensor.shape[0], types[i].bits == 4 ? 4 : 8);
        lent->deleter(lent);
    }
}

TEST(a_scalar_has_no_dimension_and_an_empty_tensor_no_data)
{
    need_dlpack();
    mqy_buffer *buffer;
    DLManagedTensor *lent = lend(open_one_tensor("U16", "[]", "ab", 2), NULL, MQY_ACCESS_READ, &buffer);
    mqy_buffer_release(buffer);
    assert_int_equal(lent->dl_tensor.ndim, 0);
    consume(&lent->dl_tensor, 2, "ab", NULL);
    lent->deleter(lent);

    lent = lend(open_one_tensor("F32", "[3,0]", "", 0), NULL, READ_WRITE, &buffer);
    mqy_buffer_release(buffer);
    assert_null(lent->dl_tensor.data);
    assert_memory_equal(lent->dl_tensor.shape, ((const int64_t[]){3, 0}), 16);
    assert_int_equal(lent->dl_tensor.device.device_type, expected_device_type());
    lent->deleter(lent);
}

TEST(what_the_consumer_writes_counts_once_it_has_called_the_deleter)
{
    need_dlpack();
    mqy_buffer *buffer;
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .flags = MQY_CHECKPOINT_FILE_BACKED};
    DLManagedTensor *lent = lend(open_one_tensor("U8", "[3]", "old", 3), &desc, READ_WRITE, &buffer);
    consume(&lent->dl_tensor, 3, "old", "new");
    FAILS(mqy_buffer_read(the.queue, keep_buffer(buffer), 0, 3, zero_bytes(3)), MQY_ERROR_BUSY, "view");
    lent->deleter(lent);
    assert_stretch(buffer, 0, 3, ON_DEVICE, 0);
    assert_contents(the.second_queue, buffer, 0, 3, "new");
}

TEST(f4_comes_in_pairs_where_its_rows_are_whole_bytes)
{
    need_dlpack();
    for (uint64_t columns = 3; columns <= 4; columns++) {
        mqy_tensor_info info = {sizeof info, .type_name = "F4", .shape = (uint64_t[]){2, 3, columns},
                                .rank = 3};
        DLManagedTensor *lent;
        OK(mqy_dlpack_export(the.queue, new_buffer(3 * columns), &info, READ_WRITE, &lent));
        int64_t row = columns == 4 ? 2 : 3;
        assert_int_equal(lent->dl_tensor.dtype.lanes, columns == 4 ? 2 : 1);
        assert_memory_equal(lent->dl_tensor.shape, ((const int64_t[]){2, 3, row}), 24);
        assert_memory_equal(lent->dl_tensor.strides, ((const int64_t[]){3 * row, row, 1}), 24);
        lent->deleter(lent);
    }
}

static DLManagedTensor *lend_to_reader(mqy_queue *queue, mqy_buffer *buffer)
{
    mqy_tensor_info info = bytes_of_shape((const uint64_t[]){mqy_buffer_size(buffer)}, 1);
    DLManagedTensor *lent;
    OK(mqy_dlpack_export(queue, buffer, &info, MQY_ACCESS_READ | MQY_ACCESS_BLOCKING, &lent));
    return lent;
}

TEST(a_versioned_tensor_says_whether_it_is_read_only_and_is_no_copy)
{
    need_dlpack();
    mqy_buffer *buffer = new_flagged_buffer(0, 3, "old");
    mqy_tensor_info info = bytes_of_shape((const uint64_t[]){3}, 1);
    DLManagedTensorVersioned *lent[2];
    OK(mqy_dlpack_export_versioned(the.queue, buffer, &info, READ_WRITE | MQY_ACCESS_BLOCKING, &lent[0]));
    assert_int_equal(lent[0]->version.major, 1);
    assert_int_equal(lent[0]->flags, 0);
    consume(&lent[0]->dl_tensor, 3, "old", "new");
    lent[0]->deleter(lent[0]);

    OK(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE));
    FAILS(mqy_dlpack_export_versioned(the.queue, buffer, &info, READ_WRITE, &lent[0]), MQY_ERROR_READ_ONLY,
          "immutable");
    assert_null(lent[0]);
    for (size_t i = 0; i < 2; i++) {
        OK(mqy_dlpack_export_versioned(the.queue, buffer, &info, MQY_ACCESS_READ | MQY_ACCESS_BLOCKING,
                                       &lent[i]));
        assert_int_equal(lent[i]->flags, 1);
        consume(&lent[i]->dl_tensor, 3, "new", NULL);
    }
    assert_ptr_equal(lent[0]->dl_tensor.data, lent[1]->dl_tensor.data);
    assert_int_equal(lent[0]->dl_tensor.byte_offset, lent[1]->dl_tensor.byte_offset);
    lent[0]->deleter(lent[0]);
    lent[1]->deleter(lent[1]);
}

TEST(a_write_through_an_unversioned_read_export_survives_eviction)
{
    need_dlpack();
    spill_to(TIER_PINNED);
    mqy_buffer *buffer = new_flagged_buffer(0, 3, "old");
    DLManagedTensor *lent = lend_to_reader(the.queue, buffer);
    assert_contents(the.second_queue, buffer, 0, 3, "old");
    FAILS(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE), MQY_ERROR_BUSY, "may write");
    consume(&lent->dl_tensor, 3, "old", "new");
    lent->deleter(lent);
    evict_all(the.queue);
    assert_false(is_on_device(buffer));
    assert_contents(the.queue, buffer, 0, 3, "new");
}

TEST(a_mapping_beside_an_unversioned_read_export_keeps_its_memory)
{
    need_dlpack();
    mqy_buffer *buffer = new_flagged_buffer(0, 3, "old");
    DLManagedTensor *lent = lend_to_reader(the.queue, buffer);
    uint8_t *mapped = map_now(the.queue, buffer, 0, 3, MQY_ACCESS_READ);
    lent->deleter(lent);
    new_flagged_buffer(0, 3, "---"); /* it would get the memory, had that been freed */
    assert_same_bytes(mapped, "old", 3);
    OK(mqy_buffer_unmap(the.queue, buffer, mapped));
}

TEST(an_unversioned_read_export_of_what_must_not_change_is_a_copy)
{
    need_dlpack();
    static const char constant[] = "-old";
    mqy_wrap_desc desc = {sizeof desc, .memory = (void *)constant, .offset = 1, .size = 3};
    mqy_buffer *buffers[] = {
        new_described((mqy_buffer_desc){.size = 3, "old", .policy = MQY_POLICY_IMMUTABLE}),
        new_flagged_buffer(MQY_BUFFER_KERNEL_READ_ONLY, 3, "old"), NULL};
    OK(mqy_buffer_wrap(the.context, &desc, &buffers[2]));
    keep_buffer(buffers[2]);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        DLManagedTensor *lent = lend_to_reader(the.queue, buffers[i]);
        consume(&lent->dl_tensor, 3, "old", "new");
        lent->deleter(lent);
        assert_contents(the.queue, buffers[i], 0, 3, "old");
    }
}

TEST(a_cpu_tensor_is_complete_and_its_export_takes_no_failure_from_the_queue)
{
    need_dlpack();
    if (expected_device_type() != kDLCPU)
        UNSUPPORTED(FEATURE_HOST_ADAPTER);
    uint64_t size = 16 * MIB;
    mqy_buffer *buffer = new_buffer(size);
    mqy_tensor_info info = bytes_of_shape(&size, 1);
    DLManagedTensor *lent;
    fail_late(the.queue, new_buffer(4), 0, 4);
    for (int i = 0; i < 10; i++)
        OK(mqy_buffer_fill(the.queue, buffer, 0, size, i < 9 ? "o" : "n", 1));
    OK(mqy_dlpack_export(the.queue, buffer, &info, READ_WRITE, &lent));
    assert_int_equal(((const char *)lent->dl_tensor.data)[size - 1], 'n');
    lent->deleter(lent);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
}

TEST(a_wrong_description_or_a_lost_buffer_is_refused)
{
    need_dlpack();
    mqy_buffer *buffer = new_buffer_with("abcd", 4);
    DLManagedTensor *lent;
    mqy_tensor_info info = bytes_of_shape((const uint64_t[]){5}, 1);
    FAILS(mqy_dlpack_export(the.queue, buffer, &info, MQY_ACCESS_READ, &lent), MQY_ERROR_INVALID_ARGUMENT,
          "tensor \"t\": 5 elements of U8 are not its buffer's 4 bytes");
    info = bytes_of_shape((const uint64_t[]){4, UINT64_C(1) << 62}, 2);
    FAILS(mqy_dlpack_export(the.queue, buffer, &info, MQY_ACCESS_READ, &lent), MQY_ERROR_OUT_OF_RANGE,
          "overflows");
    info = bytes_of_shape((const uint64_t[]){4}, 1);
    FAILS(mqy_dlpack_export(the.queue, buffer, &info, OVERWRITE, &lent), MQY_ERROR_INVALID_ARGUMENT,
          "DISCARD");

    fail_late(the.queue, buffer, 0, 4);
    FAILS(mqy_dlpack_export(the.queue, buffer, &info, MQY_ACCESS_READ, &lent), MQY_ERROR_END_OF_FILE,
          "tensor \"t\"");
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "");
    info.type_name = "Q3";
    FAILS(mqy_dlpack_export(the.queue, buffer, &info, MQY_ACCESS_READ, &lent), MQY_ERROR_UNSUPPORTED,
          "\"Q3\"");
}

/* The tensor is all that is left of its buffer, its queue and its context. */
static DLManagedTensor *lend_and_let_go(const void *data, uint64_t size)
{
    mqy_context *context = open_context();
    mqy_buffer *buffer = create_buffer(context, size, data);
    mqy_tensor_info info = bytes_of_shape(&size, 1);
    mqy_queue *queue;
    DLManagedTensor *lent;
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_dlpack_export(queue, buffer, &info, READ_WRITE, &lent));
    OK(mqy_queue_finish(queue));
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return lent;
}

static void *delete_tensor(void *argument)
{
    DLManagedTensor *lent = argument;
    lent->deleter(lent);
    return NULL;
}

TEST(a_tensor_outlives_every_handle_and_is_deleted_on_another_thread)
{
    need_dlpack();
    const uint8_t *data = random_bytes(MIB);
    DLManagedTensor *lent = lend_and_let_go(data, MIB);
    new_buffer_with(zero_bytes(MIB), MIB); /* it would get the memory, had that been freed */
    consume(&lent->dl_tensor, MIB, data, NULL);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, delete_tensor, lent), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static DLManagedTensor *for_exit_handler, *for_destructor;

static void delete_at_exit(void)
{
    delete_tensor(for_exit_handler);
}

/* A destructor runs after the library's own exit hook. */
__attribute__((destructor)) static void delete_after_the_library(void)
{
    if (for_destructor)
        delete_tensor(for_destructor);
}

int delete_tensors_at_exit(void)
{
    for_exit_handler = lend_and_let_go("early", 5);
    for_destructor = lend_and_let_go("late", 4);
    return atexit(delete_at_exit);
}

TEST(a_tensor_may_be_deleted_at_exit)
{
    need_dlpack();
    assert_scenario_succeeds("delete-tensors-at-exit");
}

TEST(a_deleter_does_not_tie_its_queue_to_other_readers)
{
    need_dlpack();
    mqy_buffer *buffer = new_buffer_with("old", 3);
    uint8_t *got = zero_bytes(3);
    DLManagedTensor *lent = lend_to_reader(the.queue, buffer);
    mqy_event *go = hold(the.second_queue);
    OK(mqy_buffer_read(the.second_queue, buffer, 0, 3, got));
    lent->deleter(lent);
    assert_completes(record(the.queue));
    OK(mqy_buffer_fill(the.queue, buffer, 0, 3, "n", 1));
    assert_stays_pending(record(the.queue));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, "old", 3);
}

int run_dlpack(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_device_has_its_dlpack_type_or_is_refused),
        CASE(a_converted_slice_is_lent_with_no_copy),
        CASE(every_type_of_the_format_has_its_code),
        CASE(a_scalar_has_no_dimension_and_an_empty_tensor_no_data),
        CASE(what_the_consumer_writes_counts_once_it_has_called_the_deleter),
        CASE(f4_comes_in_pairs_where_its_rows_are_whole_bytes),
        CASE(a_versioned_tensor_says_whether_it_is_read_only_and_is_no_copy),
        CASE(a_write_through_an_unversioned_read_export_survives_eviction),
        CASE(a_mapping_beside_an_unversioned_read_export_keeps_its_memory),
        CASE(an_unversioned_read_export_of_what_must_not_change_is_a_copy),
        CASE(a_cpu_tensor_is_complete_and_its_export_takes_no_failure_from_the_queue),
        CASE(a_wrong_description_or_a_lost_buffer_is_refused),
        CASE(a_tensor_outlives_every_handle_and_is_deleted_on_another_thread),
        CASE(a_tensor_may_be_deleted_at_exit),
        CASE(a_deleter_does_not_tie_its_queue_to_other_readers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
