/* Measuring the benchmark's rows, and reporting them. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_ROW_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_ROW_H

#include "output.h"
#include "trials.h"

/* Something other than time that a row's trial finds. */
typedef struct row_figure {
    const char *name;
    double value;
} row_figure;

typedef struct row {
    const char *name;
    const char *baseline_name;
    uint64_t bytes; /* for which a trial gives the time */
    trial *ours;
    trial *baseline;          /* NULL: the link is */
    trial *link;              /* optional */
    const void *setup;        /* for its trials */
    const uint64_t *migrated; /* optional: where ours leaves the bytes that Memquay moved between places */
    const row_figure *figure; /* optional */
    bool shows_cost;          /* it also gives its time over the baseline's */
} row;

typedef struct report {
    const bench *bench;
    uint64_t runs;
    bool as_json;
    json_t *json; /* the caller releases it */
} report;

mqy_result report_start(report *out);
mqy_result report_rows(report *out, const row *rows, size_t count);
mqy_result report_skipped(report *out, const char *name, const char *reason);
mqy_result report_finish(report *out);

typedef mqy_result row_group(report *out);

row_group run_copies, run_migrations, run_fills, run_rects, run_calls, run_images, run_pools, run_launches;
row_group run_sweeps, run_evictions, run_scaling, run_files, run_probe, run_disk, run_streaming;
row_group run_sleep, run_pages, run_loops, run_sharing, run_conversions, run_blocks, run_scattered_ranges;

/* The first rows of run_launches. */
mqy_result report_resident_launches(report *out, mqy_queue *queue);

#endif
