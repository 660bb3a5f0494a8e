/* The rows for lists of blocks. Each run takes a new random half of the blocks on each side, in random order.
 */
#include "row.h"
#include "sample.h"

#include <stdio.h>
#include <stdlib.h>

#define LARGEST_LIST (256 * MIB)

enum {
    SPOILT = 0x5a
};

typedef enum device_memory {
    IN_BUFFER,
    IN_POINTER,
    IN_RAW
} device_memory;

typedef struct block_work {
    rect_direction direction; /* on the device, the source lies behind the destination */
    device_memory ours;
    char *host, *pointer;
    uint64_t block_size, span; /* of each side */
    size_t count;
    mqy_block *blocks; /* with room for all of a side's */
    char **to, **from; /* these three are the list, as the driver takes it */
    size_t *sizes;
    uint64_t *draws;
} block_work;

static void swap(uint64_t *a, uint64_t *b)
{
    uint64_t first = *a;
    *a = *b;
    *b = first;
}

static void choose_blocks(const block_work *work)
{
    mqy_block *blocks = work->blocks;
    for (size_t i = 0; i < 2 * work->count; i++) {
        blocks[i] = (mqy_block){i * work->block_size, i * work->block_size, work->block_size};
        blocks[i].from += work->direction == RECT_ON_DEVICE ? work->span : 0;
        swap(&blocks[i].to, &blocks[sample_random_word(++*work->draws) % (i + 1)].to);
        swap(&blocks[i].from, &blocks[sample_random_word(++*work->draws) % (i + 1)].from);
    }
}

static char *host_of(const bench *self, device_memory memory)
{
    const block_work *work = self->setup;
    return memory == IN_RAW && work->host == self->our_pinned ? self->pinned : work->host;
}

static mqy_result put(const bench *self, device_memory memory, uint64_t offset, const char *from)
{
    const block_work *work = self->setup;
    if (memory != IN_POINTER)
        return bench_put(self, memory == IN_RAW, offset, work->span, from);
    return finish_after(self->device.queue,
                        mqy_pointer_copy(self->device.queue, work->pointer + offset, from, work->span));
}

static mqy_result get(const bench *self, device_memory memory, char *to)
{
    const block_work *work = self->setup;
    if (memory != IN_POINTER)
        return bench_get(self, memory == IN_RAW, 0, work->span, to);
    return finish_after(self->device.queue,
                        mqy_pointer_copy(self->device.queue, to, work->pointer, work->span));
}

/* A source has the sample's bytes at its own offsets. */
static mqy_result fill_source_and_spoil(const bench *self, device_memory memory)
{
    const block_work *work = self->setup;
    char *host = memset(host_of(self, memory), SPOILT, work->span);
    TRY(put(self, memory, 0, work->direction == RECT_TO_HOST ? self->mapped : host));
    if (work->direction == RECT_TO_DEVICE)
        memcpy(host, self->mapped, work->span);
    return work->direction == RECT_ON_DEVICE ? put(self, memory, work->span, self->mapped + work->span)
                                             : MQY_OK;
}

static mqy_result compare(const bench *self, device_memory memory)
{
    const block_work *work = self->setup;
    char *got = host_of(self, memory);
    if (work->direction != RECT_TO_HOST)
        TRY(get(self, memory, got));
    for (const mqy_block *block = work->blocks; block < work->blocks + work->count; block++) {
        TRY(bench_compare(self, got + block->to, block->from, block->size));
        memset(got + block->to, SPOILT, block->size);
    }
    if (got[0] != SPOILT || memcmp(got, got + 1, work->span - 1) != 0)
        return FAIL(MQY_ERROR_IO, "bytes between the blocks have changed");
    return MQY_OK;
}

static mqy_result queue_ours(const bench *self, const block_work *work)
{
    mqy_queue *queue = self->device.queue;
    if (work->ours == IN_POINTER)
        return mqy_pointer_copy_blocks(queue, work->direction == RECT_TO_HOST ? work->host : work->pointer,
                                       work->direction == RECT_TO_DEVICE ? work->host : work->pointer,
                                       work->blocks, work->count);
    if (work->direction == RECT_ON_DEVICE)
        return mqy_buffer_copy_blocks(queue, self->buffer, self->buffer, work->blocks, work->count);
    return work->direction == RECT_TO_DEVICE
               ? mqy_buffer_write_blocks(queue, self->buffer, work->host, work->blocks, work->count)
               : mqy_buffer_read_blocks(queue, self->buffer, work->host, work->blocks, work->count);
}

static bool has_batches(const bench *self)
{
    const raw_batches *batches = self->raw->batches;
    return batches && batches->are_offered();
}

