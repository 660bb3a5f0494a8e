/* Many commands and views on one buffer. */
#include "scaling.h"

#include <stdlib.h>

enum {
    WHOLE_VIEWS = 200,
    SCATTER = 7919, /* a prime that divides no count */
    COLUMN_WIDTH = 8,
    COLUMN_PITCH = 2 * COLUMN_WIDTH,
    MATRIX_ROWS = BLOCK_PITCH / COLUMN_PITCH
};

static mqy_result write_block(stage *self, mqy_queue *queue, uint64_t turn)
{
    uint64_t offset = turn * SCATTER % self->count * BLOCK_PITCH;
    return mqy_buffer_write(queue, self->buffer, offset, BLOCK_SIZE, self->bench->mapped + offset);
}

static mqy_result write_blocks(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++)
        TRY(write_block(self, self->queues[0], i));
    return MQY_OK;
}

static mqy_result empty_kernel(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    stage_note_call(user, status);
    return MQY_OK;
}

static mqy_result launch_on_all(stage *self, uint64_t times)
{
    mqy_view_desc all = {sizeof all, self->buffer, .size = self->count * BLOCK_PITCH,
                         .access = MQY_ACCESS_READ};
    for (uint64_t i = 0; i < times; i++) {
        TRY(mqy_queue_launch(self->queues[0], &all, 1, empty_kernel, self));
        self->calls_due++;
    }
    return MQY_OK;
}

/* The first half of each pitch has been written, and the second never. */
static mqy_result check_halves(stage *self, uint64_t pitch)
{
    static const char zeros[BLOCK_SIZE];
    char *got = self->bench->pageable;
    uint64_t size = self->count * BLOCK_PITCH;
    memset(got, 0x5a, size);
    TRY(read_back(self->queues[0], self->buffer, 0, size, got));
    for (uint64_t at = 0; at < size; at += pitch) {
        TRY(bench_compare(self->bench, got + at, at, pitch / 2));
        if (memcmp(got + at + pitch / 2, zeros, pitch / 2) != 0)
            return FAIL(MQY_ERROR_IO, "the gap at offset %" PRIu64 " does not read as zeros", at + pitch / 2);
    }
    return MQY_OK;
}

static mqy_result check_blocks(stage *self)
{
    return check_halves(self, BLOCK_PITCH);
}

/* The first launch has the gaps to clear, and the next forgets the writes that have finished. */
static mqy_result write_then_settle(stage *self)
{
    TRY(write_blocks(self));
    TRY(launch_on_all(self, 1));
    TRY(mqy_queue_finish(self->queues[0]));
    return launch_on_all(self, 1);
}

static mqy_result launch_again_and_again(stage *self)
{
    return launch_on_all(self, WHOLE_VIEWS);
}

static mqy_result write_then_launch(stage *self)
{
    TRY(write_blocks(self));
    return launch_on_all(self, self->count);
}

static mqy_result write_and_launch_in_turn(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++) {
        TRY(write_block(self, self->queues[0], i));
        TRY(launch_on_all(self, 1));
    }
    return MQY_OK;
}

static mqy_result write_on_both_queues(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++)
        TRY(write_block(self, self->queues[i % 2], i));
    return launch_on_all(self, 1);
}

static mqy_result open_and_end_views(stage *self)
{
    mqy_view **views = calloc(self->count, sizeof(mqy_view *));
    if (!views)
        return FAIL_NO_MEMORY("the views");
    mqy_result result = MQY_OK;
    for (uint64_t i = 0; i < self->count && result == MQY_OK; i++)
        result = mqy_buffer_acquire(self->queues[0], self->buffer, i * BLOCK_SIZE, self->count * BLOCK_SIZE,
                                    MQY_ACCESS_READ, &views[i]);
    for (uint64_t i = 0; i < self->count && views[i]; i++) {
        mqy_result ended = mqy_view_end(views[i]);
        result = result == MQY_OK ? ended : result;
    }
    free(views);
    return result;
}

static mqy_result write_columns(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++) {
        mqy_rect_layout both = {i * SCATTER % self->count * COLUMN_PITCH,
                                .row_pitch = self->count * COLUMN_PITCH};
        mqy_rect column = {sizeof column, COLUMN_WIDTH, MATRIX_ROWS, 1, both, both};
        TRY(mqy_buffer_write_rect(self->queues[0], self->buffer, self->bench->mapped, &column));
    }
    return MQY_OK;
}

static mqy_result check_columns(stage *self)
{
    return check_halves(self, COLUMN_PITCH);
}

const workload whole_view = {write_then_settle, launch_again_and_again, .check = check_blocks};
const workload launches_after_writes = {.run = write_then_launch, .check = check_blocks, .is_held = true};
const workload launches_between_writes = {
    .run = write_and_launch_in_turn, .check = check_blocks, .is_held = true};
const workload overlapping_views = {stage_write_all, open_and_end_views, .check = stage_check_all};
const workload scattered_writes = {
    .run = write_on_both_queues, .check = check_blocks, .takes_two_devices = true};
const workload column_writes = {.run = write_columns, .check = check_columns};
