/* The caller's kernels on Memquay's textures and surfaces. */
#include "adapter_support/services.h"
#include "cuda/kernels.h"
#include "picture.h"

#include <math.h>

EMBED_FILE(image_kernels, IMAGE_KERNELS);

enum {
    SAMPLES = 64,
    POINT_STEPS = 16 /* in a texel. Points lie between them, so that rounding cannot choose another texel */
};

/* The fixture's context may lack a host device, so these tests have their own. */
static struct {
    CUcontext primary;
    CUmodule module;
    CUfunction sample_texture, write_surface;
    void *pinned; /* what the kernels read and write besides images */
    mqy_context *context;
    mqy_queue *queue, *second_queue, *host_queue;
    double points[SAMPLES][3];
} rig;

static int set_up_with(void **state, uint64_t device_limit)
{
    fixture_set_up(state);
    rig.primary = enter_primary_context();
    CUDA(cuModuleLoadData, &rig.module, image_kernels);
    CUDA(cuModuleGetFunction, &rig.sample_texture, rig.module, "sample_texture");
    CUDA(cuModuleGetFunction, &rig.write_surface, rig.module, "write_surface");
    CUDA(cuMemHostAlloc, &rig.pinned, 4 * KIB, CU_MEMHOSTALLOC_DEVICEMAP);
    mqy_device *devices[2] = {the.device};
    size_t count;
    OK(mqy_device_list("host:0", &devices[1], 1, &count));
    OK(mqy_context_create(&(mqy_context_desc){sizeof(mqy_context_desc), .devices = devices, 2, device_limit},
                          &rig.context));
    OK(mqy_queue_create(rig.context, devices[0], NULL, &rig.queue));
    OK(mqy_queue_create(rig.context, devices[0], NULL, &rig.second_queue));
    OK(mqy_queue_create(rig.context, devices[1], NULL, &rig.host_queue));
    return 0;
}

static int set_up(void **state)
{
    return set_up_with(state, 0);
}

/* Each image then evicts the one before. */
static int set_up_tight(void **state)
{
    return set_up_with(state, 1);
}

static int tear_down(void **state)
{
    let_streams_go();
    CUDA(cuStreamSynchronize, native_stream(rig.queue));
    mqy_queue_release(rig.host_queue);
    mqy_queue_release(rig.second_queue);
    mqy_queue_release(rig.queue);
    mqy_context_release(rig.context);
    CUDA(cuMemFreeHost, rig.pinned);
    CUDA(cuModuleUnload, rig.module);
    leave_primary_context(rig.primary);
    return fixture_tear_down(state);
}

static void launch(CUfunction kernel, void *job)
{
    CUDA(cuLaunchKernel, kernel, 1, 1, 1, BLOCK_THREADS, 1, 1, 0, native_stream(rig.queue), &job, NULL);
}

/* Every other point is inside the image. The rest reach one size beyond it, on each axis by itself. */
static void choose_points(const picture *source, const mqy_sampling *sampling)
{
    static uint64_t seed = 1;
    const uint64_t sizes[] = {source->desc.width, source->desc.height, source->desc.depth};
    mqy_color *samples = rig.pinned;
    for (size_t i = 0; i < SAMPLES; i++) {
        for (int axis = 0; axis < 3; axis++) {
            double size = (double)sizes[axis];
            uint64_t step = next_random(&seed) % (sizes[axis] * POINT_STEPS);
            double at = ((double)step + 0.5) / POINT_STEPS;
            bool is_sampled = axis < source->sampled_axes;
            double shift = i % 2 ? ((double)(next_random(&seed) % 3) - 1) * size : 0;
            rig.points[i][axis] = is_sampled ? at + shift : floor(at);
            bool is_scaled = is_sampled && (sampling->flags & MQY_SAMPLING_NORMALIZED);
            samples[i].f[axis] = (float)(rig.points[i][axis] / (is_scaled ? size : 1));
        }
    }
}

static void start_sampling(const picture *source, const mqy_sampling *sampling, uint64_t texture)
{
    choose_points(source, sampling);
    launch(rig.sample_texture,
           &(sample_job){texture, (uintptr_t)rig.pinned, SAMPLES, source->desc.type, source->kind});
}

