/* Transfers of buffers and images, with the migrations that they cause. */
#include "scenarios.h"

#include <string.h>

enum {
    QUARTER = SMALL / 4,
    PITCH = 256,
    WIDTH = 64,
    ROWS = 3
};

static void fill_range(unsigned queue, tracked *object, uint64_t offset, uint64_t size, size_t pattern_size)
{
    const uint8_t *pattern = fresh_bytes(pattern_size);
    if (!object->buffer ||
        !ATTEMPT(mqy_buffer_fill(trial.queues[queue], object->buffer, offset, size, pattern, pattern_size)))
        return;
    for (uint64_t done = 0; done < size; done += pattern_size)
        note_write(queue, object, offset + done, pattern_size, pattern);
}

void transfer_on_two_devices(void)
{
    tracked *first = new_buffer((mqy_buffer_desc){.size = SMALL, .initial_data = fresh_bytes(SMALL)});
    read_range(0, first, 0, 2 * QUARTER);
    read_range(1, first, QUARTER, 2 * QUARTER);
    write_range(0, first, 3 * QUARTER, QUARTER);
    finish_all();
    faults_start();

    tracked *second = new_buffer((mqy_buffer_desc){.size = SMALL, .name = "second"});
    tracked *window = new_window(second, QUARTER, 2 * QUARTER);
    write_range(0, second, 0, 100);
    write_range(0, second, 200, 100);
    copy_range(1, window, 0, first, 2 * QUARTER + 512, QUARTER);
    read_range(1, second, 0, SMALL);
    fill_range(0, window, QUARTER, 512, 128);
    finish_all();

    if (second->buffer)
        ATTEMPT(mqy_buffer_prefetch(trial.queues[0], second->buffer, 0, SMALL));
    if (ATTEMPT(mqy_buffer_discard(trial.queues[1], first->buffer, 0, 64)))
        note_write(1, first, 0, 64, trial_memory(64));
    read_range(0, second, 0, SMALL);
}

static mqy_rect rect_at(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch)
{
    return (mqy_rect){
        sizeof(mqy_rect), WIDTH, ROWS, 1, {to, .row_pitch = to_pitch}, {from, .row_pitch = from_pitch}};
}

void transfer_rects(void)
{
    tracked *first = new_buffer((mqy_buffer_desc){.size = SMALL});
    tracked *second = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(0, first, 0, SMALL);
    write_range(1, second, 0, SMALL);
    finish_all();
    faults_start();

    const uint8_t *bytes = fresh_bytes(ROWS * WIDTH);
    mqy_rect rect = rect_at(16, PITCH, 0, WIDTH);
    bool is_accepted = ATTEMPT(mqy_buffer_write_rect(trial.queues[0], first->buffer, bytes, &rect));
    for (uint64_t row = 0; is_accepted && row < ROWS; row++)
        note_write(0, first, 16 + row * PITCH, WIDTH, bytes + row * WIDTH);

    rect = rect_at(0, PITCH, 48, PITCH);
    is_accepted = ATTEMPT(mqy_buffer_copy_rect(trial.queues[1], second->buffer, first->buffer, &rect));
    for (uint64_t row = 0; is_accepted && row < ROWS; row++)
        note_write(1, second, row * PITCH, WIDTH, first->expected + 48 + row * PITCH);

    uint8_t *rows = trial_memory(ROWS * WIDTH);
    rect = rect_at(0, WIDTH, 32, PITCH);
    is_accepted = ATTEMPT(mqy_buffer_read_rect(trial.queues[1], second->buffer, rows, &rect));
    for (uint64_t row = 0; is_accepted && row < ROWS; row++)
        note_read(1, rows + row * WIDTH, second->expected + 32 + row * PITCH, WIDTH);
    fill_range(0, first, 2 * QUARTER, 96, 24);
}

