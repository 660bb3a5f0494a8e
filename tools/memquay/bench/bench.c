/* memquay bench: sets up, runs each row with its baseline and the link, and reports. */
#include "options.h"
#include "output.h"
#include "sample.h"
#include "trials.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct row {
    const char *name;
    const char *baseline_name;
    uint64_t bytes;
    trial *ours, *baseline, *link;
} row;

typedef struct rates {
    double ours, baseline, link; /* GB/s */
} rates;

static const raw_driver *const raw_drivers[] = {
    &raw_host,
#ifdef HAVE_CUDA
    &raw_cuda,
#endif
};

static int by_value(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_rate(uint64_t bytes, double *seconds, size_t count)
{
    qsort(seconds, count, sizeof *seconds, by_value);
    return (double)bytes / 1e9 / ((seconds[(count - 1) / 2] + seconds[count / 2]) / 2);
}

/* The three take turns, so that they see the same machine. Run 0 warms up, and the last is checked. */
static mqy_result measure(const bench *self, const row *work, size_t runs, rates *measured)
{
    double ours[MOST_RUNS + 1];
    double baseline[MOST_RUNS + 1];
    double link[MOST_RUNS + 1];
    for (size_t run = 0; run <= runs; run++) {
        TRY(work->link(self, run == runs, &link[run]));
        TRY(work->ours(self, run == runs, &ours[run]));
        TRY(work->baseline(self, run == runs, &baseline[run]));
    }
    measured->ours = median_rate(work->bytes, ours + 1, runs);
    measured->baseline = median_rate(work->bytes, baseline + 1, runs);
    measured->link = median_rate(self->copy_size, link + 1, runs);
    return MQY_OK;
}

static void print_row(const row *work, const rates *rate)
{
    printf("%-26s %9s %7.1f %7.1f %6.0f%% %8.1f %6.1fx  %s\n", work->name, format_bytes(work->bytes).text,
           rate->ours, rate->link, 100 * rate->ours / rate->link, rate->baseline, rate->ours / rate->baseline,
           work->baseline_name);
    fflush(stdout);
}

static json_t *row_as_json(const row *work, const rates *rate)
{
    return json_pack("{ss sI sf sf sf ss sf sf sb}", "name", work->name, "bytes", (json_int_t)work->bytes,
                     "gb_per_second", rate->ours, "link_gb_per_second", rate->link, "of_link",
                     rate->ours / rate->link, "baseline", work->baseline_name, "baseline_gb_per_second",
                     rate->baseline, "of_baseline", rate->ours / rate->baseline, "checked", true);
}

static mqy_result run_rows(const bench *self, const options *given, json_t *report)
{
    const row rows[] = {
        {"cached file", "pread and copy, in a loop", self->file_row_size, trial_file, trial_raw_file,
         trial_link_to_device},
        {"cached file, BF16 to F32", "the same loop, not converting", self->file_row_size,
         trial_converted_file, trial_raw_file, trial_link_to_device},
        {"checkpoint, open to ready", "allocate and copy from a mapping", self->checkpoint_size,
         trial_checkpoint, trial_raw_checkpoint, trial_link_to_device},
        {"write from pageable memory", "one driver copy", self->copy_size, trial_write, trial_raw_write,
         trial_link_to_device},
        {"read to pageable memory", "one driver copy", self->copy_size, trial_read, trial_raw_read,
         trial_link_to_host},
    };
    if (!given->json)
        printf("%s (%s): GB/s, median of %" PRIu64 "\n\n%-26s %9s %7s %7s %7s %8s %7s\n",
               self->device.info.selector, self->device.info.name, given->runs, "", "size", "Memquay", "link",
               "of link", "baseline", "ratio");
    for (const row *work = rows; work < rows + COUNT_OF(rows); work++) {
        rates rate;
        mqy_result result = measure(self, work, given->runs, &rate);
        if (result != MQY_OK)
            return FAIL(result, "%s: %s", work->name, mqy_last_error());
        if (!given->json)
            print_row(work, &rate);
        else if (json_array_append_new(json_object_get(report, "rows"), row_as_json(work, &rate)) != 0)
            return FAIL_NO_MEMORY("the report");
    }
    mqy_stats stats = {.struct_size = sizeof stats};
    TRY(mqy_context_stats(self->device.context, &stats));
    json_object_set_new(report, "staging_bytes", json_integer((json_int_t)stats.staging_bytes));
    if (given->json)
        return print_json(json_incref(report));
    printf("\nAll data was checked. Staging slots: %" PRIu64 " MiB.\n", stats.staging_bytes / MIB);
    return MQY_OK;
}

static mqy_result allocate_and_run(bench *self, const options *given)
{
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 2 * self->file_row_size};
    TRY(mqy_file_open(self->device.context, self->path, MQY_FILE_READ, &self->file));
    TRY(mqy_buffer_create(self->device.context, &desc, &self->buffer));
    TRY(self->raw->allocate(self->file_row_size, &self->raw_memory));
    TRY(self->raw->allocate_pinned(self->copy_size, &self->pinned));
    TRY(raw_host.allocate(self->copy_size, &self->pageable));
    json_t *report = json_pack("{ss so sI s[]}", "device", self->device.info.selector, "name",
                               json_text(self->device.info.name), "runs", (json_int_t)given->runs, "rows");
    mqy_result result = run_rows(self, given, report);
    json_decref(report);
    return result;
}

