/* Loads one tensor of a checkpoint as F32 onto the best device, and prints its first values. */
#include "check.h"

#include <memquay/checkpoint.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s CHECKPOINT TENSOR\n", argv[0]);
        return 2;
    }
    mqy_device *device = NULL;
    size_t device_count;
    check(mqy_device_list(NULL, &device, 1, &device_count));

    mqy_context *context;
    mqy_queue *queue;
    mqy_context_desc context_desc = {
        .struct_size = sizeof context_desc, .devices = &device, .device_count = 1};
    check(mqy_context_create(&context_desc, &context));
    check(mqy_queue_create(context, device, NULL, &queue));

    mqy_checkpoint *checkpoint;
    size_t tensor;
    check(mqy_checkpoint_open(context, argv[1], &checkpoint));
    check(mqy_checkpoint_find(checkpoint, argv[2], &tensor));

    mqy_buffer *buffer;
    mqy_checkpoint_load_desc load = {
        .struct_size = sizeof load, .tensors = &tensor, .tensor_count = 1, .type = MQY_DTYPE_F32};
    check(mqy_checkpoint_load(queue, checkpoint, &load, &buffer));

    /* The read is queued behind the load, so one wait covers both. */
    float values[4];
    uint64_t size = mqy_buffer_size(buffer) < sizeof values ? mqy_buffer_size(buffer) : sizeof values;
    check(mqy_buffer_read(queue, buffer, 0, size, values));
    check(mqy_queue_finish(queue));
    for (size_t i = 0; i < size / sizeof(float); i++)
        printf("%g\n", values[i]);

    mqy_buffer_release(buffer);
    mqy_checkpoint_release(checkpoint);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
