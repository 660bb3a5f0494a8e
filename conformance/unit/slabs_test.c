/* The windows that eviction frees in a slab, against a plain list of its blocks. */
#include "pool/slabs.h"
#include "random_shapes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    UNITS = 64 /* of BLOCK_ALIGNMENT, in the slab */
};

typedef struct slab {
    slabs free_blocks;
    pool_block *live[UNITS]; /* the block that has each unit, or NULL */
    bool must_stay[UNITS];
} slab;

static size_t unit_at(uint64_t offset)
{
    return offset / BLOCK_ALIGNMENT;
}

static void set_units(slab *self, const pool_block *block, pool_block *live, bool must_stay)
{
    for (size_t i = unit_at(block->location.offset); i < unit_at(block->location.offset + block->size); i++) {
        self->live[i] = live;
        self->must_stay[i] = must_stay;
    }
}

static void free_block(slab *self, pool_block *block)
{
    set_units(self, block, NULL, false);
    slabs_give(&self->free_blocks, block);
}

static void take_or_free(slab *self, unsigned *seed)
{
    pool_block *block = self->live[below(seed, UNITS)];
    if (block && below(seed, 2))
        free_block(self, block);
    else if ((block = slabs_take(&self->free_blocks, (1 + below(seed, 6)) * BLOCK_ALIGNMENT)))
        set_units(self, block, block, below(seed, 12) == 0);
}

static bool may_leave(const pool_block *block, void *self)
{
    return !((slab *)self)->must_stay[unit_at(block->location.offset)];
}

/* The most units in a row around that one, of which none must stay. */
static size_t room_around(const slab *self, size_t unit)
{
    size_t first = unit;
    size_t end = unit;
    while (first > 0 && !self->must_stay[first - 1])
        first--;
    while (end < UNITS && !self->must_stay[end])
        end++;
    return end - first;
}

static void check_window(slab *self, size_t unit, size_t wanted)
{
    block_window found;
    bool helps = slabs_find_window(self->live[unit], wanted * BLOCK_ALIGNMENT, may_leave, self, &found);
    size_t needed = min_u64(wanted, UNITS);
    assert_int_equal(helps, room_around(self, unit) >= needed);
    assert_int_equal(found.is_large_enough, wanted <= UNITS);

    size_t first = unit_at(found.first->location.offset);
    size_t end = unit_at(found.last->location.offset + found.last->size);
    size_t live = 0;
    for (size_t i = first; i < end; i++) {
        assert_false(self->must_stay[i]);
        live += self->live[i] != NULL;
    }
    assert_in_range(unit, first, end - 1);
    assert_int_equal(unit_at(found.size), end - first);
    assert_int_equal(unit_at(found.live_bytes), live);
    assert_int_equal(helps, end - first >= needed);
    /* It has stopped as soon as it had enough. */
    assert_true(found.first == found.last ||
                unit_at(found.size - max_u64(found.first->size, found.last->size)) < needed);
}

static void a_window_is_found_unless_a_block_that_must_stay_is_in_the_way(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 200; round++) {
        unsigned seed = round;
        slab self = {0};
        slabs_give(&self.free_blocks, slabs_wrap(&self, UNITS * BLOCK_ALIGNMENT));
        for (int step = 0; step < 200; step++) {
            take_or_free(&self, &seed);
            size_t unit = below(&seed, UNITS);
            if (self.live[unit] && !self.must_stay[unit])
                check_window(&self, unit, 1 + below(&seed, below(&seed, 4) ? UNITS / 3 : 2 * UNITS));
        }
        for (size_t unit = 0; unit < UNITS; unit++) {
            if (self.live[unit])
                free_block(&self, self.live[unit]);
        }
        pool_block *whole = slabs_take_unused(&self.free_blocks);
        assert_non_null(whole);
        free(whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_is_found_unless_a_block_that_must_stay_is_in_the_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
