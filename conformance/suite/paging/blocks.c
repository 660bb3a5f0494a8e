/* Lists of blocks in paged buffers. */
#include "suite/buffers/block_support.h"
#include "support.h"

#define LIMIT (4 * PAGE)

TEST(a_list_takes_no_page_between_its_blocks)
{
    use_paging(0);
    specimen cache = new_fixed(9 * PAGE);
    mqy_block blocks[] = {
        {8 * PAGE, 0, 9}, {3 * PAGE - 1, 7, 2}, {PAGE / 2, 1, 50}, {2 * PAGE, 0, 5}, {1, 3, 1}};
    block_list list = {blocks, COUNT_OF(blocks), .span = 100};
    write_blocks(the.queue, &cache, random_bytes(100), list);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().peak_device_bytes, 4 * PAGE);

    mqy_block within[] = {
        {6 * PAGE, 1, 1}, {2 * PAGE + 9, 8 * PAGE, 9}, {100, 3 * PAGE, 1}, {8 * PAGE + 9, 2 * PAGE, 5}};
    copy_blocks(the.queue, &cache, &cache, (block_list){within, .count = COUNT_OF(within)});
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().peak_device_bytes, 5 * PAGE);
    assert_intact(the.queue, &cache);
}

TEST(a_page_between_the_blocks_leaves_while_the_list_is_held)
{
    use_paging(0);
    specimen cache = new_fixed(3 * PAGE);
    change(the.queue, &cache, 0, cache.size);
    mqy_block blocks[] = {{0, 0, 10}, {2 * PAGE, 5, 10}};
    mqy_event *go = hold(the.queue);
    write_blocks(the.queue, &cache, random_bytes(15), (block_list){blocks, .count = 2});
    OK(mqy_buffer_evict(the.second_queue, cache.buffer, PAGE, PAGE));
    assert_completes(record(the.second_queue));
    assert_int_equal(locate(cache.buffer, PAGE).devices, 0);
    OK(mqy_event_signal(go));
    assert_intact(the.queue, &cache);
}

TEST(lists_larger_than_the_limit_go_page_by_page)
{
    use_paging(LIMIT);
    block_list list = ragged_blocks(80, 3 * MIB / 2, 3);
    assert_true(list.span > LIMIT + PAGE);
    specimen first = new_fixed(list.span + 5);
    specimen window = {new_sub_buffer(first.buffer, 5, list.span), first.bytes + 5, list.span};
    specimen second = new_fixed(list.span);
    write_blocks(the.queue, &window, random_bytes(list.span), list);
    copy_blocks(the.queue, &second, &window, list);
    assert_blocks_are_read(the.second_queue, &second, zero_bytes(list.span), list);
    assert_intact(the.queue, &first);
    assert_true(stats_now().peak_device_bytes <= LIMIT);
}

TEST(a_long_list_with_an_overlap_at_its_end_writes_nothing)
{
    use_paging(LIMIT);
    specimen cache = new_fixed(9 * PAGE);
    mqy_block blocks[10] = {[9] = {8 * PAGE, 0, 1}};
    for (uint64_t i = 0; i < 9; i++)
        blocks[i] = (mqy_block){i * PAGE, 0, 1};
    FAILS(mqy_buffer_write_blocks(the.queue, cache.buffer, "a", blocks, 10), MQY_ERROR_INVALID_ARGUMENT,
          "overlap");
    assert_stretch(cache.buffer, 0, cache.size, 0, MQY_RANGE_UNWRITTEN);
}

int run_paged_blocks(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_list_takes_no_page_between_its_blocks),
        CASE(a_page_between_the_blocks_leaves_while_the_list_is_held),
        CASE(lists_larger_than_the_limit_go_page_by_page),
        CASE(a_long_list_with_an_overlap_at_its_end_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
