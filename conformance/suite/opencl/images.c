/* Native images, in and out. */
#include "support.h"

/* Each type's small image, as OpenCL describes it and as its commands measure it. */
static const struct {
    cl_image_desc desc;
    size_t region[3];
} natives[] = {
    [MQY_IMAGE_1D] = {{CL_MEM_OBJECT_IMAGE1D, .image_width = 5}, {5, 1, 1}},
    [MQY_IMAGE_2D] = {{CL_MEM_OBJECT_IMAGE2D, 5, .image_height = 4}, {5, 4, 1}},
    [MQY_IMAGE_3D] = {{CL_MEM_OBJECT_IMAGE3D, 5, 4, .image_depth = 3}, {5, 4, 3}},
    [MQY_IMAGE_1D_ARRAY] = {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 5, .image_array_size = 3}, {5, 3, 1}},
    [MQY_IMAGE_2D_ARRAY] = {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 5, 4, .image_array_size = 3}, {5, 4, 3}},
};
static const size_t corner[3];

/* The description is of a small RGBA8 image. */
static cl_mem create_native_image(cl_context context, const mqy_image_desc *desc, cl_mem_flags flags,
                                  void *pixels)
{
    cl_int status;
    cl_mem image = cl.clCreateImage(context, flags | (pixels ? CL_MEM_COPY_HOST_PTR : 0),
                                    &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &natives[desc->type].desc,
                                    pixels, &status);
    if (!image)
        fail_msg("%s gave %d", naming(desc, "clCreateImage"), status);
    return image;
}

static void assert_native_holds(const mqy_image_desc *desc, cl_mem image, const uint8_t *wanted)
{
    uint64_t size = 4 * pixels_in(desc);
    uint8_t *got = zero_bytes(size);
    OPENCL_FOR(desc, clEnqueueReadImage, cl_queue_of(the.queue), image, CL_TRUE, corner,
               natives[desc->type].region, 0, 0, got, 0, NULL, NULL);
    assert_same_pixels(desc, "read by the driver", got, wanted, size);
}

static void assert_image_holds(const mqy_image_desc *desc, mqy_image *image, const uint8_t *wanted)
{
    uint64_t size = 4 * pixels_in(desc);
    uint8_t *got = zero_bytes(size);
    OK_FOR(desc, mqy_image_read(the.queue, image, NULL, got, 0, 0));
    OK_FOR(desc, mqy_queue_finish(the.queue));
    assert_same_pixels(desc, "read by Memquay", got, wanted, size);
}

/* The last two pixels have an origin in every dimension that the image has. */
static void change_last_pixels(const mqy_image_desc *desc, mqy_image *image, uint8_t *pixels)
{
    mqy_image_region last = {desc->width - 2, desc->height - 1, desc->depth - 1, 2, 1, 1};
    uint8_t *changed = memcpy(pixels + 4 * (pixels_in(desc) - 2), random_bytes(8), 8);
    OK_FOR(desc, mqy_image_write(the.queue, image, &last, copy_of(changed, 8), 0, 0));
}

TEST(an_image_of_each_type_is_lent_as_the_native_one_that_it_describes)
{
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_desc desc = small_image(type, RGBA8, MQY_IMAGE_SAMPLED);
        uint8_t *pixels = random_bytes(4 * pixels_in(&desc));
        desc.initial_data = pixels;
        mqy_image *image;
        mqy_view *view;
        cl_mem_object_type native_type;
        OK_FOR(&desc, mqy_image_create(the.context, &desc, &image));
        change_last_pixels(&desc, image, pixels);
        OK_FOR(&desc, mqy_image_acquire(the.queue, image, MQY_ACCESS_READ, &view));
        OPENCL(clGetMemObjectInfo, cl_image_of(view), CL_MEM_TYPE, sizeof native_type, &native_type, NULL);
        assert_int_equal(native_type, natives[type].desc.image_type);
        assert_native_holds(&desc, cl_image_of(view), pixels);
        OK(mqy_view_end(view));
        mqy_image_release(image);
    }
}

