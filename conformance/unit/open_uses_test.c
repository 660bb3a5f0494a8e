/* Open uses, against a search through all of them, byte by byte. */
#include "coherence/open_uses.h"
#include "random_history.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MOST_OPEN = 12
};

typedef struct plain_use {
    open_use use;
    shape bytes;
    bool is_open;
} plain_use;

static plain_use random_open_use(history *past)
{
    plain_use made = {.bytes = history_shape(past)};
    uint64_t kind = below(&past->seed, 4);
    uint64_t queue = below(&past->seed, FAKE_QUEUES + 1);
    made.use = (open_use){.bytes = made.bytes.bytes,
                          .place = PLACE_FIRST_DEVICE + (place)below(&past->seed, 2),
                          .writes = kind == 0,
                          .may_write = kind == 1,
                          .queue = queue < FAKE_QUEUES ? fake_queue(queue) : NULL};
    return made;
}

static bool conflicts(const plain_use *open, const plain_use *wanted)
{
    const open_use *a = &open->use;
    const open_use *b = &wanted->use;
    if (!open->is_open || (b->queue && a->queue == b->queue))
        return false;
    if (!a->writes && !b->writes && !(a->may_write && b->may_write && a->place != b->place))
        return false;
    for (uint64_t at = 0; at < SPAN; at++) {
        if (open->bytes.has[at] && wanted->bytes.has[at])
            return true;
    }
    return false;
}

static void check_conflict(history *past, const plain_use *all)
{
    plain_use wanted = random_open_use(past);
    bool has_conflict = false;
    for (size_t i = 0; i < MOST_OPEN; i++)
        has_conflict |= conflicts(&all[i], &wanted);
    const plain_use *found = (plain_use *)open_uses_find_conflict(past->maps, &wanted.use);
    assert_true(found ? conflicts(found, &wanted) : !has_conflict);
}

static bool writes_within(const plain_use *open, uint64_t begin, uint64_t end)
{
    return open->is_open && open->use.writes && open->use.bytes.begin < end && begin < open->use.bytes.end;
}

static void check_walks(history *past, const plain_use *all)
{
    uint64_t begin = below(&past->seed, SPAN);
    uint64_t end = begin + 1 + below(&past->seed, SPAN - begin);
    unsigned times_met[MOST_OPEN] = {0};
    uint64_t latest = 0;
    for (const open_use *next = NULL; (next = open_uses_next_writer(past->maps, next, begin, end));) {
        assert_true(next->bytes.begin >= latest);
        latest = next->bytes.begin;
        times_met[(const plain_use *)next - all]++;
    }
    bool is_any_open = false;
    for (size_t i = 0; i < MOST_OPEN; i++) {
        assert_int_equal(times_met[i], writes_within(&all[i], begin, end));
        is_any_open |= all[i].is_open;
    }
    const plain_use *first = (plain_use *)open_uses_first(past->maps);
    assert_true(first ? first->is_open : !is_any_open);
}

static void check_after_each_change(void (*check)(history *, const plain_use *))
{
    for (unsigned seed = 0; seed < 200; seed++) {
        history *past = history_begin(seed, SPAN, false);
        plain_use all[MOST_OPEN] = {0};
        for (int step = 0; step < 100; step++) {
            plain_use *changed = &all[below(&past->seed, 1 + seed % MOST_OPEN)];
            if (changed->is_open) {
                open_uses_remove(past->maps, &changed->use);
            } else {
                *changed = random_open_use(past);
                open_uses_add(past->maps, &changed->use);
            }
            changed->is_open = !changed->is_open;
            check(past, all);
        }
        history_end(past);
    }
}

static void a_conflict_is_found_exactly_where_there_is_one(void **state)
{
    (void)state;
    check_after_each_change(check_conflict);
}

static void walks_meet_each_open_writer_once_and_in_order(void **state)
{
    (void)state;
    check_after_each_change(check_walks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_conflict_is_found_exactly_where_there_is_one),
        cmocka_unit_test(walks_meet_each_open_writer_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
