/* The samples of docs/concepts.md and docs/engines.md, and of the pages on coming from another API. */
#include "setup.h"

static void order_by_buffer(mqy_queue *first, mqy_queue *second, mqy_buffer *buffer)
{
    char text[5];
    check(mqy_buffer_write(first, buffer, 0, 5, "hello"));
    check(mqy_buffer_read(second, buffer, 0, 5, text)); /* it waits for the write by itself */

    mqy_event *filled;
    check(mqy_queue_record(second, &filled));
    check(mqy_queue_wait(first, filled)); /* text is not tracked, so this is needed */
    mqy_event_release(filled);
    check(mqy_buffer_write(first, buffer, 5, 5, text));

    EXPECT(holds(first, buffer, "hellohello", 10));
}

static void free_source(void *source, mqy_result status)
{
    if (status != MQY_OK)
        fprintf(stderr, "%s\n", mqy_last_error());
    free(source);
}

static void write_and_forget(mqy_queue *queue, mqy_buffer *buffer, void *source, uint64_t size)
{
    check(mqy_buffer_write(queue, buffer, 0, size, source));
    check(mqy_queue_callback(queue, free_source, source));
}

static mqy_result enqueue_read(mqy_queue *queue, mqy_buffer *buffer, bool blocking, uint64_t offset,
                               uint64_t size, void *to, size_t wait_count, mqy_event *const *wait_list,
                               mqy_event **event)
{
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < wait_count && result == MQY_OK; i++)
        result = mqy_queue_wait(queue, wait_list[i]);
    if (result == MQY_OK)
        result = mqy_buffer_read(queue, buffer, offset, size, to);
    if (result == MQY_OK && event)
        result = mqy_queue_record(queue, event);
    if (result == MQY_OK && blocking)
        result = mqy_queue_finish(queue);
    return result;
}

static void read_behind_a_wait_list(mqy_context *context, mqy_queue *queue, mqy_buffer *buffer)
{
    char text[5];
    mqy_event *gate;
    mqy_event *done;
    check(mqy_event_create(context, &gate));
    check(enqueue_read(queue, buffer, false, 0, 2, text, 1, &gate, &done));
    EXPECT(mqy_event_query(done) == MQY_NOT_READY);
    check(mqy_event_signal(gate));
    check(enqueue_read(queue, buffer, true, 2, 3, text + 2, 0, NULL, NULL));
    EXPECT(mqy_event_query(done) == MQY_OK && memcmp(text, "later", 5) == 0);
    mqy_event_release(done);
    mqy_event_release(gate);
}

static void choose_engines(mqy_context *context, mqy_device *device, mqy_buffer *buffer)
{
    mqy_queue *queue;
    mqy_queue_desc desc = {.struct_size = sizeof desc,
                           .device_copy_engine = MQY_ENGINE_COPY,
                           .fill_engine = MQY_ENGINE_COPY,
                           .copy_engine_mask = 1}; /* the main one; 0xe would be three link engines */
    check(mqy_queue_create(context, device, &desc, &queue));

    mqy_stats before = {.struct_size = sizeof before};
    mqy_stats after = {.struct_size = sizeof after};
    check(mqy_context_stats(context, &before));
    check(mqy_buffer_fill(queue, buffer, 0, 4, "x", 1));
    check(mqy_context_stats(context, &after));
    EXPECT(after.copy_engine_commands == before.copy_engine_commands + 1);
    EXPECT(holds(queue, buffer, "xxxx", 4));
    mqy_queue_release(queue);
}

int main(void)
{
    mqy_context *context = new_context();
    mqy_queue *first = new_queue(context);
    mqy_queue *second = new_queue(context);
    mqy_buffer *buffer = new_buffer(context, 10, NULL);

    order_by_buffer(first, second, buffer);
    write_and_forget(first, buffer, strdup("later"), 5);
    EXPECT(holds(first, buffer, "later", 5));
    read_behind_a_wait_list(context, second, buffer);
    choose_engines(context, best_device(), buffer);

    mqy_buffer_release(buffer);
    mqy_queue_release(second);
    mqy_queue_release(first);
    mqy_context_release(context);
    return 0;
}