TEST(a_borrowed_image_of_each_type_is_used_in_place_and_left_up_to_date)
{
    static atomic_bool is_gone;
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_desc desc = small_image(type, RGBA8, MQY_IMAGE_SAMPLED);
        uint8_t *pixels = random_bytes(4 * pixels_in(&desc));
        cl_mem native = create_native_image(the_cl_context(), &desc, CL_MEM_READ_ONLY, pixels);
        mqy_wrap_desc wrap = {sizeof wrap, the.device, .memory = native};
        mqy_image *image;
        mqy_view *view;
        watch_for_destruction(native, &is_gone);
        OK_FOR(&desc, mqy_image_wrap(the.context, &desc, &wrap, &image));
        assert_image_holds(&desc, image, pixels);
        OK_FOR(&desc, mqy_image_acquire(the.queue, image, MQY_ACCESS_READ, &view));
        assert_ptr_equal(cl_image_of(view), native);
        OK(mqy_view_end(view));
        change_last_pixels(&desc, image, pixels);
        mqy_image_release(image);
        assert_false(is_gone);
        assert_native_holds(&desc, native, pixels);
        OPENCL(clReleaseMemObject, native);
        assert_goes(&is_gone);
    }
}

/* The adapter never counted its bytes, so it must not take them off either. */
TEST(an_owned_image_is_released_and_leaves_room_as_it_was)
{
    static atomic_bool is_gone;
    mqy_image_desc desc = small_image(MQY_IMAGE_2D, RGBA8, ANY_USAGE);
    uint8_t *pixels = random_bytes(4 * pixels_in(&desc));
    cl_mem native = create_native_image(the_cl_context(), &desc, CL_MEM_READ_WRITE, pixels);
    mqy_wrap_desc wrap = {sizeof wrap, the.device, native, .flags = MQY_NATIVE_OWNED};
    mqy_image *image;
    watch_for_destruction(native, &is_gone);
    OK(mqy_image_wrap(the.context, &desc, &wrap, &image));
    assert_image_holds(&desc, image, pixels);
    assert_false(is_gone);
    mqy_image_release(image);
    assert_goes(&is_gone);
    assert_contents(the.queue, new_buffer_with("room", 4), 0, 4, "room");
}

/* It is offered as owned, and is still there to be released. */
static void check_refusal(cl_mem native, mqy_image_desc desc, mqy_result result, const char *words)
{
    static atomic_bool is_gone;
    mqy_wrap_desc wrap = {sizeof wrap, the.device, native, .flags = MQY_NATIVE_OWNED};
    mqy_image *image;
    watch_for_destruction(native, &is_gone);
    expect_result(mqy_image_wrap(the.context, &desc, &wrap, &image), result, words,
                  naming(&desc, "mqy_image_wrap"), __FILE__, __LINE__);
    assert_false(is_gone);
    OPENCL(clReleaseMemObject, native);
    assert_goes(&is_gone);
}

static void check_misdescribed(const mqy_image_desc *truth, mqy_image_desc told, const char *words)
{
    check_refusal(create_native_image(the_cl_context(), truth, CL_MEM_READ_WRITE, NULL), told,
                  MQY_ERROR_INVALID_ARGUMENT, words);
}

TEST(a_wrong_type_format_or_size_is_refused)
{
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        const mqy_image_desc truth = small_image(type, RGBA8, MQY_IMAGE_SAMPLED);
        check_misdescribed(&truth, small_image(type % MQY_IMAGE_2D_ARRAY + 1, RGBA8, truth.usage),
                           "its type");
        check_misdescribed(&truth, small_image(type, (mqy_image_format){MQY_CHANNEL_UINT8, 4}, truth.usage),
                           "format");
        mqy_image_desc red = small_image(type, (mqy_image_format){MQY_CHANNEL_UNORM8, 1}, truth.usage);
        if (device_has_format(the.device, type, red.usage, red.format))
            check_misdescribed(&truth, red, "format");
        for (size_t axis = 0; axis < 3; axis++) {
            mqy_image_desc told = truth;
            uint64_t *size = (uint64_t *[]){&told.width, &told.height, &told.depth}[axis];
            if (--*size > 0)
                check_misdescribed(&truth, told, "size");
        }
    }
}

