/* The order of eviction: what moves in loops, scans and changes of working set, and what priorities do. */
#include "support.h"

enum {
    FIT = 32,
    IN_FLIGHT = 3, /* one is being prefetched, one runs, and one is leaving */
    MOST_LAYERS = 64,
    SAMPLE = 64 /* the bytes that a pass reads of each layer */
};

typedef struct model {
    size_t count;
    uint64_t layer_size;
    mqy_buffer *layers[MOST_LAYERS];
    uint8_t *weights, *samples;
    bool prefetches;
} model;

static model new_model(size_t count, bool prefetches)
{
    model made = {count, OBJECT, .weights = random_bytes(count * OBJECT), pinned_bytes(count * SAMPLE),
                  prefetches};
    for (size_t i = 0; i < count; i++)
        made.layers[i] = new_flagged_buffer(0, OBJECT, made.weights + i * OBJECT);
    return made;
}

static void use_by_view(mqy_buffer *buffer, uint64_t size)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, size, MQY_ACCESS_READ, &view));
    OK(mqy_view_end(view));
}

static uint64_t fetched_bytes(void)
{
    mqy_stats now = stats_now();
    return now.migrated_bytes - now.written_back_bytes;
}

/* It waits only at its end. Returns how many layers have come in. */
static uint64_t run_pass(const model *self)
{
    uint64_t before = fetched_bytes();
    memset(self->samples, 0, self->count * SAMPLE);
    for (size_t i = 0; i < self->count; i++) {
        if (self->prefetches)
            OK(mqy_buffer_prefetch(the.queue, self->layers[(i + 1) % self->count], 0, self->layer_size));
        use_by_view(self->layers[i], self->layer_size);
        OK(mqy_buffer_read(the.queue, self->layers[i], i, SAMPLE, self->samples + i * SAMPLE));
    }
    OK(mqy_queue_finish(the.queue));
    for (size_t i = 0; i < self->count; i++)
        assert_same_bytes(self->samples + i * SAMPLE, self->weights + i * self->layer_size + i, SAMPLE);
    return divide_up(fetched_bytes() - before, self->layer_size);
}

static void assert_settles_in_two_passes(const model *self, uint64_t most_moves)
{
    run_pass(self);
    run_pass(self);
    for (int pass = 0; pass < 3; pass++)
        assert_in_range(run_pass(self), 0, most_moves);
}

/* ---- The order ---- */

TEST(a_loop_moves_only_what_does_not_fit_and_what_is_in_flight)
{
    static const size_t counts[] = {35, 40, 64};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        use_limits(FIT * OBJECT, 0, 0);
        model loop = new_model(counts[i / 2], i % 2);
        assert_settles_in_two_passes(&loop, loop.count - FIT + IN_FLIGHT);
        assert_int_equal(stats_now().peak_device_bytes, FIT * OBJECT);
    }
}

TEST(a_new_working_set_takes_the_place_of_the_old_one)
{
    use_limits(FIT * OBJECT, 0, 0);
    model first = new_model(30, true);
    model second = new_model(40, true);
    model third = new_model(28, false);
    assert_settles_in_two_passes(&first, 0);
    assert_settles_in_two_passes(&second, 40 - FIT + IN_FLIGHT);
    assert_settles_in_two_passes(&third, 0);
}

TEST(a_scan_leaves_the_working_set_alone)
{
    use_limits(FIT * OBJECT, 0, 0);
    model working = new_model(28, false);
    model scanned = new_model(MOST_LAYERS, true);
    assert_settles_in_two_passes(&working, 0);
    assert_in_range(run_pass(&scanned), MOST_LAYERS, MOST_LAYERS + 1);
    assert_int_equal(run_pass(&working), 0);
}

