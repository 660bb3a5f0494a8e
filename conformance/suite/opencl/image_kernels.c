/* Real kernels that sample and write images, which also move to a host device and back. */
#include "sampling_reference.h"

#include <math.h>
#include <stdio.h>

enum {
    POINTS = 64
};

static const char *source =
    "#define SAMPLER(name, type, axes) \\\n"
    "kernel void name(read_only type image, sampler_t sampler, int is_integer, global float4 *points) { \\\n"
    "    float4 at = points[get_global_id(0)]; \\\n"
    "    if (is_integer) points[get_global_id(0)] = convert_float4(read_imageui(image, sampler, at.axes)); "
    "\\\n"
    "    else points[get_global_id(0)] = read_imagef(image, sampler, at.axes); \\\n"
    "}\n"
    "SAMPLER(sample_1, image1d_t, x)\n"
    "SAMPLER(sample_2, image2d_t, xy)\n"
    "SAMPLER(sample_3, image3d_t, xyzw)\n"
    "SAMPLER(sample_4, image1d_array_t, xz)\n"
    "SAMPLER(sample_5, image2d_array_t, xyzw)\n"
    "kernel void store(write_only image2d_array_t image) {\n"
    "    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);\n"
    "    write_imageui(image, at, (uint4)(at.x, at.y, at.z, 200));\n"
    "}\n";

/* The tests share one cl_context, so that the program is built once. */
static cl_context shared_context;
static cl_program program;
static mqy_device *host_device;

/* The device under test, and a host device for the images to move to. */
static struct {
    mqy_context *context;
    mqy_queue *queue, *host_queue;
} pair;

/* PoCL wrongly scales an array's index with the normalised coordinates, so only the first and the last layer
 * come out right. */
static bool scales_layers;

static int build_program(void **state)
{
    (void)state;
    cl_device_id id = device_info(the.device).native;
    size_t count;
    char version[1024] = "";
    OPENCL(clGetDeviceInfo, id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    scales_layers = strcasestr(version, "PoCL") != NULL;
    OK(mqy_device_list("host:0", &host_device, 1, &count));
    assert_int_equal(count, 1);
    shared_context = create_cl_context();
    program = cl.clCreateProgramWithSource(shared_context, 1, &source, NULL, NULL);
    assert_non_null(program);
    if (cl.clBuildProgram(program, 1, &id, "-cl-std=CL1.2", NULL, NULL) != CL_SUCCESS) {
        static char log[64 * KIB];
        cl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
        fail_msg("the kernels do not build: %s", log);
    }
    return 0;
}

static int release_program(void **state)
{
    (void)state;
    OPENCL(clReleaseProgram, program);
    OPENCL(clReleaseContext, shared_context);
    return 0;
}

static int open_pair(void **state)
{
    mqy_context_desc desc = {sizeof desc, (mqy_device *[]){the.device, host_device}, 2,
                             .native_contexts = (void *[]){shared_context, NULL}};
    OK(mqy_context_create(&desc, &pair.context));
    OK(mqy_queue_create(pair.context, the.device, NULL, &pair.queue));
    OK(mqy_queue_create(pair.context, host_device, NULL, &pair.host_queue));
    return fixture_set_up(state);
}

static int close_pair(void **state)
{
    mqy_queue_finish(pair.queue);
    mqy_queue_finish(pair.host_queue);
    mqy_queue_release(pair.queue);
    mqy_queue_release(pair.host_queue);
    mqy_context_release(pair.context);
    return fixture_tear_down(state);
}

static cl_kernel create_kernel(const char *name)
{
    cl_kernel kernel = cl.clCreateKernel(program, name, NULL);
    assert_non_null(kernel);
    return kernel;
}

/* Replaces each point with what is sampled there. */
static void sample_on_device(mqy_image *image, const mqy_image_desc *desc, const mqy_sampling *sampling,
                             float points[POINTS][4])
{
    char name[16];
    snprintf(name, sizeof name, "sample_%d", (int)desc->type);
    cl_kernel kernel = create_kernel(name);
    size_t size = POINTS * sizeof *points;
    cl_mem buffer = cl.clCreateBuffer(shared_context, CL_MEM_COPY_HOST_PTR, size, points, NULL);
    mqy_view *view;
    OK_FOR(desc, mqy_image_acquire(pair.queue, image, MQY_ACCESS_READ, &view));
    cl_command_queue queue = cl_queue_of(pair.queue);
    OPENCL_FOR(desc, clSetKernelArg, kernel, 0, sizeof(cl_mem), &(cl_mem){cl_image_of(view)});
    OPENCL_FOR(desc, clSetKernelArg, kernel, 1, sizeof(cl_sampler),
               &(cl_sampler){cl_sampler_of(view, sampling)});
    OPENCL_FOR(desc, clSetKernelArg, kernel, 2, sizeof(cl_int),
               &(cl_int){desc->format.type == MQY_CHANNEL_UINT16});
    OPENCL_FOR(desc, clSetKernelArg, kernel, 3, sizeof(cl_mem), &buffer);
    /* Groups of one are the quickest for a CPU runtime to compile. */
    OPENCL_FOR(desc, clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &(size_t){POINTS}, &(size_t){1}, 0, NULL,
               NULL);
    OK_FOR(desc, mqy_view_end(view));
    OPENCL_FOR(desc, clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, size, points, 0, NULL, NULL);
    OPENCL(clReleaseMemObject, buffer);
    OPENCL(clReleaseKernel, kernel);
}

/* A quarter of a pixel from any edge or centre, where no rounding decides. Every other one is inside. */
static void choose_point(const mqy_image_desc *desc, const mqy_sampling *sampling, uint64_t number,
                         double position[3], float point[4])
{
    static uint64_t seed = 1;
    const uint64_t sizes[] = {desc->width, desc->height, desc->depth};
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t size = sizes[axis];
        uint64_t margin = number % 2 ? 0 : size;
        uint64_t random = next_random(&seed) >> 16;
        bool is_index = size == 1 || (axis == 2 && has_layers(desc));
        position[axis] = is_index ? (double)(random % size)
                                  : (double)(random % (2 * (size + 2 * margin))) / 2 + 0.25 - (double)margin;
        if (is_index && sampling->flags && scales_layers && position[axis] > 0)
            position[axis] = (double)(size - 1);
        point[axis] = (float)(position[axis] / (!is_index && sampling->flags ? (double)size : 1));
    }
}

