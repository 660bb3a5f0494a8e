/* Lists of blocks on the caller's stream. */
#include "suite/buffers/block_support.h"
#include "support.h"

static void assert_record_shows(FILE *lines, size_t wanted_launches)
{
    size_t launches = 0;
    size_t others = 0;
    char line[256];
    if (!lines)
        return;
    while (fgets(line, sizeof line, lines)) {
        bool is_launch = strstr(line, "op=kernel:copy_list") != NULL;
        launches += is_launch;
        others += !is_launch && !strstr(line, "op=piece");
    }
    fclose(lines);
    assert_int_equal(launches, wanted_launches);
    assert_int_equal(others, 0);
}

TEST(each_list_is_one_kernel_on_the_stream_even_while_that_is_stalled)
{
    block_list list = ragged_blocks(500, 9000, 1);
    specimen first = new_specimen(list.span);
    specimen second = new_specimen(list.span);
    uint8_t *source = memcpy(pinned_bytes(list.span), random_bytes(list.span), list.span);
    uint8_t *got = memset(pinned_bytes(list.span), 0, list.span);
    uint8_t *wanted = zero_bytes(list.span);
    uint64_t kernels = stats_now().compute_engine_commands;
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    FILE *lines = follow_record();
    hold_stream(stream);
    write_blocks(the.queue, &first, source, list);
    copy_blocks(the.queue, &second, &first, ragged_blocks(400, 9000, 1));
    OK(mqy_buffer_read_blocks(the.queue, second.buffer, got, list.blocks, list.count));
    reference_copy_blocks(wanted, second.bytes, list);
    assert_int_equal(stats_now().compute_engine_commands, kernels + 3);
    let_streams_go();
    CUDA(cuStreamSynchronize, stream);
    leave_primary_context(primary);
    assert_same_bytes(got, wanted, list.span);
    assert_record_shows(lines, 3);
}

TEST(scattered_ranges_migrate_by_one_kernel)
{
    block_list list = aligned_blocks(1000, 512, 1);
    mqy_buffer *buffer = new_flagged_buffer(MQY_BUFFER_HOST_ALLOCATED, list.span, random_bytes(list.span));
    specimen cache = {buffer, zero_bytes(list.span), list.span};
    change(the.queue, &cache, 0, list.span);
    OK(mqy_buffer_unmap(the.queue, buffer, map_now(the.queue, buffer, 0, list.span, MQY_ACCESS_READ)));
    write_blocks(the.queue, &cache, random_bytes(list.span), list);
    OK(mqy_queue_finish(the.queue));
    FILE *lines = follow_record();
    assert_same_bytes(map_now(the.queue, buffer, 0, list.span, MQY_ACCESS_READ), cache.bytes, list.span);
    assert_record_shows(lines, 1);
}

int run_cuda_blocks(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_list_is_one_kernel_on_the_stream_even_while_that_is_stalled),
        CASE(scattered_ranges_migrate_by_one_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
