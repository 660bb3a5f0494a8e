/* The rows for the cost of short-lived memory. */
#include "row.h"

enum {
    SMALL = 64
};

static uint64_t block_size(const bench *self)
{
    return min_u64(4 * MIB, self->copy_size);
}

static uint64_t buffer_count(const bench *self)
{
    return self->copy_size / MIB + 1;
}

/* With check, the last one is read back. */
static mqy_result trial_short_buffers(const bench *self, bool check, double *seconds)
{
    mqy_queue *queue = self->device.queue;
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = block_size(self)};
    uint64_t count = buffer_count(self);
    double start = seconds_now();
    for (uint64_t i = 1; i <= count; i++) {
        mqy_buffer *buffer;
        TRY(mqy_buffer_create(self->device.context, &desc, &buffer));
        mqy_result result = mqy_buffer_write(queue, buffer, 0, SMALL, self->mapped + i * SMALL);
        if (result == MQY_OK && check && i == count)
            result = mqy_buffer_read(queue, buffer, 0, SMALL, self->pageable);
        mqy_buffer_release(buffer);
        TRY(result);
    }
    TRY(mqy_queue_finish(queue));
    *seconds = (seconds_now() - start) / (double)count;
    return check ? bench_compare(self, self->pageable, count * SMALL, SMALL) : MQY_OK;
}

/* The wait costs nothing extra on CUDA, whose free would do it. Other drivers need it. */
static mqy_result trial_raw_short_buffers(const bench *self, bool check, double *seconds)
{
    uint64_t count = buffer_count(self);
    double start = seconds_now();
    for (uint64_t i = 1; i <= count; i++) {
        char *memory;
        TRY(self->raw->allocate(block_size(self), &memory));
        mqy_result result = raw_upload(self->raw, memory, self->mapped + i * SMALL, SMALL);
        if (result == MQY_OK && check && i == count)
            result = raw_download(self->raw, self->pageable, memory, SMALL);
        self->raw->deallocate(memory);
        TRY(result);
    }
    *seconds = (seconds_now() - start) / (double)count;
    return check ? bench_compare(self, self->pageable, count * SMALL, SMALL) : MQY_OK;
}

/* A NULL queue is the raw driver. With from, the bytes pass through the block, into self->pageable. */
static mqy_result allocate_and_free(const bench *self, mqy_queue *queue, const char *from)
{
    const raw_driver *raw = self->raw;
    char *memory;
    TRY(queue ? mqy_queue_allocate(queue, MQY_POINTER_DEVICE, block_size(self), (void **)&memory)
              : raw->ordered->allocate(block_size(self), &memory));
    if (from) {
        TRY(queue ? mqy_pointer_copy(queue, memory, from, SMALL) : raw->upload(memory, from, SMALL));
        TRY(queue ? mqy_pointer_copy(queue, self->pageable, memory, SMALL)
                  : raw->download(self->pageable, memory, SMALL));
    }
    return queue ? mqy_queue_free(queue, memory) : raw->ordered->deallocate(memory);
}

static mqy_result time_pairs(const bench *self, mqy_queue *queue, bool check, double *seconds)
{
    uint64_t count = self->copy_size / (16 * KIB);
    TRY(allocate_and_free(self, queue, NULL)); /* the driver's pool gives its memory back at each wait */
    double start = seconds_now();
    for (uint64_t i = 0; i < count; i++)
        TRY(allocate_and_free(self, queue, NULL));
    *seconds = (seconds_now() - start) / (double)count;
    uint64_t offset = queue ? SMALL : 2 * SMALL;
    if (check)
        TRY(allocate_and_free(self, queue, self->mapped + offset));
    TRY(queue ? mqy_queue_finish(queue) : self->raw->wait());
    return check ? bench_compare(self, self->pageable, offset, SMALL) : MQY_OK;
}

static mqy_result trial_pairs(const bench *self, bool check, double *seconds)
{
    return time_pairs(self, self->device.queue, check, seconds);
}

static mqy_result trial_raw_pairs(const bench *self, bool check, double *seconds)
{
    return time_pairs(self, NULL, check, seconds);
}

mqy_result run_pools(report *out)
{
    const bench *self = out->bench;
    const row buffers = {"create, write 64 B, release", "allocate, write, free", block_size(self),
                         trial_short_buffers,           trial_raw_short_buffers, .link = NULL};
    TRY(report_rows(out, &buffers, 1));
    if (!self->raw->ordered)
        return report_skipped(out, "allocate and free", "the baseline is CUDA's own pool");
    const row pairs = {"allocate and free", "the driver's pool", block_size(self),
                       trial_pairs,         trial_raw_pairs,     .link = NULL};
    return report_rows(out, &pairs, 1);
}
