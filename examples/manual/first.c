/* The first program of docs/concepts.md. */
#include <memquay/memquay.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(mqy_result result)
{
    if (result != MQY_OK) {
        fprintf(stderr, "%s: %s\n", mqy_result_name(result), mqy_last_error());
        exit(1);
    }
}

int main(void)
{
    mqy_device *device = NULL;
    size_t count;
    check(mqy_device_list(NULL, &device, 1, &count)); /* the best one comes first */

    mqy_context *context;
    mqy_queue *queue;
    mqy_buffer *buffer;
    mqy_context_desc devices = {.struct_size = sizeof devices, .devices = &device, .device_count = 1};
    mqy_buffer_desc bytes = {.struct_size = sizeof bytes, .size = 9};
    check(mqy_context_create(&devices, &context));
    check(mqy_queue_create(context, device, NULL, &queue));
    check(mqy_buffer_create(context, &bytes, &buffer));

    char text[10] = "";
    check(mqy_buffer_fill(queue, buffer, 0, 9, ".", 1));
    check(mqy_buffer_write(queue, buffer, 2, 5, "hello"));
    check(mqy_buffer_read(queue, buffer, 0, 9, text));
    check(mqy_queue_finish(queue)); /* only now is text filled in */
    puts(text);

    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return strcmp(text, "..hello..") != 0;
}
