/* Immutable and scratch objects, and raising a policy. */
#include "support.h"

#define REFUSED(call) FAILS(call, MQY_ERROR_READ_ONLY, "")

static mqy_result never_launched(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)status;
    (void)stream;
    (void)views;
    *(bool *)user = true;
    return MQY_OK;
}

static void assert_views_cannot_write(mqy_view_desc desc)
{
    const mqy_access accesses[] = {MQY_ACCESS_WRITE, MQY_ACCESS_READ | MQY_ACCESS_WRITE, OVERWRITE};
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        mqy_view *view;
        bool launched = false;
        desc.access = accesses[i];
        REFUSED(mqy_queue_acquire(the.queue, &desc, 1, 0, &view));
        REFUSED(mqy_queue_launch(the.queue, &desc, 1, never_launched, &launched));
        OK(mqy_queue_finish(the.queue));
        assert_false(launched);
    }
}

static void assert_buffer_cannot_be_written(mqy_buffer *buffer)
{
    mqy_buffer *other = new_buffer(8);
    mqy_rect rect = {sizeof rect, 2, 2, 1, .to = {.row_pitch = 4}};
    mqy_segment segment = plain_segment(buffer, 0, 0, 4);
    mqy_view *view;
    void *address;
    REFUSED(mqy_buffer_write(the.queue, buffer, 0, 1, "x"));
    REFUSED(mqy_buffer_write(the.partner_queue, buffer, 0, 1, "x"));
    REFUSED(mqy_buffer_copy(the.queue, buffer, 0, other, 0, 8));
    REFUSED(mqy_buffer_fill(the.queue, buffer, 0, 8, "x", 1));
    REFUSED(mqy_buffer_write_rect(the.queue, buffer, "rect", &rect));
    REFUSED(mqy_buffer_copy_rect(the.queue, buffer, other, &rect));
    REFUSED(mqy_buffer_discard(the.queue, buffer, 0, 8));
    REFUSED(mqy_file_read(the.queue, new_file("file", 4), &segment, 1));
    REFUSED(mqy_buffer_map(the.queue, buffer, 0, 8, MQY_ACCESS_WRITE, &address));
    REFUSED(mqy_buffer_map(the.queue, buffer, 0, 8, OVERWRITE, &address));
    REFUSED(mqy_buffer_acquire(the.queue, buffer, 0, 8, MQY_ACCESS_WRITE, &view));
    assert_views_cannot_write(view_of(buffer, 0, 8, 0));
    if (device_info(the.device).flags & MQY_DEVICE_IMAGES)
        REFUSED(mqy_image_copy_to_buffer(the.queue, new_sample(object_image()).image,
                                         &(mqy_image_region){0, 0, 0, 1, 1, 1}, buffer, 0, 0, 0));
}

TEST(an_immutable_or_persistent_buffer_refuses_every_kind_of_write)
{
    use_limits(0, 0, 0);
    for (mqy_policy policy = MQY_POLICY_IMMUTABLE; policy <= MQY_POLICY_PERSISTENT; policy++) {
        const uint8_t *data = random_bytes(OBJECT);
        const char *name = policy == MQY_POLICY_PERSISTENT ? "kept" : NULL;
        mqy_buffer *buffer = new_described(
            (mqy_buffer_desc){.size = OBJECT, .initial_data = data, .name = name, .policy = policy});
        assert_contents(the.queue, buffer, 0, OBJECT, data);
        assert_buffer_cannot_be_written(buffer);
        assert_buffer_cannot_be_written(new_sub_buffer(buffer, 100, 8));
        uint8_t *address = map_now(the.queue, buffer, 0, OBJECT, MQY_ACCESS_READ);
        assert_same_bytes(address, data, OBJECT);
        OK(mqy_buffer_unmap(the.queue, buffer, address));
    }
}

TEST(an_immutable_image_refuses_every_kind_of_write)
{
    sample picture = written_sample(the.queue, object_image());
    mqy_image *image = picture.image;
    OK(mqy_image_set_policy(image, MQY_POLICY_IMMUTABLE));
    mqy_view *view;
    void *address;
    uint64_t pitches[2];
    REFUSED(mqy_image_write(the.queue, image, NULL, zero_bytes(OBJECT), 0, 0));
    REFUSED(mqy_image_copy(the.queue, image, NULL, new_sample(picture.desc).image, NULL));
    REFUSED(mqy_image_copy_from_buffer(the.queue, image, NULL, new_buffer(OBJECT), 0, 0, 0));
    REFUSED(mqy_image_load(the.queue, image, NULL, new_file(zero_bytes(OBJECT), OBJECT), 0, 0, 0));
    REFUSED(mqy_image_fill(the.queue, image, NULL, &(mqy_color){{0}}));
    REFUSED(mqy_image_map(the.queue, image, NULL, MQY_ACCESS_WRITE, &address, &pitches[0], &pitches[1]));
    REFUSED(mqy_image_acquire(the.queue, image, MQY_ACCESS_WRITE, &view));
    assert_views_cannot_write((mqy_view_desc){sizeof(mqy_view_desc), .image = image});
    assert_sample(the.queue, &picture);
}

