/* Names and keys. */
#include "format_reference.h"

#include <stdio.h>

static mqy_buffer *named(const char *name, const char *text)
{
    mqy_buffer_desc desc = {sizeof desc, strlen(text), text, .name = name};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    return buffer;
}

static uint64_t key_of(mqy_buffer *buffer)
{
    uint64_t key = 0;
    OK(mqy_buffer_key(buffer, &key));
    assert_int_not_equal(key, 0);
    return key;
}

static mqy_buffer *find_key(uint64_t key)
{
    mqy_buffer *buffer;
    OK(mqy_buffer_find_key(the.context, key, &buffer));
    return keep_buffer(buffer);
}

TEST(an_object_is_found_by_its_name_and_by_its_key)
{
    char name[] = "layers.0.weight";
    mqy_buffer *buffer = named(name, "data");
    name[0] = 'L';
    FAILS(try_find(name), MQY_ERROR_NOT_FOUND, name);
    assert_int_equal(key_of(buffer), reference_key("layers.0.weight"));
    assert_int_equal(key_of(new_sub_buffer(buffer, 1, 2)), key_of(buffer));
    assert_ptr_equal(find_key(key_of(buffer)), buffer);
    assert_ptr_equal(find("layers.0.weight"), buffer);
    mqy_buffer_release(buffer);
    assert_found("layers.0.weight", "data", 4);
}

TEST(many_objects_keep_their_own_keys_while_others_come_and_go)
{
    enum {
        COUNT = 1000
    };
    mqy_buffer *buffers[COUNT];
    uint64_t keys[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "%zu", i);
        buffers[i] = named(i % 2 ? name : "", "");
        keys[i] = key_of(buffers[i]);
    }
    for (size_t i = 0; i < COUNT; i += 3)
        mqy_buffer_release(buffers[i]);
    for (size_t i = 0; i < COUNT; i++) {
        mqy_buffer *gone;
        if (i % 3 == 0)
            FAILS(mqy_buffer_find_key(the.context, keys[i], &gone), MQY_ERROR_NOT_FOUND, "");
        else
            assert_ptr_equal(find_key(keys[i]), keep_buffer(buffers[i]));
    }
}

TEST(a_key_stays_the_same_through_evictions)
{
    spill_to(TIER_DISK);
    specimen spilled = new_specimen(OBJECT);
    uint64_t key = key_of(spilled.buffer);
    evict_all(the.queue);
    assert_int_equal(key_of(spilled.buffer), key);
    assert_contents(the.queue, find_key(key), 0, OBJECT, spilled.bytes);
}

TEST(a_name_is_taken_until_its_sub_buffers_and_views_have_gone_too)
{
    const mqy_buffer_desc rival = {.size = 1, .name = "mine"};
    mqy_buffer *buffer = named("mine", "data");
    mqy_buffer *window;
    mqy_view *view;
    OK(mqy_sub_buffer_create(buffer, 1, 2, &window));
    mqy_buffer_release(buffer);
    FAILS(try_buffer(rival), MQY_ERROR_INVALID_ARGUMENT, "mine");
    assert_found("mine", "data", 4);
    OK(mqy_buffer_acquire(the.queue, window, 0, 2, MQY_ACCESS_READ, &view));
    mqy_buffer_release(window);
    FAILS(try_buffer(rival), MQY_ERROR_INVALID_ARGUMENT, "mine");
    OK(mqy_view_end(view));
    FAILS(try_find("mine"), MQY_ERROR_NOT_FOUND, "mine");
    OK(try_buffer(rival));
}

TEST(pending_work_does_not_keep_a_name)
{
    mqy_buffer *buffer = named("mine", "data");
    uint8_t *got = zero_bytes(4);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_read(the.queue, buffer, 0, 4, got));
    mqy_buffer_release(buffer);
    mqy_buffer *successor = keep_buffer(named("mine", "next"));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, "data", 4);
    assert_ptr_equal(find("mine"), successor);
}

TEST(buffers_and_images_share_the_names)
{
    mqy_image_desc desc = object_image();
    desc.name = "picture";
    mqy_image *image = new_image(&desc);
    keep_buffer(named("buffer", "data"));
    mqy_image *found;
    uint64_t key;
    OK(mqy_image_key(image, &key));
    assert_int_equal(key, reference_key("picture"));
    OK(mqy_image_find(the.context, "picture", &found));
    assert_ptr_equal(keep_image(found), image);
    OK(mqy_image_find_key(the.context, key, &found));
    assert_ptr_equal(keep_image(found), image);
    FAILS(try_find("picture"), MQY_ERROR_INVALID_ARGUMENT, "an image, not");
    FAILS(mqy_image_find(the.context, "buffer", &found), MQY_ERROR_INVALID_ARGUMENT, "a buffer, not");
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .name = "picture"}), MQY_ERROR_INVALID_ARGUMENT, "picture");
    desc.name = "buffer";
    FAILS(mqy_image_create(the.context, &desc, &found), MQY_ERROR_INVALID_ARGUMENT, "buffer");
}