TEST(what_memquay_or_kernels_could_not_use_is_refused)
{
    mqy_image_desc sampled = small_image(MQY_IMAGE_2D, RGBA8, MQY_IMAGE_SAMPLED);
    mqy_image_desc storage = small_image(MQY_IMAGE_2D, RGBA8, MQY_IMAGE_STORAGE);
    cl_context ours = the_cl_context();
    cl_context other = create_cl_context();
    check_refusal(create_native_image(other, &sampled, 0, NULL), sampled, MQY_ERROR_INVALID_ARGUMENT,
                  "another cl_context");
    check_refusal(cl.clCreateBuffer(ours, 0, KIB, NULL, NULL), sampled, MQY_ERROR_INVALID_ARGUMENT,
                  "no 2D image");
    check_refusal(create_native_image(ours, &sampled, CL_MEM_WRITE_ONLY, NULL), sampled,
                  MQY_ERROR_INVALID_ARGUMENT, "CL_MEM_WRITE_ONLY");
    check_refusal(create_native_image(ours, &storage, CL_MEM_READ_ONLY, NULL), storage,
                  MQY_ERROR_INVALID_ARGUMENT, "CL_MEM_READ_ONLY");
    check_refusal(create_native_image(ours, &sampled, CL_MEM_HOST_READ_ONLY, NULL), sampled,
                  MQY_ERROR_UNSUPPORTED, "CL_MEM_HOST_");
    OPENCL(clReleaseContext, other);
}

/* The box goes from the far corner of one image, to x = 0 in that of another. */
static void check_copy(mqy_image_type to_type, mqy_image_type from_type)
{
    mqy_image_desc descs[] = {small_image(to_type, RGBA8, MQY_IMAGE_SAMPLED),
                              small_image(from_type, RGBA8, MQY_IMAGE_SAMPLED)};
    uint64_t height = descs[0].height > 1 && descs[1].height > 1 ? 2 : 1;
    uint64_t depth = descs[0].depth > 1 && descs[1].depth > 1 ? 2 : 1;
    mqy_image *images[2];
    mqy_image_region regions[2];
    uint8_t *pixels[2];
    for (uint64_t i = 0; i < 2; i++) {
        descs[i].initial_data = pixels[i] = random_bytes(4 * pixels_in(&descs[i]));
        regions[i] =
            (mqy_image_region){3 * i, descs[i].height - height, descs[i].depth - depth, 2, height, depth};
        OK_FOR(&descs[i], mqy_image_create(the.context, &descs[i], &images[i]));
        OK_FOR(&descs[i], mqy_image_prefetch(the.queue, images[i]));
    }
    OK_FOR(&descs[1], mqy_image_copy(the.queue, images[0], &regions[0], images[1], &regions[1]));
    for (uint64_t row = 0; row < height * depth; row++) {
        uint64_t at[2];
        for (size_t i = 0; i < 2; i++)
            at[i] = ((regions[i].z + row / height) * descs[i].height + regions[i].y + row % height) *
                        descs[i].width +
                    regions[i].x;
        memcpy(pixels[0] + 4 * at[0], pixels[1] + 4 * at[1], 8);
    }
    assert_image_holds(&descs[0], images[0], pixels[0]);
    mqy_image_release(images[0]);
    mqy_image_release(images[1]);
}

TEST(layers_keep_their_places_in_copies_between_any_two_types)
{
    for (mqy_image_type to = MQY_IMAGE_1D; to <= MQY_IMAGE_2D_ARRAY; to++) {
        for (mqy_image_type from = MQY_IMAGE_1D; from <= MQY_IMAGE_2D_ARRAY; from++)
            check_copy(to, from);
    }
}

