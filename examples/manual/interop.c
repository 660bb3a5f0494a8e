/* The samples of docs/interop.md. */
#include "setup.h"

static void adopt_a_stream(mqy_context *context, mqy_device *device, void *stream)
{
    mqy_buffer *buffer = new_buffer(context, 4, NULL);

    mqy_queue *queue;
    mqy_queue_desc desc = {
        .struct_size = sizeof desc, .native_stream = stream, .flags = MQY_QUEUE_ADOPT_STREAM};
    check(mqy_queue_create(context, device, &desc, &queue));
    check(mqy_buffer_fill(queue, buffer, 0, 4, "x", 1)); /* it follows your work on the stream */
    check(mqy_queue_flush(queue));                       /* and your next work now follows it */

    void *adopted;
    check(mqy_queue_native(queue, &adopted));
    EXPECT(adopted == stream && holds(queue, buffer, "xxxx", 4));
    mqy_queue_release(queue);
    mqy_buffer_release(buffer);
}

static void wrap_host_memory(mqy_context *context, mqy_queue *queue)
{
    char text[] = "abcdefgh";
    mqy_buffer *buffer;
    mqy_wrap_desc desc = {.struct_size = sizeof desc, .memory = text, .size = 8};
    check(mqy_buffer_wrap(context, &desc, &buffer));
    check(mqy_buffer_fill(queue, buffer, 2, 3, "-", 1));
    mqy_buffer_release(buffer); /* it returns when text is "ab---fgh" */

    EXPECT(strcmp(text, "ab---fgh") == 0);
}

int main(void)
{
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);
    /* Another queue's stream stands for one of the caller's, so that this needs no driver's header. */
    void *stream;
    check(mqy_queue_native(queue, &stream));
    adopt_a_stream(context, best_device(), stream);
    wrap_host_memory(context, queue);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
