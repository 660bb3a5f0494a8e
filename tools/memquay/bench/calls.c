/* The rows for the cost of a call, and how that grows with a buffer's fragments. */
#include "row.h"

enum {
    SMALL = 64,
    PLACES = 64,         /* that the small writes take in turn */
    FRAGMENT_STEP = 7919 /* a prime, so that stepping by it scatters the writes over all fragments */
};

typedef struct write_setup {
    bool blocking;
} write_setup;

static uint64_t write_count(const bench *self)
{
    return self->copy_size / (64 * KIB) + PLACES;
}

static mqy_result time_writes(const bench *self, bool raw, bool check, double *seconds)
{
    bool blocking = ((const write_setup *)self->setup)->blocking;
    uint64_t count = write_count(self);
    const char *data = self->mapped + (check ? 8 : 0);
    double start = seconds_now();
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = i % PLACES * SMALL;
        TRY(raw ? self->raw->upload(self->raw_memory + offset, data + offset, SMALL)
                : mqy_buffer_write(self->device.queue, self->buffer, offset, SMALL, data + offset));
        if (blocking)
            TRY(bench_wait(self, raw));
    }
    TRY(bench_wait(self, raw));
    *seconds = (seconds_now() - start) / (double)count;
    if (!check)
        return MQY_OK;
    TRY(bench_get(self, raw, 0, PLACES * SMALL, self->pageable));
    return bench_compare(self, self->pageable, 8, PLACES * SMALL);
}

static mqy_result trial_writes(const bench *self, bool check, double *seconds)
{
    return time_writes(self, false, check, seconds);
}

static mqy_result trial_ready_writes(const bench *self, bool check, double *seconds)
{
    return bench_with_new_queue(self, MQY_QUEUE_SOURCES_READY, trial_writes, check, seconds);
}

static mqy_result trial_raw_writes(const bench *self, bool check, double *seconds)
{
    return time_writes(self, true, check, seconds);
}

static uint64_t fragment_count(const bench *self)
{
    return self->copy_size / (320 * KIB) * 10;
}

/* Writes every other piece, then reads all, which fills each gap with zeros. */
static mqy_result fragment_and_read(const bench *self, mqy_buffer *buffer, uint64_t count, bool check,
                                    double *seconds)
{
    static const char zeros[SMALL];
    double start = seconds_now();
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = i * FRAGMENT_STEP % count * 2 * SMALL;
        TRY(mqy_buffer_write(self->device.queue, buffer, offset, SMALL, self->mapped + offset));
    }
    TRY(read_back(self->device.queue, buffer, 0, count * 2 * SMALL, self->pageable));
    *seconds += seconds_now() - start;
    for (uint64_t offset = 0; check && offset < count * 2 * SMALL; offset += 2 * SMALL) {
        TRY(bench_compare(self, self->pageable + offset, offset, SMALL));
        if (memcmp(self->pageable + offset + SMALL, zeros, SMALL) != 0)
            return FAIL(MQY_ERROR_IO, "the gap at offset %" PRIu64 " is not zeros", offset + SMALL);
    }
    return MQY_OK;
}

static mqy_result time_fragments(const bench *self, uint64_t buffers, bool check, double *seconds)
{
    uint64_t count = fragment_count(self) / buffers;
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = count * 2 * SMALL};
    *seconds = 0;
    for (uint64_t i = 0; i < buffers; i++) {
        mqy_buffer *buffer;
        TRY(mqy_buffer_create(self->device.context, &desc, &buffer));
        mqy_result result = fragment_and_read(self, buffer, count, check, seconds);
        mqy_buffer_release(buffer);
        TRY(result);
    }
    return MQY_OK;
}

static mqy_result trial_fragments_in_one(const bench *self, bool check, double *seconds)
{
    return time_fragments(self, 1, check, seconds);
}

static mqy_result trial_fragments_in_ten(const bench *self, bool check, double *seconds)
{
    return time_fragments(self, 10, check, seconds);
}

mqy_result run_calls(report *out)
{
    const row rows[] = {
        {"small write", "the driver's call", SMALL, trial_writes, trial_raw_writes,
         .setup = &(write_setup){0}},
        {"small write, and wait", "the driver's calls", SMALL, trial_writes, trial_raw_writes,
         .setup = &(write_setup){.blocking = true}},
        {"small write, sources ready", "the driver's call", SMALL, trial_ready_writes, trial_raw_writes,
         .setup = &(write_setup){0}},
        {"64 B fragments in one buffer", "as many, over ten buffers", fragment_count(out->bench) * SMALL,
         trial_fragments_in_one, trial_fragments_in_ten, .link = NULL},
    };
    return report_rows(out, rows, COUNT_OF(rows));
}
