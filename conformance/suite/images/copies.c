/* Regions of images, to and from memory of every kind, files and other images. */
#include "support.h"

typedef enum memory_kind {
    PAGEABLE,
    PINNED,
    DEVICE_POINTER,
    PARTNER_POINTER,
    BUFFER,
    PARTNER_BUFFER, /* last written there */
    FILE_ON_DISK,
    MEMORY_KINDS
} memory_kind;

static const char *const memory_names[MEMORY_KINDS] = {
    "pageable memory",         "pinned memory", "a device pointer", "the partner's pointer", "a buffer",
    "a buffer on the partner", "a file"};

typedef struct layout {
    uint64_t offset, row, slice;
} layout;

/* The end of a copy that is no image. It holds random bytes. */
typedef struct memory {
    memory_kind kind;
    layout at;
    uint64_t size;
    uint8_t *bytes; /* what it should hold */
    uint8_t *pointer;
    mqy_buffer *buffer;
    mqy_file *file;
} memory;

/* False if the device has no such memory. */
static bool allocate(memory *self)
{
    if (self->kind == PAGEABLE) {
        self->pointer = copy_of(self->bytes, self->size);
    } else if (self->kind == PINNED) {
        self->pointer = memcpy(pinned_bytes(self->size), self->bytes, self->size);
    } else if (self->kind == FILE_ON_DISK) {
        self->file = new_file(self->bytes, self->size);
    } else if (self->kind >= BUFFER) {
        self->buffer =
            new_buffer_on(self->kind == BUFFER ? the.queue : the.partner_queue, self->bytes, self->size);
    } else {
        void *pointer;
        mqy_result result =
            mqy_pointer_allocate(the.context, self->kind == DEVICE_POINTER ? the.device : the.partner,
                                 MQY_POINTER_DEVICE, self->size, &pointer);
        if (result == MQY_ERROR_UNSUPPORTED)
            return false;
        OK(result);
        self->pointer = pointer;
        OK(mqy_pointer_copy(the.queue, pointer, self->bytes, self->size));
        OK(mqy_queue_finish(the.queue));
    }
    return true;
}

static void write_from(const memory *from, const sample *image, mqy_image_region region)
{
    layout at = from->at;
    if (from->file)
        OK(mqy_image_load(the.queue, image->image, &region, from->file, at.offset, at.row, at.slice));
    else if (from->buffer)
        OK(mqy_image_copy_from_buffer(the.queue, image->image, &region, from->buffer, at.offset, at.row,
                                      at.slice));
    else
        OK(mqy_image_write(the.queue, image->image, &region, from->pointer + at.offset, at.row, at.slice));
    expect_write(image, region, from->bytes + at.offset, at.row, at.slice);
    assert_sample(the.queue, image);
}

static void read_into(const memory *to, const sample *image, mqy_image_region region)
{
    layout at = to->at;
    expect_read(image, region, to->bytes + at.offset, at.row, at.slice);
    if (to->buffer) {
        OK(mqy_image_copy_to_buffer(the.queue, image->image, &region, to->buffer, at.offset, at.row,
                                    at.slice));
        assert_contents(the.queue, to->buffer, 0, to->size, to->bytes);
        return;
    }
    uint8_t *got = zero_bytes(to->size);
    OK(mqy_image_read(the.queue, image->image, &region, to->pointer + at.offset, at.row, at.slice));
    OK(mqy_pointer_copy(the.queue, got, to->pointer, to->size));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, to->bytes, to->size);
}

/* The memory ends with the last pixel, so a driver that wants whole rows or slices there shows. */
static void copy_both_ways(const sample *image, mqy_image_region region, memory_kind kind, layout at)
{
    uint64_t width = region.width * image->pixel_size;
    uint64_t row = at.row ? at.row : width;
    uint64_t slice = at.slice ? at.slice : row * region.height;
    memory other = {kind, at,
                    .size = at.offset + (region.depth - 1) * slice + (region.height - 1) * row + width};
    other.bytes = random_bytes(other.size);
    if (!allocate(&other))
        return;
    for (int reads = 0; reads < (kind == FILE_ON_DISK ? 1 : 2); reads++) {
        note_detail("%" PRIu64 "x%" PRIu64 "x%" PRIu64 " %s %s at %" PRIu64 ", pitches %" PRIu64
                    " and %" PRIu64,
                    region.width, region.height, region.depth, reads ? "into" : "from", memory_names[kind],
                    at.offset, at.row, at.slice);
        if (reads) {
            write_random(the.queue, image, region);
            read_into(&other, image, region);
        } else {
            write_from(&other, image, region);
        }
    }
    if (other.pointer && kind != PAGEABLE)
        OK(mqy_pointer_free(the.context, other.pointer));
}