static mqy_result queue_raw(const bench *self, const block_work *work)
{
    const raw_driver *raw = self->raw;
    if (has_batches(self))
        return raw->batches->copy(work->to, work->from, work->sizes, work->count);
    for (size_t i = 0; i < work->count; i++)
        TRY((work->direction == RECT_TO_DEVICE ? raw->upload
             : work->direction == RECT_TO_HOST ? raw->download
                                               : raw->copy)(work->to[i], work->from[i], work->sizes[i]));
    return MQY_OK;
}

static mqy_result time_list(const bench *self, device_memory memory, bool check, double *seconds)
{
    const block_work *work = self->setup;
    bool is_raw = memory == IN_RAW;
    if (check)
        TRY(fill_source_and_spoil(self, memory));
    choose_blocks(work);
    for (size_t i = 0; is_raw && i < work->count; i++) {
        char *host = host_of(self, memory);
        work->to[i] = (work->direction == RECT_TO_HOST ? host : self->raw_memory) + work->blocks[i].to;
        work->from[i] = (work->direction == RECT_TO_DEVICE ? host : self->raw_memory) + work->blocks[i].from;
        work->sizes[i] = work->block_size;
    }
    double start = seconds_now();
    TRY(is_raw ? queue_raw(self, work) : queue_ours(self, work));
    TRY(bench_wait(self, is_raw));
    *seconds = seconds_now() - start;
    return check ? compare(self, memory) : MQY_OK;
}

static mqy_result trial_list(const bench *self, bool check, double *seconds)
{
    return time_list(self, ((const block_work *)self->setup)->ours, check, seconds);
}

static mqy_result trial_raw_list(const bench *self, bool check, double *seconds)
{
    return time_list(self, IN_RAW, check, seconds);
}

static mqy_result report_list(report *out, block_work work, rect_direction direction)
{
    static const char *const verbs[] = {"write", "read", "copy"};
    static trial *const links[] = {trial_link_to_device, trial_link_to_host, NULL};
    bench self = *out->bench;
    self.setup = &work;
    work.direction = direction;
    char name[96];
    snprintf(name, sizeof name, "%s %" PRIu64 " KiB blocks, %s%s", verbs[direction], work.block_size / KIB,
             work.ours == IN_POINTER ? "pointer" : "buffer", work.host == self.pageable ? ", pageable" : "");
    if (work.ours == IN_POINTER && !work.pointer)
        return report_skipped(out, name, "the device has no pointers");
    TRY(fill_source_and_spoil(&self, work.ours));
    row list = {name,
                has_batches(&self) ? self.raw->batches->name : "a driver call for each",
                work.count * work.block_size,
                trial_list,
                trial_raw_list,
                links[direction],
                .setup = &work};
    return report_rows(out, &list, 1);
}

static mqy_result report_size(report *out, block_work work, uint64_t block_size)
{
    work.block_size = block_size;
    work.count = work.span / 2 / block_size;
    for (work.ours = IN_BUFFER; work.ours <= IN_POINTER; work.ours++) {
        for (rect_direction direction = RECT_TO_DEVICE; direction <= RECT_ON_DEVICE; direction++)
            TRY(report_list(out, work, direction));
    }
    work.ours = IN_BUFFER;
    work.host = out->bench->pageable;
    TRY(report_list(out, work, RECT_TO_DEVICE));
    return report_list(out, work, RECT_TO_HOST);
}

mqy_result run_blocks(report *out)
{
    const bench *self = out->bench;
    uint64_t draws = 0;
    uint64_t span = min_u64(2 * LARGEST_LIST, self->copy_size / 2) / (64 * KIB) * (64 * KIB);
    size_t most = span / (4 * KIB);
    block_work work = {.host = self->our_pinned,
                       .span = span,
                       .blocks = calloc(most, sizeof *work.blocks),
                       .to = calloc(most, sizeof *work.to),
                       .from = calloc(most, sizeof *work.from),
                       .sizes = calloc(most, sizeof *work.sizes),
                       .draws = &draws};
    mqy_result result = work.blocks && work.to && work.from && work.sizes
                            ? mqy_pointer_allocate(self->device.context, self->device.handle,
                                                   MQY_POINTER_DEVICE, 2 * span, (void **)&work.pointer)
                            : FAIL_NO_MEMORY("a list of blocks");
    if (result == MQY_OK || result == MQY_ERROR_UNSUPPORTED)
        result = report_size(out, work, 4 * KIB);
    if (result == MQY_OK)
        result = report_size(out, work, 32 * KIB);
    (void)mqy_pointer_free(self->device.context, work.pointer);
    free(work.sizes);
    free(work.from);
    free(work.to);
    free(work.blocks);
    return result == MQY_OK ? run_scattered_ranges(out) : result;
}
