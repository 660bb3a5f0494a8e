/* Runs the program's own CUDA kernel on a view, and reads the result through a mapping. */
#include "check.h"

__global__ void add_index(float *values, unsigned count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] += i;
}

int main()
{
    const unsigned count = 1 << 20;
    const uint64_t size = count * sizeof(float);
    int ordinal;
    if (cudaGetDevice(&ordinal) != cudaSuccess) {
        fprintf(stderr, "SKIPPED example-own-kernel: it needs a CUDA device\n");
        return 77;
    }
    mqy_device *device;
    check(mqy_device_find_native("cuda", (void *)(intptr_t)ordinal, &device));

    mqy_context_desc context_desc = {sizeof context_desc, &device, 1};
    mqy_buffer_desc buffer_desc = {sizeof buffer_desc, size};
    mqy_context *context;
    mqy_queue *queue;
    mqy_buffer *buffer;
    check(mqy_context_create(&context_desc, &context));
    check(mqy_queue_create(context, device, NULL, &queue));
    check(mqy_buffer_create(context, &buffer_desc, &buffer));
    const float half = 0.5f;
    check(mqy_buffer_fill(queue, buffer, 0, size, &half, sizeof half));

    /* Nothing here waits for the device: the stream orders the fill, the kernel and the mapping. */
    void *stream;
    mqy_view *view;
    check(mqy_queue_native(queue, &stream));
    check(mqy_buffer_acquire(queue, buffer, 0, size, MQY_ACCESS_READ | MQY_ACCESS_WRITE, &view));
    add_index<<<count / 256, 256, 0, (cudaStream_t)stream>>>((float *)mqy_view_address(view), count);
    check(mqy_view_end(view));

    void *address;
    check(mqy_buffer_map(queue, buffer, 0, size, MQY_ACCESS_READ, &address));
    check(mqy_queue_finish(queue));
    const float *values = (const float *)address;
    printf("%.1f %.1f ... %.1f\n", values[0], values[1], values[count - 1]);
    check(mqy_buffer_unmap(queue, buffer, address));

    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
