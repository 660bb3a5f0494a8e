/* Which images a device has, what a new one holds, and how pixels move between devices. */
#include "suite/topics.h"
#include "support.h"

#include <stdio.h>

static size_t list_formats(mqy_image_type type, mqy_image_usage usage, mqy_image_format *formats)
{
    size_t count;
    OK(mqy_image_formats(the.context, the.device, type, usage, formats, MOST_FORMATS, &count));
    assert_true(count <= MOST_FORMATS);
    return count;
}

/* Bits that a conversion on the way would change: NaNs, denormals, -0 and the least SNORM. */
static uint8_t *awkward_bytes(uint64_t size)
{
    static const uint32_t words[] = {0x7f800001, 0xffc12345, 0x7fffffff, 0x00000001, 0x80000000, 0x807fffff,
                                     0x7c017c01, 0xfe01ffff, 0x80008000, 0x80808080, 0x7f800000, 0x83ff0001};
    return memcpy(random_bytes(size), words, min_u64(sizeof words, size));
}

/* From the host to an image, to a second one, to a buffer, and back. Returns what went wrong, or NULL. */
static const char *round_trip(const mqy_image_desc *desc)
{
    sample first = new_sample(*desc);
    mqy_image *second = new_image(desc);
    mqy_buffer *buffer = new_buffer(first.size);
    const uint8_t *data = awkward_bytes(first.size);
    uint8_t *copied = zero_bytes(first.size);
    if (mqy_image_write(the.queue, first.image, NULL, data, 0, 0) != MQY_OK ||
        mqy_image_read(the.queue, first.image, NULL, first.pixels, 0, 0) != MQY_OK ||
        mqy_image_copy(the.queue, second, NULL, first.image, NULL) != MQY_OK ||
        mqy_image_copy_to_buffer(the.queue, second, NULL, buffer, 0, 0, 0) != MQY_OK ||
        mqy_buffer_read(the.queue, buffer, 0, first.size, copied) != MQY_OK ||
        mqy_queue_finish(the.queue) != MQY_OK)
        return mqy_last_error();
    if (memcmp(first.pixels, data, first.size) != 0)
        return "a write and a read changed the bits";
    return memcmp(copied, data, first.size) != 0 ? "copies to an image and a buffer changed the bits" : NULL;
}

/* It goes on after a failure, so that one run names them all. */
TEST(every_listed_format_of_every_type_keeps_its_bits)
{
    need_images();
    unsigned failures = 0;
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        for (mqy_image_usage usage = MQY_IMAGE_SAMPLED; usage <= ANY_USAGE; usage++) {
            mqy_image_format formats[MOST_FORMATS];
            size_t count = list_formats(type, usage, formats);
            printf("%s%zu", usage == MQY_IMAGE_SAMPLED ? "formats by usage: " : ", ", count);
            fflush(stdout);
            for (size_t i = 0; i < count; i++) {
                mqy_image_desc desc = image_desc(type, formats[i], 53, 3, 2);
                desc.usage = usage;
                const char *problem = round_trip(&desc);
                if (problem) {
                    print_error("\n%s: %s\n", image_words(&desc), problem);
                    (void)mqy_queue_finish(the.queue);
                    failures++;
                }
            }
        }
        printf(" (type %d)\n", (int)type);
    }
    assert_int_equal(failures, 0);
}

static void assert_limits_agree(mqy_image_desc desc, bool is_listed)
{
    note_image(&desc);
    mqy_image_info most = {sizeof most, desc.type, desc.usage, .format = desc.format};
    FAILS(mqy_image_limits(the.context, the.device, &most), is_listed ? MQY_OK : MQY_ERROR_UNSUPPORTED, "");
    if (!is_listed)
        return;
    assert_true(most.type == desc.type && most.usage == desc.usage);
    assert_memory_equal(&most.format, &desc.format, sizeof desc.format);
    assert_int_equal(most.pixel_size, reference_pixel_size(desc.format));
    assert_true(most.width > 1);
    assert_true(type_has_height(desc.type) ? most.height > 1 : most.height == 1);
    assert_true(type_has_depth(desc.type) ? most.depth > 1 : most.depth == 1);
}

