/* The rows that reach the disk: an uncached file, and writes to new ones. */
#include "base/regular_file.h"
#include "pieces.h"
#include "raw_disk.h"
#include "row.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)
#define LOOP_PIECE (16 * MIB)

static const disk_setting settings[] = {{2, 32 * MIB}, {4, 16 * MIB}, {16, 4 * MIB}, {32, MIB}};

/* Writes the start of the sample to the empty file, and times it. */
typedef mqy_result write_method(const bench *self, const scratch *file, double *seconds);

typedef struct disk_work {
    disk_transfer direct; /* its size is the rows' */
    const scratch *cold;  /* for the read */
    bool syncs;           /* for the writes */
} disk_work;

static mqy_result trial_cold(const bench *self, bool check, double *seconds)
{
    const disk_work *work = self->setup;
    mqy_segment all = {.struct_size = sizeof all, .buffer = self->buffer, .file_size = work->direct.size};
    mqy_file *file;
    TRY(scratch_make_cold(work->cold, all.file_size));
    TRY(mqy_file_open(self->device.context, work->cold->path, MQY_FILE_READ, &file));
    mqy_result result = pieces_read(self, file, &(pieces){1, all.file_size, &all, 1}, check, seconds);
    mqy_file_release(file);
    return result;
}

static mqy_result trial_direct_read(const bench *self, bool check, double *seconds)
{
    const disk_work *work = self->setup;
    if (check)
        memset(work->direct.memory, 0x5a, work->direct.size);
    TRY(scratch_make_cold(work->cold, work->direct.size));
    TRY(raw_disk_time(work->cold, &work->direct, seconds));
    return check ? bench_compare(self, work->direct.memory, 0, work->direct.size) : MQY_OK;
}

static mqy_result write_and_wait(const bench *self, mqy_file *file)
{
    const disk_work *work = self->setup;
    mqy_queue *queue = self->device.queue;
    mqy_segment all = {.struct_size = sizeof all, .buffer = self->buffer, .file_size = work->direct.size};
    TRY(mqy_file_write(queue, file, &all, 1));
    if (work->syncs)
        TRY(mqy_file_sync(queue, file));
    TRY(mqy_queue_finish(queue));
    return bench_note_route(self, file);
}

static mqy_result write_ours(const bench *self, const scratch *file, double *seconds)
{
    mqy_file *opened;
    double start = seconds_now();
    TRY(mqy_file_open(self->device.context, file->path, MQY_FILE_WRITE | MQY_FILE_CREATE, &opened));
    mqy_result result = write_and_wait(self, opened);
    *seconds = seconds_now() - start;
    mqy_file_release(opened);
    return result;
}

static mqy_result write_direct(const bench *self, const scratch *file, double *seconds)
{
    const disk_work *work = self->setup;
    return raw_disk_time(file, &work->direct, seconds);
}

static mqy_result write_in_loop(const bench *self, const scratch *file, double *seconds)
{
    const disk_work *work = self->setup;
    double start = seconds_now();
    for (uint64_t done = 0; done < work->direct.size; done += LOOP_PIECE) {
        uint64_t size = min_u64(work->direct.size - done, LOOP_PIECE);
        TRY(bench_get(self, true, done, size, self->pinned));
        TRY(regular_file_write(file->descriptor, file->path, done, size, self->pinned));
    }
    *seconds = seconds_now() - start;
    return MQY_OK;
}

static mqy_result compare_written(const bench *self, const scratch *file)
{
    const disk_work *work = self->setup;
    uint64_t size;
    TRY(regular_file_size(file->descriptor, file->path, &size));
    if (size != work->direct.size)
        return FAIL(MQY_ERROR_IO, "the file has %" PRIu64 " bytes, not %" PRIu64, size, work->direct.size);
    TRY(regular_file_read(file->descriptor, file->path, 0, size, self->pageable));
    return bench_compare(self, self->pageable, 0, size);
}

