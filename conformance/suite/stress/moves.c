#include "moves.h"

#include <stdatomic.h>
#include <stdio.h>

static uint64_t offset_of(const actor *self)
{
    return (uint64_t)self->number * STRIPE;
}

static mqy_buffer *buffer_of(const actor *self)
{
    return self->shared->buffers[self->index];
}

/* Another than the move's, and often on the other device. */
static mqy_queue *any_queue(actor *self)
{
    return self->shared->queues[next_random(&self->seed) % QUEUES];
}

static mqy_result compare(const char *where, const void *got, const void *wanted)
{
    return memcmp(got, wanted, STRIPE) == 0 ? MQY_OK : FAIL(MQY_ERROR_FORMAT, "%s has other bytes", where);
}

static mqy_result check(actor *self, const char *where, mqy_buffer *buffer, uint64_t offset)
{
    uint8_t got[STRIPE];
    mqy_queue *queue = any_queue(self);
    TRY(mqy_buffer_read(queue, buffer, offset, STRIPE, got));
    TRY(mqy_queue_finish(queue));
    return compare(where, got, self->wanted[self->index]);
}

/* ---- Commands that nobody waits for ---- */

static mqy_result fill(actor *self)
{
    uint64_t pattern = next_random(&self->seed);
    uint64_t at = pattern % (STRIPE - sizeof pattern);
    memcpy(self->wanted[self->index] + at, &pattern, sizeof pattern);
    return mqy_buffer_fill(self->queue, buffer_of(self), offset_of(self) + at, sizeof pattern, &pattern,
                           sizeof pattern);
}

static mqy_result copy_rows(actor *self)
{
    mqy_rect_layout rows = {.x = offset_of(self) + next_random(&self->seed) % 32, .row_pitch = 64};
    mqy_rect rect = {sizeof rect, 24, STRIPE / 64, 1, rows, rows};
    for (uint64_t at = rows.x - offset_of(self); at < STRIPE; at += rows.row_pitch)
        memcpy(self->wanted[self->index] + at, self->wanted[self->other] + at, rect.width);
    return mqy_buffer_copy_rect(self->queue, buffer_of(self), self->shared->buffers[self->other], &rect);
}

static mqy_result prefetch(actor *self)
{
    return mqy_buffer_prefetch(self->queue, buffer_of(self), offset_of(self), STRIPE);
}

static mqy_result discard(actor *self)
{
    memset(self->wanted[self->index], 0, STRIPE / 4);
    return mqy_buffer_discard(self->queue, buffer_of(self), offset_of(self), STRIPE / 4);
}

static mqy_result pass_through_image(actor *self)
{
    mqy_image *image = self->shared->image;
    mqy_image_region row = {0, self->number, 0, STRIPE / 4, 1, 1};
    if (!image)
        return copy_rows(self);
    memcpy(self->wanted[self->index], self->wanted[self->other], STRIPE);
    TRY(mqy_image_copy_from_buffer(any_queue(self), image, &row, self->shared->buffers[self->other],
                                   offset_of(self), 0, 0));
    return mqy_image_copy_to_buffer(self->queue, image, &row, buffer_of(self), offset_of(self), 0, 0);
}

/* ---- Moves that check ---- */

static mqy_result write_and_check(actor *self)
{
    uint8_t *bytes = self->wanted[self->index];
    for (size_t i = 0; i < STRIPE; i++)
        bytes[i] = (uint8_t)next_random(&self->seed);
    TRY(mqy_buffer_write(self->queue, buffer_of(self), offset_of(self), STRIPE, bytes));
    return check(self, "a stripe", buffer_of(self), offset_of(self));
}

static mqy_result check_a_sub_buffer(actor *self)
{
    mqy_buffer *window;
    TRY(mqy_sub_buffer_create(buffer_of(self), offset_of(self), STRIPE, &window));
    mqy_result result = check(self, "a sub-buffer", window, 0);
    mqy_buffer_release(window);
    return result;
}

static mqy_result change_by_mapping(actor *self)
{
    void *address;
    uint8_t *wanted = self->wanted[self->index];
    TRY(mqy_buffer_map(self->queue, buffer_of(self), offset_of(self), STRIPE,
                       MQY_ACCESS_READ | MQY_ACCESS_WRITE, &address));
    TRY(mqy_queue_finish(self->queue));
    TRY(compare("a mapping", address, wanted));
    wanted[next_random(&self->seed) % STRIPE]++;
    memcpy(address, wanted, STRIPE);
    return mqy_buffer_unmap(any_queue(self), buffer_of(self), address);
}

