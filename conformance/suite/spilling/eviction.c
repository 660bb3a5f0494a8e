/* Who leaves a tier, and where they go. */
#include "support.h"

static void use_by_view(mqy_queue *queue, mqy_buffer *buffer)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(queue, buffer, 0, 1, MQY_ACCESS_READ, &view));
    OK(mqy_view_end(view));
}

static void use_by_prefetch(mqy_queue *queue, mqy_buffer *buffer)
{
    OK(mqy_buffer_prefetch(queue, buffer, 0, OBJECT));
}

static void use_by_small_write(mqy_queue *queue, mqy_buffer *buffer)
{
    OK(mqy_buffer_write(queue, buffer, 0, 1, "x"));
}

static void use_by_sub_buffer(mqy_queue *queue, mqy_buffer *buffer)
{
    touch(queue, new_sub_buffer(buffer, 100, 1));
}

TEST(what_has_just_been_used_stays_whatever_the_use_was)
{
    void (*const uses[])(mqy_queue *, mqy_buffer *) = {touch, use_by_view, use_by_prefetch,
                                                       use_by_small_write, use_by_sub_buffer};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        use_limits(3 * OBJECT, 0, 0);
        mqy_buffer *buffers[3];
        for (size_t made = 0; made < COUNT_OF(buffers); made++)
            buffers[made] = new_specimen(OBJECT).buffer;
        uses[i](the.queue, buffers[0]);
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().evicted_bytes, 0);
        new_specimen(OBJECT);
        assert_true(is_on_device(buffers[0]));
        assert_only_in(buffers[1], TIER_PINNED);
        assert_true(is_on_device(buffers[2]));
        assert_int_equal(stats_now().peak_device_bytes, 3 * OBJECT);
    }
}

TEST(a_mapping_is_a_use_of_host_memory)
{
    use_limits(1, 2 * OBJECT, 0);
    specimen older = new_specimen(OBJECT);
    specimen younger = new_specimen(OBJECT);
    evict_all(the.queue);
    /* An integrated device would map its own memory. */
    mqy_queue *queue = the.partner_queue;
    OK(mqy_buffer_unmap(queue, older.buffer, map_now(queue, older.buffer, 0, OBJECT, MQY_ACCESS_READ)));
    OK(mqy_queue_finish(queue));
    new_specimen(OBJECT);
    evict_all(the.queue);
    assert_only_in(older.buffer, TIER_PINNED);
    assert_only_in(younger.buffer, TIER_SYSTEM);
}

TEST(as_many_leave_as_the_newcomer_needs_and_no_more)
{
    use_limits(4 * OBJECT, 0, 0);
    specimen small[4];
    for (size_t i = 0; i < COUNT_OF(small); i++)
        small[i] = new_specimen(OBJECT);
    new_specimen(2 * OBJECT + 256);
    for (size_t i = 0; i < COUNT_OF(small); i++)
        assert_int_equal(is_on_device(small[i].buffer), i == 3);
    assert_int_equal(stats_now().evicted_bytes, 3 * OBJECT);
    assert_int_equal(stats_now().peak_device_bytes, 4 * OBJECT);
}

TEST(objects_fall_through_all_four_tiers_and_come_back)
{
    use_limits(OBJECT, OBJECT, OBJECT);
    specimen all[5];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = new_specimen(OBJECT);
    assert_stretch(all[4].buffer, 0, OBJECT, ON_DEVICE, 0);
    assert_only_in(all[3].buffer, TIER_PINNED);
    assert_only_in(all[2].buffer, TIER_SYSTEM);
    assert_only_in(all[1].buffer, TIER_DISK);
    assert_only_in(all[0].buffer, TIER_DISK);
    mqy_stats stats = stats_now();
    assert_int_equal(stats.device_bytes, OBJECT);
    assert_int_equal(stats.pinned_bytes, OBJECT);
    assert_int_equal(stats.system_bytes, OBJECT);
    assert_int_equal(stats.spilled_bytes, 2 * OBJECT);
    assert_int_equal(stats.evicted_bytes, (4 + 3 + 2) * OBJECT);
    assert_int_equal(stats.written_back_bytes, (4 + 3 + 2) * OBJECT);
    for (size_t i = 0; i < 2 * COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i % COUNT_OF(all)]);
    assert_int_equal(stats_now().peak_device_bytes, OBJECT);
}

TEST(a_sweep_that_never_waits_keeps_to_the_limit)
{
    use_limits(2 * OBJECT, 2 * OBJECT, 2 * OBJECT);
    specimen all[8];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = new_specimen(OBJECT);
    for (size_t i = 0; i < 3 * COUNT_OF(all); i++) {
        const specimen *next = &all[i % COUNT_OF(all)];
        const uint8_t *data = random_bytes(100);
        OK(mqy_buffer_write(the.queue, next->buffer, i * 100, 100, data));
        OK(mqy_buffer_prefetch(the.queue, all[(i + 1) % COUNT_OF(all)].buffer, 0, OBJECT));
        memcpy(next->bytes + i * 100, data, 100);
    }
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i]);
    assert_int_equal(stats_now().peak_device_bytes, 2 * OBJECT);
}

TEST(a_tier_smaller_than_the_object_is_passed_and_keeps_what_it_has)
{
    use_limits(1, OBJECT, 0);
    specimen small = new_specimen(OBJECT);
    specimen large = new_specimen(OBJECT + 1);
    evict_all(the.queue);
    assert_only_in(small.buffer, TIER_PINNED);
    assert_only_in(large.buffer, TIER_SYSTEM);
    assert_intact(the.queue, &large);
}