TEST(a_regions_origin_applies_to_the_image_alone)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8_UINT, 8, 8, 1);
    mqy_image *image = new_image(&desc);
    mqy_image_region region = {2, 2, 0, 4, 4, 1};
    static const uint32_t packed[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static const uint32_t wanted[8][8] = {
        {0}, {0}, {0, 0, 1, 2, 3, 4}, {0, 0, 5, 6, 7, 8}, {0, 0, 9, 10, 11, 12}, {0, 0, 13, 14, 15, 16}};
    uint8_t *got = zero_bytes(sizeof packed);
    OK(mqy_image_write(the.queue, image, &region, packed, 0, 0));
    OK(mqy_image_read(the.queue, image, &region, got, 0, 0));
    assert_pixels(the.queue, image, wanted);
    assert_same_bytes(got, packed, sizeof packed);
}

static void copy_with_every_layout(memory_kind first, memory_kind last)
{
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        sample image = written_sample(the.queue, walk.desc);
        mqy_image_region region = inner_region(&image);
        uint64_t width = region.width * image.pixel_size;
        const layout layouts[] = {
            {0, 0, 0},
            {1, 0, 0},
            {256, 256, 256 * (region.height + 1)},
            {3, width + 1, 0},
            {5, width + 3, (width + 3) * region.height + 7}, /* no multiple of the row pitch */
            {0, 0, width * region.height + image.pixel_size},
        };
        for (memory_kind kind = first; kind <= last; kind++) {
            for (size_t i = 0; i < COUNT_OF(layouts); i++)
                copy_both_ways(&image, region, kind, layouts[i]);
            copy_both_ways(&image, whole_region(&image), kind, layouts[1]);
        }
    }
}

TEST(host_memory_may_have_any_pitch_and_alignment)
{
    copy_with_every_layout(PAGEABLE, PINNED);
}

TEST(device_pointers_may_have_any_pitch_and_alignment)
{
    copy_with_every_layout(DEVICE_POINTER, PARTNER_POINTER);
}

TEST(buffers_may_have_any_pitch_and_offset)
{
    copy_with_every_layout(BUFFER, PARTNER_BUFFER);
}

TEST(files_may_have_any_pitch_and_offset)
{
    copy_with_every_layout(FILE_ON_DISK, FILE_ON_DISK);
}

/* Neither rows nor slices divide the sizes at which staging and scratch memory cut a copy. */
TEST(large_regions_of_many_rows_arrive_whole)
{
    need_images();
    const mqy_image_desc descs[] = {
        image_desc(MQY_IMAGE_2D, RGBA8, 1003, 1103, 1),
        image_desc(MQY_IMAGE_3D, (mqy_image_format){MQY_CHANNEL_FLOAT, 4}, 131, 67, 37)};
    static const memory_kind kinds[][3] = {{PAGEABLE, BUFFER, FILE_ON_DISK},
                                           {PINNED, DEVICE_POINTER, PAGEABLE}};
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        if (!device_holds(the.device, &descs[i]))
            continue;
        sample image = written_sample(the.queue, descs[i]);
        mqy_image_region region = inner_region(&image);
        uint64_t row = region.width * image.pixel_size + 3;
        assert_true(region_bytes(&image, region) > 4 * MIB);
        for (size_t kind = 0; kind < COUNT_OF(kinds[i]); kind++)
            copy_both_ways(&image, region, kinds[i][kind], (layout){1, row, row * region.height + 5});
        note_detail("migrating");
        mqy_queue *other = other_queue(&image.desc);
        assert_sample(other, &image);
        fill_random(other, &image, region);
        assert_sample(the.queue, &image);
    }
}

static void copy_region(mqy_queue *queue, const sample *to, mqy_image_region to_region, const sample *from,
                        mqy_image_region from_region)
{
    uint8_t *pixels = zero_bytes(region_bytes(from, from_region));
    note_image(&to->desc);
    note_detail("from a %s", image_words(&from->desc));
    OK(mqy_image_copy(queue, to->image, &to_region, from->image, &from_region));
    expect_read(from, from_region, pixels, 0, 0);
    expect_write(to, to_region, pixels, 0, 0);
    assert_sample(the.queue, to);
}

