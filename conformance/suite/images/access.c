/* Mappings of images. */
#include "suite/topics.h"
#include "support.h"

typedef struct mapping {
    const sample *image;
    mqy_image_region region;
    void *address;
    uint64_t row, slice;
} mapping;

#define READ_WRITE (MQY_ACCESS_READ | MQY_ACCESS_WRITE)

static mqy_result try_map(mqy_queue *queue, mapping *self, mqy_access access)
{
    return mqy_image_map(queue, self->image->image, &self->region, access, &self->address, &self->row,
                         &self->slice);
}

static mapping map(mqy_queue *queue, const sample *image, mqy_image_region region, mqy_access access)
{
    mapping made = {image, .region = region};
    OK(try_map(queue, &made, access));
    assert_true(made.row >= region.width * image->pixel_size && made.slice >= made.row * region.height);
    return made;
}

static mapping map_and_wait(mqy_queue *queue, const sample *image, mqy_image_region region, mqy_access access)
{
    mapping made = map(queue, image, region, access);
    OK(mqy_queue_finish(queue));
    return made;
}

static void unmap(mqy_queue *queue, const mapping *self)
{
    OK(mqy_image_unmap(queue, self->image->image, self->address));
}

static uint8_t *row_of(const mapping *self, uint64_t row)
{
    return (uint8_t *)self->address + row / self->region.height * self->slice +
           row % self->region.height * self->row;
}

static void assert_mapped_pixels(const mapping *self)
{
    uint64_t size = region_bytes(self->image, self->region);
    uint64_t width = self->region.width * self->image->pixel_size;
    uint8_t *got = zero_bytes(size);
    uint8_t *wanted = zero_bytes(size);
    for (uint64_t row = 0; row < size / width; row++)
        memcpy(got + row * width, row_of(self, row), width);
    expect_read(self->image, self->region, wanted, 0, 0);
    assert_same_bytes(got, wanted, size);
}

/* Writes the first pixels of each row. */
static void scribble(const mapping *self, uint64_t pixels)
{
    mqy_image_region part = self->region;
    part.width = pixels;
    uint64_t width = pixels * self->image->pixel_size;
    const uint8_t *data = random_bytes(region_bytes(self->image, part));
    for (uint64_t row = 0; row < part.height * part.depth; row++)
        memcpy(row_of(self, row), data + row * width, width);
    expect_write(self->image, part, data, 0, 0);
}

static sample initialised_sample(mqy_image_desc desc)
{
    sample made = planned_sample(desc);
    desc.initial_data = made.pixels = random_bytes(made.size);
    made.image = new_image(&desc);
    return made;
}

TEST(a_mapping_shows_its_pixels_wherever_they_were_and_writes_them_back)
{
    static const char *const places[] = {"unwritten", "initial data", "on the device", "on the other queue"};
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        mqy_queue *other = other_queue(&walk.desc);
        const sample images[] = {new_sample(walk.desc), initialised_sample(walk.desc),
                                 written_sample(the.queue, walk.desc), written_sample(other, walk.desc)};
        for (size_t i = 0; i < COUNT_OF(images); i++) {
            note_detail("%s", places[i]);
            mapping inner = map_and_wait(the.queue, &images[i], inner_region(&images[i]), READ_WRITE);
            assert_mapped_pixels(&inner);
            scribble(&inner, 2);
            unmap(i % 2 ? other : the.queue, &inner);
            assert_sample(the.queue, &images[i]);
        }
    }
}

TEST(a_null_region_maps_the_whole_image)
{
    for (kind_walk walk = {.width = 5, .height = 3, .depth = 2}; next_kind(&walk);) {
        sample image = written_sample(the.queue, walk.desc);
        mapping all = {&image, .region = whole_region(&image)};
        OK(mqy_image_map(the.queue, image.image, NULL, MQY_ACCESS_READ, &all.address, &all.row, &all.slice));
        OK(mqy_queue_finish(the.queue));
        assert_mapped_pixels(&all);
        unmap(the.queue, &all);
    }
}

TEST(a_discarding_mapping_fetches_nothing_and_keeps_its_neighbours)
{
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        sample image = written_sample(other_queue(&walk.desc), walk.desc);
        uint64_t before = stats_now().migrated_bytes;
        mapping inner = map_and_wait(the.queue, &image, inner_region(&image), OVERWRITE);
        assert_int_equal(stats_now().migrated_bytes, before);
        scribble(&inner, inner.region.width);
        unmap(the.queue, &inner);
        assert_sample(the.queue, &image);
    }
}