TEST(exactly_the_listed_formats_have_limits)
{
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        for (mqy_image_usage usage = MQY_IMAGE_SAMPLED; usage <= ANY_USAGE; usage++) {
            mqy_image_format formats[MOST_FORMATS];
            size_t count = list_formats(type, usage, formats);
            for (unsigned i = 0; i < MOST_FORMATS; i++) {
                mqy_image_format format = {(mqy_channel_type)(MQY_CHANNEL_UINT8 + i / 3), 1U << i % 3};
                mqy_image_desc desc = image_desc(type, format, 1, 1, 1);
                desc.usage = usage;
                unsigned times = 0;
                for (size_t listed = 0; listed < count; listed++)
                    times += memcmp(&formats[listed], &format, sizeof format) == 0;
                assert_true(times <= 1);
                assert_limits_agree(desc, times == 1);
            }
        }
    }
}

TEST(a_short_list_gets_the_first_formats_and_the_full_count)
{
    need_images();
    mqy_image_format all[MOST_FORMATS];
    mqy_image_format few[3] = {0};
    size_t total = list_formats(MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, all);
    size_t count = 0;
    assert_true(total > 2);
    OK(mqy_image_formats(the.context, the.device, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, NULL, 0, &count));
    assert_int_equal(count, total);
    OK(mqy_image_formats(the.context, the.device, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, few, 2, &count));
    assert_int_equal(count, total);
    assert_memory_equal(few, all, 2 * sizeof *few);
    assert_int_equal(few[2].channels, 0);
}

TEST(an_image_at_the_limit_of_any_dimension_works)
{
    need_images();
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_info most = {sizeof most, type, MQY_IMAGE_SAMPLED, .format = RGBA8};
        if (mqy_image_limits(the.context, the.device, &most) != MQY_OK)
            continue;
        mqy_image_desc descs[] = {image_desc(type, RGBA8, most.width, 1, 1),
                                  image_desc(type, RGBA8, 1, most.height, 1),
                                  image_desc(type, RGBA8, 1, 1, most.depth)};
        for (const mqy_image_desc *desc = descs; desc < descs + COUNT_OF(descs); desc++) {
            sample image = written_sample(the.queue, *desc);
            write_random(the.queue, &image,
                         (mqy_image_region){desc->width - 1, desc->height - 1, desc->depth - 1, 1, 1, 1});
            assert_sample(the.queue, &image);
        }
    }
}

