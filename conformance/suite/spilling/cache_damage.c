/* A flipped or missing byte, in each region of a persistent file and of a spill file. */
#include "format_reference.h"

#define NAME "victim"
#define CONTENTS_END (CONTENTS_OFFSET + THREE_BLOCKS)

typedef enum damage {
    FLIPPED,
    LEFT_OUT, /* the rest moves up */
    CUT_OFF,  /* with the rest */
    DAMAGES
} damage;

static void write_damaged(const char *path, file_bytes good, damage how, uint64_t at, uint8_t *room)
{
    memcpy(room, good.bytes, good.size);
    if (how == FLIPPED)
        room[at] ^= (uint8_t)(2U << at % 7); /* never the version's one bit */
    else
        memmove(room + at, room + at + 1, good.size - at - 1);
    write_whole(path, room, how == FLIPPED ? good.size : how == LEFT_OUT ? good.size - 1 : at);
}

/* Every byte of the fields and of the tail, and the edges of the zeros and of each block. */
static bool is_worth_trying(uint64_t at)
{
    if (at <= FIELDS_END || at >= CONTENTS_END - 1)
        return true;
    return at + 1 >= CONTENTS_OFFSET && (at + 1 - CONTENTS_OFFSET) % CHECKED_BLOCK < 2;
}

static mqy_result read_all(mqy_buffer *buffer, uint8_t *to)
{
    TRY(mqy_buffer_read(the.queue, buffer, 0, THREE_BLOCKS, to));
    return mqy_queue_finish(the.queue);
}

static void assert_damage_is_named(mqy_result got, const char *path, damage how, uint64_t at)
{
    bool may_be_later = at >= VERSION_OFFSET && at < VERSION_OFFSET + 4 && how != CUT_OFF;
    bool is_right = got == MQY_ERROR_FORMAT || (may_be_later && got == MQY_ERROR_VERSION);
    if (!is_right || !strstr(mqy_last_error(), path))
        fail_msg("damage %d at byte %" PRIu64 " of %s gave %s: %s", (int)how, at, path, mqy_result_name(got),
                 mqy_last_error());
}

static mqy_result pass_on_status(void *user, mqy_result status, const mqy_cache_entry *entry)
{
    (void)user;
    (void)entry;
    return status;
}

TEST(damage_anywhere_in_a_persistent_file_is_an_error_that_names_it)
{
    use_limits(0, 0, 0);
    const uint8_t *data = random_bytes(THREE_BLOCKS);
    persist(NAME, data, THREE_BLOCKS);
    const char *path = reference_path(NAME);
    file_bytes good = read_whole(path);
    uint8_t *room = zero_bytes(good.size);
    for (uint64_t at = 0; at < good.size; at++) {
        for (damage how = 0; how < DAMAGES && is_worth_trying(at); how++) {
            write_damaged(path, good, how, at, room);
            mqy_buffer *buffer = NULL;
            mqy_result result = mqy_buffer_find(the.context, NAME, &buffer);
            assert_damage_is_named(result == MQY_OK ? read_all(buffer, room) : result, path, how, at);
            mqy_buffer_release(buffer);
            assert_damage_is_named(mqy_cache_list(cache_folder(), MQY_CACHE_VERIFY, pass_on_status, NULL),
                                   path, how, at);
        }
    }
    write_whole(path, good.bytes, good.size + 1);
    FAILS(try_find(NAME), MQY_ERROR_FORMAT, path);
    write_whole(path, good.bytes, good.size);
    assert_found(NAME, data, THREE_BLOCKS);
}

TEST(damage_anywhere_in_a_spill_files_contents_is_an_error_that_names_it)
{
    spill_to(TIER_DISK);
    specimen spilled = new_specimen(THREE_BLOCKS);
    evict_all(the.queue);
    const char *path = first_entry("*/*.spill");
    file_bytes good = read_whole(path);
    assert_int_equal(good.size, CONTENTS_END);
    assert_same_bytes(good.bytes + CONTENTS_OFFSET, spilled.bytes, THREE_BLOCKS);
    uint8_t *room = zero_bytes(good.size);
    for (uint64_t at = CONTENTS_OFFSET; at < good.size; at++) {
        for (damage how = 0; how < DAMAGES && is_worth_trying(at); how++) {
            write_damaged(path, good, how, at, room);
            assert_damage_is_named(read_all(spilled.buffer, room), path, how, at);
            write_whole(path, good.bytes, good.size);
            assert_intact(the.queue, &spilled);
            evict_all(the.queue);
        }
    }
}