static void check_samples(const picture *source, const mqy_sampling *sampling, const char *when)
{
    static const char *const addressings[] = {"clamp", "border", "repeat", "mirror"};
    CUresult ran = cuda.cuStreamSynchronize(native_stream(rig.queue));
    if (ran != CUDA_SUCCESS)
        fail_msg("%s: the kernel that samples it %s gave CUresult %d", source->name, when, (int)ran);
    const mqy_color *samples = rig.pinned;
    for (size_t i = 0; i < SAMPLES; i++) {
        const double *at = rig.points[i];
        for (uint32_t channel = 0; channel < source->desc.format.channels; channel++) {
            double wanted = picture_at(source, sampling, at, channel);
            double got = source->kind == TEXEL_FLOAT      ? (double)samples[i].f[channel]
                         : source->kind == TEXEL_UNSIGNED ? (double)samples[i].u[channel]
                                                          : (double)samples[i].i[channel];
            if (fabs(got - wanted) <= sampling_tolerance(source, sampling))
                continue;
            note_finding(source, "%s, %s, %s, %s: channel %" PRIu32 " at (%g, %g, %g) is %.10g, not %.10g",
                         when, sampling->filter == MQY_FILTER_LINEAR ? "linear" : "nearest",
                         addressings[sampling->addressing], sampling->flags ? "normalised" : "unnormalised",
                         channel, at[0], at[1], at[2], got, wanted);
            return;
        }
    }
}

static void check_sampling(const mqy_view *view, const picture *source, const mqy_sampling *sampling,
                           const char *when)
{
    uint64_t texture;
    uint64_t again;
    if (!WORKS(source, mqy_view_texture(view, sampling, &texture)) ||
        !WORKS(source, mqy_view_texture(view, sampling, &again)))
        return;
    if (again != texture)
        note_finding(source, "%s: one sampling has two textures", when);
    start_sampling(source, sampling, texture);
    check_samples(source, sampling, when);
}

static void check_every_sampling(mqy_image *image, const picture *source, const char *when)
{
    mqy_view *view;
    if (!WORKS(source, mqy_image_acquire(rig.queue, image, MQY_ACCESS_READ, &view)))
        return;
    mqy_filter last_filter = source->kind == TEXEL_FLOAT ? MQY_FILTER_LINEAR : MQY_FILTER_NEAREST;
    for (mqy_filter filter = MQY_FILTER_NEAREST; filter <= last_filter; filter++) {
        for (mqy_addressing mode = MQY_ADDRESS_CLAMP_TO_EDGE; mode <= MQY_ADDRESS_MIRROR; mode++) {
            mqy_sampling sampling = {sizeof sampling, mode, filter, MQY_SAMPLING_NORMALIZED};
            check_sampling(view, source, &sampling, when);
            sampling.flags = 0;
            if (mode <= MQY_ADDRESS_BORDER)
                check_sampling(view, source, &sampling, when);
        }
    }
    WORKS(source, mqy_view_end(view));
}

/* The host device changes the first pixels, so that the texture must show both what came back and what
 * stayed. */
static void change_on_host(mqy_image *image, picture *source, size_t number)
{
    picture other;
    paint(&other, number, 1);
    mqy_image_region changed = {.width = 3, .height = 1, .depth = 1};
    memcpy(source->bytes, other.bytes, changed.width * source->pixel_size);
    memcpy(source->values, other.values, changed.width * source->desc.format.channels * sizeof(double));
    WORKS(source, mqy_image_prefetch(rig.host_queue, image));
    WORKS(source, mqy_image_write(rig.host_queue, image, &changed, source->bytes, 0, 0));
    check_pixels(rig.host_queue, image, source, "on the host device");
}

TEST(textures_give_the_right_texels_before_and_after_a_migration)
{
    for (size_t number = 0; number < PICTURE_KINDS; number++) {
        picture source;
        paint(&source, number, 0);
        mqy_image *image = image_of(rig.context, &source, MQY_IMAGE_SAMPLED);
        check_every_sampling(image, &source, "at first");
        change_on_host(image, &source, number);
        check_every_sampling(image, &source, "after a migration");
        mqy_image_release(image);
    }
    assert_no_findings();
}

