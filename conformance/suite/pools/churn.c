#include "suite/topics.h"
#include "support.h"

#define MAX_CACHED (64 * MIB)

enum {
    STEPS = 1000000,
    SLOTS = 1000,
    STEPS_PER_FILL = 64,
    STEPS_PER_FINISH = 1024 /* a queue that lags without limit keeps any amount of freed memory in use */
};

/* From 1 byte to 4 MiB, with each power of two about as likely as the next. */
static uint64_t random_size(uint64_t *seed)
{
    uint64_t bound = UINT64_C(256) << next_random(seed) % 15;
    return 1 + next_random(seed) % bound;
}

/* The fills keep both queues busy, so that blocks are freed while they are in use. */
TEST(a_million_random_steps_hold_no_more_than_the_peak_plus_the_maximum)
{
    mqy_pointer_kind kind = device_has_addresses() ? MQY_POINTER_DEVICE : MQY_POINTER_PAGEABLE;
    mqy_queue *queues[] = {the.queue, the.second_queue};
    void **slots = (void **)zero_bytes(SLOTS * sizeof(void *));
    uint64_t *sizes = (uint64_t *)zero_bytes(SLOTS * sizeof *sizes);
    uint64_t seed = 5;
    uint64_t live = 0;
    uint64_t peak = 0;
    OK(mqy_pool_set_max_cached(the.context, the.device, kind, MAX_CACHED));
    for (int step = 0; step < STEPS; step++) {
        uint64_t slot = next_random(&seed) % SLOTS;
        mqy_queue *queue = queues[slot % 2];
        if (step % (STEPS_PER_FINISH / 2) == 0)
            OK(mqy_queue_finish(queues[step % STEPS_PER_FINISH != 0]));
        if (slots[slot]) {
            OK(mqy_queue_free(queue, slots[slot]));
            slots[slot] = NULL;
            live -= sizes[slot];
            continue;
        }
        sizes[slot] = random_size(&seed);
        OK(mqy_queue_allocate(queue, kind, sizes[slot], &slots[slot]));
        live += sizes[slot];
        peak = max_u64(peak, live);
        if (step % STEPS_PER_FILL == 0)
            OK(mqy_pointer_fill(queue, slots[slot], 1, "x", 1));
    }
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        OK(mqy_queue_finish(queues[i]));
    assert_pool_falls_to(the.context, kind, peak + MAX_CACHED);
    mqy_pool_info info = pool_info(the.context, kind);
    assert_in_range(info.peak_live_bytes, peak, peak + SLOTS * UINT64_C(256));
    print_message("live at most %" PRIu64 " MiB; held %" PRIu64 " MiB now and %" PRIu64 " at most; %" PRIu64
                  " calls to the driver\n",
                  peak / MIB, info.held_bytes / MIB, info.peak_held_bytes / MIB, info.driver_allocations);

    for (size_t slot = 0; slot < SLOTS; slot++)
        OK(mqy_pointer_free(the.context, slots[slot]));
    assert_in_range(pool_info(the.context, kind).held_bytes, 1, MAX_CACHED);
    OK(mqy_pool_trim(the.context, the.device, kind, 0));
    assert_int_equal(pool_info(the.context, kind).held_bytes, 0);
}

int run_pool_churn(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_million_random_steps_hold_no_more_than_the_peak_plus_the_maximum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
