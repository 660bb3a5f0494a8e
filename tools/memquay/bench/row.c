#include "row.h"

#include "options.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct rates {
    double ours, baseline, link; /* GB/s */
    const char *route;           /* of the last run; NULL for a row without a file */
} rates;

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

/* The trials take turns, so that they see the same machine. Run 0 warms up, and the last is checked. */
static mqy_result measure(const report *out, const row *work, rates *measured)
{
    bench self = *out->bench;
    self.setup = work->setup;
    measured->route = NULL;
    self.route = &measured->route;
    size_t runs = out->runs;
    double ours[MOST_RUNS + 1];
    double baseline[MOST_RUNS + 1];
    double link[MOST_RUNS + 1];
    for (size_t run = 0; run <= runs; run++) {
        if (work->link)
            TRY(work->link(&self, run == runs, &link[run]));
        TRY(work->ours(&self, run == runs, &ours[run]));
        mqy_result result = work->baseline ? work->baseline(&self, run == runs, &baseline[run]) : MQY_OK;
        if (result != MQY_OK)
            return FAIL(result, "its baseline failed: %s", mqy_last_error());
    }
    measured->ours = median_rate(work->bytes, ours + 1, runs);
    measured->link = work->link ? median_rate(self.copy_size, link + 1, runs) : 0;
    measured->baseline = work->baseline ? median_rate(work->bytes, baseline + 1, runs) : measured->link;
    return MQY_OK;
}

static void print_row(const row *work, const rates *rate)
{
    char of_link[32] = "";
    if (work->link)
        snprintf(of_link, sizeof of_link, "%.1f %6.0f%%", rate->link, 100 * rate->ours / rate->link);
    printf("%-48s %9s %9.1f %8.2f %15s %8.2f %6.2fx  %s\n", work->name, format_bytes(work->bytes).text,
           (double)work->bytes / rate->ours / 1e3, rate->ours, of_link, rate->baseline,
           rate->ours / rate->baseline, work->baseline_name);
    if (rate->route)
        printf("  route: %s\n", rate->route);
    if (work->migrated)
        printf("  %s moved, %.2f%% of the size\n", format_bytes(*work->migrated).text,
               100 * (double)*work->migrated / (double)work->bytes);
    if (work->figure)
        printf("  %s: %g\n", work->figure->name, work->figure->value);
    if (work->shows_cost)
        printf("  it costs %.2f times as much\n", rate->baseline / rate->ours);
    fflush(stdout);
}

static json_t *row_as_json(const row *work, const rates *rate)
{
    return json_pack(
        "{ss sI sf so* so* ss sf sf so* so* so* ss* sb}", "name", work->name, "bytes",
        (json_int_t)work->bytes, "gb_per_second", rate->ours, "link_gb_per_second",
        work->link ? json_real(rate->link) : NULL, "of_link",
        work->link ? json_real(rate->ours / rate->link) : NULL, "baseline", work->baseline_name,
        "baseline_gb_per_second", rate->baseline, "of_baseline", rate->ours / rate->baseline,
        "migrated_bytes", work->migrated ? json_integer((json_int_t)*work->migrated) : NULL, "figure",
        work->figure ? json_pack("{ss sf}", "name", work->figure->name, "value", work->figure->value) : NULL,
        "cost", work->shows_cost ? json_real(rate->baseline / rate->ours) : NULL, "route", rate->route,
        "checked", true);
}

mqy_result report_start(report *out)
{
    const mqy_device_info *info = &out->bench->device.info;
    out->json =
        json_pack("{ss so sI ss s[] s[]}", "device", info->selector, "name", json_text(info->name), "runs",
                  (json_int_t)out->runs, "stream", bench_stream_kind(out->bench), "rows", "skipped");
    if (!out->as_json)
        printf("%s (%s): median of %" PRIu64 ", on %s; rates in GB/s\n\n%-48s %9s %9s %8s %7s %7s %8s %7s\n",
               info->selector, info->name, out->runs,
               out->bench->adopts_streams ? "adopted streams" : "Memquay's own streams", "", "size",
               "time, us", "Memquay", "link", "of link", "baseline", "ratio");
    return out->json ? MQY_OK : FAIL_NO_MEMORY("the report");
}

mqy_result report_rows(report *out, const row *rows, size_t count)
{
    for (const row *work = rows; work < rows + count; work++) {
        rates rate;
        mqy_result result = measure(out, work, &rate);
        if (result != MQY_OK)
            return FAIL(result, "%s: %s", work->name, mqy_last_error());
        if (!out->as_json)
            print_row(work, &rate);
        TRY(add_to_list(out->json, "rows", row_as_json(work, &rate)));
    }
    return MQY_OK;
}

mqy_result report_skipped(report *out, const char *name, const char *reason)
{
    if (!out->as_json)
        printf("%-48s skipped: %s\n", name, reason);
    return add_to_list(out->json, "skipped", json_pack("{ss ss}", "name", name, "reason", reason));
}

mqy_result report_finish(report *out)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    TRY(mqy_context_stats(out->bench->device.context, &stats));
    json_object_set_new(out->json, "staging_bytes", json_integer((json_int_t)stats.staging_bytes));
    if (out->as_json)
        return print_json(json_incref(out->json));
    printf("\nAll data was checked. Staging slots: %" PRIu64 " MiB.\n", stats.staging_bytes / MIB);
    return MQY_OK;
}