TEST(describe_gives_what_was_asked_with_ones_for_absent_dimensions)
{
    for (kind_walk walk = {.width = 9, .height = 4, .depth = 3}; next_kind(&walk);) {
        mqy_image_desc desc = walk.desc;
        desc.height = type_has_height(desc.type) ? desc.height : 0;
        desc.depth = type_has_depth(desc.type) ? desc.depth : 0;
        mqy_image_info got = image_info(new_image(&desc));
        mqy_image_info wanted = {sizeof wanted,
                                 desc.type,
                                 desc.usage,
                                 desc.format,
                                 9,
                                 walk.desc.height,
                                 walk.desc.depth,
                                 reference_pixel_size(desc.format)};
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

TEST(an_image_takes_device_memory_from_its_first_use_to_its_last_release)
{
    need_images();
    sample image = planned_sample(image_desc(MQY_IMAGE_2D, RGBA8, 64, 64, 1));
    OK(mqy_image_create(the.context, &image.desc, &image.image));
    assert_int_equal(stats_now().device_bytes, 0);
    mqy_image_retain(image.image);
    write_random(the.queue, &image, whole_region(&image));
    mqy_image_release(image.image);
    assert_sample(the.queue, &image);
    assert_true(stats_now().device_bytes >= image.size);
    mqy_image_release(image.image);
    assert_int_equal(stats_now().device_bytes, 0);
}

TEST(initial_data_is_taken_with_its_pitches_before_the_call_returns)
{
    for (kind_walk walk = {.width = 11, .height = 5, .depth = 3}; next_kind(&walk);) {
        for (uint64_t gap = 0; gap <= 3; gap += 3) {
            sample image = planned_sample(walk.desc);
            mqy_image_desc desc = walk.desc;
            desc.row_pitch = gap ? desc.width * image.pixel_size + gap : 0;
            desc.slice_pitch = gap ? desc.row_pitch * desc.height + 7 : 0;
            uint8_t *data = random_bytes(4 * KIB);
            desc.initial_data = data + 1;
            image.image = new_image(&desc);
            expect_write(&image, whole_region(&image), data + 1, desc.row_pitch, desc.slice_pitch);
            memset(data, 0, 4 * KIB);
            fill_random(the.queue, &image, inner_region(&image));
            assert_sample(the.queue, &image);
        }
    }
}

TEST(unwritten_pixels_are_zeros_where_a_released_image_was)
{
    for (kind_walk walk = {.width = 21, .height = 6, .depth = 4}; next_kind(&walk);) {
        for (int writes_some = 0; writes_some < 2; writes_some++) {
            sample image = new_sample(walk.desc);
            mqy_image *earlier;
            OK(mqy_image_create(the.context, &walk.desc, &earlier));
            OK(mqy_image_write(the.queue, earlier, NULL, random_bytes(image.size), 0, 0));
            OK(mqy_queue_finish(the.queue));
            mqy_image_release(earlier);
            if (writes_some)
                write_random(the.queue, &image, inner_region(&image));
            assert_sample(the.queue, &image);
        }
    }
    assert_int_equal(stats_now().migrated_bytes, 0);
}

TEST(a_released_images_pending_work_does_not_reach_its_successor)
{
    need_images();
    sample earlier = planned_sample(image_desc(MQY_IMAGE_2D, RGBA8, 40, 30, 1));
    uint8_t *got = zero_bytes(earlier.size);
    OK(mqy_image_create(the.context, &earlier.desc, &earlier.image));
    mqy_event *gate = hold(the.second_queue);
    write_random(the.second_queue, &earlier, whole_region(&earlier));
    OK(mqy_image_read(the.second_queue, earlier.image, NULL, got, 0, 0));
    mqy_image_release(earlier.image);

    sample later = new_sample(earlier.desc);
    write_random(the.queue, &later, whole_region(&later));
    assert_completes(record(the.queue));
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, earlier.pixels, earlier.size);
    assert_sample(the.queue, &later);
}

static void assert_migrated_since(uint64_t *before, uint64_t wanted)
{
    uint64_t now = stats_now().migrated_bytes;
    assert_int_equal(now - *before, wanted);
    *before = now;
}

TEST(only_the_pixels_that_a_device_lacks_migrate)
{
    uint64_t migrated = 0;
    for (kind_walk walk = {.width = 19, .height = 7, .depth = 5}; next_kind(&walk);) {
        if (!device_holds(the.partner, &walk.desc))
            continue;
        sample image = written_sample(the.queue, walk.desc);
        mqy_image_region inner = inner_region(&image);
        write_random(the.partner_queue, &image, inner);
        OK(mqy_queue_finish(the.partner_queue));
        assert_migrated_since(&migrated, 0);

        note_detail("from the partner");
        assert_sample(the.queue, &image);
        assert_migrated_since(&migrated, region_bytes(&image, inner));
        note_detail("to the partner");
        OK(mqy_image_read(the.partner_queue, image.image, &(mqy_image_region){1, 0, 0, 2, 1, 1},
                          zero_bytes(image.size), 0, 0));
        OK(mqy_queue_finish(the.partner_queue));
        assert_migrated_since(&migrated, 2 * image.pixel_size);
        assert_sample(the.partner_queue, &image);
        assert_migrated_since(&migrated, image.size - region_bytes(&image, inner) - 2 * image.pixel_size);
        assert_sample(the.queue, &image);
        assert_migrated_since(&migrated, 0);
    }
}

TEST(a_prefetch_moves_all_of_an_image_once)
{
    uint64_t migrated = 0;
    for (kind_walk walk = {.width = 19, .height = 7, .depth = 5}; next_kind(&walk);) {
        sample image = planned_sample(walk.desc);
        image.desc.initial_data = image.pixels = random_bytes(image.size);
        image.image = new_image(&image.desc);
        OK(mqy_image_prefetch(the.queue, image.image));
        OK(mqy_queue_finish(the.queue));
        assert_migrated_since(&migrated, image.size);
        assert_sample(the.queue, &image);
        assert_migrated_since(&migrated, 0);
    }
}

int run_images(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(every_listed_format_of_every_type_keeps_its_bits),
        IMAGE_CASE(exactly_the_listed_formats_have_limits),
        IMAGE_CASE(a_short_list_gets_the_first_formats_and_the_full_count),
        IMAGE_CASE(an_image_at_the_limit_of_any_dimension_works),
        IMAGE_CASE(describe_gives_what_was_asked_with_ones_for_absent_dimensions),
        IMAGE_CASE(an_image_takes_device_memory_from_its_first_use_to_its_last_release),
        IMAGE_CASE(initial_data_is_taken_with_its_pitches_before_the_call_returns),
        IMAGE_CASE(unwritten_pixels_are_zeros_where_a_released_image_was),
        IMAGE_CASE(a_released_images_pending_work_does_not_reach_its_successor),
        IMAGE_CASE(only_the_pixels_that_a_device_lacks_migrate),
        IMAGE_CASE(a_prefetch_moves_all_of_an_image_once),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    failed += run_image_copies();
    failed += run_image_fills();
    return failed + run_image_refusals();
}
