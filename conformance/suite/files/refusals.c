/* File calls that are refused, and then have changed nothing. */
#include "support.h"

typedef struct refusal {
    mqy_segment segment;
    mqy_result result;
} refusal;

/* Each follows a good segment, which has the first four bytes of buffer and file. */
static void assert_all_refused(mqy_file_flags direction, const refusal *cases, size_t count)
{
    sample_file file = new_sample_file(64, 0);
    specimen memory = new_specimen(64);
    for (size_t i = 0; i < count; i++) {
        uint64_t moved = 99;
        mqy_segment segments[] = {plain_segment(memory.buffer, 0, 0, 4), cases[i].segment};
        segments[0].transferred = &moved;
        segments[1].buffer = memory.buffer;
        mqy_file_transfer_desc desc = {
            .struct_size = sizeof desc, .segments = segments, .count = 2, .direction = direction};
        mqy_result result = mqy_file_transfer(the.queue, file.handle, &desc);
        if (result != cases[i].result || !strstr(mqy_last_error(), file.path))
            fail_msg("case %zu gave %s: %s", i, mqy_result_name(result), mqy_last_error());
        assert_int_equal(moved, 99);
    }
    assert_intact(the.queue, &memory);
    assert_file_intact(&file);
    assert_null(file_info(file.handle).route);
}

TEST(bad_rows_are_refused)
{
    const refusal cases[] = {
        {{.buffer_offset = 4, .file_size = 8, .row_size = 4}, MQY_ERROR_INVALID_ARGUMENT},
        {{.buffer_offset = 4, .file_size = 8, .row_pitch = 4}, MQY_ERROR_INVALID_ARGUMENT},
        {{.buffer_offset = 4, .file_size = 8, .row_size = 4, .row_pitch = 3}, MQY_ERROR_INVALID_ARGUMENT},
        {{.buffer_offset = 4, .file_size = 8, .row_size = 3, .row_pitch = 9}, MQY_ERROR_INVALID_ARGUMENT},
        {{.buffer_offset = 4,
          .file_size = 6,
          .row_size = 3,
          .row_pitch = 4,
          .file_type = MQY_DTYPE_F16,
          .buffer_type = MQY_DTYPE_F32},
         MQY_ERROR_INVALID_ARGUMENT},
        {{.buffer_offset = 4, .file_size = 5, .row_size = 1, .row_pitch = UINT64_C(1) << 62},
         MQY_ERROR_OUT_OF_RANGE},
        {{.buffer_offset = 4, .file_size = 2, .row_size = 1, .row_pitch = UINT64_MAX},
         MQY_ERROR_OUT_OF_RANGE},
        {{.buffer_offset = 4, .file_offset = INT64_MAX - 5, .file_size = 2, .row_size = 1, .row_pitch = 9},
         MQY_ERROR_OUT_OF_RANGE},
        {{.buffer_offset = 60, .file_size = 8, .row_size = 4, .row_pitch = 5}, MQY_ERROR_OUT_OF_RANGE},
    };
    assert_all_refused(MQY_FILE_READ, cases, COUNT_OF(cases));
}

TEST(bad_writes_are_refused)
{
    static uint8_t memory[4];
    const refusal cases[] = {
        {{.buffer_offset = 8, .file_offset = 3, .file_size = 2}, MQY_ERROR_INVALID_ARGUMENT},
        {{.file_offset = 4, .file_size = 8, .row_size = 4, .row_pitch = 3}, MQY_ERROR_INVALID_ARGUMENT},
        {{.buffer_offset = 63, .file_offset = 4, .file_size = 2}, MQY_ERROR_OUT_OF_RANGE},
        {{.file_offset = INT64_MAX, .file_size = 2}, MQY_ERROR_OUT_OF_RANGE},
        {{.file_offset = 4, .file_size = 2, .pointer = memory}, MQY_ERROR_INVALID_ARGUMENT},
        {{.file_offset = 4, .file_size = 3, .file_type = MQY_DTYPE_F16, .buffer_type = MQY_DTYPE_F32},
         MQY_ERROR_INVALID_ARGUMENT},
        {{.file_offset = 4, .file_size = 34, .file_type = MQY_DTYPE_F16, .buffer_type = MQY_DTYPE_F32},
         MQY_ERROR_OUT_OF_RANGE},
        {{.file_offset = 4, .file_size = 2, .file_type = MQY_DTYPE_F8_E4M3, .buffer_type = MQY_DTYPE_F16},
         MQY_ERROR_UNSUPPORTED},
    };
    assert_all_refused(MQY_FILE_WRITE, cases, COUNT_OF(cases));
}

