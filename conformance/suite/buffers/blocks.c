/* Lists of blocks move their bytes, and no others. */
#include "block_support.h"
#include "suite/topics.h"

enum {
    SHAPES = 8
};

/* They lie on both sides of each choice of a path, and of what a kernel takes at a time. */
static block_list shape(int index)
{
    const uint64_t seed = (uint64_t)index + 1;
    const block_list shapes[SHAPES] = {{.count = 1, .size = 4096},        {.count = 3, .size = 70001},
                                       {.count = 9, .size = 16},          {.count = 40, .size = 300001},
                                       {.count = 300, .size = 4096},      {.count = 700, .size = 9001},
                                       {.count = 4, .size = 5 * MIB / 4}, {.count = 3000, .size = 37}};
    return (index % 2 ? ragged_blocks : aligned_blocks)(shapes[index].count, shapes[index].size, seed);
}

static uint8_t *host_bytes(bool is_pinned, uint64_t size)
{
    return is_pinned ? memcpy(pinned_bytes(size + 1) + 1, random_bytes(size), size) : random_bytes(size);
}

static void move_in_every_direction(block_list list, bool is_pinned)
{
    specimen first = new_specimen(list.span);
    specimen second = new_specimen(list.span);
    write_blocks(the.queue, &first, host_bytes(is_pinned, list.span), list);
    copy_blocks(the.queue, &second, &first, list);
    assert_blocks_are_read(the.queue, &second, host_bytes(is_pinned, list.span), list);
    assert_intact(the.queue, &first);
    assert_intact(the.queue, &second);
}

TEST(blocks_move_with_pinned_memory)
{
    for (int i = 0; i < SHAPES; i++)
        move_in_every_direction(shape(i), true);
}

TEST(blocks_move_with_pageable_memory)
{
    for (int i = 0; i < SHAPES; i++)
        move_in_every_direction(shape(i), false);
}

TEST(blocks_move_on_either_engine)
{
    for (mqy_engine_kind kind = MQY_ENGINE_COMPUTE; kind <= MQY_ENGINE_COPY; kind++) {
        use_engines(kind);
        move_in_every_direction(ragged_blocks(100, 5000, kind), true);
    }
}

TEST(blocks_of_every_alignment_arrive)
{
    enum {
        CELL = 2200,
        COUNT = 17 * 17
    };
    block_list list = aligned_blocks(COUNT, CELL, 1);
    for (size_t i = 0; i < COUNT; i++) {
        list.blocks[i].to += i % 17;
        list.blocks[i].from += i / 17;
        list.blocks[i].size = i % 3 == 0 ? 1 + i % 40 : 2030 + i % 37;
    }
    move_in_every_direction(list, true);
}

/* Its entries fill more than a staging slot, or the scratch memory of that size. */
TEST(a_list_that_is_larger_than_its_blocks_arrives)
{
    move_in_every_direction(aligned_blocks(2 * MIB / sizeof(mqy_block) + 99, 3, 1), false);
}

TEST(blocks_move_within_one_buffer_and_between_its_sub_buffers)
{
    block_list list = aligned_blocks(200, 512, 1);
    for (size_t i = 0; i < list.count; i++)
        list.blocks[i].from =
            list.blocks[list.count + i / 2].to; /* two blocks for each, between the others */
    specimen whole = new_specimen(list.span + 7);
    copy_blocks(the.queue, &whole, &whole, list);
    specimen window = {new_sub_buffer(whole.buffer, 7, list.span), whole.bytes + 7, list.span};
    for (size_t i = 0; i < list.count; i++)
        list.blocks[i].from += 7;
    copy_blocks(the.queue, &window, &whole, list);
    assert_intact(the.second_queue, &whole);
}

TEST(the_list_is_copied_at_the_call)
{
    block_list list = aligned_blocks(100, 256, 1);
    specimen to = new_specimen(list.span);
    const uint8_t *data = host_bytes(true, list.span);
    mqy_event *go = hold(the.queue);
    for (uint64_t round = 0; round < 4; round++) {
        block_list another = aligned_blocks(list.count, 256, round + 2);
        write_blocks(the.queue, &to, data, another);
        memset(another.blocks, 0xff, another.count * sizeof *another.blocks);
    }
    OK(mqy_event_signal(go));
    assert_intact(the.queue, &to);
}

