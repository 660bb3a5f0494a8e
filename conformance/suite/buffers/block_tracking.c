/* A list uses exactly its blocks. */
#include "block_support.h"

#define CELL UINT64_C(256)

enum {
    COUNT = 500
};

/* The cells that the list leaves out. */
static block_list others_of(block_list list)
{
    list.blocks += list.count;
    return list;
}

TEST(only_the_blocks_change_their_place)
{
    block_list list = aligned_blocks(COUNT, CELL, 1);
    specimen cache = new_specimen(list.span);
    write_blocks(the.partner_queue, &cache, random_bytes(list.span), list);
    for (size_t i = 0; i < 2 * list.count; i++) {
        mqy_range_info found = locate(cache.buffer, list.blocks[i].to);
        assert_int_equal(found.devices, i < list.count ? ON_PARTNER : ON_DEVICE);
        assert_int_equal(found.size % CELL, 0);
    }
    assert_int_equal(stats_now().migrated_bytes, 0);
    assert_intact(the.queue, &cache);
    assert_int_equal(stats_now().migrated_bytes, list.size);
}

TEST(a_list_fetches_only_its_sources)
{
    block_list list = aligned_blocks(COUNT, CELL, 1);
    specimen cache = new_specimen(list.span);
    assert_blocks_are_read(the.partner_queue, &cache, zero_bytes(list.span), list);
    assert_int_equal(stats_now().migrated_bytes, list.size);
    change(the.partner_queue, &cache, 0, list.span);
    assert_blocks_are_read(the.queue, &cache, pinned_bytes(list.span), list);
    assert_int_equal(stats_now().migrated_bytes, 2 * list.size);
}

TEST(the_gaps_of_a_new_buffer_read_as_zeros)
{
    block_list list = ragged_blocks(COUNT, 3000, 1);
    mqy_buffer_release(create_buffer(the.context, list.span, random_bytes(list.span)));
    specimen cache = {new_buffer(list.span), zero_bytes(list.span), list.span};
    write_blocks(the.queue, &cache, random_bytes(list.span), list);
    assert_blocks_are_read(the.queue, &cache, zero_bytes(list.span), list);
    assert_intact(the.queue, &cache);
}

TEST(scattered_ranges_spill_and_return)
{
    block_list list = ragged_blocks(COUNT, 3000, 1);
    for (tier where = TIER_PINNED; where < TIERS; where++) {
        spill_to(where);
        specimen cache = {new_buffer(list.span), zero_bytes(list.span), list.span};
        write_blocks(the.queue, &cache, random_bytes(list.span), list);
        OK(mqy_queue_finish(the.queue));
        evict_all(the.queue);
        assert_int_equal(locate(cache.buffer, list.span / 2).devices, 0);
        assert_intact(the.queue, &cache);
    }
}

TEST(a_list_waits_for_a_held_one_only_if_they_share_a_byte)
{
    block_list list = aligned_blocks(COUNT, CELL, 1);
    block_list others = others_of(list);
    specimen cache = new_specimen(list.span);
    mqy_event *go = hold(the.queue);
    write_blocks(the.queue, &cache, random_bytes(list.span), list);
    write_blocks(the.second_queue, &cache, random_bytes(list.span), others);
    assert_completes(record(the.second_queue));
    assert_blocks_are_read(the.second_queue, &cache, zero_bytes(list.span), reversed_blocks(others));

    others.blocks[COUNT / 2] = (mqy_block){list.blocks[7].to + CELL - 1, 0, 1};
    write_blocks(the.second_queue, &cache, random_bytes(list.span), others);
    assert_stays_pending(record(the.second_queue));
    OK(mqy_event_signal(go));
    assert_intact(the.second_queue, &cache);
}

TEST(a_write_waits_for_a_held_list_that_reads_its_bytes)
{
    block_list list = aligned_blocks(COUNT, CELL, 1);
    specimen from = new_specimen(list.span);
    specimen to = new_specimen(list.span);
    mqy_event *go = hold(the.queue);
    copy_blocks(the.queue, &to, &from, list);
    OK(mqy_buffer_fill(the.second_queue, from.buffer, list.blocks[COUNT].from, CELL, "", 1));
    assert_completes(record(the.second_queue));
    OK(mqy_buffer_fill(the.second_queue, from.buffer, list.blocks[COUNT - 1].from, 1, "", 1));
    assert_stays_pending(record(the.second_queue));
    OK(mqy_event_signal(go));
    assert_intact(the.second_queue, &to);
}

TEST(whole_reads_follow_a_pending_list)
{
    block_list list = aligned_blocks(8 * COUNT, 16, 1);
    specimen cache = new_specimen(list.span);
    uint8_t *got[] = {zero_bytes(list.span), zero_bytes(list.span), zero_bytes(list.span)};
    mqy_event *go = hold(the.queue);
    write_blocks(the.queue, &cache, random_bytes(list.span), list);
    for (size_t i = 0; i < COUNT_OF(got); i++)
        OK(mqy_buffer_read(the.second_queue, cache.buffer, 0, list.span, got[i]));
    assert_stays_pending(record(the.second_queue));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.second_queue));
    for (size_t i = 0; i < COUNT_OF(got); i++)
        assert_same_bytes(got[i], cache.bytes, list.span);
}

TEST(a_mapping_between_the_blocks_is_not_in_the_way)
{
    block_list list = aligned_blocks(COUNT, CELL, 1);
    specimen cache = new_specimen(list.span);
    void *mapped = map_now(the.queue, cache.buffer, list.blocks[COUNT].to, CELL, MQY_ACCESS_READ);
    write_blocks(the.second_queue, &cache, random_bytes(list.span), list);
    FAILS(mqy_buffer_write_blocks(the.second_queue, cache.buffer, zero_bytes(list.span), list.blocks,
                                  COUNT + 1),
          MQY_ERROR_BUSY, "mapping");
    OK(mqy_buffer_unmap(the.queue, cache.buffer, mapped));
    assert_intact(the.queue, &cache);
}

TEST(a_failed_list_loses_only_its_destinations)
{
    block_list list = aligned_blocks(COUNT, CELL, 1);
    specimen from = new_specimen(list.span);
    specimen to = new_specimen(list.span);
    fail_late(the.queue, from.buffer, list.blocks[COUNT].from, CELL);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "");
    assert_blocks_are_read(the.queue, &from, zero_bytes(list.span), list);

    fail_late(the.queue, from.buffer, list.blocks[3].from, 1);
    OK(mqy_buffer_copy_blocks(the.queue, to.buffer, from.buffer, list.blocks, list.count));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "");
    assert_lost(the.queue, to.buffer, list.blocks[COUNT - 1].to, 1, MQY_ERROR_END_OF_FILE);
    assert_blocks_are_read(the.partner_queue, &to, zero_bytes(list.span), reversed_blocks(others_of(list)));
    write_blocks(the.queue, &to, random_bytes(list.span), list);
    assert_intact(the.queue, &to);
}

int run_block_tracking(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_the_blocks_change_their_place),
        CASE(a_list_fetches_only_its_sources),
        CASE(the_gaps_of_a_new_buffer_read_as_zeros),
        CASE(scattered_ranges_spill_and_return),
        CASE(a_list_waits_for_a_held_one_only_if_they_share_a_byte),
        CASE(a_write_waits_for_a_held_list_that_reads_its_bytes),
        CASE(whole_reads_follow_a_pending_list),
        CASE(a_mapping_between_the_blocks_is_not_in_the_way),
        CASE(a_failed_list_loses_only_its_destinations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
