/* The slots for streams and events. */
#include "host.h"
#include "stream.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct host_event {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool pending, is_timed;
    struct timespec reached;
} host_event;

static mqy_result stream_create(mqy_port *port, const mqy_stream_desc *desc, void **stream)
{
    (void)desc;
    (void)port;
    *stream = host_stream_create();
    return *stream ? MQY_OK : host_no_memory("a stream and its thread");
}

static mqy_result stream_destroy(mqy_port *port, void *stream)
{
    (void)port;
    host_stream_destroy(stream);
    return MQY_OK;
}

static mqy_result stream_query(mqy_port *port, void *stream)
{
    (void)port;
    return host_stream_is_idle(stream) ? MQY_OK : MQY_NOT_READY;
}

static mqy_result event_create(mqy_port *port, void **event)
{
    (void)port;
    host_event *created = malloc(sizeof *created);
    if (!created)
        return host_no_memory("an event");
    *created = (host_event){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    *event = created;
    return MQY_OK;
}

static mqy_result event_create_timed(mqy_port *port, void **event)
{
    TRY(event_create(port, event));
    ((host_event *)*event)->is_timed = true;
    return MQY_OK;
}

static mqy_result event_time(mqy_port *port, void *event, uint64_t *nanoseconds)
{
    (void)port;
    const struct timespec *reached = &((host_event *)event)->reached;
    *nanoseconds = (uint64_t)reached->tv_sec * 1000000000 + (uint64_t)reached->tv_nsec;
    return MQY_OK;
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    (void)port;
    host_event *self = event;
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
    return MQY_OK;
}

static void set_pending(host_event *event, bool pending)
{
    pthread_mutex_lock(&event->lock);
    event->pending = pending;
    if (event->is_timed)
        clock_gettime(CLOCK_MONOTONIC, &event->reached);
    pthread_cond_broadcast(&event->changed);
    pthread_mutex_unlock(&event->lock);
}

static void signal_step(const void *item)
{
    set_pending(*(void *const *)item, false);
}

static mqy_result event_record(mqy_port *port, void *event, void *stream)
{
    (void)port;
    set_pending(event, true);
    mqy_result result = host_stream_push(stream, signal_step, &event, sizeof event, 1);
    if (result != MQY_OK)
        set_pending(event, false);
    return result;
}

static mqy_result event_query(mqy_port *port, void *event)
{
    (void)port;
    host_event *self = event;
    pthread_mutex_lock(&self->lock);
    bool pending = self->pending;
    pthread_mutex_unlock(&self->lock);
    return pending ? MQY_NOT_READY : MQY_OK;
}

static mqy_result event_wait(mqy_port *port, void *event)
{
    (void)port;
    host_event *self = event;
    pthread_mutex_lock(&self->lock);
    while (self->pending)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return MQY_OK;
}

static void wait_step(const void *item)
{
    event_wait(NULL, *(void *const *)item);
}

static mqy_result stream_wait(mqy_port *port, void *stream, void *event)
{
    (void)port;
    return host_stream_push(stream, wait_step, &event, sizeof event, 1);
}

void host_attach_streams(mqy_adapter_table *table)
{
    table->stream_create = stream_create;
    table->stream_destroy = stream_destroy;
    table->stream_query = stream_query;
    table->stream_wait = stream_wait;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
    table->event_create_timed = event_create_timed;
    table->event_time = event_time;
}