TEST(freezing_keeps_queued_writes_and_stops_later_ones)
{
    mqy_buffer *buffer = new_buffer_with("01234567", 8);
    mqy_buffer *earlier_window = new_sub_buffer(buffer, 0, 8);
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "a"));
    mqy_event *go = hold(the.second_queue);
    OK(mqy_buffer_write(the.second_queue, buffer, 4, 2, "bc"));
    OK(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE));
    assert_buffer_cannot_be_written(earlier_window);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, 8, "a123bc67");
}

TEST(freezing_is_busy_only_while_something_open_writes)
{
    mqy_buffer *buffer = new_buffer_with("01234567", 8);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE, &view));
    FAILS(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE), MQY_ERROR_BUSY, "");
    OK(mqy_view_end(view));
    uint8_t *address = map_now(the.queue, buffer, 4, 4, OVERWRITE);
    FAILS(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE), MQY_ERROR_BUSY, "");
    memset(address, 'm', 4);
    OK(mqy_buffer_unmap(the.queue, buffer, address));
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 8, MQY_ACCESS_READ, &view));
    OK(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE));
    OK(mqy_view_end(view));
    assert_contents(the.queue, buffer, 0, 8, "0123mmmm");
}

TEST(a_policy_only_rises_and_only_on_a_root)
{
    use_limits(0, 0, 0);
    mqy_buffer *buffer = new_described((mqy_buffer_desc){.size = 8, .name = "rising"});
    mqy_buffer *scratch = new_described((mqy_buffer_desc){.size = 8, .policy = MQY_POLICY_SCRATCH});
    const mqy_result invalid = MQY_ERROR_INVALID_ARGUMENT;
    FAILS(mqy_buffer_set_policy(new_sub_buffer(buffer, 0, 8), MQY_POLICY_IMMUTABLE), invalid, "");
    FAILS(mqy_buffer_set_policy(buffer, MQY_POLICY_SCRATCH), invalid, "");
    FAILS(mqy_buffer_set_policy(buffer, (mqy_policy)99), invalid, "");
    FAILS(mqy_buffer_set_policy(scratch, MQY_POLICY_IMMUTABLE), invalid, "");
    FAILS(mqy_buffer_set_policy(NULL, MQY_POLICY_IMMUTABLE), invalid, "NULL");
    FAILS(try_buffer((mqy_buffer_desc){.size = 8, .policy = (mqy_policy)99}), invalid, "");
    OK(mqy_buffer_write(the.queue, buffer, 0, 8, "still ok"));
    for (mqy_policy policy = MQY_POLICY_IMMUTABLE; policy <= MQY_POLICY_PERSISTENT; policy++) {
        OK(mqy_buffer_set_policy(buffer, policy));
        FAILS(mqy_buffer_set_policy(buffer, (mqy_policy)(policy - 1)), invalid, "");
        REFUSED(mqy_buffer_write(the.queue, buffer, 0, 1, "x"));
    }
    use_limits(0, 0, 0);
    assert_found("rising", "still ok", 8);
}

TEST(persistence_needs_a_name_and_a_folder)
{
    mqy_buffer_desc desc = {.size = 8, .name = "homeless", .policy = MQY_POLICY_PERSISTENT};
    FAILS(try_buffer(desc), MQY_ERROR_INVALID_ARGUMENT, "folder");
    FAILS(try_find("homeless"), MQY_ERROR_NOT_FOUND, "homeless");
    use_limits(0, 0, 0);
    desc.name = "";
    FAILS(try_buffer(desc), MQY_ERROR_INVALID_ARGUMENT, "name");
    mqy_buffer *nameless = new_buffer(8);
    FAILS(mqy_buffer_set_policy(nameless, MQY_POLICY_PERSISTENT), MQY_ERROR_INVALID_ARGUMENT, "name");
    OK(mqy_buffer_write(the.queue, nameless, 0, 1, "x"));
}

TEST(an_immutable_or_persistent_object_reaches_the_disk_once)
{
    for (mqy_policy policy = MQY_POLICY_IMMUTABLE; policy <= MQY_POLICY_PERSISTENT; policy++) {
        spill_to(TIER_DISK);
        specimen frozen = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "frozen"});
        OK(mqy_buffer_set_policy(frozen.buffer, policy));
        OK(mqy_context_sync(the.context));
        for (int round = 0; round < 3; round++) {
            evict_all(the.queue);
            assert_only_in(frozen.buffer, TIER_DISK);
            assert_intact(the.queue, &frozen);
        }
        assert_int_equal(stats_now().spilled_bytes, OBJECT);
    }
}