/* In and out at odd addresses, against a read at an aligned one. */
static void check_unaligned(mqy_image_type type, mqy_image_region region)
{
    mqy_image_desc desc = {sizeof desc,
                           type,
                           MQY_IMAGE_SAMPLED,
                           {MQY_CHANNEL_UINT32, 4},
                           .width = region.x + region.width,
                           .height = region.y + region.height,
                           .depth = region.z + region.depth};
    uint64_t size = 16 * region.width * region.height * region.depth;
    uint8_t *pixels = random_bytes(size);
    uint8_t *aligned = pinned_bytes(size);
    uint8_t *odd = memcpy(pinned_bytes(size + 3) + 3, pixels, size);
    mqy_buffer *buffer = new_buffer(size + 5);
    mqy_image *first;
    mqy_image *second;
    OK_FOR(&desc, mqy_image_create(the.context, &desc, &first));
    OK_FOR(&desc, mqy_image_create(the.context, &desc, &second));
    OK_FOR(&desc, mqy_image_write(the.queue, first, &region, odd, 0, 0));
    OK_FOR(&desc, mqy_image_read(the.queue, first, &region, aligned, 0, 0));
    OK_FOR(&desc, mqy_image_copy_to_buffer(the.queue, first, &region, buffer, 5, 0, 0));
    OK_FOR(&desc, mqy_queue_finish(the.queue));
    assert_same_pixels(&desc, "from an odd address", aligned, pixels, size);
    OK_FOR(&desc, mqy_buffer_read(the.queue, buffer, 5, size, memset(aligned, 0, size)));
    OK_FOR(&desc, mqy_image_copy_from_buffer(the.queue, second, &region, buffer, 5, 0, 0));
    OK_FOR(&desc, mqy_image_read(the.queue, second, &region, memset(odd, 0, size), 0, 0));
    OK_FOR(&desc, mqy_queue_finish(the.queue));
    assert_same_pixels(&desc, "to an odd offset", aligned, pixels, size);
    assert_same_pixels(&desc, "from an odd offset, to an odd address", odd, pixels, size);
    mqy_image_release(first);
    mqy_image_release(second);
}

/* These exceed the default scratch of 2 MiB, so they are cut at rows, at slices and at layers. */
TEST(memory_that_is_not_aligned_to_a_pixel_is_copied_in_pieces)
{
    check_unaligned(MQY_IMAGE_2D_ARRAY, (mqy_image_region){1, 2, 1, 500, 270, 2});
    check_unaligned(MQY_IMAGE_3D, (mqy_image_region){1, 2, 3, 60, 50, 45});
    check_unaligned(MQY_IMAGE_1D_ARRAY, (mqy_image_region){1, 0, 2, 5000, 1, 27});
}

/* There, a driver may refuse a command only when it comes to run. */
TEST(each_type_is_copied_to_and_from_a_buffer_behind_a_user_event)
{
    need_images();
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_desc desc = small_image(type, (mqy_image_format){MQY_CHANNEL_UINT8, 4}, MQY_IMAGE_SAMPLED);
        uint64_t size = 4 * pixels_in(&desc);
        uint8_t *pixels = random_bytes(size);
        mqy_buffer *from = new_buffer_with(pixels, size);
        mqy_buffer *to = new_buffer(size);
        mqy_image *image;
        OK_FOR(&desc, mqy_image_create(the.context, &desc, &image));
        OK(mqy_buffer_prefetch(the.queue, from, 0, size));
        OK(mqy_queue_finish(the.queue));
        cl_event gate = create_cl_gate();
        OPENCL(clEnqueueBarrierWithWaitList, cl_queue_of(the.queue), 1, &gate, NULL);
        OK_FOR(&desc, mqy_image_copy_from_buffer(the.queue, image, NULL, from, 0, 0, 0));
        OK_FOR(&desc, mqy_image_copy_to_buffer(the.queue, image, NULL, to, 0, 0, 0));
        open_native_gate(gate);
        assert_contents(the.queue, to, 0, size, pixels);
        mqy_image_release(image);
    }
}

