/* An object whose spill file is damaged must still be able to leave memory. */
#include "spill_damage.h"

#include "suite/spilling/support.h"

#include <stdatomic.h>

#define DAMAGED_BYTE 500

static const char *spill(const specimen *object)
{
    evict_all(the.queue);
    assert_only_in(object->buffer, TIER_DISK);
    return first_entry("*/*.spill");
}

static void damage(const char *path)
{
    file_bytes file = read_whole(path);
    file.bytes[CONTENTS_OFFSET + DAMAGED_BYTE] ^= 1;
    write_whole(path, file.bytes, file.size);
}

/* The first try finds the damage, and a sync reports it. */
static void change_and_evict(const specimen *object, const char *path)
{
    change(the.queue, object, 0, 10);
    touch(the.queue, new_flagged_buffer(0, 2, "in"));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_FORMAT, path);
    evict_all(the.queue);
    OK(mqy_context_sync(the.context));
    assert_only_in(object->buffer, TIER_DISK);
}

TEST(bytes_that_are_still_in_memory_replace_their_damaged_copy)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen(THREE_BLOCKS);
    const char *path = spill(&object);
    assert_intact(the.queue, &object);
    damage(path);
    change_and_evict(&object, path);
    assert_intact(the.queue, &object);
}

TEST(the_rest_of_a_damaged_block_stays_an_error_until_it_is_written_again)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen(THREE_BLOCKS);
    const char *path = spill(&object);
    damage(path);
    change_and_evict(&object, path);
    assert_contents(the.queue, object.buffer, 0, 10, object.bytes);
    assert_contents(the.queue, object.buffer, CHECKED_BLOCK, CHECKED_BLOCK, object.bytes + CHECKED_BLOCK);
    for (uint64_t size = 1; size <= CHECKED_BLOCK; size += CHECKED_BLOCK - 1) {
        OK(mqy_buffer_read(the.queue, object.buffer, 10, size, zero_bytes(size)));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_FORMAT, path);
    }
    change(the.queue, &object, 10, CHECKED_BLOCK - 10);
    evict_all(the.queue);
    assert_intact(the.queue, &object);
}

TEST(a_block_that_was_started_afresh_is_not_persisted_as_good)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "victim"});
    const char *path = spill(&object);
    damage(path);
    change_and_evict(&object, path);
    OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_FORMAT, path);
    assert_int_equal(count_entries("*.object"), 0);
}

/* Whichever of a sync's tries finds the damage, the one after it has all that it needs. */
static void assert_saved_at_last(const specimen *object)
{
    (void)mqy_context_sync(the.context);
    OK(mqy_context_sync(the.context));
    evict_all(the.queue);
    assert_only_in(object->buffer, TIER_DISK);
    assert_intact(the.queue, object);
}

TEST(a_save_that_meets_damage_is_made_good_from_memory)
{
    for (uint64_t changed = 0; changed <= 16; changed += 16) {
        spill_to(TIER_DISK);
        specimen object = new_specimen_of((mqy_buffer_desc){.size = THREE_BLOCKS, .name = "victim"});
        const char *path = spill(&object);
        assert_intact(the.queue, &object);
        damage(path);
        change(the.queue, &object, 0, changed);
        OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
        assert_saved_at_last(&object);
    }
}

TEST(a_release_saves_from_memory_however_many_blocks_are_damaged)
{
    spill_to(TIER_DISK);
    mqy_buffer_desc desc = {sizeof desc, .size = THREE_BLOCKS, .name = "victim"};
    specimen object = {NULL, zero_bytes(THREE_BLOCKS), THREE_BLOCKS};
    OK(mqy_buffer_create(the.context, &desc, &object.buffer));
    change(the.queue, &object, 0, object.size);
    const char *path = spill(&object);
    assert_intact(the.queue, &object);
    write_whole(path, "", 0);
    change(the.queue, &object, 0, 16);
    OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
    mqy_buffer_release(object.buffer);
    OK(mqy_context_sync(the.context));
    assert_found("victim", object.bytes, object.size);
}

static atomic_bool next_flush_fails;

/* The kernel may forget the pages that it could not write. */
static int lose_contents_once(int descriptor)
{
    static const char zeros[OBJECT];
    if (!atomic_exchange(&next_flush_fails, false))
        return fsync(descriptor);
    if (pwrite(descriptor, zeros, OBJECT, CONTENTS_OFFSET) == OBJECT)
        errno = EIO;
    return -1;
}

TEST(bytes_that_a_failed_flush_has_lost_are_saved_from_memory)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "victim"});
    next_flush_fails = true;
    replace_calls((mqy_system_calls){.fsync = lose_contents_once});
    OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
    (void)mqy_context_sync(the.context);
    evict_all(the.queue);
    assert_intact(the.queue, &object);
    assert_saved_at_last(&object);
}

TEST(another_device_does_not_drop_its_copy_of_bytes_that_are_known_to_be_gone)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen(THREE_BLOCKS);
    const char *path = spill(&object);
    assert_intact(the.partner_queue, &object);
    damage(path);
    change(the.queue, &object, 0, 10);
    touch(the.queue, new_flagged_buffer(0, 2, "in"));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_FORMAT, path);
    evict_all(the.partner_queue);
    evict_all(the.queue);
    assert_intact(the.queue, &object);
}

TEST(damage_that_nobody_has_read_does_not_replace_a_good_object)
{
    spill_to(TIER_DISK);
    persist("victim", "good", 4);
    specimen object = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "victim"});
    const char *path = spill(&object);
    damage(path);
    OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_FORMAT, path);
    spill_to(TIER_DISK);
    assert_found("victim", "good", 4);
}

int run_spill_damage(void)
{
    const struct CMUnitTest tests[] = {
        CASE(bytes_that_are_still_in_memory_replace_their_damaged_copy),
        CASE(the_rest_of_a_damaged_block_stays_an_error_until_it_is_written_again),
        CASE(a_block_that_was_started_afresh_is_not_persisted_as_good),
        CASE(a_save_that_meets_damage_is_made_good_from_memory),
        CASE(a_release_saves_from_memory_however_many_blocks_are_damaged),
        CASE(bytes_that_a_failed_flush_has_lost_are_saved_from_memory),
        CASE(another_device_does_not_drop_its_copy_of_bytes_that_are_known_to_be_gone),
        CASE(damage_that_nobody_has_read_does_not_replace_a_good_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
