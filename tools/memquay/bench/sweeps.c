/* The rows for layers that stream through a device limit a quarter of their size. */
#include "row.h"
#include "working_set.h"

#include <stdio.h>

enum {
    FEW_LAYERS = 64,
    MANY_LAYERS = 256,
    FAR_AHEAD = 3
};

static mqy_result trial_sweep(const bench *self, bool check, double *seconds)
{
    working_set *set = (working_set *)self->setup;
    TRY(working_set_move(set, set->plan.count, seconds));
    return check ? working_set_check(self, set, 0, set->plan.count) : MQY_OK;
}

static mqy_result report_sweep(report *out, working_set *set, const char *ending, trial *link)
{
    const set_plan *plan = &set->plan;
    bool in_mib = plan->size % MIB == 0;
    char name[96];
    snprintf(name, sizeof name, "%s %" PRIu64 " %s layers%s%s", plan->writes ? "rewrite" : "sweep",
             plan->size / (in_mib ? MIB : KIB), in_mib ? "MiB" : "KiB", ending,
             plan->ahead == FAR_AHEAD ? ", 3 ahead" : "");
    const char *baseline = plan->writes ? "the link that way, alone" : "the link";
    row sweep = {name, baseline, plan->count * plan->size, trial_sweep, .link = link, .setup = set};
    return report_rows(out, &sweep, 1);
}

static mqy_result open_and_report(report *out, set_plan plan, working_set *set)
{
    static const char *const origins[] = {[FROM_PINNED] = " from pinned memory",
                                          [FROM_FILE] = " from a cached file",
                                          [FROM_CACHE_FOLDER] = " from a cache folder"};
    TRY(working_set_open(out->bench, plan, set));
    if (plan.writes) {
        TRY(report_sweep(out, set, ", to the device", trial_link_to_device));
        return report_sweep(out, set, ", to the host", trial_link_to_host);
    }
    TRY(report_sweep(out, set, origins[plan.origin], trial_link_to_device));
    if (plan.origin == FROM_PINNED || plan.count < MANY_LAYERS)
        return MQY_OK;
    set->plan.ahead = FAR_AHEAD;
    return report_sweep(out, set, origins[plan.origin], trial_link_to_device);
}

static mqy_result report_layers(report *out, set_origin origin, bool writes)
{
    static const uint64_t counts[] = {FEW_LAYERS, MANY_LAYERS};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint64_t size = out->bench->file_row_size / counts[i] / (4 * KIB) * (4 * KIB);
        working_set set;
        mqy_result result =
            open_and_report(out, (set_plan){origin, counts[i], size, writes, .ahead = 1}, &set);
        working_set_close(&set);
        TRY(result);
    }
    return MQY_OK;
}

/* What the link itself loses when both directions are busy, and so the most that a rewrite can reach. */
static mqy_result report_both_ways(report *out)
{
    const row both = {"the driver, both ways at once", "the link to the device, alone",
                      out->bench->copy_size / 2, trial_link_both_ways, .link = trial_link_to_device};
    if (!out->bench->raw->ordered)
        return report_skipped(out, both.name, "it needs CUDA's two streams");
    return report_rows(out, &both, 1);
}

mqy_result run_sweeps(report *out)
{
    TRY(report_layers(out, FROM_PINNED, false));
    TRY(report_layers(out, FROM_FILE, false));
    TRY(report_layers(out, FROM_CACHE_FOLDER, false));
    TRY(report_layers(out, FROM_PINNED, true));
    return report_both_ways(out);
}
