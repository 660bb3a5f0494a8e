/* What an eviction writes, and what comes back. */
#include "support.h"

#include "suite/pools/support.h"

static void assert_written_down(tier where, uint64_t bytes)
{
    assert_int_equal(stats_now().written_back_bytes, bytes);
    assert_int_equal(stats_now().spilled_bytes, where == TIER_DISK ? bytes : 0);
}

TEST(only_ranges_that_are_valid_nowhere_else_are_written)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen sparse = {new_buffer(THREE_BLOCKS), zero_bytes(THREE_BLOCKS), THREE_BLOCKS};
        assert_intact(the.queue, &sparse);
        evict_all(the.queue);
        assert_written_down(where, 0);
        assert_int_equal(stats_now().evicted_bytes, THREE_BLOCKS);
        assert_int_equal(stats_now().pinned_bytes + stats_now().system_bytes, 0);

        change(the.queue, &sparse, 3, 100);
        change(the.queue, &sparse, CHECKED_BLOCK - 5, 11);
        evict_all(the.queue);
        assert_written_down(where, 111);
        assert_stretch(sparse.buffer, 0, 3, 0, MQY_RANGE_UNWRITTEN);
        assert_stretch(sparse.buffer, 3, 100, 0, flags_in(where));

        assert_intact(the.queue, &sparse);
        evict_all(the.queue);
        assert_written_down(where, 111);

        assert_intact(the.queue, &sparse);
        change(the.queue, &sparse, 50, 7);
        evict_all(the.queue);
        assert_written_down(where, 118);
        assert_intact(the.partner_queue, &sparse);
    }
}

TEST(what_another_device_holds_costs_nothing_until_that_evicts_it)
{
    spill_to(TIER_PINNED);
    specimen shared = new_specimen(OBJECT);
    assert_contents(the.partner_queue, shared.buffer, 0, 1000, shared.bytes);
    evict_all(the.queue);
    assert_written_down(TIER_PINNED, OBJECT - 1000);
    assert_stretch(shared.buffer, 0, 1000, ON_PARTNER, 0);
    assert_ptr_equal(locate(shared.buffer, 0).last_writer, the.partner);
    evict_all(the.partner_queue);
    assert_written_down(TIER_PINNED, OBJECT);
    assert_only_in(shared.buffer, TIER_PINNED);
    assert_null(locate(shared.buffer, 0).last_writer);
    assert_intact(the.queue, &shared);
}

TEST(unaligned_changes_to_a_spilled_object_keep_their_neighbours)
{
    static const uint64_t changes[][2] = {{0, 1},
                                          {CHECKED_BLOCK - 1, 2},
                                          {CHECKED_BLOCK, CHECKED_BLOCK},
                                          {4097, CHECKED_BLOCK + 4095},
                                          {THREE_BLOCKS - 1, 1},
                                          {1, THREE_BLOCKS - 2}};
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen changed = new_specimen(THREE_BLOCKS);
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            evict_all(the.queue);
            change(the.queue, &changed, changes[i][0], changes[i][1]);
            evict_all(the.queue);
            assert_only_in(changed.buffer, where);
            assert_contents(the.queue, changed.buffer, CHECKED_BLOCK - 3, 7,
                            changed.bytes + CHECKED_BLOCK - 3);
            assert_intact(the.queue, &changed);
        }
    }
}

TEST(a_discarded_range_does_not_come_back_from_below)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen spilled = new_specimen(OBJECT);
        evict_all(the.queue);
        OK(mqy_buffer_discard(the.queue, spilled.buffer, 10, 1000));
        memset(spilled.bytes + 10, 0, 1000);
        assert_intact(the.queue, &spilled);
        evict_all(the.queue);
        assert_intact(the.queue, &spilled);
        assert_written_down(where, OBJECT);
    }
}

TEST(what_a_kernel_changes_after_a_spill_survives_the_next)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen changed = new_specimen(OBJECT);
        evict_all(the.queue);
        mqy_view *view;
        OK(mqy_buffer_acquire(the.queue, changed.buffer, 0, OBJECT, MQY_ACCESS_WRITE, &view));
        store_in_view(view, memcpy(changed.bytes, random_bytes(100), 100), 100);
        OK(mqy_view_end(view));
        evict_all(the.queue);
        assert_only_in(changed.buffer, where);
        assert_intact(the.queue, &changed);
    }
}

TEST(a_spilled_object_can_be_mapped_and_changed)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen changed = new_specimen(OBJECT);
        evict_all(the.queue);
        uint8_t *address = map_now(the.queue, changed.buffer, 9, 500, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
        assert_same_bytes(address, changed.bytes + 9, 500);
        memset(address, 7, 100);
        memset(changed.bytes + 9, 7, 100);
        OK(mqy_buffer_unmap(the.queue, changed.buffer, address));
        evict_all(the.queue);
        assert_intact(the.partner_queue, &changed);
    }
}

TEST(a_lost_range_stays_lost_through_every_tier)
{
    use_limits(OBJECT, OBJECT, OBJECT);
    specimen damaged = new_specimen(OBJECT);
    fail_late(the.queue, damaged.buffer, 100, 50);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
    for (tier where = 0; where < TIERS; where++) {
        new_specimen(OBJECT);
        assert_stretch(damaged.buffer, 0, 100, 0, flags_in(where));
        assert_stretch(damaged.buffer, 100, 50, 0, MQY_RANGE_LOST);
    }
    assert_lost(the.queue, damaged.buffer, 149, 2, MQY_ERROR_END_OF_FILE);
    assert_contents(the.queue, damaged.buffer, 150, OBJECT - 150, damaged.bytes + 150);
    change(the.queue, &damaged, 100, 50);
    assert_intact(the.queue, &damaged);
    OK(mqy_context_sync(the.context));
}

