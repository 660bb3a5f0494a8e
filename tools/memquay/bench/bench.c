/* memquay bench: sets up, runs each row with its baseline and the link, and reports. */
#include "options.h"
#include "row.h"
#include "sample.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const raw_driver *const raw_drivers[] = {
    &raw_host,
#ifdef HAVE_CUDA
    &raw_cuda,
#endif
#ifdef HAVE_LEVEL_ZERO
    &raw_level_zero,
#endif
#ifdef HAVE_OPENCL
    &raw_opencl,
#endif
};

static mqy_result run_eviction(report *out)
{
    TRY(run_sweeps(out));
    return run_evictions(out);
}

static mqy_result run_paging(report *out)
{
    TRY(run_pages(out));
    return run_loops(out);
}

/* In the order of BENCH_GROUPS. */
static row_group *const groups[] = {run_files,       run_copies, run_migrations, run_fills,    run_rects,
                                    run_blocks,      run_calls,  run_images,     run_pools,    run_launches,
                                    run_eviction,    run_sleep,  run_paging,     run_sharing,  run_scaling,
                                    run_conversions, run_disk,   run_probe,      run_streaming};

static bool is_chosen(const options *given, size_t group)
{
    if (groups[group] == run_probe && is_chosen(given, 0))
        return false; /* run_files has that row too */
    return given->groups == 0 || (given->groups >> group & 1);
}

static bool needs_whole_file(const options *given)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        bool reads_all = groups[i] == run_files || groups[i] == run_probe || groups[i] == run_eviction ||
                         groups[i] == run_streaming;
        if (reads_all && is_chosen(given, i))
            return true;
    }
    return false;
}

static mqy_result run_groups(report *out, const options *given)
{
    TRY(report_start(out));
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (is_chosen(given, i))
            TRY(groups[i](out));
    }
    return report_finish(out);
}

static mqy_result allocate_and_run(bench *self, const options *given)
{
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 2 * self->file_row_size};
    TRY(mqy_file_open(self->device.context, self->path, MQY_FILE_READ, &self->file));
    TRY(mqy_buffer_create(self->device.context, &desc, &self->buffer));
    TRY(self->raw->allocate(self->file_row_size, &self->raw_memory));
    TRY(self->raw->allocate_pinned(self->copy_size, &self->pinned));
    memcpy(self->pinned, self->mapped, self->copy_size); /* so that the link's trials read real pages */
    TRY(mqy_pointer_allocate(self->device.context, NULL, MQY_POINTER_PINNED, self->copy_size,
                             (void **)&self->our_pinned));
    TRY(raw_host.allocate(self->copy_size, &self->pageable));
    report out = {.bench = self, .runs = given->runs, .as_json = given->json};
    mqy_result result = run_groups(&out, given);
    json_decref(out.json);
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
    self->large_size = 4 * self->file_row_size;
    if (!needs_whole_file(given))
        self->file_row_size = self->copy_size;

    const char *folder = given->folder ? given->folder : getenv("TMPDIR");
    self->folder = folder && folder[0] ? folder : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/memquay-bench", self->folder);
    TRY(self->raw->open(info));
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
    bench self = {.adopts_streams = given->stream == STREAM_ADOPTED};
    mqy_result result = bench_open_target(given->device, self.adopts_streams, &self.device);
    if (result == MQY_OK)
        result = run_on_device(&self, given);
    target_close(&self.device);
    return result;
}