static mqy_result run_on_sample(bench *self, const options *given, writer *sample)
{
    /* The file loses its name at once, so that an interrupted run leaves no gigabytes behind. */
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", sample->descriptor);
    unlink(sample->temporary);
    TRY(sample_write(sample, self->file_row_size));
    size_t size = (size_t)lseek(sample->descriptor, 0, SEEK_END);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, sample->descriptor, 0);
    if (mapped == MAP_FAILED)
        return fail_errno(sample->path, "map");
    bench work = *self;
    work.path = path;
    work.mapped = mapped;
    work.checkpoint_size = sample->data_size;
    mqy_result result = allocate_and_run(&work, given);
    raw_host.deallocate(work.pageable);
    work.raw->deallocate_pinned(work.pinned);
    work.raw->deallocate(work.raw_memory);
    mqy_buffer_release(work.buffer);
    mqy_file_release(work.file);
    munmap(mapped, size);
    return result;
}

static mqy_result run_on_device(bench *self, const options *given)
{
    const mqy_device_info *info = &self->device.info;
    for (size_t i = 0; i < COUNT_OF(raw_drivers); i++) {
        if (strcmp(raw_drivers[i]->adapter, info->adapter) == 0)
            self->raw = raw_drivers[i];
    }
    if (!self->raw)
        return FAIL(MQY_ERROR_UNSUPPORTED, "this build has no raw-driver baseline for the adapter %s",
                    info->adapter);
    /* The rows need a little over four times the file's size on the device. */
    uint64_t usual = min_u64(info->kind == MQY_DEVICE_GPU ? 4 * GIB : 512 * MIB, info->memory_size / 6);
    self->file_row_size = (given->size ? given->size : usual) / KIB * KIB;
    self->copy_size = min_u64(self->file_row_size, GIB);

    const char *folder = given->folder ? given->folder : getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/memquay-bench", folder && folder[0] ? folder : "/tmp");
    TRY(self->raw->open(info->index));
    writer sample;
    mqy_result result = writer_open(path, &sample);
    if (result == MQY_OK)
        result = run_on_sample(self, given, &sample);
    writer_close(&sample);
    self->raw->close();
    return result;
}

mqy_result run_bench(const options *given)
{
    bench self = {0};
    mqy_result result = target_open(given->device, &self.device);
    if (result == MQY_OK)
        result = run_on_device(&self, given);
    target_close(&self.device);
    return result;
}