static mqy_result time_new_file(const bench *self, write_method *method, bool check, double *seconds)
{
    scratch file;
    mqy_result result = scratch_create(self->folder, &file);
    if (result == MQY_OK)
        result = method(self, &file, seconds);
    if (result == MQY_OK && check)
        result = compare_written(self, &file);
    scratch_remove(&file);
    return result;
}

static mqy_result trial_new_file(const bench *self, bool check, double *seconds)
{
    return time_new_file(self, write_ours, check, seconds);
}

static mqy_result trial_direct_write(const bench *self, bool check, double *seconds)
{
    return time_new_file(self, write_direct, check, seconds);
}

static mqy_result trial_write_loop(const bench *self, bool check, double *seconds)
{
    return time_new_file(self, write_in_loop, check, seconds);
}

/* Tries each once. The row measures the winner anew, so that a lucky try does not become its figure. */
static mqy_result choose_setting(const bench *self, trial *baseline, disk_work *work)
{
    disk_work candidate = *work;
    bench trying = *self;
    trying.setup = &candidate;
    double best = INFINITY;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        double seconds;
        candidate.direct.setting = settings[i];
        TRY(baseline(&trying, false, &seconds));
        if (seconds < best) {
            best = seconds;
            work->direct.setting = settings[i];
        }
    }
    return MQY_OK;
}

static mqy_result report_beside_disk(report *out, const char *name, trial *ours, trial *disk, disk_work work)
{
    mqy_result result = choose_setting(out->bench, disk, &work);
    if (result == MQY_ERROR_UNSUPPORTED)
        return report_skipped(out, name, mqy_last_error());
    TRY(result);
    char baseline[96];
    snprintf(baseline, sizeof baseline, "the disk: O_DIRECT%s, %u threads, %" PRIu64 " MiB",
             work.syncs ? " and fsync" : "", work.direct.setting.threads,
             work.direct.setting.piece_size / MIB);
    return report_rows(out, &(row){name, baseline, work.direct.size, ours, disk, .setup = &work}, 1);
}

/* It takes a copy, since the sample is mapped, and so cannot leave the page cache. */
static mqy_result run_cold(report *out, disk_transfer direct)
{
    scratch file;
    mqy_result result = scratch_create(out->bench->folder, &file);
    if (result == MQY_OK)
        result = regular_file_write(file.descriptor, file.path, 0, direct.size, direct.memory);
    if (result == MQY_OK)
        result = report_beside_disk(out, "uncached file", trial_cold, trial_direct_read,
                                    (disk_work){direct, .cold = &file});
    scratch_remove(&file);
    return result;
}

static mqy_result run_writes(report *out, disk_transfer direct)
{
    const bench *self = out->bench;
    direct.writes = true;
    TRY(bench_put(self, false, 0, direct.size, self->mapped));
    TRY(bench_put(self, true, 0, direct.size, self->mapped));
    TRY(report_beside_disk(out, "device to a new file, synced", trial_new_file, trial_direct_write,
                           (disk_work){direct, .syncs = true}));
    row unsynced = {"device to a new file, not synced",
                    "copy and pwrite, in a loop",
                    direct.size,
                    trial_new_file,
                    trial_write_loop,
                    .setup = &(disk_work){.direct = direct}};
    return report_rows(out, &unsynced, 1);
}

mqy_result run_disk(report *out)
{
    const bench *self = out->bench;
    disk_transfer direct = {.size = self->copy_size / DIRECT_ALIGNMENT * DIRECT_ALIGNMENT};
    direct.memory = aligned_alloc(HUGE_PAGE, round_up(direct.size, HUGE_PAGE));
    if (!direct.memory)
        return FAIL_NO_MEMORY("the baseline");
    madvise(direct.memory, direct.size, MADV_HUGEPAGE); /* the disk then gets fewer, larger requests */
    memcpy(direct.memory, self->mapped, direct.size);
    mqy_result result = run_cold(out, direct);
    if (result == MQY_OK)
        result = run_writes(out, direct);
    free(direct.memory);
    return result;
}
