#include "sweeper.h"

#include "streams.h"

void sweeper_note_eviction(sweeper *self)
{
    self->is_due = true;
}

static mqy_result pass_engine(mqy_port *port, void **stream, mqy_engine engine)
{
    if (!*stream)
        TRY(stream_create_own(stream));
    return stream_put(port, *stream, engine, append_barrier, NULL);
}

/* A failure leaves the risk, and the next sweep tries again. */
void sweeper_outlast_submissions(sweeper *self, mqy_port *port)
{
    uint32_t computes = port->engines.compute_count;
    pthread_mutex_lock(&self->lock);
    uint32_t count = atomic_exchange(&self->is_due, false) ? computes + port->engines.copy_count : 0;
    for (uint32_t i = 0; i < count; i++) {
        mqy_engine engine =
            i < computes ? (mqy_engine){MQY_ENGINE_COMPUTE, i} : (mqy_engine){MQY_ENGINE_COPY, i - computes};
        if (pass_engine(port, &self->streams[i], engine) != MQY_OK)
            self->is_due = true;
    }
    pthread_mutex_unlock(&self->lock);
}

void sweeper_destroy(sweeper *self, mqy_port *port)
{
    for (size_t i = 0; i < COUNT_OF(self->streams); i++) {
        if (self->streams[i])
            stream_disown(port, self->streams[i]);
    }
    pthread_mutex_destroy(&self->lock);
}
