/* Eviction on a device that is full, or fails. */
#include "eviction_faults.h"

#include <pthread.h>

int behave_and_tear_down(void **state)
{
    controls()->memory_limit = 0;
    controls()->paused = false;
    controls()->refuse_next_read = false;
    controls()->drop_next_read = false;
    int result = fixture_tear_down(state);
    ASSERT_SOON(controls()->allocated == 0);
    return result;
}

static mqy_image_desc large_image(void)
{
    return image_desc(MQY_IMAGE_2D, RGBA8, 1024, 512, 1);
}

TEST(a_full_device_evicts_the_least_recently_used_without_any_limit)
{
    controls()->memory_limit = 2 * LARGE;
    specimen all[] = {new_specimen(LARGE), new_specimen(LARGE), {0}};
    touch(the.queue, all[0].buffer);
    all[2] = new_specimen(LARGE);
    assert_true(is_on_device(all[0].buffer));
    assert_only_in(all[1].buffer, TIER_PINNED);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i]);
}

TEST(small_objects_leave_until_their_slab_is_free_for_a_large_one)
{
    controls()->memory_limit = LARGE;
    specimen small[20];
    for (size_t i = 0; i < COUNT_OF(small); i++)
        small[i] = new_specimen(OBJECT);
    specimen large = new_specimen(LARGE);
    for (size_t i = 0; i < COUNT_OF(small); i++)
        assert_intact(the.queue, &small[i]);
    assert_intact(the.queue, &large);
}

TEST(images_and_buffers_make_room_for_each_other)
{
    controls()->memory_limit = LARGE;
    specimen plain = new_specimen(LARGE);
    sample first = written_sample(the.queue, large_image());
    assert_only_in(plain.buffer, TIER_PINNED);
    sample second = written_sample(the.queue, large_image());
    assert_intact(the.queue, &plain);
    assert_sample(the.queue, &first);
    assert_sample(the.queue, &second);
}

TEST(plain_pointers_and_stagers_evict_and_are_never_evicted)
{
    controls()->memory_limit = LARGE;
    specimen plain = new_specimen(LARGE);
    void *pointer;
    OK(mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, LARGE, &pointer));
    assert_only_in(plain.buffer, TIER_PINNED);
    FAILS(mqy_buffer_read(the.queue, plain.buffer, 0, 1, zero_bytes(1)), MQY_ERROR_OUT_OF_MEMORY, "limit");
    OK(mqy_pointer_free(the.context, pointer));
    assert_intact(the.queue, &plain);

    OK(mqy_queue_allocate(the.second_queue, MQY_POINTER_DEVICE, LARGE, &pointer));
    assert_false(is_on_device(plain.buffer));
    OK(mqy_queue_free(the.second_queue, pointer));
    assert_intact(the.queue, &plain);

    mqy_stager *stager;
    OK(mqy_stager_create(the.context, the.device, LARGE, &stager));
    assert_false(is_on_device(plain.buffer));
    mqy_stager_release(stager);
}

TEST(a_full_device_whose_objects_must_stay_is_out_of_memory)
{
    controls()->memory_limit = LARGE;
    specimen resident = new_specimen(LARGE);
    mqy_buffer *newcomer = new_buffer(LARGE);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, resident.buffer, 0, 1, MQY_ACCESS_READ, &view));
    FAILS(mqy_buffer_write(the.queue, newcomer, 0, 1, "x"), MQY_ERROR_OUT_OF_MEMORY, "limit");
    OK(mqy_view_end(view));
    FAILS(mqy_buffer_copy(the.queue, newcomer, 0, resident.buffer, 0, 1), MQY_ERROR_OUT_OF_MEMORY, "limit");

    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_read(the.queue, resident.buffer, 0, 1, zero_bytes(1)));
    FAILS(mqy_buffer_write(the.second_queue, newcomer, 0, 1, "x"), MQY_ERROR_OUT_OF_MEMORY, "limit");
    OK(mqy_event_signal(go));
    OK(mqy_buffer_write(the.second_queue, newcomer, 0, 1, "x"));
    assert_intact(the.queue, &resident);
}