TEST(an_object_may_skip_system_memory_if_there_is_a_folder)
{
    for (int has_folder = 0; has_folder <= 1; has_folder++) {
        reopen_context((mqy_context_desc){.device_soft_limit = OBJECT,
                                          .pinned_soft_limit = OBJECT,
                                          .cache_folder = has_folder ? cache_folder() : ""});
        specimen skipping =
            new_specimen_of((mqy_buffer_desc){.size = OBJECT, .flags = MQY_BUFFER_SKIP_SYSTEM_MEMORY});
        specimen plain = new_specimen(OBJECT);
        assert_only_in(skipping.buffer, TIER_PINNED);
        new_specimen(OBJECT);
        new_specimen(OBJECT);
        assert_only_in(skipping.buffer, has_folder ? TIER_DISK : TIER_SYSTEM);
        assert_only_in(plain.buffer, TIER_SYSTEM);
        assert_intact(the.queue, &skipping);
    }
}

TEST(without_a_folder_system_memory_exceeds_its_limit)
{
    reopen_context(
        (mqy_context_desc){.device_soft_limit = 1, .pinned_soft_limit = 1, .system_soft_limit = 1});
    specimen first = new_specimen(OBJECT);
    specimen second = new_specimen(OBJECT);
    evict_all(the.queue);
    assert_int_equal(stats_now().system_bytes, 2 * OBJECT);
    assert_intact(the.queue, &first);
    assert_intact(the.queue, &second);
    OK(mqy_context_sync(the.context));
}

TEST(initial_data_starts_in_pinned_memory_only_where_it_will_stream)
{
    const uint8_t *data = random_bytes(2 * OBJECT);
    assert_only_in(new_flagged_buffer(0, OBJECT, data), TIER_SYSTEM);
    assert_only_in(new_flagged_buffer(MQY_BUFFER_SKIP_SYSTEM_MEMORY, OBJECT, data), TIER_PINNED);
    use_limits(MIB, OBJECT, 0);
    assert_only_in(new_flagged_buffer(0, OBJECT, data), TIER_PINNED);
    assert_only_in(new_flagged_buffer(0, 2 * OBJECT, data), TIER_SYSTEM);
}

TEST(initial_data_keeps_to_the_host_limits)
{
    use_limits(0, 0, 2 * OBJECT);
    const uint8_t *data = random_bytes(OBJECT + 5);
    mqy_buffer *buffers[5];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_flagged_buffer(0, OBJECT, data + i);
    assert_int_equal(stats_now().system_bytes, 2 * OBJECT);
    assert_int_equal(stats_now().spilled_bytes, 3 * OBJECT);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        assert_contents(the.queue, buffers[i], 0, OBJECT, data + i);
}

TEST(a_commands_operands_may_exceed_the_limit)
{
    use_limits(OBJECT, 0, 0);
    specimen from = new_specimen(2 * OBJECT);
    specimen to = new_specimen(2 * OBJECT);
    OK(mqy_buffer_copy(the.queue, to.buffer, 0, from.buffer, OBJECT, OBJECT));
    memcpy(to.bytes, from.bytes + OBJECT, OBJECT);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().peak_device_bytes, 4 * OBJECT);

    mqy_view_desc descs[] = {view_of(from.buffer, 0, OBJECT, MQY_ACCESS_READ),
                             view_of(to.buffer, 0, 2 * OBJECT, MQY_ACCESS_READ)};
    mqy_view *views[2];
    new_specimen(OBJECT);
    assert_int_equal(stats_now().device_bytes, OBJECT);
    OK(mqy_queue_acquire(the.queue, descs, 2, 0, views));
    assert_view_holds(views[0], from.bytes, OBJECT);
    assert_view_holds(views[1], to.bytes, 2 * OBJECT);
    OK(mqy_view_end(views[0]));
    OK(mqy_view_end(views[1]));
}

TEST(each_device_has_the_limit_to_itself)
{
    use_limits(OBJECT, 0, 0);
    specimen ours = new_specimen(OBJECT);
    mqy_buffer *theirs = new_buffer_on(the.partner_queue, ours.bytes, OBJECT);
    assert_int_equal(stats_now().evicted_bytes, 0);
    assert_intact(the.partner_queue, &ours);
    assert_stretch(ours.buffer, 0, OBJECT, ON_DEVICE | ON_PARTNER, 0);
    assert_only_in(theirs, TIER_PINNED);
    assert_contents(the.queue, theirs, 0, OBJECT, ours.bytes);
    assert_int_equal(stats_now().peak_device_bytes, 2 * OBJECT);
}

int run_eviction(void)
{
    const struct CMUnitTest tests[] = {
        CASE(what_has_just_been_used_stays_whatever_the_use_was),
        CASE(a_mapping_is_a_use_of_host_memory),
        CASE(as_many_leave_as_the_newcomer_needs_and_no_more),
        CASE(objects_fall_through_all_four_tiers_and_come_back),
        CASE(a_sweep_that_never_waits_keeps_to_the_limit),
        CASE(a_tier_smaller_than_the_object_is_passed_and_keeps_what_it_has),
        CASE(an_object_may_skip_system_memory_if_there_is_a_folder),
        CASE(without_a_folder_system_memory_exceeds_its_limit),
        CASE(initial_data_starts_in_pinned_memory_only_where_it_will_stream),
        CASE(initial_data_keeps_to_the_host_limits),
        CASE(a_commands_operands_may_exceed_the_limit),
        CASE(each_device_has_the_limit_to_itself),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    failed += run_eviction_residents() + run_eviction_contents();
    return failed + run_eviction_stalls() + run_eviction_threads();
}