TEST(a_list_gets_the_bytes_that_earlier_work_puts_in_its_source)
{
    for (int i = 0; i < 4; i++) {
        block_list list = aligned_blocks(i < 2 ? 5 : 200, 64, 1);
        specimen first = new_specimen(list.span);
        specimen second = new_specimen(list.span);
        uint8_t *between = host_bytes(i % 2, list.span);
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_read(the.queue, first.buffer, 0, list.span, between));
        OK(mqy_buffer_write_blocks(the.queue, second.buffer, between, list.blocks, list.count));
        reference_copy_blocks(second.bytes, first.bytes, list);
        OK(mqy_event_signal(go));
        assert_intact(the.queue, &second);
    }
}

TEST(lists_work_without_pinned_memory_to_spare)
{
    reopen_context((mqy_context_desc){.pinned_soft_limit = 1});
    move_in_every_direction(ragged_blocks(10, 3000, 1), false);
    move_in_every_direction(ragged_blocks(200, 3000, 2), false);
}

static void copy_pointers(uint8_t *to, uint8_t *from, block_list list)
{
    uint8_t *source = random_bytes(list.span);
    uint8_t *wanted = random_bytes(list.span);
    uint8_t *got = zero_bytes(list.span);
    OK(mqy_pointer_copy(the.queue, from, source, list.span));
    OK(mqy_pointer_copy(the.queue, to, wanted, list.span));
    OK(mqy_pointer_copy_blocks(the.queue, to, from, list.blocks, list.count));
    OK(mqy_pointer_copy(the.queue, got, to, list.span));
    OK(mqy_queue_finish(the.queue));
    reference_copy_blocks(wanted, source, list);
    assert_same_bytes(got, wanted, list.span);
}

/* Each has room for two sides. */
static void copy_between_each_pair(uint8_t *const *pointers, size_t count, uint64_t half)
{
    const block_list lists[] = {ragged_blocks(6, 9000, 1), ragged_blocks(150, 9000, 2)};
    for (size_t i = 0; i < count * count * COUNT_OF(lists); i++)
        copy_pointers(pointers[i % count], pointers[i / count % count] + half, lists[i / count / count]);
}

TEST(blocks_move_between_host_pointers)
{
    copy_between_each_pair((uint8_t *[]){zero_bytes(MIB), pinned_bytes(MIB)}, 2, MIB / 2);
}

TEST(blocks_move_between_pointers_of_any_kind_and_device)
{
    void *ours;
    void *partners;
    if (mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, MIB, &ours) != MQY_OK ||
        mqy_pointer_allocate(the.context, the.partner, MQY_POINTER_DEVICE, MIB, &partners) != MQY_OK)
        UNSUPPORTED(FEATURE_ADDRESSES);
    copy_between_each_pair((uint8_t *[]){zero_bytes(MIB), pinned_bytes(MIB), ours, partners}, 4, MIB / 2);
    FAILS(mqy_pointer_copy_blocks(the.queue, ours, partners, (mqy_block[]){{0, 0, 1}, {MIB, 0, 1}}, 2),
          MQY_ERROR_OUT_OF_RANGE, "do not fit");
}

TEST(a_pending_list_keeps_the_memory_that_is_freed_under_it)
{
    block_list list = aligned_blocks(64, 1024, 1);
    specimen to = new_specimen(list.span);
    void *pinned;
    OK(mqy_pointer_allocate(the.context, NULL, MQY_POINTER_PINNED, list.span, &pinned));
    memcpy(pinned, random_bytes(list.span), list.span);
    mqy_event *go = hold(the.queue);
    write_blocks(the.queue, &to, pinned, list);
    OK(mqy_pointer_free(the.context, pinned));
    memset(pinned_bytes(list.span), 0, list.span);
    OK(mqy_event_signal(go));
    assert_intact(the.queue, &to);
}

int run_blocks(void)
{
    const struct CMUnitTest tests[] = {
        CASE(blocks_move_with_pinned_memory),
        CASE(blocks_move_with_pageable_memory),
        CASE(blocks_move_on_either_engine),
        CASE(blocks_of_every_alignment_arrive),
        CASE(a_list_that_is_larger_than_its_blocks_arrives),
        CASE(blocks_move_within_one_buffer_and_between_its_sub_buffers),
        CASE(the_list_is_copied_at_the_call),
        CASE(a_list_gets_the_bytes_that_earlier_work_puts_in_its_source),
        CASE(lists_work_without_pinned_memory_to_spare),
        CASE(blocks_move_between_host_pointers),
        CASE(blocks_move_between_pointers_of_any_kind_and_device),
        CASE(a_pending_list_keeps_the_memory_that_is_freed_under_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_block_refusals() + run_block_tracking();
}
