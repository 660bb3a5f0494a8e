/* What the eviction policy moves on traces, beside eviction by recency and with foresight. */
#include "random_shapes.h"
#include "traced_tier.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    FIT = 32,        /* layers */
    IN_FLIGHT = 3,   /* one is being prefetched, one runs, and one is leaving */
    OTHER_SET = 800, /* items from the start of one working set to the next */
    ACTIVATIONS = MOST_ITEMS - 3,
    TEMPORARY = MOST_ITEMS - 1
};

/* ---- Loops ---- */

typedef struct loop {
    unsigned parts; /* of a layer */
    bool is_paged;  /* its parts are used at once; else one by one, several times, and with activations */
    bool has_temporary, prefetches;
    unsigned writes_every; /* layers; or 0 */
} loop;

static const loop loops[] = {
    {1, .is_paged = true},      {1, .is_paged = true, .prefetches = true},
    {4, .is_paged = true},      {4, .is_paged = true, .prefetches = true},
    {4, .is_paged = false},     {4, .prefetches = true},
    {9, .is_paged = false},     {9, .prefetches = true},
    {4, .has_temporary = true}, {4, .has_temporary = true, .prefetches = true},
};

static unsigned capacity_for(loop kind, unsigned layers)
{
    return layers * kind.parts + (kind.is_paged ? 0 : 2) + kind.has_temporary;
}

static void run_layer(traced_tier *tier, loop kind, unsigned first, action use)
{
    if (kind.has_temporary)
        traced_tier_do(tier, WRITE, TEMPORARY, 1);
    for (unsigned launch = 0; launch < 2 && kind.is_paged; launch++) {
        traced_tier_do(tier, use, first, kind.parts);
        traced_tier_do(tier, GO_ON, first, kind.parts);
    }
    for (unsigned launch = 0; launch < 2 * kind.parts && !kind.is_paged; launch++) {
        traced_tier_do(tier, READ, ACTIVATIONS + launch % 2, 1);
        traced_tier_do(tier, use, first + launch % kind.parts, 1);
        traced_tier_do(tier, WRITE, ACTIVATIONS + 1 - launch % 2, 1);
    }
    if (kind.has_temporary)
        traced_tier_do(tier, RELEASE, TEMPORARY, 1);
}

/* Returns the layers that have come in, rounded up. */
static uint64_t run_pass(traced_tier *tier, loop kind, unsigned set, unsigned layers)
{
    uint64_t before = tier->moved.misses;
    unsigned at_once = kind.is_paged ? kind.parts : 1;
    for (unsigned layer = 0; layer < layers; layer++) {
        for (unsigned part = 0; part < kind.parts && kind.prefetches; part += at_once)
            traced_tier_do(tier, PREFETCH, set * OTHER_SET + (layer + 1) % layers * kind.parts + part,
                           at_once);
        bool writes = kind.writes_every > 0 && layer % kind.writes_every == 0;
        run_layer(tier, kind, set * OTHER_SET + layer * kind.parts, writes ? WRITE : READ);
    }
    return divide_up(tier->moved.misses - before, kind.parts);
}

static void check_passes(traced_tier *tier, loop kind, unsigned set, unsigned layers, int to_settle,
                         unsigned most)
{
    for (int pass = 0; pass < to_settle; pass++)
        run_pass(tier, kind, set, layers);
    for (int pass = 0; pass < 6; pass++)
        assert_in_range(run_pass(tier, kind, set, layers), 0, most);
}

static void a_loop_moves_only_what_does_not_fit_and_what_is_in_flight(void **state)
{
    (void)state;
    static const unsigned lengths[] = {33, 35, 40, 64};
    for (const loop *kind = loops; kind < loops + COUNT_OF(loops); kind++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            traced_tier *tier = traced_tier_create(capacity_for(*kind, FIT));
            check_passes(tier, *kind, 0, lengths[i], 2, lengths[i] - FIT + IN_FLIGHT);
            assert_int_equal(tier->broken_promises, 0);
            free(tier);
        }
    }
}

/* The parts of a layer then arrive over a good share of the tier. */
static void a_loop_of_a_few_large_layers_does_so_too(void **state)
{
    (void)state;
    for (const loop *kind = loops; kind < loops + COUNT_OF(loops); kind++) {
        for (unsigned fit = 5; fit <= 9; fit++) {
            traced_tier *tier = traced_tier_create(capacity_for(*kind, fit));
            check_passes(tier, *kind, 0, fit + 2, 3, 2 + IN_FLIGHT);
            free(tier);
        }
    }
}

static void a_loop_comes_close_to_foresight_where_recency_moves_everything(void **state)
{
    (void)state;
    traced_tier *tier = traced_tier_create(100);
    for (int pass = 0; pass < 20; pass++)
        run_pass(tier, loops[1], 0, 125);
    assert_int_equal(traffic_by_recency(tier).misses, 20 * 125);
    uint64_t fewest = traffic_with_foresight(tier).misses;
    assert_in_range(tier->moved.misses, fewest, fewest + fewest / 7);
    free(tier);
}

