/* Buffers and images whose first contents are a range of a file. */
#include "support.h"

#include "suite/support/float_reference.h"

#include <math.h>

enum {
    SKIPPED = 13, /* file bytes before the range, which so is not aligned */
    ELEMENTS = 300
};

static mqy_source range_of(mqy_file *file, mqy_dtype file_type, mqy_dtype buffer_type)
{
    return (mqy_source){sizeof(mqy_source), file, SKIPPED, file_type, .buffer_type = buffer_type};
}

static specimen backed_by(const char *path, uint64_t size)
{
    mqy_file *file;
    OK(mqy_file_open(the.context, path, MQY_FILE_READ | MQY_FILE_WRITE, &file));
    mqy_source source = range_of(file, MQY_DTYPE_BYTES, MQY_DTYPE_BYTES);
    mqy_buffer *buffer = new_described((mqy_buffer_desc){.size = size, .source = &source});
    mqy_file_release(file); /* the buffer has its own reference */
    return (specimen){buffer, read_whole(path).bytes + SKIPPED, size};
}

static const char *weights(void)
{
    return put_file("weights", 0, random_bytes(SKIPPED + OBJECT), SKIPPED + OBJECT);
}

static uint64_t bytes_read(mqy_file *file)
{
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    return info.bytes_read;
}

TEST(a_file_is_read_only_as_far_as_it_is_used_and_evicted_for_free)
{
    spill_to(TIER_PINNED);
    const uint8_t *data = random_bytes(SKIPPED + OBJECT);
    mqy_source source = range_of(new_file(data, SKIPPED + OBJECT), MQY_DTYPE_BYTES, MQY_DTYPE_BYTES);
    mqy_buffer *buffer = new_described((mqy_buffer_desc){.size = OBJECT, .source = &source});
    assert_stretch(buffer, 0, OBJECT, 0, MQY_RANGE_IN_SOURCE);
    assert_int_equal(bytes_read(source.file), 0);
    assert_contents(the.queue, buffer, 1001, 77, data + SKIPPED + 1001);
    assert_contents(the.queue, buffer, 0, OBJECT, data + SKIPPED);
    assert_stretch(buffer, 0, OBJECT, ON_DEVICE, MQY_RANGE_IN_SOURCE);
    assert_int_equal(bytes_read(source.file), OBJECT);

    evict_all(the.queue);
    assert_stretch(buffer, 0, OBJECT, 0, MQY_RANGE_IN_SOURCE);
    mqy_stats stats = stats_now();
    assert_int_equal(stats.written_back_bytes + stats.pinned_bytes + stats.system_bytes, 0);
    assert_contents(the.queue, buffer, 0, OBJECT, data + SKIPPED);
    assert_int_equal(bytes_read(source.file), 2 * OBJECT);
}

TEST(changed_bytes_spill_and_the_file_is_never_written)
{
    const char *path = weights();
    file_bytes original = read_whole(path);
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen backed = backed_by(path, OBJECT);
        change(the.queue, &backed, 101, 55);
        assert_intact(the.queue, &backed);
        evict_all(the.queue);
        assert_int_equal(stats_now().written_back_bytes, 55);
        assert_stretch(backed.buffer, 0, 101, 0, MQY_RANGE_IN_SOURCE);
        assert_stretch(backed.buffer, 101, 55, 0, flags_in(where));

        uint8_t *address = map_now(the.queue, backed.buffer, 90, 100, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
        assert_same_bytes(address, backed.bytes + 90, 100);
        address[0] = ++backed.bytes[90];
        OK(mqy_buffer_unmap(the.queue, backed.buffer, address));
        OK(mqy_buffer_discard(the.queue, backed.buffer, 4000, 10));
        memset(backed.bytes + 4000, 0, 10);
        evict_all(the.queue);
        assert_intact(the.partner_queue, &backed);
    }
    reopen_context((mqy_context_desc){0});
    assert_file_holds(path, original.bytes, original.size);
}

