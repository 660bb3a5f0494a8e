#include "base/watch.h"

#include "base/process.h"
#include "base/reaper.h"

#include <stdlib.h>

typedef struct watch_job {
    reaper_job job;
    watch *watch; /* NULL once it is cancelled */
} watch_job;

/* The lock guards this, and each job's watch. It is not held during a visit, which may run the caller's code.
 */
static latch visit_lock = {.rank = RANK_WATCH};
static condition visit_ended;
static const watch *visited;

static bool visit(watch *self)
{
    latch_lock(&self->lock);
    self->is_wanted = false;
    latch_unlock(&self->lock);
    bool is_over = self->visit(self->owner);
    latch_lock(&self->lock);
    is_over = is_over && !self->is_wanted;
    if (is_over)
        self->job = NULL;
    latch_unlock(&self->lock);
    return is_over;
}

static bool step(reaper_job *job)
{
    if (!process_begin_teardown())
        return false;
    watch_job *self = (watch_job *)job;
    latch_lock(&visit_lock);
    watch *due = self->watch;
    visited = due;
    latch_unlock(&visit_lock);
    bool is_over = !due || visit(due);
    latch_lock(&visit_lock);
    visited = NULL;
    latch_unlock(&visit_lock);
    condition_broadcast(&visit_ended);
    if (is_over)
        free(self);
    process_end_teardown();
    return is_over;
}

void watch_start(watch *self)
{
    bool has_reaper = reaper_start() == MQY_OK;
    latch_lock(&self->lock);
    self->is_wanted = true;
    watch_job *job = !self->job && has_reaper ? malloc(sizeof *job) : NULL;
    if (job) {
        *job = (watch_job){{.step = step}, self};
        self->job = job;
    }
    latch_unlock(&self->lock);
    if (job)
        reaper_add(&job->job);
}

void watch_cancel(watch *self)
{
    latch_lock(&self->lock);
    bool is_watched = self->job != NULL;
    latch_unlock(&self->lock);
    if (!is_watched)
        return;
    latch_lock(&visit_lock);
    while (visited == self)
        condition_wait(&visit_ended, &visit_lock, NO_DEADLINE);
    if (self->job)
        self->job->watch = NULL;
    self->job = NULL;
    latch_unlock(&visit_lock);
}
