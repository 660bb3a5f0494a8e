/* The rows for fills. Each tries a set of pattern sizes, and reports the slowest. */
#include "row.h"

enum {
    LONGEST_PATTERN = 128,
    REPEATS = 4,
    CHECKED_WINDOWS = 8
};

static uint64_t fill_size(const bench *self)
{
    return min_u64(self->copy_size, self->device.info.kind == MQY_DEVICE_GPU ? GIB : 16 * MIB);
}

/* Reading all of it back for each of the sizes would take minutes. So it reads windows, with both ends. */
static mqy_result check_fill(const bench *self, bool raw, const char *pattern, uint64_t pattern_size,
                             uint64_t size)
{
    uint64_t window = min_u64(size, 256 * KIB);
    for (uint64_t i = 0; i < CHECKED_WINDOWS; i++) {
        uint64_t offset = (size - window) * i / (CHECKED_WINDOWS - 1);
        TRY(bench_get(self, raw, offset, window, self->pageable));
        for (uint64_t at = 0, phase = offset % pattern_size; at < window; at++) {
            if (self->pageable[at] != pattern[phase])
                return FAIL(MQY_ERROR_IO, "byte %" PRIu64 " of a fill with %" PRIu64 " bytes is wrong",
                            offset + at, pattern_size);
            phase = phase + 1 < pattern_size ? phase + 1 : 0;
        }
    }
    return MQY_OK;
}

static mqy_result time_fill(const bench *self, bool raw, uint64_t pattern_size, bool check, double *seconds)
{
    const char *pattern = self->mapped + self->checkpoint_size - 2 * pattern_size - check;
    uint64_t size = fill_size(self) - fill_size(self) % pattern_size;
    double start = seconds_now();
    for (int i = 0; i < REPEATS; i++)
        TRY(raw ? self->raw->set(self->raw_memory, (unsigned char)*pattern, size)
                : mqy_buffer_fill(self->device.queue, self->buffer, 0, size, pattern, pattern_size));
    TRY(bench_wait(self, raw));
    *seconds = (seconds_now() - start) / REPEATS;
    return check ? check_fill(self, raw, pattern, pattern_size, size) : MQY_OK;
}

static mqy_result trial_fills(const bench *self, bool check, double *seconds)
{
    bool wide_powers = *(const bool *)self->setup;
    *seconds = 0;
    for (uint64_t size = 1; size <= LONGEST_PATTERN; size++) {
        if (wide_powers != (size >= 8 && (size & (size - 1)) == 0))
            continue;
        double taken;
        TRY(time_fill(self, false, size, check, &taken));
        if (taken > *seconds)
            *seconds = taken;
    }
    return MQY_OK;
}

static mqy_result trial_memset(const bench *self, bool check, double *seconds)
{
    return time_fill(self, true, 1, check, seconds);
}

static mqy_result discard_new_buffer(const bench *self, mqy_buffer **buffer)
{
    mqy_view *view;
    mqy_buffer_release(*buffer);
    TRY(mqy_buffer_create(self->device.context,
                          &(mqy_buffer_desc){sizeof(mqy_buffer_desc), .size = fill_size(self)}, buffer));
    TRY(mqy_buffer_acquire(self->device.queue, *buffer, 0, fill_size(self),
                           MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD, &view));
    return mqy_view_end(view);
}

/* Each buffer takes over the memory of the one before. The first is spoilt, and not timed. */
static mqy_result time_discarding_views(bench *own, bool check, double *seconds)
{
    TRY(discard_new_buffer(own, &own->buffer));
    TRY(mqy_buffer_fill(own->device.queue, own->buffer, 0, fill_size(own), "s", 1));
    TRY(bench_wait(own, false));
    double start = seconds_now();
    for (int i = 0; i < REPEATS; i++)
        TRY(discard_new_buffer(own, &own->buffer));
    TRY(bench_wait(own, false));
    *seconds = (seconds_now() - start) / REPEATS;
    return check ? check_fill(own, false, "", 1, fill_size(own)) : MQY_OK;
}

static mqy_result trial_discarding_views(const bench *self, bool check, double *seconds)
{
    bench own = *self;
    own.buffer = NULL;
    mqy_result result = time_discarding_views(&own, check, seconds);
    mqy_buffer_release(own.buffer);
    return result;
}

mqy_result run_fills(report *out)
{
    uint64_t size = fill_size(out->bench);
    const row rows[] = {
        {"fill, slowest of 8, 16, 32, 64, 128 B", "memset", size, trial_fills, trial_memset,
         .setup = &(bool){true}},
        {"fill, slowest other size up to 128 B", "memset", size, trial_fills, trial_memset,
         .setup = &(bool){false}},
        {"fill, for a new buffer's discarding view", "memset", size, trial_discarding_views, trial_memset,
         .link = NULL},
    };
    return report_rows(out, rows, COUNT_OF(rows));
}