static bool is_discarded(mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, offset, size, MQY_ACCESS_READ, &view));
    bool discarded = mqy_view_discarded(view) != 0;
    OK(mqy_view_end(view));
    return discarded;
}

TEST(scratch_reads_as_zeros_after_an_eviction_and_its_views_tell)
{
    spill_to(TIER_PINNED);
    mqy_buffer *buffer = new_described((mqy_buffer_desc){.size = OBJECT, .policy = MQY_POLICY_SCRATCH});
    specimen scratch = {buffer, zero_bytes(OBJECT), OBJECT};
    assert_int_equal(stats_now().device_bytes, 0);
    assert_false(is_discarded(buffer, 0, OBJECT));
    change(the.queue, &scratch, 0, OBJECT);
    assert_intact(the.queue, &scratch);

    evict_all(the.queue);
    assert_int_equal(stats_now().written_back_bytes + stats_now().pinned_bytes, 0);
    assert_stretch(buffer, 0, OBJECT, 0, MQY_RANGE_UNWRITTEN);
    memset(scratch.bytes, 0, OBJECT);
    assert_intact(the.queue, &scratch);
    assert_true(is_discarded(buffer, 0, OBJECT));
    change(the.queue, &scratch, 0, 100);
    assert_false(is_discarded(buffer, 0, 100));
    assert_true(is_discarded(new_sub_buffer(buffer, 50, 51), 0, 51));
    change(the.queue, &scratch, 100, OBJECT - 100);
    assert_false(is_discarded(buffer, 0, OBJECT));
}

TEST(a_view_of_anything_else_is_never_discarded)
{
    spill_to(TIER_PINNED);
    mqy_buffer *sparse = new_buffer(OBJECT);
    touch(the.queue, sparse);
    evict_all(the.queue);
    assert_false(is_discarded(sparse, 0, OBJECT));
    assert_int_equal(mqy_view_discarded(NULL), 0);
}

TEST(scratch_survives_only_if_all_of_it_is_on_another_device)
{
    for (uint64_t missing = 0; missing <= 1; missing++) {
        spill_to(TIER_PINNED);
        specimen scratch = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .policy = MQY_POLICY_SCRATCH});
        assert_contents(the.partner_queue, scratch.buffer, 0, OBJECT - missing, scratch.bytes);
        evict_all(the.queue);
        if (missing)
            memset(scratch.bytes, 0, OBJECT);
        assert_intact(the.partner_queue, &scratch);
        assert_int_equal(is_discarded(scratch.buffer, 0, 1), missing);
    }
}

TEST(scratch_is_discarded_only_behind_the_work_that_reads_it)
{
    spill_to(TIER_PINNED);
    specimen scratch = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .policy = MQY_POLICY_SCRATCH});
    uint8_t *got = zero_bytes(OBJECT);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_read(the.queue, scratch.buffer, 0, OBJECT, got));
    new_buffer_on(the.second_queue, random_bytes(OBJECT), OBJECT);
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, scratch.bytes, OBJECT);
}

TEST(a_scratch_image_is_discarded_too)
{
    spill_to(TIER_PINNED);
    mqy_image_desc desc = object_image();
    desc.policy = MQY_POLICY_SCRATCH;
    sample picture = written_sample(the.queue, desc);
    evict_all(the.queue);
    mqy_view *view;
    OK(mqy_image_acquire(the.queue, picture.image, MQY_ACCESS_READ, &view));
    assert_true(mqy_view_discarded(view));
    OK(mqy_view_end(view));
    assert_pixels(the.queue, picture.image, zero_bytes(OBJECT));
    assert_int_equal(stats_now().written_back_bytes, 0);
}

int run_policies(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_immutable_or_persistent_buffer_refuses_every_kind_of_write),
        CASE(an_immutable_image_refuses_every_kind_of_write),
        CASE(freezing_keeps_queued_writes_and_stops_later_ones),
        CASE(freezing_is_busy_only_while_something_open_writes),
        CASE(a_policy_only_rises_and_only_on_a_root),
        CASE(persistence_needs_a_name_and_a_folder),
        CASE(an_immutable_or_persistent_object_reaches_the_disk_once),
        CASE(scratch_reads_as_zeros_after_an_eviction_and_its_views_tell),
        CASE(a_view_of_anything_else_is_never_discarded),
        CASE(scratch_survives_only_if_all_of_it_is_on_another_device),
        CASE(scratch_is_discarded_only_behind_the_work_that_reads_it),
        CASE(a_scratch_image_is_discarded_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