/* It reports and carries on, so that one run shows every kind that is wrong. */
static bool samples_rightly(mqy_image *image, const texels *wanted, const mqy_sampling *sampling,
                            const char *when)
{
    const mqy_image_desc *desc = &wanted->desc;
    double positions[POINTS][3];
    float points[POINTS][4] = {{0}};
    for (size_t i = 0; i < POINTS; i++)
        choose_point(desc, sampling, i, positions[i], points[i]);
    sample_on_device(image, desc, sampling, points);
    /* A GPU's weights have 8 bits. */
    double tolerance = sampling->filter == MQY_FILTER_LINEAR ? 1.0 / 32 : 1e-5;
    for (size_t i = 0; i < POINTS; i++) {
        for (uint32_t channel = 0; channel < desc->format.channels; channel++) {
            double value = sample_on_host(wanted, sampling, positions[i], channel);
            if (fabs(points[i][channel] - value) <= tolerance)
                continue;
            print_error("%s, addressing %d, filter %d, flags %d: channel %u at (%g, %g, %g) is %g, not %g\n",
                        naming(desc, when), (int)sampling->addressing, (int)sampling->filter,
                        (int)sampling->flags, channel, positions[i][0], positions[i][1], positions[i][2],
                        points[i][channel], value);
            return false;
        }
    }
    return true;
}

static int count_wrong_samplings(mqy_image *image, const texels *wanted, const char *when)
{
    mqy_filter last_filter =
        wanted->desc.format.type == MQY_CHANNEL_UINT16 ? MQY_FILTER_NEAREST : MQY_FILTER_LINEAR;
    int wrong = 0;
    for (mqy_addressing addressing = MQY_ADDRESS_CLAMP_TO_EDGE; addressing <= MQY_ADDRESS_MIRROR;
         addressing++) {
        for (mqy_filter filter = MQY_FILTER_NEAREST; filter <= last_filter; filter++) {
            mqy_sampling sampling = {sizeof sampling, addressing, filter, MQY_SAMPLING_NORMALIZED};
            wrong += !samples_rightly(image, wanted, &sampling, when);
            sampling.flags = 0;
            if (addressing <= MQY_ADDRESS_BORDER)
                wrong += !samples_rightly(image, wanted, &sampling, when);
        }
    }
    return wrong;
}

static void assert_host_device_gets(mqy_image *image, const mqy_image_desc *desc, const uint8_t *wanted,
                                    uint64_t size)
{
    uint8_t *got = zero_bytes(size);
    OK_FOR(desc, mqy_image_prefetch(pair.host_queue, image));
    OK_FOR(desc, mqy_image_read(pair.host_queue, image, NULL, got, 0, 0));
    OK_FOR(desc, mqy_queue_finish(pair.host_queue));
    assert_same_pixels(desc, "on the host device", got, wanted, size);
}

