#include "base/workers.h"
#include "queue/job.h"

mqy_result background_create(const queue_site *site, background **created)
{
    background *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a context");
    object_init(&self->object, object_free);
    self->site = *site;
    self->site.background = self;
    self->preparation_lock.rank = RANK_BACKGROUND;
    self->jobs.lock.rank = RANK_JOB_LIST;
    self->threads.lock.rank = RANK_JOB_THREADS;
    self->spares.most = MOST_SPARES;
    job_streams_init(&self->streams);
    *created = self;
    return MQY_OK;
}

static mqy_result prepare(background *self)
{
    TRY(engine_policy_create(&(mqy_queue_desc){0}, &self->site.port->engines, 0, &self->engines));
    TRY(job_streams_prepare(self));
    TRY(job_threads_prepare(self));
    TRY(workers_prepare());
    return reaper_start();
}

mqy_result background_prepare(background *self)
{
    if (self->is_prepared)
        return MQY_OK;
    latch_lock(&self->preparation_lock);
    mqy_result result = self->is_prepared ? MQY_OK : prepare(self);
    self->is_prepared = result == MQY_OK;
    latch_unlock(&self->preparation_lock);
    return result;
}

void background_drain(background *self)
{
    if (!self)
        return;
    for (command *newest; (newest = job_list_find_unfinished(&self->jobs)); command_release(newest))
        command_await(newest);
    /* These may still hold a command, whose event must go before the context does. */
    job_threads_await_idle(&self->threads);
    poller_await_step();
}

void background_destroy(background *self)
{
    if (!self)
        return;
    job_threads_end(&self->threads);
    spare_commands_close(&self->spares, self->site.port, NULL);
    job_streams_destroy(self);
    object_release(&self->object);
}

background *queue_background(const mqy_queue *queue)
{
    return state_of(queue)->background;
}