static void a_new_working_set_has_settled_by_its_third_pass(void **state)
{
    (void)state;
    static const unsigned lengths[] = {35, 28, 40, 30, 8};
    for (const loop *kind = loops; kind < loops + COUNT_OF(loops); kind++) {
        traced_tier *tier = traced_tier_create(capacity_for(*kind, FIT));
        for (unsigned set = 0; set < COUNT_OF(lengths); set++)
            check_passes(tier, *kind, set, lengths[set], 2 + (kind->parts > 1),
                         lengths[set] > FIT ? lengths[set] - FIT + IN_FLIGHT : 0);
        free(tier);
    }
}

static void a_loop_follows_a_limit_that_changes(void **state)
{
    (void)state;
    static const unsigned limits[] = {32, 16, 36, 40, 24};
    for (const loop *kind = loops; kind < loops + COUNT_OF(loops); kind++) {
        traced_tier *tier = traced_tier_create(0);
        for (size_t i = 0; i < COUNT_OF(limits); i++) {
            traced_tier_set_capacity(tier, capacity_for(*kind, limits[i]));
            check_passes(tier, *kind, 0, 40, 2, limits[i] < 40 ? 40 - limits[i] + IN_FLIGHT : 0);
        }
        free(tier);
    }
}

static void a_scan_leaves_the_working_set_alone(void **state)
{
    (void)state;
    for (const loop *kind = loops; kind < loops + COUNT_OF(loops); kind++) {
        for (unsigned layers_before = 0; layers_before <= 40; layers_before += 40) {
            traced_tier *tier = traced_tier_create(capacity_for(*kind, FIT));
            run_pass(tier, *kind, 1, layers_before);
            check_passes(tier, *kind, 0, 26, 3, 0);
            loop scan = *kind;
            scan.writes_every = 2;
            run_pass(tier, scan, 2, 6 * FIT);
            assert_int_equal(run_pass(tier, *kind, 0, 26), 0);
            free(tier);
        }
    }
}

static void a_loop_keeps_its_dirty_layers_and_moves_clean_ones(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        loop kind = loops[i];
        kind.writes_every = 2;
        traced_tier *tier = traced_tier_create(capacity_for(kind, FIT));
        for (int pass = 0; pass < 4; pass++)
            run_pass(tier, kind, 0, 40);
        uint64_t written_back = tier->moved.write_backs;
        check_passes(tier, kind, 0, 40, 0, 40 - FIT + IN_FLIGHT);
        assert_int_equal(tier->moved.write_backs, written_back);
        free(tier);
    }
}

static void a_loop_has_what_a_higher_priority_leaves(void **state)
{
    (void)state;
    traced_tier *tier = traced_tier_create(FIT + 10);
    for (unsigned item = 0; item < 10; item++)
        tier->items[OTHER_SET + item].priority = 1;
    run_pass(tier, loops[0], 1, 10);
    check_passes(tier, loops[1], 0, 40, 2, 40 - FIT + IN_FLIGHT);
    assert_int_equal(run_pass(tier, loops[0], 1, 10), 0);
    free(tier);
}

/* ---- Promises ---- */

static void what_is_prefetched_stays_until_its_use_at_any_depth_that_fits(void **state)
{
    (void)state;
    for (unsigned capacity = 2; capacity <= 12; capacity++) {
        for (unsigned depth = 1; depth < capacity; depth++) {
            traced_tier *tier = traced_tier_create(capacity);
            unsigned layers = capacity + 1 + depth % 5;
            for (unsigned i = 0; i < 10 * layers; i++) {
                traced_tier_do(tier, PREFETCH, (i + depth) % layers, 1);
                traced_tier_do(tier, READ, i % layers, 1);
            }
            assert_int_equal(tier->broken_promises, 0);
            free(tier);
        }
    }
}

static void promises_that_are_never_kept_lapse(void **state)
{
    (void)state;
    traced_tier *tier = traced_tier_create(FIT);
    for (unsigned item = 0; item < FIT; item++)
        traced_tier_do(tier, PREFETCH, OTHER_SET + item, 1);
    check_passes(tier, loops[0], 0, 4, 3, 0);
    for (unsigned pass = 0; pass < 20; pass++) {
        traced_tier_do(tier, PREFETCH, 2 * OTHER_SET + pass, 1);
        assert_in_range(run_pass(tier, loops[1], 0, 40), 0, pass < 4 ? 41 : 20);
    }
    free(tier);
}

/* ---- Beside recency ---- */

typedef struct workload {
    traced_tier *tier;
    unsigned seed, size, now;
} workload;