static void write_through_surface(mqy_image *image, const picture *source)
{
    const mqy_image_desc *desc = &source->desc;
    store_job job = {0,
                     (uintptr_t)rig.pinned,
                     desc->type,
                     (uint32_t)source->pixel_size,
                     (uint32_t)desc->width,
                     (uint32_t)desc->height,
                     (uint32_t)desc->depth};
    mqy_view *view;
    if (!WORKS(source, mqy_image_acquire(rig.queue, image, MQY_ACCESS_WRITE, &view)))
        return;
    memcpy(rig.pinned, source->bytes, source->size);
    if (WORKS(source, mqy_view_surface(view, &job.surface)))
        launch(rig.write_surface, &job);
    WORKS(source, mqy_view_end(view));
}

TEST(what_a_kernel_writes_through_a_surface_is_read_and_sampled)
{
    for (size_t number = 0; number < PICTURE_KINDS; number++) {
        picture source;
        paint(&source, number, 0);
        mqy_image *image = image_of(rig.context, &source, MQY_IMAGE_SAMPLED | MQY_IMAGE_STORAGE);
        paint(&source, number, 2);
        write_through_surface(image, &source);
        check_pixels(rig.host_queue, image, &source, "written through a surface");
        WORKS(&source, mqy_queue_finish(rig.queue));
        check_every_sampling(image, &source, "written through a surface");
        mqy_image_release(image);
    }
    assert_no_findings();
}

TEST(a_texture_outlives_its_images_release_until_a_stalled_kernel_has_run)
{
    size_t number = picture_number(MQY_IMAGE_2D, MQY_CHANNEL_UNORM8, 4);
    picture source;
    paint(&source, number, 0);
    mqy_image *image = image_of(rig.context, &source, MQY_IMAGE_SAMPLED);
    mqy_sampling sampling = {.struct_size = sizeof sampling};
    mqy_view *view;
    uint64_t texture;
    OK(mqy_image_acquire(rig.queue, image, MQY_ACCESS_READ, &view));
    OK(mqy_view_texture(view, &sampling, &texture));
    check_sampling(view, &source, &sampling, "before the stall"); /* a first launch may wait for the device */
    CUstream stream = native_stream(rig.queue);
    hold_stream(stream);
    start_sampling(&source, &sampling, texture);
    OK(mqy_view_end(view));
    mqy_image_release(image);
    assert_int_equal(cuda.cuStreamQuery(stream), CUDA_ERROR_NOT_READY);

    /* It would take the place of an array that had gone too early. */
    picture other;
    paint(&other, number, 1);
    mqy_image *successor = image_of(rig.context, &other, MQY_IMAGE_SAMPLED);
    OK(mqy_image_prefetch(rig.second_queue, successor));
    OK(mqy_queue_finish(rig.second_queue));
    let_streams_go();
    check_samples(&source, &sampling, "after its release");
    mqy_image_release(successor);
    assert_no_findings();
}

TEST(textures_give_the_right_texels_after_their_images_have_evicted_each_other)
{
    for (size_t number = 0; number < PICTURE_KINDS; number += 7) {
        picture sources[2];
        mqy_image *images[2];
        for (size_t i = 0; i < COUNT_OF(images); i++) {
            paint(&sources[i], number, i);
            images[i] = image_of(rig.context, &sources[i], MQY_IMAGE_SAMPLED);
        }
        for (size_t i = 0; i < 2 * COUNT_OF(images); i++)
            check_every_sampling(images[i % 2], &sources[i % 2], i < 2 ? "at first" : "after an eviction");
        mqy_stats stats = {.struct_size = sizeof stats};
        OK(mqy_context_stats(rig.context, &stats));
        assert_int_equal(stats.device_bytes, sources[1].size);
        for (size_t i = 0; i < COUNT_OF(images); i++)
            mqy_image_release(images[i]);
    }
    assert_no_findings();
}

#define RIG_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define TIGHT_CASE(name) cmocka_unit_test_setup_teardown(name, set_up_tight, tear_down)

int run_cuda_textures(void)
{
    const struct CMUnitTest tests[] = {
        RIG_CASE(textures_give_the_right_texels_before_and_after_a_migration),
        RIG_CASE(what_a_kernel_writes_through_a_surface_is_read_and_sampled),
        RIG_CASE(a_texture_outlives_its_images_release_until_a_stalled_kernel_has_run),
        TIGHT_CASE(textures_give_the_right_texels_after_their_images_have_evicted_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