static specimen converting(mqy_dtype from, mqy_dtype to)
{
    size_t from_size = mqy_dtype_size(from);
    size_t to_size = mqy_dtype_size(to);
    uint8_t *data = random_bytes(SKIPPED + ELEMENTS * from_size);
    specimen made = {NULL, zero_bytes(ELEMENTS * to_size), ELEMENTS * to_size};
    for (size_t i = 0; i < ELEMENTS; i++) {
        uint64_t bits = 0;
        memcpy(&bits, data + SKIPPED + i * from_size, from_size);
        if (isnan(float_decode(from, bits))) { /* the reference drops a NaN's payload */
            bits = 1;
            memcpy(data + SKIPPED + i * from_size, &bits, from_size);
        }
        bits = float_encode(to, float_decode(from, bits));
        memcpy(made.bytes + i * to_size, &bits, to_size);
    }
    mqy_source source = range_of(new_file(data, SKIPPED + ELEMENTS * from_size), from, to);
    made.buffer = new_described((mqy_buffer_desc){.size = made.size, .source = &source});
    return made;
}

static const mqy_dtype conversions[][2] = {
    {MQY_DTYPE_F32, MQY_DTYPE_BF16}, {MQY_DTYPE_F8_E4M3, MQY_DTYPE_F32}, {MQY_DTYPE_F16, MQY_DTYPE_F64}};

TEST(a_range_that_splits_elements_is_converted_exactly)
{
    spill_to(TIER_PINNED);
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        specimen converted = converting(conversions[i][0], conversions[i][1]);
        const uint64_t ranges[][2] = {{1, 1}, {17, 2}, {23, 2}, {33, 100}, {converted.size - 1, 1}, {0, 41}};
        for (size_t k = 0; k < COUNT_OF(ranges); k++)
            assert_contents(the.queue, converted.buffer, ranges[k][0], ranges[k][1],
                            converted.bytes + ranges[k][0]);
        assert_intact(the.queue, &converted);
        evict_all(the.queue);
        uint8_t *address = map_now(the.queue, converted.buffer, 3, 50, MQY_ACCESS_READ);
        assert_same_bytes(address, converted.bytes + 3, 50);
        OK(mqy_buffer_unmap(the.queue, converted.buffer, address));
        assert_contents(the.partner_queue, new_sub_buffer(converted.buffer, 5, 90), 0, 90,
                        converted.bytes + 5);
    }
    assert_int_equal(stats_now().written_back_bytes, 0);
}

TEST(converting_the_rest_of_an_element_spares_its_overwritten_bytes)
{
    spill_to(TIER_DISK);
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        specimen converted = converting(conversions[i][0], conversions[i][1]);
        change(the.queue, &converted, 9, 1);
        change(the.queue, &converted, 31, 18);
        change(the.partner_queue, &converted, 66, 1);
        assert_intact(the.queue, &converted);
        evict_all(the.queue);
        assert_intact(the.queue, &converted);
        assert_intact(the.partner_queue, &converted);
    }
}

TEST(a_file_that_has_shrunk_fails_all_later_reads_even_once_it_is_whole_again)
{
    const char *path = weights();
    file_bytes original = read_whole(path);
    specimen backed = backed_by(path, OBJECT);
    assert_int_equal(truncate(path, SKIPPED + 1000), 0);
    assert_lost(the.queue, backed.buffer, 0, 1000, MQY_ERROR_IO);
    OK(mqy_buffer_read(the.queue, backed.buffer, 0, OBJECT, zero_bytes(OBJECT)));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "weights");
    write_whole(path, original.bytes, original.size);
    assert_lost(the.queue, backed.buffer, 0, OBJECT, MQY_ERROR_IO);
}

TEST(an_image_whose_file_is_overwritten_gives_an_error_after_its_eviction)
{
    spill_to(TIER_PINNED);
    sample picture = planned_sample(object_image());
    const char *path = put_file("pixels", SKIPPED, picture.pixels, OBJECT);
    mqy_source source = range_of(open_file(path), MQY_DTYPE_BYTES, MQY_DTYPE_BYTES);
    picture.desc.source = &source;
    picture.image = new_image(&picture.desc);
    assert_sample(the.queue, &picture);
    put_file("pixels", SKIPPED, random_bytes(OBJECT), OBJECT);
    evict_all(the.queue);
    mqy_image_region all = whole_region(&picture);
    OK(mqy_image_read(the.queue, picture.image, &all, zero_bytes(OBJECT), 0, 0));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, "has changed");
}