TEST(a_loop_keeps_the_layers_that_it_writes)
{
    use_limits(8 * OBJECT, 0, 0);
    model loop = new_model(12, false);
    uint64_t written_back = 0;
    for (uint8_t pass = 0; pass < 8; pass++) {
        written_back = pass == 5 ? stats_now().written_back_bytes : written_back;
        for (size_t i = 0; i < loop.count; i++) {
            use_by_view(loop.layers[i], OBJECT);
            if (i >= 8) {
                loop.weights[i * OBJECT + i + pass] = pass;
                OK(mqy_buffer_fill(the.queue, loop.layers[i], i + pass, 1, &pass, 1));
            }
        }
    }
    assert_int_equal(stats_now().written_back_bytes, written_back);
    run_pass(&loop);
}

TEST(what_is_read_soon_after_it_was_written_comes_to_stay_until_then)
{
    use_limits(FIT * OBJECT, 0, 0);
    specimen all[4 * FIT];
    uint64_t fetched = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        fetched = i == 3 * FIT ? fetched_bytes() : fetched;
        all[i] = new_specimen(OBJECT);
        if (i >= 10)
            assert_intact(the.queue, &all[i - 10]);
    }
    assert_int_equal(fetched_bytes(), fetched);
}

/* Each layer is written back from the device, and is not needed again until the next pass. */
TEST(a_host_tier_keeps_a_steady_part_of_a_loop_too)
{
    use_limits(OBJECT, 16 * OBJECT, 0);
    model loop = new_model(21, false);
    for (int pass = 0; pass < 5; pass++) {
        uint64_t before = stats_now().written_back_bytes;
        for (size_t i = 0; i < loop.count; i++) {
            mqy_view *view;
            OK(mqy_buffer_acquire(the.queue, loop.layers[i], 0, OBJECT, MQY_ACCESS_READ | MQY_ACCESS_WRITE,
                                  &view));
            OK(mqy_view_end(view));
        }
        uint64_t written_back = (stats_now().written_back_bytes - before) / OBJECT;
        assert_in_range(written_back, 0, pass < 2 ? 2 * loop.count : loop.count + 4 + IN_FLIGHT);
    }
    run_pass(&loop);
}

/* Nothing that has left pinned memory comes back to it, so only the fetches from below show the mistake. */
TEST(a_host_tier_lets_go_of_what_is_never_read)
{
    use_limits(OBJECT, 16 * OBJECT, 0);
    specimen all[80];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = new_specimen(OBJECT);
        if (i >= 60)
            assert_only_in(all[i - 8].buffer, TIER_PINNED);
        if (i >= 24)
            assert_intact(the.queue, &all[i - 8]);
    }
}

/* ---- Priorities ---- */

TEST(lower_priorities_leave_first_however_they_are_used)
{
    static const int32_t priorities[] = {3, INT32_MIN, 1, -7, 2};
    static const size_t order[] = {1, 3, 2, 4, 0};
    use_limits(COUNT_OF(order) * OBJECT, 0, 0);
    specimen all[COUNT_OF(order)];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = new_specimen(OBJECT);
        OK(mqy_buffer_set_priority(all[i].buffer, priorities[i]));
    }
    for (size_t gone = 0; gone < COUNT_OF(order); gone++) {
        OK(mqy_buffer_prefetch(the.queue, all[order[gone]].buffer, 0, OBJECT));
        mqy_buffer *newcomer = new_buffer(OBJECT);
        OK(mqy_buffer_set_priority(newcomer, INT32_MAX));
        touch(the.queue, newcomer);
        for (size_t i = 0; i < COUNT_OF(order); i++)
            assert_int_equal(is_on_device(all[order[i]].buffer), i > gone);
    }
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i]);
}

TEST(a_priority_holds_in_every_tier_and_a_change_counts_at_once)
{
    for (size_t lowest = 0; lowest < 3; lowest++) {
        use_limits(OBJECT, 3 * OBJECT, 0);
        specimen all[4];
        for (size_t i = 0; i < COUNT_OF(all); i++)
            all[i] = new_specimen(OBJECT);
        OK(mqy_buffer_set_priority(all[(lowest + 1) % 3].buffer, -2));
        OK(mqy_buffer_set_priority(all[lowest].buffer, -1));
        OK(mqy_buffer_set_priority(all[(lowest + 1) % 3].buffer, 0));
        new_specimen(OBJECT);
        for (size_t i = 0; i < COUNT_OF(all); i++)
            assert_only_in(all[i].buffer, i == lowest ? TIER_SYSTEM : TIER_PINNED);
    }
}