TEST(a_transfer_needs_one_direction_no_flags_and_some_memory)
{
    sample_file file = new_sample_file(4, 0);
    mqy_segment segment = plain_segment(new_buffer(4), 0, 0, 4);
    mqy_segment nowhere = plain_segment(NULL, 0, 0, 4);
    const mqy_file_transfer_desc bad[] = {
        {.segments = &segment, .count = 1},
        {.segments = &segment, .count = 1, .direction = READ_WRITE},
        {.segments = &segment, .count = 1, .direction = MQY_FILE_WRITE, .flags = 1},
        {.segments = &nowhere, .count = 1, .direction = MQY_FILE_WRITE},
        {.count = 1, .direction = MQY_FILE_WRITE},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        mqy_file_transfer_desc desc = bad[i];
        desc.struct_size = sizeof desc;
        FAILS(mqy_file_transfer(the.queue, file.handle, &desc), MQY_ERROR_INVALID_ARGUMENT, "");
    }
    FAILS(mqy_file_transfer(the.queue, file.handle, NULL), MQY_ERROR_INVALID_ARGUMENT, "desc");
    FAILS(mqy_file_sync(the.queue, NULL), MQY_ERROR_INVALID_ARGUMENT, "file");
    FAILS(mqy_file_cancel(NULL), MQY_ERROR_INVALID_ARGUMENT, "file");
    OK(mqy_file_write(the.queue, file.handle, NULL, 0));
    OK(mqy_queue_finish(the.queue));
    assert_file_intact(&file);
}

TEST(a_file_for_reading_or_of_another_context_is_not_written)
{
    sample_file file = new_sample_file(4, 0);
    mqy_segment segment = plain_segment(new_buffer(4), 0, 0, 4);
    FAILS(mqy_file_write(the.queue, open_file(file.path), &segment, 1), MQY_ERROR_INVALID_ARGUMENT,
          "MQY_FILE_WRITE");
    mqy_context *other = open_context();
    mqy_file *foreign;
    OK(mqy_file_open(other, file.path, READ_WRITE, &foreign));
    mqy_context_release(other);
    keep_file(foreign);
    FAILS(mqy_file_write(the.queue, foreign, &segment, 1), MQY_ERROR_INVALID_ARGUMENT, "another context");
    FAILS(mqy_file_sync(the.queue, foreign), MQY_ERROR_INVALID_ARGUMENT, "another context");
    assert_file_intact(&file);
}

TEST(two_routes_at_once_are_refused_and_create_nothing)
{
    mqy_file *file;
    mqy_file_flags flags = READ_WRITE | MQY_FILE_CREATE | MQY_FILE_ROUTE_DIRECT | MQY_FILE_ROUTE_MAPPED;
    FAILS(mqy_file_open(the.context, path_of("new"), flags, &file), MQY_ERROR_INVALID_ARGUMENT, "0x607");
    assert_int_equal(access(path_of("new"), F_OK), -1);
}

TEST(a_buffer_that_is_mapped_for_writing_is_not_written_to_a_file)
{
    sample_file file = new_sample_file(4, 0);
    mqy_segment segment = plain_segment(new_buffer(4), 0, 0, 4);
    map_now(the.queue, segment.buffer, 3, 1, MQY_ACCESS_WRITE);
    FAILS(mqy_file_write(the.queue, file.handle, &segment, 1), MQY_ERROR_BUSY, "");
    OK(mqy_queue_finish(the.queue));
    assert_file_intact(&file);
}

int run_file_refusals(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(bad_rows_are_refused),
        SPIED_CASE(bad_writes_are_refused),
        SPIED_CASE(a_transfer_needs_one_direction_no_flags_and_some_memory),
        SPIED_CASE(a_file_for_reading_or_of_another_context_is_not_written),
        SPIED_CASE(two_routes_at_once_are_refused_and_create_nothing),
        SPIED_CASE(a_buffer_that_is_mapped_for_writing_is_not_written_to_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