/* However many rows they have, and though each lies within the other's span. */
TEST(disjoint_mappings_both_land_and_an_overlapping_use_is_busy)
{
    need_images();
    for (uint64_t height = 4; height < 2000; height += 1500) {
        sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D, RGBA8, 9, height, 1));
        mapping left = map_and_wait(the.queue, &image, (mqy_image_region){0, 0, 0, 4, height, 1}, READ_WRITE);
        mapping right =
            map_and_wait(the.second_queue, &image, (mqy_image_region){5, 0, 0, 4, height, 1}, OVERWRITE);
        mapping across = {&image, .region = {3, 1, 0, 2, 1, 1}};
        mqy_view *view;
        FAILS(try_map(the.queue, &across, MQY_ACCESS_READ), MQY_ERROR_BUSY, "unmap");
        FAILS(mqy_image_read(the.queue, image.image, &across.region, zero_bytes(8), 0, 0), MQY_ERROR_BUSY,
              "unmap");
        FAILS(mqy_image_acquire(the.queue, image.image, MQY_ACCESS_READ, &view), MQY_ERROR_BUSY, "unmap");
        fill_random(the.queue, &image, (mqy_image_region){4, 0, 0, 1, 4, 1});
        scribble(&left, 3);
        scribble(&right, 4);
        unmap(the.queue, &left);
        unmap(other_queue(&image.desc), &right);
        assert_sample(the.queue, &image);
    }
}

TEST(readers_share_pixels_and_keep_writers_out)
{
    need_images();
    sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D, RGBA8, 13, 6, 1));
    mapping all = map_and_wait(the.queue, &image, whole_region(&image), MQY_ACCESS_READ);
    mapping inner = map_and_wait(the.second_queue, &image, inner_region(&image), MQY_ACCESS_READ);
    assert_sample(the.queue, &image);
    FAILS(mqy_image_fill(the.queue, image.image, &inner.region, &(mqy_color){{0}}), MQY_ERROR_BUSY, "unmap");
    assert_mapped_pixels(&all);
    assert_mapped_pixels(&inner);
    unmap(the.queue, &all);
    unmap(the.queue, &inner);
    FAILS(mqy_image_unmap(the.queue, image.image, inner.address), MQY_ERROR_INVALID_ARGUMENT, "not mapped");
}

TEST(a_mapping_waits_for_a_pending_write)
{
    need_images();
    sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D, RGBA8, 13, 6, 1));
    mqy_queue *other = other_queue(&image.desc);
    mqy_event *gate = hold(other);
    write_random(other, &image, inner_region(&image));
    mapping all = map(the.queue, &image, whole_region(&image), MQY_ACCESS_READ);
    mqy_event *mapped = record(the.queue);
    assert_stays_pending(mapped);
    OK(mqy_event_signal(gate));
    assert_completes(mapped);
    assert_mapped_pixels(&all);
    unmap(the.queue, &all);
}

TEST(an_unmap_before_the_map_has_completed_keeps_the_pixels)
{
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        sample image = written_sample(other_queue(&walk.desc), walk.desc);
        mqy_event *gate = hold(the.queue);
        mapping inner = map(the.queue, &image, inner_region(&image), READ_WRITE);
        unmap(the.second_queue, &inner);
        OK(mqy_event_signal(gate));
        assert_sample(the.second_queue, &image);
    }
}

TEST(a_large_mapping_of_many_rows_goes_both_ways)
{
    need_images();
    sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D, RGBA8, 1003, 1103, 1));
    mapping inner = map_and_wait(the.queue, &image, inner_region(&image), READ_WRITE);
    assert_mapped_pixels(&inner);
    scribble(&inner, 500);
    unmap(the.queue, &inner);
    assert_sample(other_queue(&image.desc), &image);
}

TEST(the_last_release_unmaps_what_is_still_mapped)
{
    need_images();
    for (int is_wrapped = 0; is_wrapped < 2; is_wrapped++) {
        sample image = planned_sample(image_desc(MQY_IMAGE_2D, RGBA8, 13, 6, 1));
        mqy_wrap_desc wrap = {sizeof wrap, .memory = zero_bytes(image.size)};
        OK(is_wrapped ? mqy_image_wrap(the.context, &image.desc, &wrap, &image.image)
                      : mqy_image_create(the.context, &image.desc, &image.image));
        write_random(the.queue, &image, whole_region(&image));
        mapping inner = map_and_wait(the.queue, &image, inner_region(&image), READ_WRITE);
        scribble(&inner, 3);
        map(the.queue, &image, (mqy_image_region){0, 0, 0, 2, 6, 1}, MQY_ACCESS_READ);
        mqy_image_release(image.image);
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().device_bytes, 0);
        if (is_wrapped)
            assert_same_bytes(wrap.memory, image.pixels, image.size);
    }
}

int run_image_access(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(a_mapping_shows_its_pixels_wherever_they_were_and_writes_them_back),
        IMAGE_CASE(a_null_region_maps_the_whole_image),
        IMAGE_CASE(a_discarding_mapping_fetches_nothing_and_keeps_its_neighbours),
        IMAGE_CASE(disjoint_mappings_both_land_and_an_overlapping_use_is_busy),
        IMAGE_CASE(readers_share_pixels_and_keep_writers_out),
        IMAGE_CASE(a_mapping_waits_for_a_pending_write),
        IMAGE_CASE(an_unmap_before_the_map_has_completed_keeps_the_pixels),
        IMAGE_CASE(a_large_mapping_of_many_rows_goes_both_ways),
        IMAGE_CASE(the_last_release_unmaps_what_is_still_mapped),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed + run_image_wrapping();
}