static void flip(const char *path, uint64_t at)
{
    file_bytes file = read_whole(path);
    file.bytes[at] ^= 1;
    write_whole(path, file.bytes, file.size);
}

TEST(damage_fails_every_kind_of_use_of_its_block_and_no_other)
{
    use_limits(0, 0, 0);
    const uint8_t *data = random_bytes(THREE_BLOCKS);
    persist(NAME, data, THREE_BLOCKS);
    const char *path = reference_path(NAME);
    mqy_buffer *buffer = find(NAME);
    flip(path, CONTENTS_OFFSET + CHECKED_BLOCK + 500);
    assert_contents(the.queue, buffer, 0, CHECKED_BLOCK, data);
    assert_contents(the.queue, buffer, 2 * CHECKED_BLOCK, 1, data + 2 * CHECKED_BLOCK);

    mqy_view *view;
    FAILS(mqy_buffer_acquire(the.queue, buffer, CHECKED_BLOCK + 500, 1, MQY_ACCESS_READ, &view),
          MQY_ERROR_FORMAT, path);
    void *address;
    OK(mqy_buffer_map(the.queue, buffer, CHECKED_BLOCK + 500, 1, MQY_ACCESS_READ, &address));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_FORMAT, path);
    OK(mqy_buffer_unmap(the.queue, buffer, address));
    mqy_buffer *copy = new_buffer(1);
    OK(mqy_buffer_copy(the.queue, copy, 0, buffer, CHECKED_BLOCK + 500, 1));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_FORMAT, path);
    assert_lost(the.queue, copy, 0, 1, MQY_ERROR_FORMAT);
}

TEST(a_later_spill_into_a_damaged_block_does_not_hide_the_damage)
{
    spill_to(TIER_DISK);
    specimen spilled = new_specimen(OBJECT);
    evict_all(the.queue);
    const char *path = first_entry("*/*.spill");
    flip(path, CONTENTS_OFFSET + 500);
    change(the.queue, &spilled, 0, 10);
    touch(the.queue, new_flagged_buffer(0, 2, "in"));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_FORMAT, path);
    OK(mqy_buffer_read(the.queue, spilled.buffer, 500, 1, zero_bytes(1)));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_FORMAT, path);
    assert_contents(the.queue, spilled.buffer, 0, 10, spilled.bytes);
}

TEST(a_damaged_spill_file_is_not_persisted_as_good)
{
    spill_to(TIER_DISK);
    specimen spilled = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = NAME});
    evict_all(the.queue);
    flip(first_entry("*/*.spill"), CONTENTS_OFFSET + 500);
    OK(mqy_buffer_set_policy(spilled.buffer, MQY_POLICY_PERSISTENT));
    mqy_result synced = mqy_context_sync(the.context);
    use_limits(0, 0, 0);
    if (synced == MQY_OK) {
        OK(mqy_buffer_read(the.queue, find(NAME), 500, 1, zero_bytes(1)));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_FORMAT, reference_path(NAME));
    } else {
        assert_int_equal(synced, MQY_ERROR_FORMAT);
        FAILS(try_find(NAME), MQY_ERROR_NOT_FOUND, NAME);
    }
}

TEST(a_damaged_file_can_be_replaced_or_removed)
{
    use_limits(0, 0, 0);
    write_whole(reference_path(NAME), "rubbish", 7);
    persist(NAME, "good", 4);
    OK(mqy_context_sync(the.context));
    assert_found(NAME, "good", 4);
    flip(reference_path(NAME), 0);
    OK(mqy_catalog_remove(the.context, NAME));
    assert_int_equal(count_entries("*.object"), 0);
}

int run_cache_damage(void)
{
    const struct CMUnitTest tests[] = {
        CASE(damage_anywhere_in_a_persistent_file_is_an_error_that_names_it),
        CASE(damage_anywhere_in_a_spill_files_contents_is_an_error_that_names_it),
        CASE(damage_fails_every_kind_of_use_of_its_block_and_no_other),
        CASE(a_later_spill_into_a_damaged_block_does_not_hide_the_damage),
        CASE(a_damaged_spill_file_is_not_persisted_as_good),
        CASE(a_damaged_file_can_be_replaced_or_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
