/* A list with one wrong block writes nothing, and says which block it is. */
#include "block_support.h"

#define CELL UINT64_C(64)

static void assert_refused_by_all(const specimen *to, block_list list, mqy_result result, const char *words)
{
    specimen from = new_specimen(list.span);
    uint8_t *host = copy_of(to->bytes, list.span);
    FAILS(mqy_buffer_write_blocks(the.queue, to->buffer, from.bytes, list.blocks, list.count), result, words);
    FAILS(mqy_buffer_copy_blocks(the.queue, to->buffer, from.buffer, list.blocks, list.count), result, words);
    FAILS(mqy_buffer_read_blocks(the.queue, from.buffer, host, list.blocks, list.count), result, words);
    FAILS(mqy_pointer_copy_blocks(the.queue, host, from.bytes, list.blocks, list.count), result, words);
    assert_intact(the.queue, to);
    assert_same_bytes(host, to->bytes, list.span);
}

TEST(destinations_that_overlap_are_refused)
{
    for (uint64_t shift = 0; shift < CELL; shift += CELL - 1) { /* whole blocks, and then one byte */
        block_list list = aligned_blocks(1000, CELL, 1);
        list.span += 1000 * KIB * shift / CELL + 2 * CELL;
        list.blocks[17].to = list.span - 2 * CELL;
        list.blocks[999].to = list.blocks[17].to + shift;
        specimen to = new_specimen(list.span);
        assert_refused_by_all(&to, list, MQY_ERROR_INVALID_ARGUMENT, "blocks 17 and 999 overlap");
    }
}

TEST(a_destination_that_overlaps_a_source_is_refused)
{
    specimen whole = new_specimen(1000);
    mqy_buffer *window = new_sub_buffer(whole.buffer, 100, 900);
    const mqy_block crossed[] = {{0, 500, 10}, {20, 600, 10}, {509, 700, 10}};
    const mqy_block shifted[] = {{0, 500, 10}, {20, 109, 10}};
    const mqy_block onto_itself = {5, 5, 1};
    const char *words = "block 2's destination and block 0's source overlap";
    FAILS(mqy_buffer_copy_blocks(the.queue, whole.buffer, whole.buffer, crossed, 3),
          MQY_ERROR_INVALID_ARGUMENT, words);
    FAILS(mqy_pointer_copy_blocks(the.queue, whole.bytes, whole.bytes, crossed, 3),
          MQY_ERROR_INVALID_ARGUMENT, words);
    words = "block 0's destination and block 1's source overlap";
    FAILS(mqy_buffer_copy_blocks(the.queue, window, whole.buffer, shifted, 2), MQY_ERROR_INVALID_ARGUMENT,
          words);
    FAILS(mqy_pointer_copy_blocks(the.queue, whole.bytes + 100, whole.bytes, shifted, 2),
          MQY_ERROR_INVALID_ARGUMENT, words);
    FAILS(mqy_buffer_copy_blocks(the.queue, window, window, &onto_itself, 1), MQY_ERROR_INVALID_ARGUMENT,
          "overlap");
    assert_intact(the.queue, &whole);
}

TEST(a_block_that_leaves_its_buffer_or_overflows_is_refused)
{
    const mqy_block wrong[] = {{UINT64_MAX, 0, 2}, {0, UINT64_MAX - 3, 4}, {8, 8, UINT64_MAX - 7}};
    block_list list = aligned_blocks(10, CELL, 1);
    specimen to = new_specimen(list.span);
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        list.blocks[9] = wrong[i];
        assert_refused_by_all(&to, list, MQY_ERROR_OUT_OF_RANGE, "block 9");
    }
    list.blocks[9] = (mqy_block){list.span - 1, list.span - 1, 2};
    uint8_t *host = zero_bytes(list.span + 1);
    FAILS(mqy_buffer_write_blocks(the.queue, to.buffer, host, list.blocks, 10), MQY_ERROR_OUT_OF_RANGE,
          "block 9's destination");
    FAILS(mqy_buffer_read_blocks(the.queue, to.buffer, host, list.blocks, 10), MQY_ERROR_OUT_OF_RANGE,
          "block 9's source");
    assert_intact(the.queue, &to);
}

TEST(empty_blocks_and_lists_do_nothing)
{
    specimen to = new_specimen(100);
    const mqy_block empty[] = {{5, 5, 0}, {UINT64_MAX, 100, 0}};
    OK(mqy_buffer_write_blocks(the.queue, to.buffer, NULL, NULL, 0));
    OK(mqy_buffer_read_blocks(the.queue, to.buffer, NULL, empty, 2));
    OK(mqy_buffer_copy_blocks(the.queue, to.buffer, new_buffer(0), empty, 2));
    OK(mqy_pointer_copy_blocks(the.queue, NULL, NULL, empty, 2));
    OK(mqy_buffer_write_blocks(the.queue, to.buffer, "abc", (mqy_block[]){{5, 0, 0}, {4, 0, 3}, empty[1]},
                               3));
    memcpy(to.bytes + 4, "abc", 3);
    assert_intact(the.queue, &to);
}

TEST(missing_arguments_and_frozen_buffers_are_refused)
{
    specimen to = new_specimen(100);
    const mqy_block one = {0, 0, 1};
    FAILS(mqy_buffer_write_blocks(NULL, to.buffer, "a", &one, 1), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write_blocks(the.queue, NULL, "a", &one, 1), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write_blocks(the.queue, to.buffer, NULL, &one, 1), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write_blocks(the.queue, to.buffer, "a", NULL, 1), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write_blocks(the.queue, to.buffer, "a", &one, SIZE_MAX), MQY_ERROR_INVALID_ARGUMENT,
          "no list");
    FAILS(mqy_buffer_copy_blocks(the.queue, to.buffer, NULL, &one, 1), MQY_ERROR_INVALID_ARGUMENT, "source");
    OK(mqy_buffer_set_policy(to.buffer, MQY_POLICY_IMMUTABLE));
    FAILS(mqy_buffer_write_blocks(the.queue, to.buffer, "a", &one, 1), MQY_ERROR_READ_ONLY, "immutable");
    assert_intact(the.queue, &to);
}

int run_block_refusals(void)
{
    const struct CMUnitTest tests[] = {
        CASE(destinations_that_overlap_are_refused),
        CASE(a_destination_that_overlaps_a_source_is_refused),
        CASE(a_block_that_leaves_its_buffer_or_overflows_is_refused),
        CASE(empty_blocks_and_lists_do_nothing),
        CASE(missing_arguments_and_frozen_buffers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