TEST(an_image_can_come_from_a_file_with_conversion)
{
    spill_to(TIER_DISK);
    need_images();
    sample picture =
        planned_sample(image_desc(MQY_IMAGE_2D, (mqy_image_format){MQY_CHANNEL_HALF, 4}, 15, 5, 1));
    uint8_t *data = zero_bytes(SKIPPED + ELEMENTS * sizeof(float));
    for (size_t i = 0; i < ELEMENTS; i++) {
        float value = (float)i / 7;
        uint16_t half = (uint16_t)float_encode(MQY_DTYPE_F16, value);
        memcpy(data + SKIPPED + i * sizeof value, &value, sizeof value);
        memcpy(picture.pixels + i * sizeof half, &half, sizeof half);
    }
    mqy_source source =
        range_of(new_file(data, SKIPPED + ELEMENTS * sizeof(float)), MQY_DTYPE_F32, MQY_DTYPE_F16);
    picture.desc.source = &source;
    picture.image = new_image(&picture.desc);
    assert_sample(the.queue, &picture);
    evict_all(the.queue);
    assert_int_equal(stats_now().written_back_bytes, 0);
    write_random(the.queue, &picture, inner_region(&picture));
    evict_all(the.queue);
    assert_int_equal(stats_now().spilled_bytes, region_bytes(&picture, inner_region(&picture)));
    assert_sample(the.queue, &picture);
}

static mqy_result produce_nothing(void *user, void *to, uint64_t size)
{
    (void)user;
    memset(to, 0, size);
    return MQY_OK;
}

static mqy_result try_source(mqy_source source, uint64_t size)
{
    return try_buffer((mqy_buffer_desc){.size = size, .source = &source});
}

TEST(a_bad_source_is_refused)
{
    const mqy_result invalid = MQY_ERROR_INVALID_ARGUMENT;
    mqy_file *file = open_file(weights());
    const mqy_source good = range_of(file, MQY_DTYPE_BYTES, MQY_DTYPE_BYTES);
    OK(try_source(good, OBJECT));
    OK(try_source(good, 0));
    FAILS(try_source(good, OBJECT + 1), MQY_ERROR_END_OF_FILE, "weights");
    FAILS(try_source(range_of(file, MQY_DTYPE_F32, MQY_DTYPE_F16), OBJECT / 2 + 2), MQY_ERROR_END_OF_FILE,
          "weights");
    FAILS(try_source(range_of(file, MQY_DTYPE_F16, MQY_DTYPE_F32), 6), invalid, "");
    FAILS(try_source(range_of(file, MQY_DTYPE_F32, MQY_DTYPE_F8_E5M2), 8), MQY_ERROR_UNSUPPORTED, "");
    FAILS(try_source(range_of(NULL, MQY_DTYPE_BYTES, MQY_DTYPE_BYTES), 8), invalid, "");
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .initial_data = "", .source = &good}), invalid, "");
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .flags = MQY_BUFFER_HOST_ALLOCATED, .source = &good}),
          invalid, "");

    mqy_source bad = good;
    bad.produce = produce_nothing;
    FAILS(try_source(bad, 8), invalid, "");
    bad = good;
    bad.struct_size = 0;
    FAILS(try_source(bad, 8), invalid, "");
    bad = good;
    bad.file_offset = UINT64_MAX - 3;
    assert_true(try_source(bad, 8) < MQY_OK);
}

int run_sources(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_file_is_read_only_as_far_as_it_is_used_and_evicted_for_free),
        CASE(changed_bytes_spill_and_the_file_is_never_written),
        CASE(a_range_that_splits_elements_is_converted_exactly),
        CASE(converting_the_rest_of_an_element_spares_its_overwritten_bytes),
        CASE(a_file_that_has_shrunk_fails_all_later_reads_even_once_it_is_whole_again),
        CASE(an_image_whose_file_is_overwritten_gives_an_error_after_its_eviction),
        CASE(an_image_can_come_from_a_file_with_conversion),
        CASE(a_bad_source_is_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed + run_segment_sources() + run_producers() + run_range_producers() + run_adoption();
}
