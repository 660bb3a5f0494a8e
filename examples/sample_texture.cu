/* Samples an image in the program's own CUDA kernel, whose arguments go through a stager. */
#include "check.h"

struct arguments {
    float x[4];
};

__global__ void sample(cudaTextureObject_t texture, const arguments *at, float *results)
{
    results[threadIdx.x] = tex2D<float>(texture, at->x[threadIdx.x], 0.5f);
}

/* The views are those of the descriptors, and then the staged bytes. */
static mqy_result launch(void *, mqy_result status, void *stream, const mqy_view *const *views)
{
    mqy_sampling smooth = {sizeof smooth, MQY_ADDRESS_CLAMP_TO_EDGE, MQY_FILTER_LINEAR};
    uint64_t texture = 0;
    if (status == MQY_OK)
        status = mqy_view_texture(views[0], &smooth, &texture);
    if (status != MQY_OK)
        return status;
    sample<<<1, 4, 0, (cudaStream_t)stream>>>(texture, (const arguments *)mqy_view_address(views[2]),
                                              (float *)mqy_view_address(views[1]));
    return cudaGetLastError() == cudaSuccess ? MQY_OK : MQY_ERROR_DRIVER;
}

int main()
{
    int ordinal;
    if (cudaGetDevice(&ordinal) != cudaSuccess) {
        fprintf(stderr, "SKIPPED example-sample-texture: it needs a CUDA device\n");
        return 77;
    }
    mqy_device *device;
    check(mqy_device_find_native("cuda", (void *)(intptr_t)ordinal, &device));
    mqy_context_desc context_desc = {sizeof context_desc, &device, 1};
    mqy_context *context;
    mqy_queue *queue;
    mqy_stager *stager;
    check(mqy_context_create(&context_desc, &context));
    check(mqy_queue_create(context, device, NULL, &queue));
    check(mqy_stager_create(context, device, 0, &stager));

    const float pixels[] = {0, 8};
    float results[4];
    mqy_image_desc image_desc = {
        sizeof image_desc, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, {MQY_CHANNEL_FLOAT, 1}, 2, 1, 1, pixels};
    mqy_buffer_desc buffer_desc = {sizeof buffer_desc, sizeof results};
    mqy_image *image;
    mqy_buffer *buffer;
    check(mqy_image_create(context, &image_desc, &image));
    check(mqy_buffer_create(context, &buffer_desc, &buffer));

    const arguments at = {{0.5f, 0.75f, 1.0f, 1.5f}};
    const mqy_view_desc views[] = {
        {sizeof *views, NULL, 0, 0, MQY_ACCESS_READ, 0, image},
        {sizeof *views, buffer, 0, sizeof results, MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD},
    };
    check(mqy_stager_launch(queue, stager, &at, sizeof at, views, 2, launch, NULL));
    check(mqy_buffer_read(queue, buffer, 0, sizeof results, results));
    check(mqy_queue_finish(queue));
    printf("%.1f %.1f %.1f %.1f\n", results[0], results[1], results[2], results[3]);

    mqy_buffer_release(buffer);
    mqy_image_release(image);
    mqy_stager_release(stager);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
