/* The rows for layers in a loop that is longer than the device's limit. */
#include "row.h"
#include "working_set.h"

#include <stdio.h>

enum {
    LAYERS_THAT_FIT = 32,
    MOST_LAYERS = 64,
    SETTLING_PASSES = 2 /* besides the row's own warm-up */
};

typedef struct loop {
    working_set set;
    unsigned passes;
    row_figure most_moved;
} loop;

static mqy_result trial_pass(const bench *self, bool check, double *seconds)
{
    loop *work = (loop *)self->setup;
    uint64_t fetched;
    do
        TRY(working_set_pass(&work->set, &fetched, seconds));
    while (work->passes++ < SETTLING_PASSES);
    if ((double)fetched > work->most_moved.value)
        work->most_moved.value = (double)fetched;
    return check ? working_set_check(self, &work->set, 0, work->set.plan.count) : MQY_OK;
}

static mqy_result report_loop(report *out, uint64_t count, loop *work)
{
    uint64_t size = out->bench->copy_size / MOST_LAYERS / (4 * KIB) * (4 * KIB);
    set_plan plan = {FROM_PINNED, count, size, .ahead = 1, .fit = LAYERS_THAT_FIT};
    TRY(working_set_open(out->bench, plan, &work->set));
    char name[64];
    snprintf(name, sizeof name, "a loop of %" PRIu64 " layers, where %d fit", count, LAYERS_THAT_FIT);
    row pass = {
        name,          "the link, for all of them", count * size, trial_pass, .link = trial_link_to_device,
        .setup = work, .figure = &work->most_moved};
    return report_rows(out, &pass, 1);
}

mqy_result run_loops(report *out)
{
    static const uint64_t counts[] = {35, 40, MOST_LAYERS};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        loop work = {.most_moved.name = "layers moved in a pass, at most"};
        mqy_result result = report_loop(out, counts[i], &work);
        working_set_close(&work.set);
        TRY(result);
    }
    return MQY_OK;
}
