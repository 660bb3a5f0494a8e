/* The rows for the cost of one eviction, and how that grows with the number of buffers. */
#include "row.h"
#include "working_set.h"

#include <stdio.h>

enum {
    SMALL = 4096,
    MOST_BUFFERS = 100000, /* from a test file of 4 GiB up */
    FEWEST_BUFFERS = 160
};

typedef struct crowds {
    working_set *many, *few;
    uint64_t evictions; /* in a run, of either */
} crowds;

static mqy_result time_evictions(const bench *self, working_set *set, bool check, double *seconds)
{
    uint64_t evictions = ((const crowds *)self->setup)->evictions;
    if (!set->is_warm)
        TRY(working_set_move(set, set->plan.count, seconds));
    TRY(working_set_move(set, evictions, seconds));
    *seconds /= (double)evictions;
    return check ? working_set_check(self, set, set->uses - evictions, evictions) : MQY_OK;
}

static mqy_result trial_among_many(const bench *self, bool check, double *seconds)
{
    return time_evictions(self, ((const crowds *)self->setup)->many, check, seconds);
}

static mqy_result trial_among_few(const bench *self, bool check, double *seconds)
{
    return time_evictions(self, ((const crowds *)self->setup)->few, check, seconds);
}

static mqy_result open_and_report(report *out, bool dirty, working_set *many, working_set *few)
{
    uint64_t scaled = MOST_BUFFERS * min_u64(out->bench->file_row_size, 4 * GIB) / (4 * GIB);
    uint64_t tenth = round_up(max_u64(scaled, FEWEST_BUFFERS) / 10, OVERSUBSCRIPTION);
    TRY(working_set_open(out->bench, (set_plan){FROM_PINNED, 10 * tenth, SMALL, .writes = dirty}, many));
    TRY(working_set_open(out->bench, (set_plan){FROM_PINNED, tenth, SMALL, .writes = dirty}, few));
    char name[64];
    char baseline[64];
    snprintf(name, sizeof name, "evict one of %" PRIu64 " %s buffers", 10 * tenth, dirty ? "dirty" : "clean");
    snprintf(baseline, sizeof baseline, "one of %" PRIu64, tenth);
    const crowds both = {many, few, tenth / OVERSUBSCRIPTION};
    row evictions = {name,           baseline,          SMALL, trial_among_many, trial_among_few,
                     .setup = &both, .shows_cost = true};
    return report_rows(out, &evictions, 1);
}

static mqy_result report_evictions(report *out, bool dirty)
{
    working_set many = {0};
    working_set few = {0};
    mqy_result result = open_and_report(out, dirty, &many, &few);
    working_set_close(&few);
    working_set_close(&many);
    return result;
}

mqy_result run_evictions(report *out)
{
    TRY(report_evictions(out, false));
    return report_evictions(out, true);
}