static mqy_result fight_over_a_stripe(actor *self)
{
    uint8_t got[STRIPE];
    uint8_t mark = (uint8_t)next_random(&self->seed);
    mqy_buffer *other = self->shared->buffers[self->other];
    TRY(mqy_buffer_fill(any_queue(self), other, CONTESTED, STRIPE, &mark, 1));
    TRY(mqy_buffer_copy(any_queue(self), buffer_of(self), CONTESTED, other, CONTESTED, STRIPE));
    TRY(mqy_buffer_read(self->queue, buffer_of(self), CONTESTED, STRIPE, got));
    TRY(mqy_queue_finish(self->queue));
    return memcmp(got, got + 1, STRIPE - 1) == 0 ? MQY_OK : FAIL(MQY_ERROR_FORMAT, "a write was torn");
}

/* Files are not tracked, so an event orders the two. */
static mqy_result pass_through_file(actor *self)
{
    mqy_segment stripe =
        plain_segment(self->shared->buffers[self->other], offset_of(self), offset_of(self), STRIPE);
    mqy_queue *writer = any_queue(self);
    mqy_event *written;
    TRY(mqy_file_write(writer, self->shared->file, &stripe, 1));
    TRY(mqy_queue_record(writer, &written));
    mqy_result result = mqy_queue_wait(self->queue, written);
    mqy_event_release(written);
    TRY(result);
    stripe.buffer = buffer_of(self);
    memcpy(self->wanted[self->index], self->wanted[self->other], STRIPE);
    TRY(mqy_file_read(self->queue, self->shared->file, &stripe, 1));
    return check(self, "a stripe from the file", buffer_of(self), offset_of(self));
}

static mqy_result pass_through_pool(actor *self)
{
    void *block;
    TRY(mqy_queue_allocate(self->queue, MQY_POINTER_PINNED, STRIPE, &block));
    memcpy(self->wanted[self->index], self->wanted[self->other], STRIPE);
    TRY(mqy_buffer_read(self->queue, self->shared->buffers[self->other], offset_of(self), STRIPE, block));
    TRY(mqy_buffer_write(self->queue, buffer_of(self), offset_of(self), STRIPE, block));
    return mqy_queue_free(self->queue, block);
}

static void count_callback(void *calls, mqy_result status)
{
    *(atomic_int *)calls += status == MQY_OK;
}

static mqy_result count_launch(void *calls, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    count_callback(calls, status);
    return status;
}

static mqy_result run_own_code(actor *self)
{
    atomic_int calls = 0;
    mqy_view *view;
    mqy_queue *queue = self->shared->queues[self->number % 2];
    mqy_view_desc stripe =
        view_of(buffer_of(self), offset_of(self), STRIPE, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
    TRY(mqy_queue_acquire(self->queue, &stripe, 1, 0, &view));
    TRY(mqy_view_end(view));
    TRY(mqy_stager_launch(queue, self->shared->stager, &self->seed, sizeof self->seed, &stripe, 1,
                          count_launch, &calls));
    mqy_result result = mqy_queue_callback(queue, count_callback, &calls);
    TRY(mqy_queue_finish(queue));
    TRY(result);
    return calls == 2 ? MQY_OK : FAIL(MQY_ERROR_FORMAT, "%d of 2 functions have run", calls);
}

/* A queue and a named buffer come and go, while others look for something to evict. */
static mqy_result check_through_temporaries(actor *self)
{
    char name[32];
    snprintf(name, sizeof name, "temporary %u", self->number);
    mqy_queue *queue;
    mqy_buffer *made;
    TRY(mqy_queue_create(the.context, mqy_queue_device(self->queue), NULL, &queue));
    TRY(mqy_buffer_create(the.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), STRIPE, .name = name},
                          &made));
    TRY(mqy_buffer_copy(queue, made, 0, buffer_of(self), offset_of(self), STRIPE));
    mqy_queue_release(queue);
    TRY(mqy_buffer_set_policy(made, MQY_POLICY_PERSISTENT));
    mqy_buffer_release(made);
    TRY(mqy_context_sync(the.context));
    TRY(mqy_buffer_find(the.context, name, &made));
    mqy_result result = check(self, "a persistent buffer", made, 0);
    mqy_buffer_release(made);
    TRY(result);
    return mqy_catalog_remove(the.context, name);
}

mqy_result make_a_move(actor *self)
{
    static mqy_result (*const moves[])(actor *) = {fill,
                                                   fill,
                                                   copy_rows,
                                                   copy_rows,
                                                   prefetch,
                                                   discard,
                                                   pass_through_image,
                                                   pass_through_pool,
                                                   write_and_check,
                                                   check_a_sub_buffer,
                                                   check_a_sub_buffer,
                                                   change_by_mapping,
                                                   fight_over_a_stripe,
                                                   pass_through_file,
                                                   run_own_code,
                                                   check_through_temporaries};
    self->queue = any_queue(self);
    self->index = next_random(&self->seed) % BUFFERS;
    self->other = (self->index + 1 + next_random(&self->seed) % (BUFFERS - 1)) % BUFFERS;
    return moves[next_random(&self->seed) % COUNT_OF(moves)](self);
}