TEST(a_loop_has_what_a_higher_priority_leaves)
{
    use_limits((FIT + 8) * OBJECT, 0, 0);
    model kept = new_model(8, false);
    model loop = new_model(40, true);
    for (size_t i = 0; i < kept.count; i++)
        OK(mqy_buffer_set_priority(kept.layers[i], 1));
    run_pass(&kept);
    assert_settles_in_two_passes(&loop, 40 - FIT + IN_FLIGHT);
    assert_int_equal(run_pass(&kept), 0);
}

static void work_for_a_while(void *user_data, mqy_result result)
{
    (void)result;
    (void)user_data;
    usleep(20000);
}

TEST(a_call_waits_for_a_busy_buffer_of_a_lower_priority)
{
    use_limits(2 * OBJECT, 0, 0);
    specimen idle = new_specimen(OBJECT);
    specimen busy = new_specimen(OBJECT);
    OK(mqy_buffer_set_priority(busy.buffer, -1));
    OK(mqy_queue_callback(the.second_queue, work_for_a_while, NULL));
    uint8_t *read = pinned_bytes(OBJECT);
    OK(mqy_buffer_read(the.second_queue, busy.buffer, 0, OBJECT, read));
    new_specimen(OBJECT);
    assert_true(is_on_device(idle.buffer));
    assert_only_in(busy.buffer, TIER_PINNED);
    assert_same_bytes(read, busy.bytes, OBJECT);
}

TEST(a_buffer_with_an_open_view_stays_and_then_has_its_new_priority)
{
    use_limits(2 * OBJECT, 0, 0);
    specimen viewed = new_specimen(OBJECT);
    specimen other = new_specimen(OBJECT);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, viewed.buffer, 0, OBJECT, MQY_ACCESS_READ, &view));
    OK(mqy_buffer_set_priority(viewed.buffer, -1));
    specimen third = new_specimen(OBJECT);
    assert_false(is_on_device(other.buffer));
    OK(mqy_buffer_set_priority(viewed.buffer, 1));
    OK(mqy_view_end(view));
    new_specimen(OBJECT);
    assert_true(is_on_device(viewed.buffer));
    assert_false(is_on_device(third.buffer));
}

TEST(only_a_root_has_a_priority)
{
    FAILS(mqy_buffer_set_priority(NULL, 1), MQY_ERROR_INVALID_ARGUMENT, "is NULL");
    FAILS(mqy_buffer_set_priority(new_sub_buffer(new_buffer(OBJECT), 0, 1), 1), MQY_ERROR_INVALID_ARGUMENT,
          "a sub-buffer has the priority of");
    OK(mqy_buffer_set_priority(new_buffer(0), 1));
}

int run_replacement(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_loop_moves_only_what_does_not_fit_and_what_is_in_flight),
        CASE(a_new_working_set_takes_the_place_of_the_old_one),
        CASE(a_scan_leaves_the_working_set_alone),
        CASE(a_loop_keeps_the_layers_that_it_writes),
        CASE(what_is_read_soon_after_it_was_written_comes_to_stay_until_then),
        CASE(a_host_tier_keeps_a_steady_part_of_a_loop_too),
        CASE(a_host_tier_lets_go_of_what_is_never_read),
        CASE(lower_priorities_leave_first_however_they_are_used),
        CASE(a_priority_holds_in_every_tier_and_a_change_counts_at_once),
        CASE(a_loop_has_what_a_higher_priority_leaves),
        CASE(a_call_waits_for_a_busy_buffer_of_a_lower_priority),
        CASE(a_buffer_with_an_open_view_stays_and_then_has_its_new_priority),
        CASE(only_a_root_has_a_priority),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
