/* The settings for limits, the cache folder and patience. They are read once, so a child process has them. */
#include "support.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#define UNREADABLE "unreadable"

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
    mqy_buffer *next = new_buffer_on(the.second_queue, held.bytes, OBJECT);
    mqy_view *view; /* or the evictor may take it, to regain the limit */
    OK(mqy_buffer_acquire(the.second_queue, next, 0, OBJECT, MQY_ACCESS_READ, &view));
    assert_int_equal(stats_now().device_bytes, 2 * OBJECT);
    OK(mqy_view_end(view));
}

static uint64_t max_cached_of(mqy_pointer_kind kind)
{
    mqy_pool_info pool = {.struct_size = sizeof pool};
    OK(mqy_pool_describe(the.context, the.device, kind, &pool));
    return pool.max_cached_bytes;
}

TEST(a_share_is_of_the_memory_of_its_tier)
{
    struct sysinfo machine;
    assert_int_equal(sysinfo(&machine), 0);
    assert_int_equal(max_cached_of(MQY_POINTER_DEVICE), device_info(the.device).memory_size / 8);
    uint64_t all_host_memory = max_cached_of(MQY_POINTER_PINNED); /* a cgroup may allow less than there is */
    assert_in_range(all_host_memory, 64 * MIB, (uint64_t)machine.totalram * machine.mem_unit);
    assert_int_equal(max_cached_of(MQY_POINTER_PAGEABLE), all_host_memory / 4);
}

static void only_a_call_that_needs_an_unreadable_setting_fails(void **state)
{
    (void)state;
    size_t count = 1;
    assert_int_equal(mqy_device_list(NULL, NULL, 0, &count), MQY_ERROR_INVALID_ARGUMENT);
    assert_int_equal(count, 0);

    mqy_context *context;
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = &the.device, .device_count = 1};
    assert_int_equal(mqy_context_create(&desc, &context), MQY_ERROR_INVALID_ARGUMENT);
    assert_non_null(strstr(mqy_last_error(), "MQY_DEVICE_SOFT_LIMIT"));
    desc.device_soft_limit = OBJECT;
    OK(mqy_context_create(&desc, &context));
    mqy_context_release(context);
}

int follow_tier_settings(void)
{
    const struct CMUnitTest refusals[] = {
        cmocka_unit_test(only_a_call_that_needs_an_unreadable_setting_fails)};
    const char *limit = getenv("MQY_DEVICE_SOFT_LIMIT");
    if (limit && strcmp(limit, UNREADABLE) == 0)
        return cmocka_run_group_tests(refusals, NULL, NULL);

    const struct CMUnitTest tests[] = {
        CASE(the_settings_give_the_limits_and_the_folder),
        CASE(the_descriptor_overrides_the_settings),
        CASE(a_share_is_of_the_memory_of_its_tier),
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
    char share[64];
    snprintf(share, sizeof share, "MQY_DEVICE_SOFT_LIMIT=%.18f%%",
             100.0 * (OBJECT + 1) / (double)device_info(the.device).memory_size);
    const char *settings[] = {share,
                              "MQY_PINNED_SOFT_LIMIT=16KiB",
                              "MQY_SYSTEM_SOFT_LIMIT=2.4576e4",
                              folder,
                              "MQY_POOL_MAX_CACHED=12.5%",
                              "MQY_POOL_MAX_CACHED_PINNED=100%",
                              "MQY_POOL_MAX_CACHED_SYSTEM=25 %",
                              "MQY_EVICTION_PATIENCE_MS=600000",
                              NULL};
    assert_int_equal(await_scenario(start_scenario("follow-tier-settings", settings)), 0);
    assert_int_equal(access(cache_folder(), F_OK), 0);
}

TEST(a_process_does_not_run_past_settings_that_it_cannot_read)
{
    const char *settings[] = {"MQY_DEVICE_SOFT_LIMIT=" UNREADABLE, "MQY_DEVICES=" UNREADABLE, NULL};
    assert_int_equal(await_scenario(start_scenario("follow-tier-settings", settings)), 0);
}

int run_tier_settings(void)
{
    const struct CMUnitTest tests[] = {CASE(a_process_follows_its_settings),
                                       CASE(a_process_does_not_run_past_settings_that_it_cannot_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
