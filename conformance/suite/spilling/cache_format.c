/* The format of persistent files, which later releases must open. */
#include "format_reference.h"

#include <sys/stat.h>

/* These bytes are a promise: never change them to make the test pass. */
TEST(a_stored_file_of_version_1_opens)
{
    static const char header[] = "MEMQUAY\0"
                                 "\x01\0\0\0"
                                 "\x09\0\0\0"
                                 "\x9b\xf2\x78\xce\xe3\x54\xc0\x91"
                                 "\x19\0\0\0\0\0\0\0";
    static const char rest[] = "Later releases open this."
                               "\x61\xe7\x44\x7a\x97\x8a\x19\xb1"
                               "version/1";
    use_limits(0, 0, 0);
    put_file("cache/memquay-5344eacae19ff8ee.object", 0, header, sizeof header - 1);
    put_file("cache/memquay-5344eacae19ff8ee.object", 4096, rest, sizeof rest - 1);
    assert_found("version/1", "Later releases open this.", 25);
    mqy_buffer *buffer;
    OK(mqy_buffer_find_key(the.context, UINT64_C(0x5344eacae19ff8ee), &buffer));
    assert_contents(the.queue, keep_buffer(buffer), 6, 8, "releases");
}

static const uint64_t sizes[] = {0, 1, CHECKED_BLOCK, THREE_BLOCKS};

TEST(a_buffer_built_from_the_document_opens)
{
    assert_int_equal(mkdir(cache_folder(), 0700), 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const uint8_t *data = random_bytes(sizes[i]);
        file_bytes file = reference_file("built", data, sizes[i], NULL);
        write_whole(reference_path("built"), file.bytes, file.size);
        use_limits(0, 0, 0);
        assert_found("built", data, sizes[i]);
    }
}

TEST(a_buffer_is_written_as_the_document_says)
{
    use_limits(0, 0, 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const uint8_t *data = random_bytes(sizes[i]);
        persist("written", data, sizes[i]);
        file_bytes wanted = reference_file("written", data, sizes[i], NULL);
        assert_file_holds(reference_path("written"), wanted.bytes, wanted.size);
    }
}

TEST(an_image_is_written_and_opened_as_the_document_says)
{
    need_images();
    use_limits(0, 0, 0);
    mqy_image_desc desc = image_desc(MQY_IMAGE_3D, (mqy_image_format){MQY_CHANNEL_HALF, 4}, 7, 5, 3);
    desc.name = "written";
    sample picture = written_sample(the.queue, desc);
    OK(mqy_image_set_policy(picture.image, MQY_POLICY_PERSISTENT));
    OK(mqy_context_sync(the.context));
    file_bytes file = reference_file("written", picture.pixels, picture.size, &desc);
    assert_file_holds(reference_path("written"), file.bytes, file.size);

    file = reference_file("built", picture.pixels, picture.size, &desc);
    write_whole(reference_path("built"), file.bytes, file.size);
    mqy_image *found;
    OK(mqy_image_find(the.context, "built", &found));
    mqy_image_info got = image_info(keep_image(found));
    mqy_image_info wanted = image_info(picture.image);
    assert_memory_equal(&got, &wanted, sizeof got);
    assert_pixels(the.queue, found, picture.pixels);
}

TEST(a_later_version_is_refused_as_such_and_left_alone)
{
    use_limits(0, 0, 0);
    file_bytes file = reference_file("future", "data", 4, NULL);
    file.bytes[VERSION_OFFSET] = 2;
    write_whole(reference_path("future"), file.bytes, file.size);
    FAILS(try_find("future"), MQY_ERROR_VERSION, reference_path("future"));
    OK(mqy_cache_clean(cache_folder(), NULL));
    assert_file_holds(reference_path("future"), file.bytes, file.size);
}

TEST(a_whole_file_under_another_key_is_not_taken_for_that_object)
{
    use_limits(0, 0, 0);
    file_bytes file = reference_file("one", "data", 4, NULL);
    write_whole(reference_path("another"), file.bytes, file.size);
    FAILS(try_find("another"), MQY_ERROR_FORMAT, reference_path("another"));
}

TEST(an_image_that_cannot_be_is_refused_despite_right_checksums)
{
    need_images();
    use_limits(0, 0, 0);
    mqy_image_desc descs[] = {object_image(), object_image(), object_image(), object_image(), object_image()};
    descs[0].width++;
    descs[1].height += UINT64_C(1) << 56; /* the size wraps round to the right one */
    descs[2].type = (mqy_image_type)99;
    descs[3].format.type = (mqy_channel_type)99;
    descs[4].format.channels = 0;
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        file_bytes file = reference_file("odd", zero_bytes(OBJECT), OBJECT, &descs[i]);
        write_whole(reference_path("odd"), file.bytes, file.size);
        mqy_image *image;
        FAILS(mqy_image_find(the.context, "odd", &image), MQY_ERROR_FORMAT, reference_path("odd"));
    }
}

int run_cache_format(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_stored_file_of_version_1_opens),
        CASE(a_buffer_built_from_the_document_opens),
        CASE(a_buffer_is_written_as_the_document_says),
        CASE(an_image_is_written_and_opened_as_the_document_says),
        CASE(a_later_version_is_refused_as_such_and_left_alone),
        CASE(a_whole_file_under_another_key_is_not_taken_for_that_object),
        CASE(an_image_that_cannot_be_is_refused_despite_right_checksums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
