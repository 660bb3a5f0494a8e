/* What counts against a limit, and which objects leave for it. */
#include "limit_checks.h"

#include <stdatomic.h>

#define BATCH (512 * KIB)
#define LIMIT (4 * MIB)

enum {
    BATCHES = 32, /* four times the limit */
    SAMPLE = 256  /* what is kept of each */
};

static void work_slowly(void *user, mqy_result status)
{
    (void)user;
    (void)status;
    usleep(3000);
}

/* Batch i starts at sample i of the data. The second queue is far behind, and uses each after its release. */
static void consume(mqy_buffer *batch, mqy_buffer *samples, uint64_t index)
{
    OK(mqy_queue_callback(the.second_queue, work_slowly, NULL));
    OK(mqy_buffer_copy(the.second_queue, samples, index * SAMPLE, batch, 0, SAMPLE));
    mqy_buffer_release(batch);
}

static void load_batches(bool from_a_file)
{
    uint64_t size = BATCHES * (uint64_t)SAMPLE;
    const uint8_t *data = random_bytes(BATCH + size);
    use_limits(LIMIT, LIMIT, LIMIT);
    mqy_file *file = new_file(data, BATCH + size);
    mqy_buffer *samples = new_buffer(size);
    for (uint64_t i = 0; i < BATCHES; i++) {
        mqy_buffer *batch = create_buffer(the.context, BATCH, from_a_file ? NULL : data + i * SAMPLE);
        if (from_a_file)
            read_file(the.queue, file, batch, 0, i * SAMPLE, BATCH);
        consume(batch, samples, i);
    }
    assert_contents(the.second_queue, samples, 0, size, data);
    assert_all_limits_held();
}

TEST(a_loader_waits_for_the_batches_that_it_has_released)
{
    load_batches(true);
}

TEST(initial_data_waits_for_the_batches_that_were_released)
{
    load_batches(false);
}

TEST(freed_pointers_make_way_for_buffers)
{
    use_limits(LIMIT, LIMIT, LIMIT);
    void *pointers[LIMIT / BATCH];
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        pointers[i] = pinned_bytes(BATCH);
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        OK(mqy_pointer_free(the.context, pointers[i]));
    specimen large[] = {new_specimen(LIMIT), new_specimen(LIMIT)};
    assert_only_in(large[0].buffer, TIER_PINNED);
    assert_all_limits_held();
    assert_intact(the.queue, &large[0]);
}

TEST(a_plain_pointer_counts_against_the_pinned_limit)
{
    use_limits(1, LIMIT, 0);
    specimen spilled = new_specimen(LIMIT);
    evict_all(the.queue);
    assert_only_in(spilled.buffer, TIER_PINNED);
    pinned_bytes(LIMIT);
    assert_only_in(spilled.buffer, TIER_SYSTEM);
    assert_limit_held(the.context, NULL, MQY_POINTER_PINNED, 0);
    assert_intact(the.queue, &spilled);
}

TEST(an_unset_pinned_limit_is_no_larger_than_the_system_limit)
{
    use_limits(BATCH, 0, 2 * BATCH);
    specimen all[8];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = new_specimen(BATCH);
    assert_in_range(pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).limit_bytes, 1, 2 * BATCH);
    assert_in_range(stats_now().pinned_bytes + stats_now().system_bytes, BATCH, 4 * BATCH);
    assert_only_in(all[0].buffer, TIER_DISK);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i]);
}

static atomic_bool may_return;

/* It gives up within the patience, so a call that waits for it finds the oldest object idle. */
static void stay_busy(void *user, mqy_result status)
{
    (void)user;
    (void)status;
    for (int polls = 0; polls < 70 && !may_return; polls++)
        usleep(10000);
}

TEST(an_idle_object_leaves_before_an_older_busy_one)
{
    use_limits(2 * OBJECT, 0, 0);
    specimen busy = new_specimen(OBJECT);
    specimen idle = new_specimen(OBJECT);
    specimen newcomer = {new_buffer(OBJECT), zero_bytes(OBJECT), OBJECT};
    OK(mqy_queue_callback(the.queue, stay_busy, NULL));
    OK(mqy_buffer_write(the.queue, busy.buffer, 0, OBJECT, busy.bytes));
    touch(the.second_queue, idle.buffer);
    change(the.second_queue, &newcomer, 0, OBJECT);
    may_return = true;
    assert_true(is_on_device(busy.buffer));
    assert_only_in(idle.buffer, TIER_PINNED);
    assert_intact(the.queue, &busy);
    assert_intact(the.queue, &idle);
}