TEST(images_of_any_two_types_copy_regions)
{
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
            mqy_image_desc desc = image_desc(type, walk.desc.format, 17, 8, 4);
            if (!device_holds(the.device, &desc))
                continue;
            sample from = written_sample(other_queue(&desc), desc);
            sample to = written_sample(the.queue, walk.desc);
            mqy_image_region region = inner_region(&to);
            region.height = min_u64(region.height, desc.height);
            region.depth = min_u64(region.depth, desc.depth);
            mqy_image_region far_corner = {desc.width - region.width,
                                           desc.height - region.height,
                                           desc.depth - region.depth,
                                           region.width,
                                           region.height,
                                           region.depth};
            copy_region(the.queue, &to, region, &from, far_corner);
            assert_sample(the.queue, &from);
        }
    }
}

TEST(an_image_copies_within_itself_along_every_dimension)
{
    for (kind_walk walk = {.width = 12, .height = 6, .depth = 4}; next_kind(&walk);) {
        sample image = written_sample(the.queue, walk.desc);
        uint64_t height = image.desc.height;
        uint64_t depth = image.desc.depth;
        copy_region(the.queue, &image, (mqy_image_region){6, 0, 0, 5, height, depth}, &image,
                    (mqy_image_region){1, 0, 0, 5, height, depth});
        if (height > 1)
            copy_region(the.queue, &image, (mqy_image_region){0, 0, 0, 11, 3, depth}, &image,
                        (mqy_image_region){1, 3, 0, 11, 3, depth});
        if (depth > 1)
            copy_region(the.queue, &image, (mqy_image_region){0, 0, 2, 12, height, 2}, &image,
                        (mqy_image_region){0, 0, 0, 12, height, 2});
    }
}

/* Drivers have taken such a copy for one onto itself, and skipped it. */
TEST(a_copy_that_moves_only_along_z_or_between_twins_is_done)
{
    for (kind_walk walk = {.width = 12, .height = 6, .depth = 4}; next_kind(&walk);) {
        sample image = written_sample(the.queue, walk.desc);
        sample twin = written_sample(the.queue, walk.desc);
        mqy_image_region first = {0, 0, 0, 12, image.desc.height, 1};
        mqy_image_region last = first;
        last.z = image.desc.depth - 1;
        copy_region(the.queue, &image, first, &twin, first);
        copy_region(the.queue, &twin, first, &image, last);
        if (last.z > 0)
            copy_region(the.queue, &image, last, &image, first);
    }
}

TEST(columns_of_many_rows_copy_within_one_image)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8, 8, 1500, 1);
    sample image = written_sample(other_queue(&desc), desc);
    copy_region(the.queue, &image, (mqy_image_region){4, 0, 0, 3, 1499, 1}, &image,
                (mqy_image_region){1, 1, 0, 3, 1499, 1});
}

TEST(a_load_past_the_files_end_loses_its_region_until_that_is_written)
{
    need_images();
    sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D, RGBA8, 16, 8, 1));
    mqy_image_region left = {0, 0, 0, 8, 8, 1};
    mqy_image_region right = {8, 0, 0, 8, 8, 1};
    uint64_t size = region_bytes(&image, left);
    uint8_t *got = zero_bytes(size);
    uint8_t *wanted = zero_bytes(size);
    OK(mqy_image_load(the.queue, image.image, &left, new_file(random_bytes(size), size - 1), 0, 0, 0));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "data-");

    mqy_queue *other = other_queue(&image.desc);
    OK(mqy_image_read(other, image.image, &(mqy_image_region){7, 7, 0, 2, 1, 1}, got, 0, 0));
    FAILS(mqy_queue_finish(other), MQY_ERROR_END_OF_FILE, "lost");
    OK(mqy_image_read(other, image.image, &right, got, 0, 0));
    OK(mqy_queue_finish(other));
    expect_read(&image, right, wanted, 0, 0);
    assert_same_bytes(got, wanted, size);
    fill_random(other, &image, left);
    assert_sample(the.queue, &image);
}

int run_image_copies(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(a_regions_origin_applies_to_the_image_alone),
        IMAGE_CASE(host_memory_may_have_any_pitch_and_alignment),
        IMAGE_CASE(device_pointers_may_have_any_pitch_and_alignment),
        IMAGE_CASE(buffers_may_have_any_pitch_and_offset),
        IMAGE_CASE(files_may_have_any_pitch_and_offset),
        IMAGE_CASE(large_regions_of_many_rows_arrive_whole),
        IMAGE_CASE(images_of_any_two_types_copy_regions),
        IMAGE_CASE(an_image_copies_within_itself_along_every_dimension),
        IMAGE_CASE(a_copy_that_moves_only_along_z_or_between_twins_is_done),
        IMAGE_CASE(columns_of_many_rows_copy_within_one_image),
        IMAGE_CASE(a_load_past_the_files_end_loses_its_region_until_that_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
