/* What holds for every walk through the eviction policy's order, whatever came before. */
#include "random_shapes.h"
#include "traced_tier.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    CAPACITY = 40,
    ITEMS = 70,
    ROUNDS = 300
};

static void set_priority(traced_tier *tier, traced_item *item, int32_t priority)
{
    item->priority = priority;
    if (item->is_resident)
        ranking_list(&tier->order, &item->record, priority);
}

static void change_at_random(traced_tier *tier, unsigned *seed, bool has_priorities)
{
    static const action actions[] = {READ, READ, READ, WRITE, WRITE, PREFETCH, GO_ON, RELEASE};
    static const int32_t priorities[] = {INT32_MIN, -1, 0, INT32_MAX};
    unsigned count = below(seed, 4) ? 1 : 1 + (unsigned)below(seed, 5);
    unsigned first =
        (unsigned)(below(seed, 2) ? below(seed, ITEMS - count) : tier->step_count % (ITEMS - count));
    if (has_priorities && below(seed, 10) == 0)
        set_priority(tier, &tier->items[first], priorities[below(seed, COUNT_OF(priorities))]);
    else
        traced_tier_do(tier, actions[below(seed, COUNT_OF(actions))], first, count);
}

static traced_tier *random_tier(unsigned *seed, bool has_priorities)
{
    traced_tier *tier = traced_tier_create(CAPACITY);
    for (uint64_t steps = below(seed, 1000); steps > 0; steps--)
        change_at_random(tier, seed, has_priorities);
    return tier;
}

/* ITEMS at the end. */
static unsigned next_item(traced_tier *tier, ranking_walk *walk)
{
    use_record *next = ranking_next(&tier->order, walk);
    return next ? (unsigned)(CONTAINER_OF(next, traced_item, record) - tier->items) : ITEMS;
}

static void a_walk_gives_every_record_and_lower_priorities_first(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned seed = round;
        traced_tier *tier = random_tier(&seed, true);
        bool is_met[ITEMS] = {0};
        int32_t priority = INT32_MIN;
        ranking_walk walk = ranking_walk_all(&tier->clock, round % 3 == 0);
        for (unsigned item; (item = next_item(tier, &walk)) < ITEMS;) {
            assert_true(tier->items[item].priority >= priority);
            priority = tier->items[item].priority;
            if (below(&seed, 8) == 0)
                ranking_step_back(&walk);
            else
                is_met[item] = true;
        }
        for (unsigned item = 0; item < ITEMS; item++)
            assert_int_equal(is_met[item], tier->items[item].is_resident);
        free(tier);
    }
}

static bool is_same(use_record *record, void *wanted)
{
    return record == wanted;
}

static void a_walk_ends_among_uses_and_other_walks_and_a_search_finds_what_it_has_missed(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned seed = round;
        traced_tier *tier = random_tier(&seed, true);
        ranking_walk walk = ranking_walk_all(&tier->clock, round % 3 == 0);
        for (unsigned item, steps = 0; (item = next_item(tier, &walk)) < ITEMS; steps++) {
            assert_true(steps < 2 * CAPACITY);
            unsigned used = round % 2 ? item : (unsigned)below(&seed, ITEMS);
            if (tier->items[used].is_resident && (round % 2 || below(&seed, 20) == 0))
                traced_tier_do(tier, READ, used, 1);
            if (below(&seed, 50) == 0) {
                ranking_walk other = ranking_walk_all(&tier->clock, round % 3 == 0);
                next_item(tier, &other);
            }
        }
        for (unsigned item = 0; item < ITEMS; item++)
            assert_int_equal(ranking_has_any(&tier->order, is_same, &tier->items[item].record),
                             tier->items[item].is_resident);
        free(tier);
    }
}

/* So the rounds of one eviction agree on its victims. */
static void two_walks_in_a_row_start_with_the_same_record(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned seed = round;
        traced_tier *tier = random_tier(&seed, false);
        for (unsigned item = 0; item < ITEMS; item++) {
            if (tier->items[item].is_resident && tier->items[item].record.is_promised)
                traced_tier_do(tier, RELEASE, item, 1);
        }
        unsigned firsts[3];
        for (size_t i = 0; i < COUNT_OF(firsts); i++) {
            ranking_walk walk = ranking_walk_all(&tier->clock, round % 3 == 0);
            firsts[i] = next_item(tier, &walk);
        }
        assert_int_equal(firsts[1], firsts[2]);
        free(tier);
    }
}

static void the_condemned_go_first_until_they_are_used(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned seed = round;
        traced_tier *tier = random_tier(&seed, true);
        bool is_condemned[ITEMS + 1] = {0};
        unsigned count = 0;
        for (unsigned item = 0; item < ITEMS; item++) {
            if (!tier->items[item].is_resident || below(&seed, 4) > 0)
                continue;
            tier->order.catch_up(&tier->items[item].record);
            ranking_condemn(&tier->order, &tier->items[item].record);
            count += is_condemned[item] = below(&seed, 2);
            if (!is_condemned[item])
                traced_tier_do(tier, READ, item, 1);
        }
        ranking_walk walk =
            round % 2 ? ranking_walk_all(&tier->clock, round % 3 == 0) : ranking_walk_condemned();
        for (; count > 0; count--) {
            unsigned item = next_item(tier, &walk);
            assert_true(is_condemned[item]);
            is_condemned[item] = false;
        }
        assert_true(round % 2 || next_item(tier, &walk) == ITEMS);
        free(tier);
    }
}

static void only_what_was_evicted_has_a_history(void **state)
{
    (void)state;
    traced_tier *tier = traced_tier_create(2);
    for (unsigned item = 0; item < 3; item++)
        traced_tier_do(tier, READ, item, 1);
    for (traced_item *item = tier->items; item < tier->items + 3; item++) {
        ranking_unlist(&tier->order, &item->record);
        assert_int_equal(ranking_history(&item->record) == 0, item->is_resident);
    }
    free(tier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_gives_every_record_and_lower_priorities_first),
        cmocka_unit_test(a_walk_ends_among_uses_and_other_walks_and_a_search_finds_what_it_has_missed),
        cmocka_unit_test(two_walks_in_a_row_start_with_the_same_record),
        cmocka_unit_test(the_condemned_go_first_until_they_are_used),
        cmocka_unit_test(only_what_was_evicted_has_a_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
