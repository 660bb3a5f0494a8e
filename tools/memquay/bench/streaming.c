/* The rows for an engine that streams from cached files: with whatever cores it has, and beside its kernels.
 * A first read finds no page pinned, and has a new handle. */
#include "neighbour.h"
#include "pieces.h"
#include "row.h"
#include "verify.h"
#include "working_set.h"

#include <stdio.h>

#define KERNEL_SECONDS 0.002

enum {
    FEWEST_LAYERS = 16,
    MOST_LAYERS = 256
};

typedef struct reading {
    bool is_first;
    neighbour *kernels;   /* NULL: it reads plain bytes, and nothing runs beside it */
    row_figure *slowdown; /* of the kernels, in the worst run but the warm-up */
    unsigned *runs;       /* so far */
} reading;

static mqy_result read_beside_kernels(const bench *self, mqy_file *file, const mqy_segment *all,
                                      double *seconds)
{
    const reading *way = self->setup;
    double alone;
    double beside;
    mqy_event *arrived;
    TRY(neighbour_time_alone(way->kernels, &alone));
    TRY(neighbour_start(way->kernels));
    double start = seconds_now();
    TRY(mqy_file_read(self->device.queue, file, all, 1));
    TRY(mqy_queue_record(self->device.queue, &arrived));
    mqy_result result = neighbour_run_until(way->kernels, arrived);
    *seconds = seconds_now() - start;
    mqy_event_release(arrived);
    TRY(result);
    TRY(neighbour_stop(way->kernels, &beside));
    if ((*way->runs)++ > 0 && beside / alone > way->slowdown->value)
        way->slowdown->value = beside / alone;
    return mqy_queue_finish(self->device.queue);
}

static mqy_result read_all(const bench *self, bool check, double *seconds)
{
    mqy_segment all = {.struct_size = sizeof all, .buffer = self->buffer, .file_size = self->file_row_size};
    pieces work = {1, all.file_size, &all, 1};
    if (!((const reading *)self->setup)->kernels)
        return pieces_read(self, self->file, &work, check, seconds);
    all.file_type = MQY_DTYPE_F32;
    all.buffer_type = MQY_DTYPE_BF16;
    if (check)
        TRY(pieces_spoil(self, false, &work));
    TRY(read_beside_kernels(self, self->file, &all, seconds));
    TRY(bench_note_route(self, self->file));
    return check ? verify_segment(self->device.queue, self->path, &all) : MQY_OK;
}

/* Memquay takes a handle's reads for repeats once they add up to the file, which is a little larger. */
static mqy_result trial_reading(const bench *self, bool check, double *seconds)
{
    if (((const reading *)self->setup)->is_first)
        return bench_with_unread_file(self, read_all, check, seconds);
    mqy_file_info info = {.struct_size = sizeof info};
    TRY(mqy_file_describe(self->file, &info));
    for (uint64_t read = info.bytes_read; read < info.size; read += self->file_row_size)
        TRY(read_all(self, false, seconds));
    return read_all(self, check, seconds);
}

static mqy_result report_reads(report *out, const char *what, neighbour *kernels)
{
    for (int again = 0; again < 2; again++) {
        char name[96];
        snprintf(name, sizeof name, "%s, %s", what, again ? "read again" : "first read");
        row_figure slowdown = {"the kernels' time, over their time alone", 0};
        reading way = {!again, kernels, &slowdown, &(unsigned){0}};
        row read = {name,
                    "the link",
                    out->bench->file_row_size,
                    trial_reading,
                    .link = trial_link_to_device,
                    .setup = &way,
                    .figure = kernels ? &slowdown : NULL};
        TRY(report_rows(out, &read, 1));
    }
    return MQY_OK;
}

static mqy_result report_beside_kernels(report *out)
{
    const char *name = "F32 to BF16 beside 2 ms kernels";
    neighbour kernels;
    mqy_result result = neighbour_open(&kernels, &out->bench->device, KERNEL_SECONDS);
    if (result == MQY_ERROR_UNSUPPORTED)
        result = report_skipped(out, name, mqy_last_error());
    else if (result == MQY_OK)
        result = report_reads(out, name, &kernels);
    neighbour_close(&kernels);
    return result;
}

static mqy_result trial_later_sweep(const bench *self, bool check, double *seconds)
{
    working_set *set = (working_set *)self->setup;
    TRY(working_set_move(set, set->plan.count, seconds));
    return check ? working_set_check(self, set, 0, set->plan.count) : MQY_OK;
}

/* No layer is on the device, and none is pinned. */
static mqy_result trial_first_sweep(const bench *self, bool check, double *seconds)
{
    working_set *set = (working_set *)self->setup;
    for (uint64_t i = 0; i < set->plan.count; i++)
        TRY(mqy_buffer_evict(set->queue, set->buffers[i], 0, set->plan.size));
    TRY(mqy_queue_finish(set->queue));
    TRY(mqy_pool_trim(set->context, NULL, MQY_POINTER_PINNED, 0));
    set->is_warm = false;
    return trial_later_sweep(self, check, seconds);
}

static mqy_result report_sweeps(report *out, working_set *set, const char *origin)
{
    uint64_t size = set->plan.size;
    for (int later = 0; later < 2; later++) {
        char name[96];
        snprintf(name, sizeof name, "%" PRIu64 " %s layers, %s, %s", size / (size % MIB == 0 ? MIB : KIB),
                 size % MIB == 0 ? "MiB" : "KiB", origin, later ? "later sweeps" : "first sweep");
        row sweep = {name,
                     "the link",
                     set->plan.count * size,
                     later ? trial_later_sweep : trial_first_sweep,
                     .link = trial_link_to_device,
                     .setup = set};
        TRY(report_rows(out, &sweep, 1));
    }
    return MQY_OK;
}

static mqy_result report_layers(report *out, set_origin origin, const char *name)
{
    uint64_t count = min_u64(max_u64(out->bench->file_row_size / MIB, FEWEST_LAYERS), MOST_LAYERS);
    uint64_t size = out->bench->file_row_size / count / (4 * KIB) * (4 * KIB);
    working_set set;
    mqy_result result = working_set_open(out->bench, (set_plan){origin, count, size, .ahead = 1}, &set);
    if (result == MQY_OK)
        result = report_sweeps(out, &set, name);
    working_set_close(&set);
    return result;
}

mqy_result run_streaming(report *out)
{
    TRY(report_reads(out, "cached file", NULL));
    TRY(report_beside_kernels(out));
    TRY(mqy_pool_trim(out->bench->device.context, NULL, MQY_POINTER_PINNED, 0));
    TRY(report_layers(out, FROM_FILE, "cached file"));
    return report_layers(out, FROM_CACHE_FOLDER, "cache folder");
}
