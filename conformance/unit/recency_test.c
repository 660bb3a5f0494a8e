/* The eviction policy, against an array in which each use moves its record to the end. */
#include "counted_memory.h"
#include "eviction/recency.h"
#include "random_shapes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    RECORDS = 100
};

typedef struct policy {
    recency order;
    atomic_uint_least64_t clock;
    use_record records[RECORDS];
    size_t plain[RECORDS]; /* the listed records' numbers, in the order in which they should leave */
    size_t count, condemned;
} policy;

/* Its count, if the record is not listed. */
static size_t position_of(const policy *self, size_t record)
{
    size_t at = 0;
    while (at < self->count && self->plain[at] != record)
        at++;
    return at;
}

static bool is_listed(const policy *self, size_t record)
{
    return position_of(self, record) < self->count;
}

static void take_out(policy *self, size_t record)
{
    size_t at = position_of(self, record);
    if (at == self->count)
        return;
    self->condemned -= at < self->condemned;
    memmove(&self->plain[at], &self->plain[at + 1], (--self->count - at) * sizeof(size_t));
}

/* Lists it, if it is not. */
static void use(policy *self, size_t record)
{
    use_record_note_use(&self->records[record], &self->clock, 1);
    if (!is_listed(self, record))
        assert_true(recency_list(&self->order, &self->records[record]));
    take_out(self, record);
    self->plain[self->count++] = record;
}

static void unlist(policy *self, size_t record)
{
    recency_unlist(&self->order, &self->records[record]);
    take_out(self, record);
}

static void condemn(policy *self, size_t record)
{
    recency_condemn(&self->order, &self->records[record]);
    take_out(self, record);
    size_t *at = &self->plain[self->condemned];
    memmove(at + 1, at, (self->count++ - self->condemned++) * sizeof(size_t));
    *at = record;
}

static void change_at_random(policy *self, unsigned *seed)
{
    size_t record = below(seed, below(seed, 2) ? RECORDS : 4);
    uint64_t kind = below(seed, 8);
    if (kind == 0)
        unlist(self, record);
    else if (kind == 1 && is_listed(self, record))
        condemn(self, record);
    else
        use(self, record);
}

static void check_walk(policy *self, recency_walk walk, size_t count, size_t most_steps)
{
    for (size_t at = 0; at < min_u64(count, most_steps); at++)
        assert_ptr_equal(recency_next(&self->order, &walk), &self->records[self->plain[at]]);
    if (most_steps >= count)
        assert_null(recency_next(&self->order, &walk));
}

static void walks_meet_the_condemned_first_and_the_rest_by_last_use(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 100; round++) {
        unsigned seed = round;
        policy self = {.clock = FIRST_STAMP};
        for (int step = 0; step < 1000; step++) {
            change_at_random(&self, &seed);
            if (below(&seed, 20) == 0)
                check_walk(&self, recency_walk_condemned(), self.condemned, below(&seed, RECORDS));
            if (below(&seed, 20) == 0)
                check_walk(&self, recency_walk_all(&self.clock), self.count, below(&seed, RECORDS));
        }
        range_map_clear(&self.order.order);
    }
}

static void a_walk_leaves_out_what_is_used_after_its_start_and_says_so(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 1000; round++) {
        unsigned seed = round;
        policy self = {.clock = FIRST_STAMP};
        for (int step = 0; step < 50; step++)
            change_at_random(&self, &seed);
        recency_walk walk = recency_walk_all(&self.clock);
        size_t left = self.count; /* those not yet met, nor used, are the array's first */
        bool is_any_left_out = false;
        while (left > 0) {
            if (below(&seed, 20) == 0) {
                use(&self, self.plain[below(&seed, left)]);
                is_any_left_out = true;
            } else {
                assert_ptr_equal(recency_next(&self.order, &walk), &self.records[self.plain[0]]);
                (below(&seed, 2) ? unlist : take_out)(&self, self.plain[0]);
            }
            left--;
        }
        assert_null(recency_next(&self.order, &walk));
        assert_int_equal(walk.has_left_out, is_any_left_out);
        range_map_clear(&self.order.order);
    }
}

/* A record is in an LRU cache if fewer others than it holds have been used since. */
static bool lru_has(const size_t *trace, size_t now, size_t capacity)
{
    bool is_met[RECORDS] = {0};
    for (size_t at = now, others = 0; at-- > 0 && others < capacity;) {
        if (trace[at] == trace[now])
            return true;
        others += !is_met[trace[at]];
        is_met[trace[at]] = true;
    }
    return false;
}

static void a_cache_that_follows_the_walk_hits_where_lru_does(void **state)
{
    (void)state;
    for (unsigned capacity = 1; capacity < RECORDS; capacity += 7) {
        unsigned seed = capacity;
        policy self = {.clock = FIRST_STAMP};
        size_t trace[3000];
        for (size_t now = 0; now < COUNT_OF(trace); now++) {
            bool is_loop = now / 500 % 2 == 1;
            trace[now] =
                is_loop ? now % (capacity + now / 1000) % RECORDS : below(&seed, 1 + below(&seed, RECORDS));
            bool hits = self.records[trace[now]].listed_as != 0;
            assert_int_equal(hits, lru_has(trace, now, capacity));
            if (!hits && self.count == capacity) {
                recency_walk walk = recency_walk_all(&self.clock);
                unlist(&self, (size_t)(recency_next(&self.order, &walk) - self.records));
            }
            use(&self, trace[now]);
        }
        range_map_clear(&self.order.order);
    }
}

static void a_record_stays_unlisted_without_host_memory(void **state)
{
    (void)state;
    policy self = {.clock = FIRST_STAMP};
    use_record_note_use(&self.records[0], &self.clock, 1);
    heap.failing = heap.allocations + 1;
    assert_false(recency_list(&self.order, &self.records[0]));
    unlist(&self, 0);
    use(&self, 1);
    check_walk(&self, recency_walk_all(&self.clock), 1, RECORDS);
    range_map_clear(&self.order.order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_meet_the_condemned_first_and_the_rest_by_last_use),
        cmocka_unit_test(a_walk_leaves_out_what_is_used_after_its_start_and_says_so),
        cmocka_unit_test(a_cache_that_follows_the_walk_hits_where_lru_does),
        cmocka_unit_test(a_record_stays_unlisted_without_host_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