TEST(removal_frees_the_name_and_leaves_the_object_to_its_holders)
{
    mqy_buffer *first = named("mine", "one");
    OK(mqy_catalog_remove(the.context, "mine"));
    FAILS(try_find("mine"), MQY_ERROR_NOT_FOUND, "mine");
    FAILS(mqy_catalog_remove(the.context, "mine"), MQY_ERROR_NOT_FOUND, "mine");
    mqy_buffer *second = keep_buffer(named("mine", "two"));
    assert_contents(the.queue, first, 0, 3, "one");
    mqy_buffer_release(first);
    assert_ptr_equal(find("mine"), second);

    mqy_buffer *nameless = new_buffer_with("three", 5);
    uint64_t key = key_of(nameless);
    OK(mqy_catalog_remove_key(the.context, key));
    FAILS(mqy_buffer_find_key(the.context, key, &first), MQY_ERROR_NOT_FOUND, "");
    FAILS(mqy_catalog_remove_key(the.context, key), MQY_ERROR_NOT_FOUND, "");
    assert_contents(the.queue, nameless, 0, 5, "three");
}

TEST(each_context_has_names_of_its_own)
{
    keep_buffer(named("mine", "data"));
    mqy_context *other = open_context();
    mqy_buffer *buffer;
    FAILS(mqy_buffer_find(other, "mine", &buffer), MQY_ERROR_NOT_FOUND, "mine");
    mqy_context_release(other);
}

static const char *long_name(size_t length)
{
    return memset(zero_bytes(length), 'n', length);
}

TEST(any_name_is_kept_as_it_is_spelt_and_never_becomes_a_path)
{
    const char *bait = put_file("x", 0, "bait", 4);
    const char *names[] = {"../x",
                           bait,
                           "/",
                           ".",
                           "..",
                           "a/b",
                           "a//b",
                           "a\nb",
                           " ",
                           "%s%n",
                           "A/b",
                           "\xff\xfe\x80",
                           "e\xcc\x81",
                           "\xc3\xa9",
                           "lock",
                           long_name(256),
                           long_name(MQY_LONGEST_NAME)};
    use_limits(0, 0, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        persist(names[i], &i, sizeof i);
    use_limits(0, 0, 0);
    assert_int_equal(count_entries("memquay-*.object"), COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_found(names[i], &i, sizeof i);
        OK(mqy_catalog_remove(the.context, names[i]));
    }
    reopen_context((mqy_context_desc){0});
    ASSERT_SOON(count_entries("*") == 0);
    assert_file_holds(bait, "bait", 4);
    assert_int_equal(count_entries("../*"), 3); /* the folder, the bait, and the fixture's empty file */
}

TEST(bad_names_and_keys_are_refused)
{
    mqy_buffer *buffer;
    uint64_t key;
    const char *too_long = long_name(MQY_LONGEST_NAME + 1);
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .name = too_long}), MQY_ERROR_OUT_OF_RANGE, "65535");
    assert_true(try_find(too_long) < MQY_OK);
    keep_buffer(named("", "nameless"));
    assert_true(try_find("") < MQY_OK);
    FAILS(try_find(NULL), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_find_key(the.context, 0, &buffer), MQY_ERROR_NOT_FOUND, "");
    FAILS(mqy_buffer_key(NULL, &key), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_catalog_remove(the.context, NULL), MQY_ERROR_INVALID_ARGUMENT, "NULL");
}

int run_catalog(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_object_is_found_by_its_name_and_by_its_key),
        CASE(many_objects_keep_their_own_keys_while_others_come_and_go),
        CASE(a_key_stays_the_same_through_evictions),
        CASE(a_name_is_taken_until_its_sub_buffers_and_views_have_gone_too),
        CASE(pending_work_does_not_keep_a_name),
        CASE(buffers_and_images_share_the_names),
        CASE(removal_frees_the_name_and_leaves_the_object_to_its_holders),
        CASE(each_context_has_names_of_its_own),
        CASE(any_name_is_kept_as_it_is_spelt_and_never_becomes_a_path),
        CASE(bad_names_and_keys_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
