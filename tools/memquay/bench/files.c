/* The rows for first reads of a file that is in the page cache. */
#include "pieces.h"
#include "probe.h"
#include "row.h"
#include "sample.h"

#include <stdlib.h>

#define SCATTERED_SIZE (64 * KIB)
#define SCATTERED_ALIGNMENT (4 * KIB)
#define ROW_PITCH (16 * KIB) /* 8,192 elements of BF16 */

enum {
    MOST_SCATTERED = 4096,
    SHARDS = 8
};

static mqy_result read_pieces(const bench *self, bool check, double *seconds)
{
    return pieces_read(self, self->file, self->setup, check, seconds);
}

static mqy_result trial_pieces(const bench *self, bool check, double *seconds)
{
    return bench_with_unread_file(self, read_pieces, check, seconds);
}

static mqy_result trial_first_read(const bench *self, bool check, double *seconds)
{
    return bench_with_unread_file(self, *(trial *const *)self->setup, check, seconds);
}

static mqy_result report_beside_probe(report *out, const char *name, const char *method, const pieces *work)
{
    unsigned threads = probe_thread_count();
    char baseline[96];
    snprintf(baseline, sizeof baseline, "%u thread%s, 3 pinned slots each%s", threads, threads > 1 ? "s" : "",
             method);
    row measured = {name,        baseline,      work->count * work->size,    trial_pieces,
                    trial_probe, .setup = work, .link = trial_link_to_device};
    return report_rows(out, &measured, 1);
}

mqy_result run_probe(report *out)
{
    const bench *self = out->bench;
    mqy_segment all = {.struct_size = sizeof all, .buffer = self->buffer, .file_size = self->file_row_size};
    return report_beside_probe(out, "cached file, beside the probe", "",
                               &(pieces){1, all.file_size, &all, 1});
}

static mqy_result run_scattered(report *out)
{
    const bench *self = out->bench;
    size_t count = min_u64(MOST_SCATTERED, self->file_row_size / 4 / SCATTERED_SIZE);
    uint64_t places = (self->file_row_size - SCATTERED_SIZE) / SCATTERED_ALIGNMENT;
    mqy_segment *segments = calloc(count, sizeof *segments);
    if (!segments)
        return FAIL_NO_MEMORY("the segments");
    for (size_t i = 0; i < count; i++)
        segments[i] = (mqy_segment){.struct_size = sizeof *segments,
                                    .buffer = self->buffer,
                                    .buffer_offset = i * SCATTERED_SIZE,
                                    .file_offset = sample_random_word(i) % places * SCATTERED_ALIGNMENT,
                                    .file_size = SCATTERED_SIZE};
    char name[64];
    snprintf(name, sizeof name, "cached file, %zu scattered 64 KiB reads", count);
    pieces work = {count, SCATTERED_SIZE, segments, count};
    mqy_result result = report_beside_probe(out, name, ", a pread a piece", &work);
    free(segments);
    return result;
}

static mqy_result run_strided(report *out)
{
    const bench *self = out->bench;
    uint64_t rows = self->file_row_size / ROW_PITCH;
    uint64_t row_size = ROW_PITCH / SHARDS;
    mqy_segment shard = {.struct_size = sizeof shard,
                         .buffer = self->buffer,
                         .file_offset = 3 * row_size,
                         .file_size = rows * row_size,
                         .row_size = row_size,
                         .row_pitch = ROW_PITCH};
    return report_beside_probe(out, "cached file, an eighth of each 16 KiB row", ", a pread a row",
                               &(pieces){rows, row_size, &shard, 1});
}

mqy_result run_files(report *out)
{
    const bench *self = out->bench;
    const row rows[] = {
        {"cached file", "pread and copy, in a loop", self->file_row_size, trial_first_read, trial_raw_file,
         .link = trial_link_to_device, .setup = &(trial *){trial_file}},
        {"cached file, BF16 to F32", "the same loop, not converting", self->file_row_size, trial_first_read,
         trial_raw_file, .link = trial_link_to_device, .setup = &(trial *){trial_widened_file}},
        {"cached file, F32 to BF16", "the same loop, not converting", self->file_row_size, trial_first_read,
         trial_raw_file, .link = trial_link_to_device, .setup = &(trial *){trial_narrowed_file}},
        {"checkpoint, open to ready", "allocate and copy from a mapping", self->checkpoint_size,
         trial_checkpoint, trial_raw_checkpoint, .link = trial_link_to_device},
    };
    TRY(run_probe(out));
    TRY(report_rows(out, rows, COUNT_OF(rows)));
    TRY(run_scattered(out));
    return run_strided(out);
}
