/* What spills takes host memory for the bytes that were written, and not for the buffer's size. */
#include "limit_checks.h"

#define SIZE (2 * MIB)
#define RUN (64 * KIB)
#define GRAIN UINT64_C(256) /* extents are rounded outward to it */

static specimen unwritten(void)
{
    return (specimen){new_buffer(SIZE), zero_bytes(SIZE), SIZE};
}

static void change_column(const specimen *self, uint64_t x, uint64_t width, uint64_t pitch)
{
    uint64_t rows = self->size / pitch;
    const uint8_t *data = random_bytes(rows * width);
    mqy_rect rect = {sizeof rect, width, rows, 1, .to = {.x = x, .row_pitch = pitch}};
    OK(mqy_buffer_write_rect(the.queue, self->buffer, data, &rect));
    OK(mqy_queue_finish(the.queue));
    for (uint64_t row = 0; row < rows; row++)
        memcpy(self->bytes + row * pitch + x, data + row * width, width);
}

/* Each writes its shape, and returns the size of the extent for that. */
typedef uint64_t shape_writer(const specimen *self);

static uint64_t write_one_run(const specimen *self)
{
    change(the.queue, self, MIB + 100, 1000);
    return 5 * GRAIN;
}

static uint64_t write_scattered_runs(const specimen *self)
{
    for (uint64_t i = 0; i < SIZE / RUN; i++)
        change(the.queue, self, i * RUN + i * i / 8 * GRAIN + 200, 100);
    return SIZE / RUN * 2 * GRAIN;
}

static uint64_t write_columns(const specimen *self)
{
    change_column(self, 8, 8, 8 * KIB);
    change_column(self, 5000, 16, 8 * KIB);
    return 2 * SIZE / (8 * KIB) * GRAIN;
}

static uint64_t write_a_tall_column(const specimen *self)
{
    change_column(self, 300, 4, KIB);
    return SIZE / KIB * GRAIN;
}

static void assert_host_bytes(tier where, uint64_t size)
{
    assert_int_equal(stats_now().pinned_bytes, where == TIER_PINNED ? size : 0);
    assert_int_equal(stats_now().system_bytes, where == TIER_SYSTEM ? size : 0);
    mqy_pointer_kind kind = where == TIER_PINNED ? MQY_POINTER_PINNED : MQY_POINTER_PAGEABLE;
    ASSERT_SOON(pool_of_tier(the.context, NULL, kind).live_bytes <= size);
}

/* Reads the range through a mapping, and changes its first and last bytes. */
static void assert_maps(const specimen *self, uint64_t offset, uint64_t size)
{
    uint8_t *mapped = map_now(the.queue, self->buffer, offset, size, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
    assert_same_bytes(mapped, self->bytes + offset, size);
    mapped[0] = ++self->bytes[offset];
    mapped[size - 1] = ++self->bytes[offset + size - 1];
    OK(mqy_buffer_unmap(the.queue, self->buffer, mapped));
    OK(mqy_queue_finish(the.queue));
}

static void assert_spills_in_proportion(shape_writer *write_shape)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen sparse = unwritten();
        uint64_t extent = write_shape(&sparse);
        evict_all(the.queue);
        assert_host_bytes(where, extent);
        assert_intact(the.queue, &sparse);
        evict_all(the.queue);
        assert_maps(&sparse, MIB + 200, 100);
        assert_maps(&sparse, MIB - RUN, 3 * RUN);
        evict_all(the.queue);
        assert_intact(the.queue, &sparse);
    }
}

TEST(one_run_spills_alone)
{
    assert_spills_in_proportion(write_one_run);
}

TEST(scattered_runs_spill_without_their_gaps)
{
    assert_spills_in_proportion(write_scattered_runs);
}

TEST(columns_spill_without_their_gaps)
{
    assert_spills_in_proportion(write_columns);
    assert_spills_in_proportion(write_a_tall_column);
}

static void change_and_evict(const specimen *self, uint64_t offset, uint64_t size)
{
    change(the.queue, self, offset, size);
    evict_all(the.queue);
}

TEST(a_later_write_back_adds_memory_only_for_bytes_that_have_none)
{
    for (tier where = 0; where < TIER_DISK; where++) {
        spill_to(where);
        specimen sparse = unwritten();
        change_and_evict(&sparse, MIB, RUN);
        change_and_evict(&sparse, MIB + 1000, 1000);
        assert_host_bytes(where, RUN);
        change_and_evict(&sparse, MIB + RUN / 2, RUN);
        assert_host_bytes(where, RUN + RUN / 2);
        assert_maps(&sparse, MIB + RUN - 100, 200); /* across the two extents */
        evict_all(the.queue);
        assert_intact(the.queue, &sparse);
    }
}

TEST(the_extents_of_one_buffer_go_down_the_tiers_one_by_one)
{
    use_limits(1, RUN + RUN / 2, RUN + RUN / 2);
    specimen sparse = unwritten();
    uint32_t found = 0;
    for (uint64_t i = 0; i < TIERS; i++)
        change_and_evict(&sparse, i * 8 * RUN, RUN);
    for (uint64_t i = 0; i < TIERS; i++) {
        for (tier where = 0; where < TIERS; where++)
            found |= (uint32_t)(locate(sparse.buffer, i * 8 * RUN).flags == flags_in(where)) << where;
    }
    assert_int_equal(found, (1U << TIERS) - 1);
    assert_int_equal(stats_now().pinned_bytes, RUN);
    assert_int_equal(stats_now().system_bytes, RUN);
    assert_maps(&sparse, 0, SIZE);
    assert_intact(the.queue, &sparse);
}

/* System memory holds one of them, so the next must not drive that copy out before its original has left. */
TEST(extents_of_one_buffer_that_leave_together_do_not_undo_each_others_write_backs)
{
    const uint64_t piece = 4 * GRAIN;
    use_limits(1, 3 * piece, piece);
    specimen sparse = unwritten();
    for (uint64_t i = 0; i < 3; i++) {
        change(the.queue, &sparse, i * RUN, piece);
        evict_all(the.queue);
    }
    specimen newcomer = new_specimen(3 * piece);
    evict_all(the.queue);
    assert_only_in(newcomer.buffer, TIER_PINNED);
    assert_intact(the.queue, &sparse);
}

int run_host_extents(void)
{
    const struct CMUnitTest tests[] = {
        CASE(one_run_spills_alone),
        CASE(scattered_runs_spill_without_their_gaps),
        CASE(columns_spill_without_their_gaps),
        CASE(a_later_write_back_adds_memory_only_for_bytes_that_have_none),
        CASE(the_extents_of_one_buffer_go_down_the_tiers_one_by_one),
        CASE(extents_of_one_buffer_that_leave_together_do_not_undo_each_others_write_backs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