/* Zipf's law, nearly: the chance of a rank is in inverse proportion to it. */
static unsigned skewed(workload *self, unsigned count)
{
    return (unsigned)pow(count + 1, (double)below(&self->seed, 1 << 20) / (1 << 20)) - 1;
}

static void use_by_popularity(workload *self)
{
    traced_tier_do(self->tier, below(&self->seed, 4) ? READ : WRITE, skewed(self, 8 * self->size), 1);
}

static void route_to_experts(workload *self)
{
    unsigned layer = self->now % (self->size / 4) * 33;
    traced_tier_do(self->tier, READ, layer + 32, 1);
    for (int expert = 0; expert < 2; expert++)
        traced_tier_do(self->tier, READ, layer + skewed(self, 32), 1);
}

static void use_by_drifting_popularity(workload *self)
{
    for (int i = 0; i < 4; i++)
        traced_tier_do(self->tier, READ, skewed(self, 8 * self->size) + self->now / 40, 1);
}

static void slide_a_window(workload *self)
{
    traced_tier_do(self->tier, WRITE, self->now, 1);
    for (int i = 0; i < 8; i++)
        traced_tier_do(self->tier, READ,
                       self->now - (unsigned)below(&self->seed, min_u64(self->now + 1, self->size)), 1);
}

static void write_once_and_read_once(workload *self)
{
    traced_tier_do(self->tier, WRITE, self->now, 1);
    if (self->now >= self->size / 2)
        traced_tier_do(self->tier, READ, self->now - self->size / 2, 1);
}

/* The first ones are never released, and fill the tier. */
static void use_short_lived_buffers(workload *self)
{
    traced_tier_do(self->tier, WRITE, self->now, 1);
    if (self->now < self->tier->capacity + self->size)
        return;
    traced_tier_do(self->tier, READ, self->now - self->size, 1);
    traced_tier_do(self->tier, RELEASE, self->now - self->size, 1);
}

/* It may move that many tiers' worth more while it learns. */
static void check_beside_recency(void (*take_step)(workload *), unsigned percent, unsigned to_learn)
{
    for (unsigned capacity = 32; capacity <= 128; capacity *= 2) {
        for (unsigned eighths = 1; eighths <= 7; eighths += 3) {
            workload work = {traced_tier_create(capacity), capacity + eighths,
                             .size = capacity * eighths / 8};
            for (; work.now < 4000; work.now++)
                take_step(&work);
            traffic ours = work.tier->moved;
            traffic theirs = traffic_by_recency(work.tier);
            assert_in_range(ours.misses + ours.write_backs, 0,
                            (theirs.misses + theirs.write_backs) * percent / 100 +
                                (uint64_t)to_learn * capacity);
            free(work.tier);
        }
    }
}

static void skewed_use_moves_no_more_than_by_recency(void **state)
{
    (void)state;
    check_beside_recency(use_by_popularity, 100, 1);
    check_beside_recency(route_to_experts, 100, 1);
}

static void use_that_suits_recency_moves_about_as_much_as_by_that(void **state)
{
    (void)state;
    check_beside_recency(use_by_drifting_popularity, 103, 1);
    check_beside_recency(slide_a_window, 103, 1);
    check_beside_recency(write_once_and_read_once, 100, 3);
    check_beside_recency(use_short_lived_buffers, 100, 5);
}

static void a_loop_settles_soon_after_use_that_suited_recency(void **state)
{
    (void)state;
    workload work = {traced_tier_create(FIT), .size = FIT - 4};
    for (; work.now < 500; work.now++)
        write_once_and_read_once(&work);
    check_passes(work.tier, loops[1], 1, 35, 3, 35 - FIT + IN_FLIGHT);
    free(work.tier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_moves_only_what_does_not_fit_and_what_is_in_flight),
        cmocka_unit_test(a_loop_of_a_few_large_layers_does_so_too),
        cmocka_unit_test(a_loop_comes_close_to_foresight_where_recency_moves_everything),
        cmocka_unit_test(a_new_working_set_has_settled_by_its_third_pass),
        cmocka_unit_test(a_loop_follows_a_limit_that_changes),
        cmocka_unit_test(a_scan_leaves_the_working_set_alone),
        cmocka_unit_test(a_loop_keeps_its_dirty_layers_and_moves_clean_ones),
        cmocka_unit_test(a_loop_has_what_a_higher_priority_leaves),
        cmocka_unit_test(what_is_prefetched_stays_until_its_use_at_any_depth_that_fits),
        cmocka_unit_test(promises_that_are_never_kept_lapse),
        cmocka_unit_test(skewed_use_moves_no_more_than_by_recency),
        cmocka_unit_test(use_that_suits_recency_moves_about_as_much_as_by_that),
        cmocka_unit_test(a_loop_settles_soon_after_use_that_suited_recency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
