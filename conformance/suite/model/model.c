/* Seeded random programs over several devices and queues, compared with plain arrays. */
#include "seeds.h"
#include "trial.h"

#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <stdio.h>

enum {
    TALL_COST = 8,
    PAGED_COST = 2,
    FEWEST_TO_JUDGE = 20,
    TRIES_TO_FAIL = 3, /* a race may not show every time */
    MOST_SHRINKING_RUNS = 3000
};

typedef struct investigation {
    const testbed *bed;
    verdict latest_failure;
    unsigned runs;
} investigation;

static bool still_fails(const program *candidate, void *user)
{
    investigation *self = user;
    for (int i = 0; i < TRIES_TO_FAIL && self->runs < MOST_SHRINKING_RUNS; i++) {
        verdict outcome;
        self->runs++;
        if (!trial_run(self->bed, candidate, &outcome)) {
            self->latest_failure = outcome;
            return true;
        }
    }
    return false;
}

static void report(const testbed *bed, program *failed, const verdict *outcome)
{
    printf("\nseed %" PRIu64 " differs from the model: %s\n", failed->seed, outcome->complaint);
    fflush(stdout);
    investigation shrinking = {bed, *outcome, 0};
    program_shrink(failed, still_fails, &shrinking);
    printf("shrunken:\n");
    for (unsigned i = 0; i < QUEUES; i++) {
        unsigned device = testbed_device_of(bed, i);
        printf("  q%u = a queue on %s, device %u of the context\n", i, bed->devices[device].selector,
               testbed_place_of(bed, failed, device));
    }
    program_print(failed);
    fail_msg("%s\nRepeat it with MEMQUAY_MODEL_SEEDS=%" PRIu64 ":1", shrinking.latest_failure.complaint,
             failed->seed);
}

typedef struct totals {
    uint64_t programs, exact_programs, exact_bytes;
    unsigned devices;
    pressure seen;
} totals;

static void add_up(totals *sum, const program *done, const verdict *outcome)
{
    sum->programs++;
    sum->exact_programs += !done->may_fail;
    sum->exact_bytes += done->may_fail ? 0 : outcome->migrated;
    sum->seen.commands += outcome->seen.commands;
    sum->seen.evicting += outcome->seen.evicting;
    sum->seen.growing += outcome->seen.growing;
    sum->seen.spilled_bytes += outcome->seen.spilled_bytes;
    sum->seen.shared_buffers += outcome->seen.shared_buffers;
    for (size_t i = 0; i < COUNT_OF(sum->seen.reached); i++)
        sum->seen.reached[i] += outcome->seen.reached[i];
}

static totals run_seeds(program_style style)
{
    seed_range seeds = seeds_choose(style.is_tall ? TALL_COST : style.is_paged ? PAGED_COST : 1);
    testbed bed;
    testbed_init(&bed);
    program *next = (program *)zero_bytes(sizeof *next);
    totals sum = {.devices = bed.device_count};
    for (uint64_t i = 0; i < seeds.count; i++) {
        verdict outcome;
        program_generate(seeds_announce(&seeds, i), style, next);
        if (!trial_run(&bed, next, &outcome))
            report(&bed, next, &outcome);
        add_up(&sum, next, &outcome);
    }
    printf("\n%" PRIu64 " programs on %u devices", sum.programs, sum.devices);
    return sum;
}

static void run_without_limits(program_style style)
{
    totals sum = run_seeds(style);
    printf("; the %" PRIu64 " without failures migrated exactly %" PRIu64 " bytes\n", sum.exact_programs,
           sum.exact_bytes);
}

TEST(random_programs_match_the_model)
{
    run_without_limits((program_style){0});
}

TEST(programs_of_tall_rects_match_the_model)
{
    run_without_limits((program_style){.is_tall = true});
}

/* More than one command in that many must evict. */
static void run_under_pressure(program_style style, unsigned one_in)
{
    totals sum = run_seeds(style);
    const pressure *seen = &sum.seen;
    printf("; of %" PRIu64 " commands, %" PRIu64 " evicted, and %" PRIu64 " took memory without evicting\n",
           seen->commands, seen->evicting, seen->growing);
    printf("what a device wrote lay only in pinned memory in %" PRIu64
           " programs, in system memory in %" PRIu64 ", and on disk in %" PRIu64 "; %" PRIu64
           " bytes were spilled\n",
           seen->reached[0], seen->reached[1], seen->reached[2], seen->spilled_bytes);
    if (sum.programs < FEWEST_TO_JUDGE) {
        printf("too few programs to judge those figures\n");
        return;
    }
    assert_true(seen->evicting > seen->growing);
    assert_true(seen->evicting > seen->commands / one_in);
    for (size_t i = 0; i < COUNT_OF(seen->reached); i++)
        assert_true(seen->reached[i] > sum.programs / 8);
}