/* There are enough for the maps to be rebuilt, and for the migrations to take the list along. */
void transfer_blocks(void)
{
    enum {
        COUNT = 70,
        SIZE = 12,
        CELL = SMALL / COUNT
    };
    mqy_block blocks[COUNT];
    for (uint64_t i = 0; i < COUNT; i++)
        blocks[i] = (mqy_block){i * 3 % COUNT * CELL, i * CELL + 1, SIZE};
    tracked *first = new_buffer((mqy_buffer_desc){.size = SMALL});
    tracked *second = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(1, first, 0, SMALL);
    finish_all();
    faults_start();

    const uint8_t *bytes = fresh_bytes(SMALL);
    bool is_accepted = ATTEMPT(mqy_buffer_write_blocks(trial.queues[0], first->buffer, bytes, blocks, COUNT));
    for (size_t i = 0; is_accepted && i < COUNT; i++)
        note_write(0, first, blocks[i].to, SIZE, bytes + blocks[i].from);
    is_accepted =
        ATTEMPT(mqy_buffer_copy_blocks(trial.queues[1], second->buffer, first->buffer, blocks, COUNT));
    for (size_t i = 0; is_accepted && i < COUNT; i++)
        note_write(1, second, blocks[i].to, SIZE, first->expected + blocks[i].from);
    uint8_t *got = trial_memory(SMALL);
    uint8_t *wanted = trial_memory(SMALL);
    for (size_t i = 0; i < COUNT; i++)
        memcpy(wanted + blocks[i].to, second->expected + blocks[i].from, SIZE);
    if (ATTEMPT(mqy_buffer_read_blocks(trial.queues[1], second->buffer, got, blocks, COUNT)))
        note_read(1, got, wanted, SMALL);
}

void stage_transfers(void)
{
    tracked *object = new_buffer((mqy_buffer_desc){.size = STAGED + SMALL});
    write_range(0, object, STAGED, SMALL);
    finish(0);
    faults_start();

    write_range(0, object, 0, STAGED);
    read_range(1, object, SMALL, STAGED);
}

/* The migration takes its relay from the pinned pool while a block there is waiting for that very migration.
 */
void relay_a_migration(void)
{
    const uint64_t size = 32 * MIB;
    mqy_buffer *buffer;
    mqy_event *gate;
    void *pinned;
    const uint8_t *pattern = fresh_bytes(SMALL);
    uint8_t *bytes = trial_memory(SMALL);
    MUST(
        mqy_buffer_create(trial.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), .size = size}, &buffer));
    MUST(mqy_pointer_allocate(trial.context, NULL, MQY_POINTER_PINNED, SMALL, &pinned));
    MUST(mqy_event_create(trial.context, &gate));
    MUST(mqy_queue_wait(trial.queues[0], gate));
    MUST(mqy_buffer_fill(trial.queues[0], buffer, 0, size, pattern, SMALL));
    MUST(mqy_buffer_prefetch(trial.queues[1], buffer, 0, size));
    MUST(mqy_buffer_read(trial.queues[1], buffer, size - SMALL, SMALL, bytes));
    note_read(1, bytes, pattern, SMALL);
    MUST(mqy_queue_free(trial.queues[1], pinned));
    faults_start();

    mqy_event_release(gate);
    bool has_arrived = finish_all();
    EXPECT(has_arrived || trial.plan.number > 1 || trial.plan.persists); /* it can do without the relay */
    mqy_buffer_release(buffer);
}

static void sample(unsigned queue, const tracked *object)
{
    mqy_view *view;
    uint64_t handle;
    if (!object->image ||
        !ATTEMPT(mqy_image_acquire(trial.queues[queue], object->image, MQY_ACCESS_READ, &view)))
        return;
    ATTEMPT(mqy_view_texture(view, NULL, &handle));
    ATTEMPT(mqy_view_surface(view, &handle));
    if (!ATTEMPT(mqy_view_end(view)))
        MUST(mqy_view_cancel(view));
}

void use_images(void)
{
    tracked *first = new_image(SMALL, fresh_bytes(SMALL));
    tracked *buffer = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(0, first, 0, QUARTER);
    write_range(1, buffer, 0, SMALL);
    finish_all();
    faults_start();

    tracked *second = new_image(SMALL, NULL);
    copy_range(1, second, 0, first, 0, 2 * QUARTER);
    copy_range(1, second, 2 * QUARTER, buffer, 0, QUARTER);
    mqy_image_region rows = image_rows(3 * QUARTER, QUARTER);
    if (ATTEMPT(mqy_image_fill(trial.queues[0], first->image, &rows, &(mqy_color){.u = {0x5a}})))
        note_write(0, first, 3 * QUARTER, QUARTER, memset(trial_memory(QUARTER), 0x5a, QUARTER));
    sample(1, second);
    change_by_mapping(1, second, QUARTER, QUARTER);
}
