/* Many seeded programs at once in one context, each with objects, queues and an oracle of its own.
 *
 * The holders have small objects, which they keep behind unsignalled events and in open views and mappings.
 * The others thrash, and stall only in callbacks. So what must stay is always small, and no call may be
 * refused. */
#include "budget.h"
#include "seeds.h"
#include "trial.h"

#include "suite/spilling/limit_checks.h"

#include <stdio.h>

enum {
    THREADS = 10,
    HOLDERS = 2,
    ROUND_COST = 32
};

/* The thrashers' buffers exceed the budget. One fits in it however the holders' and its fellow operands lie.
 */
#define THRASHER_SIZE (BUDGET / 16)
#define HOLDER_SIZE (8 * KIB)
/* The holders' objects, and a block for each mapping or write that they may have pending. */
#define MUST_STAY (HOLDERS * (ROOTS + MOST_STEPS / 4) * HOLDER_SIZE)

typedef struct player {
    pthread_t thread;
    company *others;
    const testbed *bed;
    program source;
    verdict outcome;
} player;

static void *play(void *argument)
{
    player *self = argument;
    trial_run_with(self->others, self->bed, &self->source, &self->outcome);
    return NULL;
}

/* Where the devices are to be full, their limit is out of reach. */
static tier_limits pick_limits(uint64_t seed, bool fills_devices)
{
    static const uint64_t objects[] = {1, 3, 4, 8};
    tier_limits limits = {.has_folder = true};
    limits.device = objects[next_random(&seed) % COUNT_OF(objects)] * THRASHER_SIZE;
    limits.pinned = objects[next_random(&seed) % COUNT_OF(objects)] * THRASHER_SIZE;
    limits.system = objects[next_random(&seed) % COUNT_OF(objects)] * THRASHER_SIZE;
    if (fills_devices)
        limits.device = GIB;
    return limits;
}

/* A GPU's smallest page is larger than these limits, so one stalled command would have to pass them. */
static void generate_round(const testbed *bed, uint64_t seed, bool fills_devices, player *players)
{
    bool has_pages = seed % 4 == 2 && is_host_device(bed->devices->device);
    for (unsigned i = 0; i < THREADS; i++) {
        bool holds = i < HOLDERS;
        program_style style = {.is_tight = true,
                               .thrashes = !holds,
                               .is_tall = i == THREADS - 1,
                               .has_gates = true,
                               .is_paged = has_pages && !holds,
                               .only_buffers = fills_devices || !holds,
                               .size = holds ? HOLDER_SIZE : THRASHER_SIZE};
        program *source = &players[i].source;
        program_generate(seed * THREADS + i, style, source);
        source->limits = pick_limits(seed, fills_devices);
        source->rotation = (unsigned)(seed % DEVICES);
    }
}

static void play_round(const testbed *bed, mqy_context *context, player *players)
{
    company all = {.context = context};
    assert_int_equal(pthread_barrier_init(&all.all_done, NULL, THREADS), 0);
    for (player *each = players; each < players + THREADS; each++) {
        each->others = &all;
        each->bed = bed;
        assert_int_equal(pthread_create(&each->thread, NULL, play, each), 0);
    }
    for (player *each = players; each < players + THREADS; each++)
        pthread_join(each->thread, NULL);
    pthread_barrier_destroy(&all.all_done);
}

/* Timing decides what the threads meet, so a failure is not shrunk. */
static void check_verdicts(uint64_t seed, const player *players)
{
    for (unsigned i = 0; i < THREADS; i++) {
        const char *complaint = players[i].outcome.complaint;
        if (!*complaint)
            continue;
        printf("\nseed %" PRIu64 " differs from the model in thread %u: %s\n", seed, i, complaint);
        program_print(&players[i].source);
        fail_msg("%s\nRepeat it with MEMQUAY_MODEL_SEEDS=%" PRIu64 ":1", complaint, seed);
    }
}

static void check_limits(const testbed *bed, mqy_context *context)
{
    for (unsigned i = 0; i < bed->device_count; i++)
        assert_limit_held(context, bed->devices[i].device, MQY_POINTER_DEVICE, MUST_STAY);
    assert_limit_held(context, NULL, MQY_POINTER_PINNED, MUST_STAY);
    assert_limit_held(context, NULL, MQY_POINTER_PAGEABLE, MUST_STAY);
}

/* With a budget, the devices are full. */
static void run_round(const testbed *bed, uint64_t seed, player *players, budget *memory)
{
    generate_round(bed, seed, memory != NULL, players);
    mqy_context *context = testbed_open_context(bed, &players->source, memory ? &memory->allocator : NULL);
    play_round(bed, context, players);
    check_verdicts(seed, players);
    OK(mqy_context_sync(context));
    ASSERT_SOON(bytes_in_tiers(context) == 0);
    assert_true(stats_of(context).evicted_bytes > 0);
    check_limits(bed, context);
    mqy_context_release(context);
    ASSERT_SOON(count_entries("*") == 0);
}

/* Odd seeds fill the devices, where those allow it. */
TEST(programs_in_one_context_match_the_model_and_keep_its_limits)
{
    static budget memory; /* a context that fails the test is never released */
    seed_range seeds = seeds_choose(ROUND_COST);
    testbed *bed = (testbed *)zero_bytes(sizeof *bed);
    testbed_init(bed);
    budget_init(&memory, bed);
    player *players = (player *)zero_bytes(THREADS * sizeof *players);
    unsigned full_rounds = 0;
    for (uint64_t i = 0; i < seeds.count; i++) {
        uint64_t seed = seeds_announce(&seeds, i);
        bool fills_devices = seed % 2 == 1 && budget_suits(bed);
        run_round(bed, seed, players, fills_devices ? &memory : NULL);
        ASSERT_SOON(budget_is_unused(&memory));
        full_rounds += fills_devices;
    }
    printf("\n%" PRIu64 " rounds of %d programs; in %u of them, full devices refused memory %u times\n",
           seeds.count, THREADS, full_rounds, memory.refusals);
    assert_true(memory.refusals >= full_rounds);
}

int run_threaded_model(void)
{
    const struct CMUnitTest tests[] = {CASE(programs_in_one_context_match_the_model_and_keep_its_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
