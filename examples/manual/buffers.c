/* The samples of docs/buffers.md. */
#include "setup.h"

static void use_a_sub_buffer(mqy_context *context, mqy_queue *queue)
{
    mqy_buffer *buffer;
    mqy_buffer *middle;
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 8, .initial_data = "abcdefgh"};
    check(mqy_buffer_create(context, &desc, &buffer));
    check(mqy_sub_buffer_create(buffer, 3, 4, &middle));
    check(mqy_buffer_fill(queue, middle, 0, 4, "-+", 2));   /* abc-+-+h */
    check(mqy_buffer_copy(queue, buffer, 0, middle, 1, 2)); /* +-c-+-+h */
    mqy_buffer_release(middle);

    EXPECT(holds(queue, buffer, "+-c-+-+h", 8));
    mqy_buffer_release(buffer);
}

static void write_a_rect(mqy_context *context, mqy_queue *queue)
{
    mqy_buffer *grid = new_buffer(context, 15, "...............");

    /* Two packed rows of three bytes go to column 1 of rows 1 and 2, in a grid that is five bytes wide. */
    mqy_rect rect = {.struct_size = sizeof rect,
                     .width = 3,
                     .height = 2,
                     .depth = 1,
                     .to = {.x = 1, .y = 1, .row_pitch = 5}};
    check(mqy_buffer_write_rect(queue, grid, "abcdef", &rect));

    EXPECT(holds(queue, grid, "......abc..def.", 15));
    mqy_buffer_release(grid);
}

static void write_blocks(mqy_context *context, mqy_queue *queue)
{
    mqy_buffer *cache = new_buffer(context, 10, "..........");

    const mqy_block blocks[] = {{.to = 7, .from = 0, .size = 2}, {.to = 1, .from = 2, .size = 4}};
    check(mqy_buffer_write_blocks(queue, cache, "abcdef", blocks, 2)); /* .cdef..ab. */

    EXPECT(holds(queue, cache, ".cdef..ab.", 10));
    mqy_buffer_release(cache);
}

static void map(mqy_context *context, mqy_queue *queue)
{
    mqy_buffer *buffer = new_buffer(context, 8, NULL);
    check(mqy_buffer_write(queue, buffer, 0, 8, "abcdefgh"));

    void *address;
    check(mqy_buffer_map(queue, buffer, 2, 4, MQY_ACCESS_READ | MQY_ACCESS_WRITE, &address));
    check(mqy_queue_finish(queue));
    memset(address, '!', 2);
    check(mqy_buffer_unmap(queue, buffer, address));

    EXPECT(holds(queue, buffer, "ab!!efgh", 8));
    mqy_buffer_release(buffer);
}

int main(void)
{
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);
    use_a_sub_buffer(context, queue);
    write_a_rect(context, queue);
    write_blocks(context, queue);
    map(context, queue);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