static void use_and_release(mqy_queue *queue, mqy_image *image)
{
    mqy_view *view;
    uint64_t surface;
    OK(mqy_image_write(queue, image, NULL, random_bytes(KIB) + 1, 0, 0));
    OK(mqy_image_acquire(queue, image, MQY_ACCESS_READ | MQY_ACCESS_WRITE, &view));
    cl_sampler_of(view, NULL);
    cl_sampler_of(view, &(mqy_sampling){sizeof(mqy_sampling), .filter = MQY_FILTER_LINEAR});
    OK(mqy_view_surface(view, &surface));
    assert_int_equal(surface, (uintptr_t)cl_image_of(view));
    OK(mqy_view_end(view));
    OK(mqy_image_read(queue, image, NULL, zero_bytes(KIB), 0, 0));
    mqy_image_release(image);
}

TEST(images_and_samplers_leave_nothing_in_a_context_of_the_callers)
{
    cl_context own = create_cl_context();
    mqy_context_desc context_desc = {sizeof context_desc, &the.device, 1, .native_contexts = (void *[]){own}};
    mqy_image_desc desc = small_image(MQY_IMAGE_2D, RGBA8, ANY_USAGE);
    mqy_wrap_desc borrowed = {sizeof borrowed, the.device,
                              .memory = create_native_image(own, &desc, 0, NULL)};
    mqy_wrap_desc owned = {sizeof owned, the.device, create_native_image(own, &desc, 0, NULL),
                           .flags = MQY_NATIVE_OWNED};
    mqy_context *context;
    mqy_queue *queue;
    mqy_image *images[3];
    OK(mqy_context_create(&context_desc, &context));
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_image_create(context, &desc, &images[0]));
    OK(mqy_image_wrap(context, &desc, &borrowed, &images[1]));
    OK(mqy_image_wrap(context, &desc, &owned, &images[2]));
    for (size_t i = 0; i < COUNT_OF(images); i++)
        use_and_release(queue, images[i]);
    OK(mqy_queue_finish(queue));
    mqy_queue_release(queue);
    mqy_context_release(context);
    OPENCL(clReleaseMemObject, borrowed.memory);
    release_last_reference(own);
}

/* Each dimension is at its limit, which is far more than any device has. */
TEST(an_image_too_large_for_the_device_is_out_of_memory)
{
    mqy_image_info most = {sizeof most, MQY_IMAGE_2D_ARRAY, MQY_IMAGE_SAMPLED,
                           .format = {MQY_CHANNEL_FLOAT, 4}};
    OK(mqy_image_limits(the.context, the.device, &most));
    mqy_image_desc desc = {sizeof desc, most.type,   most.usage,         most.format,
                           most.width,  most.height, .depth = most.depth};
    mqy_image *image;
    mqy_view *view;
    assert_true(16 * pixels_in(&desc) > device_info(the.device).memory_size);
    OK(mqy_image_create(the.context, &desc, &image));
    FAILS(mqy_image_acquire(the.queue, image, MQY_ACCESS_READ, &view), MQY_ERROR_OUT_OF_MEMORY, "no room");
    mqy_image_release(image);
}

int run_opencl_images(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_image_of_each_type_is_lent_as_the_native_one_that_it_describes),
        CASE(a_borrowed_image_of_each_type_is_used_in_place_and_left_up_to_date),
        CASE(an_owned_image_is_released_and_leaves_room_as_it_was),
        CASE(a_wrong_type_format_or_size_is_refused),
        CASE(what_memquay_or_kernels_could_not_use_is_refused),
        CASE(layers_keep_their_places_in_copies_between_any_two_types),
        CASE(memory_that_is_not_aligned_to_a_pixel_is_copied_in_pieces),
        CASE(each_type_is_copied_to_and_from_a_buffer_behind_a_user_event),
        CASE(images_and_samplers_leave_nothing_in_a_context_of_the_callers),
        CASE(an_image_too_large_for_the_device_is_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