TEST(a_full_device_evicts_behind_the_work_that_is_running)
{
    controls()->memory_limit = LARGE;
    specimen busy = new_specimen(LARGE);
    controls()->paused = true;
    busy.bytes = random_bytes(LARGE);
    OK(mqy_buffer_write(the.second_queue, busy.buffer, 0, 1000, busy.bytes));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, resume_soon, NULL), 0);
    specimen newcomer = new_specimen(LARGE);
    pthread_join(thread, NULL);
    assert_contents(the.queue, busy.buffer, 0, 1000, busy.bytes);
    assert_intact(the.queue, &newcomer);
}

static void assert_failed_write_down_loses_nothing(atomic_bool *fault, const char *words)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen victim = new_specimen(OBJECT);
        specimen newcomer = {new_flagged_buffer(0, 4, "next"), copy_of("next", 4), 4};
        *fault = true;
        assert_intact(the.queue, &newcomer);
        assert_false(*fault);
        assert_intact(the.partner_queue, &victim);
        FAILS(mqy_context_sync(the.context), MQY_ERROR_DRIVER, words);
        evict_all(the.partner_queue);
        evict_all(the.queue);
        assert_int_equal(stats_now().device_bytes, 0);
        assert_intact(the.queue, &victim);
        OK(mqy_context_sync(the.context));
    }
}

TEST(a_refused_write_down_loses_nothing)
{
    assert_failed_write_down_loses_nothing(&controls()->refuse_next_read, "refused");
}

TEST(a_write_down_that_fails_late_loses_nothing)
{
    assert_failed_write_down_loses_nothing(&controls()->drop_next_read, "dropped");
}

TEST(memory_is_not_reused_after_its_write_down_has_failed)
{
    controls()->memory_limit = LARGE;
    specimen victim = new_specimen(LARGE);
    mqy_buffer *newcomer = new_buffer(LARGE);
    controls()->drop_next_read = true;
    /* It may be refused, or try the copy again. */
    (void)mqy_buffer_fill(the.queue, newcomer, 0, LARGE, "x", 1);
    OK(mqy_queue_finish(the.queue));
    assert_false(controls()->drop_next_read);
    assert_intact(the.queue, &victim);
    OK(mqy_buffer_fill(the.queue, newcomer, 0, LARGE, "x", 1));
    assert_intact(the.queue, &victim);
}

TEST(a_failed_return_to_the_device_leaves_the_copy_below)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen spilled = new_specimen(OBJECT);
        evict_all(the.queue);
        controls()->drop_next_write = true;
        OK(mqy_buffer_read(the.queue, spilled.buffer, 0, OBJECT, zero_bytes(OBJECT)));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
        evict_all(the.queue);
        assert_intact(the.queue, &spilled);
    }
}

int run_eviction_faults(void)
{
    const struct CMUnitTest tests[] = {
        FAULT_CASE(a_full_device_evicts_the_least_recently_used_without_any_limit),
        FAULT_CASE(small_objects_leave_until_their_slab_is_free_for_a_large_one),
        FAULT_CASE(images_and_buffers_make_room_for_each_other),
        FAULT_CASE(plain_pointers_and_stagers_evict_and_are_never_evicted),
        FAULT_CASE(a_full_device_whose_objects_must_stay_is_out_of_memory),
        FAULT_CASE(a_full_device_evicts_behind_the_work_that_is_running),
        FAULT_CASE(a_refused_write_down_loses_nothing),
        FAULT_CASE(a_write_down_that_fails_late_loses_nothing),
        FAULT_CASE(memory_is_not_reused_after_its_write_down_has_failed),
        FAULT_CASE(a_failed_return_to_the_device_leaves_the_copy_below),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_eviction_contention();
}
