#include "base/watch.h"

#include "base/process.h"
#include "base/reaper.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct watch_job {
    reaper_job job;
    watch *watch; /* NULL once it is cancelled */
} watch_job;

/* The lock guards this, and each job's watch. It is not held during a visit, which may run the caller's code.
 */
static pthread_mutex_t visit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t visit_ended = PTHREAD_COND_INITIALIZER;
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
    pthread_mutex_lock(&visit_lock);
    watch *due = self->watch;
    visited = due;
    pthread_mutex_unlock(&visit_lock);
    bool is_over = !due || visit(due);
    pthread_mutex_lock(&visit_lock);
    visited = NULL;
    pthread_mutex_unlock(&visit_lock);
    pthread_cond_broadcast(&visit_ended);
    if (is_over)
        free(self);
    process_end_teardown();
    return is_over;
}

void watch_start(watch *self)
{
    latch_lock(&self->lock);
    self->is_wanted = true;
    watch_job *job = !self->job && reaper_start() == MQY_OK ? malloc(sizeof *job) : NULL;
    if (job) {
        *job = (watch_job){{.step = step}, self};
        self->job = job;
        reaper_add(&job->job);
    }
    latch_unlock(&self->lock);
}

void watch_cancel(watch *self)
{
    latch_lock(&self->lock);
    bool is_watched = self->job != NULL;
    latch_unlock(&self->lock);
    if (!is_watched)
        return;
    pthread_mutex_lock(&visit_lock);
    while (visited == self)
        pthread_cond_wait(&visit_ended, &visit_lock);
    if (self->job)
        self->job->watch = NULL;
    self->job = NULL;
    pthread_mutex_unlock(&visit_lock);
}