static void stay_busy_briefly(void *user, mqy_result status)
{
    (void)user;
    (void)status;
    usleep(30000);
}

TEST(an_object_that_is_prefetched_and_not_yet_used_does_not_leave_for_a_busy_one)
{
    use_limits(2 * OBJECT, 0, 0);
    specimen busy = new_specimen(OBJECT);
    specimen newcomer = {new_buffer(OBJECT), zero_bytes(OBJECT), OBJECT};
    mqy_buffer *next = new_flagged_buffer(0, OBJECT, random_bytes(OBJECT));
    OK(mqy_queue_callback(the.queue, stay_busy_briefly, NULL));
    OK(mqy_buffer_write(the.queue, busy.buffer, 0, OBJECT, busy.bytes));
    OK(mqy_buffer_prefetch(the.second_queue, next, 0, OBJECT));
    OK(mqy_queue_finish(the.second_queue));
    change(the.second_queue, &newcomer, 0, OBJECT);
    assert_true(is_on_device(next));
    assert_only_in(busy.buffer, TIER_PINNED);
}

/* The source lies in a slab that a large object has left. */
TEST(a_commands_small_buffer_does_not_keep_a_large_slab_past_the_limit)
{
    use_limits(16 * MIB, 0, 0);
    OK(mqy_pool_set_max_cached(the.context, the.device, MQY_POINTER_DEVICE, UINT64_MAX));
    mqy_buffer *released = create_buffer(the.context, 10 * MIB, NULL);
    touch(the.queue, released);
    mqy_buffer_release(released);
    specimen small = new_specimen(OBJECT);
    mqy_buffer *large = new_buffer(12 * MIB);
    OK(mqy_buffer_copy(the.queue, large, 0, small.buffer, 0, OBJECT));
    assert_contents(the.queue, large, 0, OBJECT, small.bytes);
    assert_limit_held(the.context, the.device, MQY_POINTER_DEVICE, 0);
}

/* The most recent objects lie one to a slab, so evicting the others gives nothing back. */
TEST(a_limit_that_held_work_has_passed_is_regained_in_whole_slabs)
{
    use_limits(LIMIT, 0, 0);
    mqy_buffer *all[4 * LIMIT / BATCH];
    mqy_event *go = hold(the.queue);
    for (uint32_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = new_buffer(BATCH);
        OK(mqy_buffer_fill(the.queue, all[i], 0, BATCH, &i, sizeof i));
    }
    for (uint32_t i = 0; i < COUNT_OF(all); i += 4)
        OK(mqy_buffer_fill(the.queue, all[i], 0, sizeof i, &i, sizeof i));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    ASSERT_SOON(pool_of_tier(the.context, the.device, MQY_POINTER_DEVICE).held_bytes <= LIMIT + 2 * MIB);
    for (uint32_t i = 0; i < COUNT_OF(all); i++)
        assert_contents(the.queue, all[i], BATCH - sizeof i, sizeof i, &i);
}

/* No other thread is at work, so nothing is worth the patience, which would outlast the test. */
int pass_a_limit_with_odd_sizes(void)
{
    fixture_set_up(NULL);
    const uint64_t odd = BATCH + 6;
    const uint8_t *data = random_bytes(odd);
    reopen_context((mqy_context_desc){.system_soft_limit = BATCH * 4, .cache_folder = ""});
    for (int i = 0; i < 12; i++)
        new_flagged_buffer(0, odd, data);
    assert_int_equal(stats_now().system_bytes, 12 * odd);
    return fixture_tear_down(NULL);
}

TEST(objects_of_odd_sizes_that_cannot_leave_are_not_waited_for)
{
    const char *settings[] = {"MQY_EVICTION_PATIENCE_MS=600000", NULL};
    assert_int_equal(await_scenario(start_scenario("pass-a-limit-with-odd-sizes", settings)), 0);
}

int run_limits(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_loader_waits_for_the_batches_that_it_has_released),
        CASE(initial_data_waits_for_the_batches_that_were_released),
        CASE(freed_pointers_make_way_for_buffers),
        CASE(a_plain_pointer_counts_against_the_pinned_limit),
        CASE(an_unset_pinned_limit_is_no_larger_than_the_system_limit),
        CASE(an_idle_object_leaves_before_an_older_busy_one),
        CASE(an_object_that_is_prefetched_and_not_yet_used_does_not_leave_for_a_busy_one),
        CASE(a_commands_small_buffer_does_not_keep_a_large_slab_past_the_limit),
        CASE(a_limit_that_held_work_has_passed_is_regained_in_whole_slabs),
        CASE(objects_of_odd_sizes_that_cannot_leave_are_not_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