TEST(an_older_copy_below_never_stands_in_for_a_failed_write)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen damaged = new_specimen(OBJECT);
        evict_all(the.queue);
        change(the.queue, &damaged, 0, 100);
        fail_late(the.queue, damaged.buffer, 100, 50);
        evict_all(the.second_queue);
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
        assert_lost(the.queue, damaged.buffer, 100, 1, MQY_ERROR_END_OF_FILE);
        assert_contents(the.queue, damaged.buffer, 0, 100, damaged.bytes);
    }
}

TEST(a_spill_file_goes_with_its_object_and_the_work_folder_with_the_context)
{
    spill_to(TIER_DISK);
    mqy_buffer *buffer = create_buffer(the.context, OBJECT, NULL);
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, "data"));
    evict_all(the.queue);
    assert_int_equal(count_entries("memquay-*.work/*.spill"), 1);
    mqy_buffer_release(buffer);
    ASSERT_SOON(count_entries("*/*.spill") == 0);
    reopen_context((mqy_context_desc){0});
    ASSERT_SOON(count_entries("*") == 0);
}

TEST(an_image_and_a_buffer_evict_each_other_through_every_tier)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        sample picture = written_sample(the.queue, object_image());
        specimen plain = new_specimen(OBJECT);
        assert_written_down(where, OBJECT);
        mqy_image_region changed = inner_region(&picture);
        write_random(the.queue, &picture, changed);
        assert_only_in(plain.buffer, where);
        assert_intact(the.queue, &plain);
        assert_written_down(where, 2 * OBJECT + region_bytes(&picture, changed));
        assert_sample(the.queue, &picture);
        assert_int_equal(stats_now().peak_device_bytes, OBJECT);
    }
}

TEST(images_of_every_kind_come_back_from_disk)
{
    spill_to(TIER_DISK);
    for (kind_walk walk = {7, 5, 3, .usage = 0}; next_kind(&walk);) {
        sample picture = written_sample(the.queue, walk.desc);
        evict_all(the.queue);
        assert_int_equal(stats_now().device_bytes, 0);
        assert_sample(the.queue, &picture);
    }
}

/* The software drivers report a texture that outlives its image, or is used after it. */
TEST(an_image_stays_under_its_view_and_has_textures_again_after_it_has_left)
{
    spill_to(TIER_SYSTEM);
    sample picture = written_sample(the.queue, object_image());
    for (uint64_t round = 0; round < 3; round++) {
        mqy_view *view;
        uint64_t textures[2];
        uint64_t surface;
        OK(mqy_image_acquire(the.queue, picture.image, MQY_ACCESS_READ, &view));
        OK(mqy_view_texture(view, NULL, &textures[0]));
        OK(mqy_view_surface(view, &surface));
        evict_all(the.second_queue);
        assert_int_equal(stats_now().device_bytes, OBJECT);
        OK(mqy_view_texture(view, NULL, &textures[1]));
        assert_int_equal(textures[1], textures[0]);
        OK(mqy_view_end(view));
        evict_all(the.queue);
        assert_int_equal(stats_now().device_bytes, 0);
    }
    assert_sample(the.queue, &picture);
}

TEST(a_full_allocator_evicts_and_refuses_at_once_two_that_cannot_both_fit)
{
    const uint64_t size = 2 * MIB;
    framework *source = framework_open(size);
    const uint8_t *data = random_bytes(size + 1);
    mqy_view_desc descs[2];
    mqy_view *views[2];
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        descs[i] = view_of(create_buffer(source->context, size, NULL), 0, size, MQY_ACCESS_READ);
        OK(mqy_buffer_write(source->queue, descs[i].buffer, 0, size, data + i));
    }
    FAILS(mqy_queue_acquire(source->queue, descs, 2, MQY_WAIT_FOREVER, views), MQY_ERROR_OUT_OF_MEMORY,
          "past the budget");
    /* Either fits, so the refusal held nothing. */
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        assert_contents(source->queue, descs[i].buffer, 0, size, data + i);
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        mqy_buffer_release(descs[i].buffer);
    framework_close(source);
}

int run_eviction_contents(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_ranges_that_are_valid_nowhere_else_are_written),
        CASE(what_another_device_holds_costs_nothing_until_that_evicts_it),
        CASE(unaligned_changes_to_a_spilled_object_keep_their_neighbours),
        CASE(a_discarded_range_does_not_come_back_from_below),
        CASE(what_a_kernel_changes_after_a_spill_survives_the_next),
        CASE(a_spilled_object_can_be_mapped_and_changed),
        CASE(a_lost_range_stays_lost_through_every_tier),
        CASE(an_older_copy_below_never_stands_in_for_a_failed_write),
        CASE(a_spill_file_goes_with_its_object_and_the_work_folder_with_the_context),
        CASE(an_image_and_a_buffer_evict_each_other_through_every_tier),
        IMAGE_CASE(images_of_every_kind_come_back_from_disk),
        CASE(an_image_stays_under_its_view_and_has_textures_again_after_it_has_left),
        CASE(a_full_allocator_evicts_and_refuses_at_once_two_that_cannot_both_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