TEST(random_programs_match_the_model_under_tight_limits)
{
    run_under_pressure((program_style){.is_tight = true}, 5);
}

TEST(random_programs_match_the_model_while_most_commands_evict)
{
    run_under_pressure((program_style){.is_tight = true, .thrashes = true}, 2);
}

TEST(programs_of_tall_rects_match_the_model_under_tight_limits)
{
    run_under_pressure((program_style){.is_tight = true, .is_tall = true}, 5);
}

/* Without paging, a device still gets the evictions, priorities and limits. */
TEST(programs_on_paged_buffers_match_the_model)
{
    totals sum = run_seeds((program_style){.is_tight = true, .is_paged = true});
    printf("; of %" PRIu64 " commands, %" PRIu64 " evicted; %" PRIu64 " buffers were shared\n",
           sum.seen.commands, sum.seen.evicting, sum.seen.shared_buffers);
    assert_true(sum.programs < FEWEST_TO_JUDGE || sum.seen.evicting > sum.seen.commands / 10);
}

/* Stands for a bug that takes two steps: a fill of four bytes or more, and later a read on another queue. */
static bool reads_after_fill(const program *candidate, void *user)
{
    (void)user;
    const step *end = candidate->steps + candidate->count;
    for (const step *fill = candidate->steps; fill < end; fill++) {
        for (const step *read = fill + 1; read < end; read++) {
            if (fill->kind == STEP_FILL && fill->regions[0].width >= 4 && read->kind == STEP_READ &&
                read->queue != fill->queue)
                return true;
        }
    }
    return false;
}

TEST(shrinking_leaves_only_what_the_failure_needs)
{
    program *shrunken = (program *)zero_bytes(sizeof *shrunken);
    unsigned tried = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        program_generate(seed, (program_style){0}, shrunken);
        if (!reads_after_fill(shrunken, NULL))
            continue;
        tried++;
        program_shrink(shrunken, reads_after_fill, NULL);
        const step *fill = &shrunken->steps[0];
        const step *read = &shrunken->steps[1];
        assert_int_equal(shrunken->count, 2);
        assert_true(reads_after_fill(shrunken, NULL));
        assert_true(fill->regions[0].width < 8 && read->regions[1].width <= 1);
        assert_true(fill->regions[0].window < BUFFERS && read->regions[1].window < BUFFERS);
        assert_int_equal(fill->flags | read->flags, 0);
    }
    assert_true(tried >= 5);
}

static bool copies_into_an_image(const program *candidate, void *user)
{
    (void)user;
    for (const step *next = candidate->steps; next < candidate->steps + candidate->count; next++) {
        if (next->kind == STEP_IMAGE_FROM_BUFFER)
            return true;
    }
    return false;
}

TEST(shrinking_stops_at_one_whole_pixel)
{
    program *shrunken = (program *)zero_bytes(sizeof *shrunken);
    unsigned tried = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        program_generate(seed, (program_style){0}, shrunken);
        if (!copies_into_an_image(shrunken, NULL))
            continue;
        tried++;
        program_shrink(shrunken, copies_into_an_image, NULL);
        assert_int_equal(shrunken->count, 1);
        assert_int_equal(region_size(&shrunken->steps->regions[0]), pixel_size_of(shrunken));
        assert_int_equal(region_size(&shrunken->steps->regions[1]), pixel_size_of(shrunken));
    }
    assert_true(tried >= 5);
}

int run_model(void)
{
    const struct CMUnitTest tests[] = {
        CASE(random_programs_match_the_model),
        CASE(programs_of_tall_rects_match_the_model),
        CASE(shrinking_leaves_only_what_the_failure_needs),
        CASE(shrinking_stops_at_one_whole_pixel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int run_tight_model(void)
{
    const struct CMUnitTest tests[] = {
        CASE(random_programs_match_the_model_under_tight_limits),
        CASE(random_programs_match_the_model_while_most_commands_evict),
        CASE(programs_of_tall_rects_match_the_model_under_tight_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int run_paged_model(void)
{
    const struct CMUnitTest tests[] = {CASE(programs_on_paged_buffers_match_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
