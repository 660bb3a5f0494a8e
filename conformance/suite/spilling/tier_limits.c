/* Limits at sizes where slabs matter, and the limits that the host tiers have by default. */
#include "limit_checks.h"

#include <stdlib.h>

#define LIMIT (64 * MIB)
#define MACHINE (64 * MIB)
#define SMALL_MACHINE "MEMQUAY_SMALL_MACHINE"

/* glibc's other name for it. */
long __sysconf(int name); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The library finds this one first. So do the sanitizers, before they can run instrumented code. */
MQY_API __attribute__((no_sanitize("address", "thread", "undefined"))) long sysconf(int name)
{
    if (name == _SC_PHYS_PAGES && getenv(SMALL_MACHINE))
        return (long)MACHINE / __sysconf(_SC_PAGESIZE);
    return __sysconf(name);
}

/* A buffer that is filled with one word. */
typedef struct marked {
    mqy_buffer *buffer;
    uint64_t mark;
} marked;

static mqy_result mark(marked *self, uint64_t word)
{
    self->mark = word;
    return mqy_buffer_fill(the.queue, self->buffer, 0, mqy_buffer_size(self->buffer), &word, sizeof word);
}

/* The newest go first, so each check has the room that those before it have left. */
static void check_and_release(marked *all, size_t count)
{
    while (count-- > 0) {
        const marked *last = &all[count];
        uint64_t size = sizeof last->mark;
        assert_contents(the.queue, last->buffer, 0, size, &last->mark);
        assert_contents(the.queue, last->buffer, mqy_buffer_size(last->buffer) - size, size, &last->mark);
        mqy_buffer_release(last->buffer);
    }
}

/* From 4 KiB to 16 MiB, and about 2 MiB on average. */
static uint64_t mixed_size(uint64_t *seed)
{
    uint64_t least = 4 * KIB << next_random(seed) % 12;
    return least + next_random(seed) % least / sizeof(uint64_t) * sizeof(uint64_t);
}

TEST(three_limits_bound_what_is_held_while_buffers_of_mixed_sizes_come_and_go)
{
    marked all[112] = {{0}};
    uint64_t seed = 3;
    use_limits(LIMIT, LIMIT, LIMIT);
    for (uint64_t step = 0; step < 3 * COUNT_OF(all); step++) {
        marked *chosen = &all[step < COUNT_OF(all) ? step : next_random(&seed) % COUNT_OF(all)];
        if (!chosen->buffer || next_random(&seed) % 2 == 0) {
            mqy_buffer_release(chosen->buffer);
            chosen->buffer = create_buffer(the.context, mixed_size(&seed), NULL);
        }
        OK(mark(chosen, step));
    }
    assert_true(stats_now().spilled_bytes > 0);
    check_and_release(all, COUNT_OF(all));
    assert_all_limits_held();
}

/* Writes buffers of 1 MiB until one is refused. Returns how many it has written. */
static size_t write_buffers(marked *all, size_t most, mqy_result *refusal)
{
    for (size_t i = 0; i < most; i++) {
        all[i].buffer = create_buffer(the.context, MIB, NULL);
        *refusal = mark(&all[i], i);
        if (*refusal != MQY_OK) {
            mqy_buffer_release(all[i].buffer);
            return i;
        }
        OK(mqy_queue_finish(the.queue));
    }
    return most;
}

static void assert_defaults_are_kept(mqy_stats stats)
{
    assert_in_range(stats.pinned_bytes, MACHINE / 4, MACHINE / 2);
    assert_in_range(stats.pinned_bytes + stats.system_bytes, MACHINE / 2, MACHINE * 3 / 4);
}

TEST(the_pools_tell_their_default_limits)
{
    assert_in_range(pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).limit_bytes, MACHINE / 4,
                    MACHINE / 2);
    assert_in_range(pool_of_tier(the.context, NULL, MQY_POINTER_PAGEABLE).limit_bytes, MACHINE / 8,
                    MACHINE * 3 / 4);
}

TEST(past_the_default_limits_data_goes_to_the_cache_folder)
{
    marked all[MACHINE / MIB];
    mqy_result result;
    use_limits(2 * MIB, 0, 0);
    size_t count = write_buffers(all, COUNT_OF(all), &result);
    mqy_stats stats = stats_now();
    check_and_release(all, count);
    OK(result);
    assert_defaults_are_kept(stats);
    assert_true(stats.spilled_bytes >= MACHINE / 8);
    assert_all_limits_held();
}

TEST(without_a_cache_folder_the_default_limits_refuse_more_and_lose_nothing)
{
    marked all[MACHINE / MIB];
    mqy_result result;
    reopen_context((mqy_context_desc){.device_soft_limit = 2 * MIB, .cache_folder = ""});
    size_t count = write_buffers(all, COUNT_OF(all), &result);
    bool names_the_remedy = strstr(mqy_last_error(), "cache folder") != NULL;
    mqy_stats stats = stats_now();
    check_and_release(all, count);
    assert_int_equal(result, MQY_ERROR_OUT_OF_MEMORY);
    assert_true(names_the_remedy);
    assert_defaults_are_kept(stats);
}

TEST(without_a_cache_folder_a_system_limit_that_was_set_is_passed)
{
    marked all[16];
    mqy_result result;
    reopen_context(
        (mqy_context_desc){.device_soft_limit = 2 * MIB, .system_soft_limit = 2 * MIB, .cache_folder = ""});
    size_t count = write_buffers(all, COUNT_OF(all), &result);
    mqy_stats stats = stats_now();
    check_and_release(all, count);
    OK(result);
    assert_in_range(stats.pinned_bytes, 0, 2 * MIB);
    assert_in_range(stats.system_bytes, 12 * MIB, 16 * MIB);
}

int spill_on_a_small_machine(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_pools_tell_their_default_limits),
        CASE(past_the_default_limits_data_goes_to_the_cache_folder),
        CASE(without_a_cache_folder_the_default_limits_refuse_more_and_lose_nothing),
        CASE(without_a_cache_folder_a_system_limit_that_was_set_is_passed),
    };
    assert_int_equal(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), MACHINE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

TEST(the_host_tiers_default_limits_follow_the_machines_memory)
{
    const char *settings[] = {SMALL_MACHINE "=1", NULL};
    assert_int_equal(await_scenario(start_scenario("spill-on-a-small-machine", settings)), 0);
}

int run_tier_limits(void)
{
    const struct CMUnitTest tests[] = {
        CASE(three_limits_bound_what_is_held_while_buffers_of_mixed_sizes_come_and_go),
        CASE(the_host_tiers_default_limits_follow_the_machines_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
