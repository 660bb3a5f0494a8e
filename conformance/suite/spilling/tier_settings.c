/* The settings for limits, the cache folder and patience. They are read once, so a child process has them. */
#include "support.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

TEST(the_settings_give_the_limits_and_the_folder)
{
    specimen all[7];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = new_specimen(OBJECT);
    mqy_stats stats = stats_now();
    assert_int_equal(stats.peak_device_bytes, OBJECT);
    assert_int_equal(stats.pinned_bytes, 2 * OBJECT);
    assert_int_equal(stats.system_bytes, 3 * OBJECT);
    assert_int_equal(count_entries("*/*.spill"), 1);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i]);
}

TEST(the_descriptor_overrides_the_settings)
{
    reopen_context((mqy_context_desc){.device_soft_limit = 2 * OBJECT,
                                      .pinned_soft_limit = OBJECT,
                                      .system_soft_limit = OBJECT,
                                      .cache_folder = ""});
    for (int i = 0; i < 8; i++)
        new_specimen(OBJECT);
    mqy_stats stats = stats_now();
    assert_int_equal(stats.device_bytes, 2 * OBJECT);
    assert_int_equal(stats.pinned_bytes, OBJECT);
    assert_int_equal(stats.system_bytes, 5 * OBJECT);
    assert_int_equal(stats.spilled_bytes, 0);
}

static void *open_gate_late(void *unused)
{
    usleep(1200000); /* after the usual patience has run out */
    open_gate();
    return unused;
}

TEST(with_more_patience_a_long_stall_does_not_break_the_limit)
{
    use_limits(OBJECT + 256, 0, 0);
    specimen stalled = new_specimen(OBJECT);
    stall(the.queue);
    OK(mqy_buffer_read(the.queue, stalled.buffer, 0, 1, zero_bytes(1)));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, open_gate_late, NULL), 0);
    new_buffer_on(the.second_queue, stalled.bytes, OBJECT);
    pthread_join(thread, NULL);
    assert_in_range(stats_now().peak_device_bytes, OBJECT, OBJECT + 256);
}

TEST(no_patience_is_spent_on_work_that_waits_for_the_caller)
{
    specimen held = new_specimen(OBJECT);
    hold(the.queue);
    OK(mqy_buffer_read(the.queue, held.buffer, 0, 1, zero_bytes(1)));
    new_buffer_on(the.second_queue, held.bytes, OBJECT);
    assert_int_equal(stats_now().device_bytes, 2 * OBJECT);
}

int follow_tier_settings(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_settings_give_the_limits_and_the_folder),
        CASE(the_descriptor_overrides_the_settings),
        CASE(with_more_patience_a_long_stall_does_not_break_the_limit),
        CASE(no_patience_is_spent_on_work_that_waits_for_the_caller),
    };
    alarm(60); /* well within the patience */
    inherit_cache_folder();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

TEST(a_process_follows_its_settings)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "MQY_CACHE_FOLDER=%s", cache_folder());
    const char *settings[] = {"MQY_DEVICE_SOFT_LIMIT=8K",        "MQY_PINNED_SOFT_LIMIT=16KiB",
                              "MQY_SYSTEM_SOFT_LIMIT=24576",     folder,
                              "MQY_EVICTION_PATIENCE_MS=600000", NULL};
    assert_int_equal(await_scenario(start_scenario("follow-tier-settings", settings)), 0);
    assert_int_equal(access(cache_folder(), F_OK), 0);
}

int run_tier_settings(void)
{
    const struct CMUnitTest tests[] = {CASE(a_process_follows_its_settings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
