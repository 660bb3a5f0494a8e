/* Two names with one key. No call on one may touch the other's object. */
#include "format_reference.h"

#include <fcntl.h>
#include <stdatomic.h>

/* XXH3 multiplies the first two words of these, each mixed with its secret. The first word is the secret's
 * own, so the product is zero whatever the second is. */
#define NAME_WITH(word) "\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe" word " shares its key!"
#define FIRST NAME_WITH("the one,")
#define SECOND NAME_WITH("another,")

static mqy_buffer *create_named(const char *name, const char *text, mqy_policy policy)
{
    mqy_buffer_desc desc = {sizeof desc, strlen(text), text, name, .policy = policy};
    mqy_buffer *buffer;
    assert_int_equal(reference_key(FIRST), reference_key(SECOND));
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    return buffer;
}

static void assert_first_is_stored(void)
{
    use_limits(0, 0, 0);
    assert_found(FIRST, "first", 5);
    FAILS(try_find(SECOND), MQY_ERROR_NOT_FOUND, "another");
}

TEST(removing_an_absent_name_spares_a_live_or_stored_object_of_its_key)
{
    use_limits(0, 0, 0);
    mqy_buffer *first = create_named(FIRST, "first", MQY_POLICY_NORMAL);
    FAILS(mqy_catalog_remove(the.context, SECOND), MQY_ERROR_NOT_FOUND, "another");
    FAILS(try_find(SECOND), MQY_ERROR_NOT_FOUND, "another");
    OK(mqy_buffer_set_policy(first, MQY_POLICY_PERSISTENT));
    OK(mqy_context_sync(the.context));
    FAILS(mqy_catalog_remove(the.context, SECOND), MQY_ERROR_NOT_FOUND, "another");
    mqy_buffer_release(first);
    FAILS(mqy_catalog_remove(the.context, SECOND), MQY_ERROR_NOT_FOUND, "another");
    assert_first_is_stored();
}

TEST(a_save_that_is_held_is_neither_cancelled_nor_displaced_by_the_other_name)
{
    use_limits(0, 0, 0);
    mqy_buffer *first = create_named(FIRST, "?????", MQY_POLICY_NORMAL);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_write(the.queue, first, 0, 5, "first"));
    OK(mqy_buffer_set_policy(first, MQY_POLICY_PERSISTENT));
    mqy_buffer_release(first);
    FAILS(try_find(SECOND), MQY_ERROR_NOT_FOUND, "another");
    FAILS(mqy_catalog_remove(the.context, SECOND), MQY_ERROR_NOT_FOUND, "another");
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .name = SECOND, .policy = MQY_POLICY_PERSISTENT}),
          MQY_ERROR_INVALID_ARGUMENT, "the same key");
    OK(mqy_event_signal(go));
    OK(mqy_context_sync(the.context));
    assert_first_is_stored();
}

TEST(a_live_object_neither_replaces_nor_takes_along_the_other_names_file)
{
    use_limits(0, 0, 0);
    persist(FIRST, "first", 5);
    for (int by_key = 0; by_key <= 1; by_key++) {
        keep_buffer(create_named(SECOND, "second", MQY_POLICY_PERSISTENT));
        FAILS(mqy_context_sync(the.context), MQY_ERROR_INVALID_ARGUMENT, "the same key");
        FAILS(try_find(FIRST), MQY_ERROR_INVALID_ARGUMENT, "release that first");
        OK(by_key ? mqy_catalog_remove_key(the.context, reference_key(SECOND))
                  : mqy_catalog_remove(the.context, SECOND));
        assert_first_is_stored();
    }
}

TEST(removing_a_stored_object_spares_a_live_one_of_its_key)
{
    use_limits(0, 0, 0);
    persist(FIRST, "first", 5);
    mqy_buffer *second = keep_buffer(create_named(SECOND, "second", MQY_POLICY_NORMAL));
    OK(mqy_catalog_remove(the.context, FIRST));
    assert_int_equal(count_entries("*.object"), 0);
    assert_ptr_equal(find(SECOND), second);
}

static int refuse_objects(int folder, const char *path, int flags, mode_t mode)
{
    if (!strstr(path, ".object"))
        return openat(folder, path, flags, mode);
    errno = EMFILE;
    return -1;
}

TEST(a_file_whose_name_cannot_be_read_is_neither_replaced_nor_removed)
{
    use_limits(0, 0, 0);
    persist(FIRST, "first", 5);
    replace_calls((mqy_system_calls){.openat = refuse_objects});
    FAILS(mqy_catalog_remove(the.context, SECOND), MQY_ERROR_IO, reference_path(FIRST));
    keep_buffer(create_named(SECOND, "second", MQY_POLICY_PERSISTENT));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_IO, reference_path(FIRST));
    replace_calls((mqy_system_calls){0});
    assert_first_is_stored();
}

static file_bytes arriving;
static const char *_Atomic arriving_at;

/* As another process would. */
static int publish_first_meanwhile(int descriptor)
{
    const char *path = atomic_exchange(&arriving_at, NULL);
    if (path)
        write_whole(path, arriving.bytes, arriving.size);
    return fsync(descriptor);
}

TEST(an_object_that_arrives_during_the_flush_is_not_replaced)
{
    use_limits(0, 0, 0);
    arriving = reference_file(FIRST, "first", 5, NULL);
    arriving_at = reference_path(FIRST);
    replace_calls((mqy_system_calls){.fsync = publish_first_meanwhile});
    keep_buffer(create_named(SECOND, "second", MQY_POLICY_PERSISTENT));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_INVALID_ARGUMENT, "the same key");
    assert_first_is_stored();
}

int run_colliding_names(void)
{
    const struct CMUnitTest tests[] = {
        CASE(removing_an_absent_name_spares_a_live_or_stored_object_of_its_key),
        CASE(a_save_that_is_held_is_neither_cancelled_nor_displaced_by_the_other_name),
        CASE(a_live_object_neither_replaces_nor_takes_along_the_other_names_file),
        CASE(removing_a_stored_object_spares_a_live_one_of_its_key),
        CASE(a_file_whose_name_cannot_be_read_is_neither_replaced_nor_removed),
        CASE(an_object_that_arrives_during_the_flush_is_not_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