static int count_wrong_on_a_round_trip(const mqy_image_desc *desc)
{
    static uint64_t seed = 1;
    texels first = random_texels(desc, &seed);
    texels second = random_texels(desc, &seed);
    mqy_image *image;
    OK_FOR(desc, mqy_image_create(pair.context, desc, &image));
    OK_FOR(desc, mqy_image_write(pair.queue, image, NULL, first.bytes, 0, 0));
    int wrong = count_wrong_samplings(image, &first, "before moving");
    assert_host_device_gets(image, desc, first.bytes, first.size);
    /* Only new pixels show that it has come back. */
    OK_FOR(desc, mqy_image_write(pair.host_queue, image, NULL, second.bytes, 0, 0));
    wrong += count_wrong_samplings(image, &second, "after moving back");
    mqy_image_release(image);
    return wrong;
}

static void check_sampling(mqy_image_type type)
{
    static const mqy_image_format formats[] = {{MQY_CHANNEL_UNORM8, 4},  {MQY_CHANNEL_UINT16, 4},
                                               {MQY_CHANNEL_HALF, 4},    {MQY_CHANNEL_FLOAT, 4},
                                               {MQY_CHANNEL_SNORM16, 2}, {MQY_CHANNEL_FLOAT, 1}};
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        mqy_image_desc desc = small_image(type, formats[i], MQY_IMAGE_SAMPLED);
        /* OpenCL 1.2 promises only those of four channels. */
        if (formats[i].channels == 4 || device_has_format(the.device, type, desc.usage, desc.format))
            wrong += count_wrong_on_a_round_trip(&desc);
    }
    assert_int_equal(wrong, 0);
}

TEST(a_kernel_samples_a_1d_image)
{
    check_sampling(MQY_IMAGE_1D);
}

TEST(a_kernel_samples_a_2d_image)
{
    check_sampling(MQY_IMAGE_2D);
}

TEST(a_kernel_samples_a_3d_image)
{
    check_sampling(MQY_IMAGE_3D);
}

TEST(a_kernel_samples_a_1d_array)
{
    check_sampling(MQY_IMAGE_1D_ARRAY);
}

TEST(a_kernel_samples_a_2d_array)
{
    check_sampling(MQY_IMAGE_2D_ARRAY);
}

TEST(what_a_kernel_stores_reaches_another_device_and_the_rest_is_kept)
{
    mqy_image_desc desc =
        small_image(MQY_IMAGE_2D_ARRAY, (mqy_image_format){MQY_CHANNEL_UINT8, 4}, MQY_IMAGE_STORAGE);
    const size_t written[] = {desc.width - 1, desc.height, desc.depth};
    uint64_t size = 4 * pixels_in(&desc);
    uint8_t *pixels = random_bytes(size);
    cl_kernel kernel = create_kernel("store");
    mqy_image *image;
    mqy_view *view;
    uint64_t surface;
    OK_FOR(&desc, mqy_image_create(pair.context, &desc, &image));
    OK_FOR(&desc, mqy_image_write(pair.host_queue, image, NULL, copy_of(pixels, size), 0, 0));
    OK_FOR(&desc, mqy_image_acquire(pair.queue, image, MQY_ACCESS_WRITE, &view));
    OK_FOR(&desc, mqy_view_surface(view, &surface));
    OPENCL_FOR(&desc, clSetKernelArg, kernel, 0, sizeof(cl_mem), &(cl_mem){(cl_mem)(uintptr_t)surface});
    OPENCL_FOR(&desc, clEnqueueNDRangeKernel, cl_queue_of(pair.queue), kernel, 3, NULL, written,
               (size_t[]){1, 1, 1}, 0, NULL, NULL);
    OK_FOR(&desc, mqy_view_end(view));
    for (uint64_t i = 0; i < pixels_in(&desc); i++) {
        uint64_t row = i / desc.width;
        const uint8_t stored[] = {(uint8_t)(i % desc.width), (uint8_t)(row % desc.height),
                                  (uint8_t)(row / desc.height), 200};
        if (stored[0] < written[0])
            memcpy(pixels + 4 * i, stored, sizeof stored);
    }
    assert_host_device_gets(image, &desc, pixels, size);
    mqy_image_release(image);
    OPENCL(clReleaseKernel, kernel);
}

#define PAIR_CASE(name) cmocka_unit_test_setup_teardown(name, open_pair, close_pair)

int run_opencl_image_kernels(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_CASE(a_kernel_samples_a_1d_image),
        PAIR_CASE(a_kernel_samples_a_2d_image),
        PAIR_CASE(a_kernel_samples_a_3d_image),
        PAIR_CASE(a_kernel_samples_a_1d_array),
        PAIR_CASE(a_kernel_samples_a_2d_array),
        PAIR_CASE(what_a_kernel_stores_reaches_another_device_and_the_rest_is_kept),
    };
    return cmocka_run_group_tests(tests, build_program, release_program);
}
