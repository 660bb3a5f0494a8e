/* Streams layers through a device limit a quarter of their size, prefetching one ahead. */
#include "check.h"

#include <inttypes.h>
#include <string.h>

enum {
    MIB = 1 << 20,
    LAYERS = 16,
    WEIGHTS = MIB,
    LAYER_SIZE = WEIGHTS * sizeof(uint32_t)
};

static const uint32_t *weights_of(uint32_t layer)
{
    static uint32_t weights[WEIGHTS];
    for (uint32_t i = 0; i < WEIGHTS; i++)
        weights[i] = layer * WEIGHTS + i;
    return weights;
}

static void run_layer(mqy_queue *queue, mqy_buffer *layer, uint32_t number)
{
    /* While the view is open the layer stays on the device. A kernel would take mqy_view_address(view). This
     * reads the weights back instead, to check them. */
    static uint32_t seen[WEIGHTS];
    mqy_view *view;
    check(mqy_buffer_acquire(queue, layer, 0, LAYER_SIZE, MQY_ACCESS_READ, &view));
    check(mqy_buffer_read(queue, layer, 0, LAYER_SIZE, seen));
    check(mqy_queue_finish(queue));
    check(mqy_view_end(view));
    if (memcmp(seen, weights_of(number), LAYER_SIZE) != 0) {
        fprintf(stderr, "Layer %" PRIu32 " arrived wrong.\n", number);
        exit(1);
    }
}

int main(void)
{
    mqy_device *device;
    size_t count;
    check(mqy_device_list(NULL, &device, 1, &count));
    if (count == 0) {
        fprintf(stderr, "There is no device. `memquay info` says why.\n");
        return 1;
    }
    mqy_context_desc context_desc = {.struct_size = sizeof context_desc,
                                     .devices = &device,
                                     .device_count = 1,
                                     .device_soft_limit = LAYERS * LAYER_SIZE / 4};
    mqy_context *context;
    mqy_queue *queue;
    check(mqy_context_create(&context_desc, &context));
    check(mqy_queue_create(context, device, NULL, &queue));

    /* They start in pinned memory, and never change, so evicting one from the device copies nothing. */
    mqy_buffer *layers[LAYERS];
    for (uint32_t i = 0; i < LAYERS; i++) {
        mqy_buffer_desc desc = {.struct_size = sizeof desc,
                                .size = LAYER_SIZE,
                                .initial_data = weights_of(i),
                                .policy = MQY_POLICY_IMMUTABLE};
        check(mqy_buffer_create(context, &desc, &layers[i]));
    }

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < LAYERS; i++) {
            check(mqy_buffer_prefetch(queue, layers[(i + 1) % LAYERS], 0, LAYER_SIZE));
            run_layer(queue, layers[i], i);
        }
    }

    mqy_stats stats = {.struct_size = sizeof stats};
    check(mqy_context_stats(context, &stats));
    printf("%d MiB of layers went twice through a peak of %" PRIu64 " MiB, and %" PRIu64
           " bytes were written back\n",
           LAYERS * LAYER_SIZE / MIB, stats.peak_device_bytes / MIB, stats.written_back_bytes);

    for (uint32_t i = 0; i < LAYERS; i++)
        mqy_buffer_release(layers[i]);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
